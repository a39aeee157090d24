"""`compare`: systems against a baseline, and a draft against the one before."""
