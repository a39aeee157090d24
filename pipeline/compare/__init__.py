"""Systems against each other, and one draft against the last."""
