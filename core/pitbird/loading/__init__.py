"""Turns the files that users write into strict models, with a file and line for every problem."""
