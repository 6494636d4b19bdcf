"""The canary: splits live traffic, tests it, and rolls back by itself. Every module here is private."""
