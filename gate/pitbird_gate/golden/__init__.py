"""Golden sets: reading them, and holding a change to the cases that it started from."""
