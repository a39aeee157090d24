"""Inference for model files of formats 1 and 2 that were adapted from the default model, which was then RoBERTa."""
