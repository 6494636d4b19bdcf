"""Observations go in, decisions come out. Pure: the same code runs in production, in tests and in simulations."""
