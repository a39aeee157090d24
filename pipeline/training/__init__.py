"""Datasets, corruptions and the training of models."""
