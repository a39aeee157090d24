"""The two relational graph convolutional networks, and their training."""
