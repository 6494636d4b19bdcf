"""Imports the tests of a promptfoo project, with the meaning that they have there."""
