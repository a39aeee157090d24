"""Texts to assessments and rows: the Scorer, the function for one batch, and processes or Ray to map it."""
