"""The gate: a golden set and two app configs go in, a verdict comes out. Every module here is private."""
