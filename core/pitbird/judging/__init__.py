"""Asking a model to grade an answer, and knowing whether people agree with it."""
