"""The request path. It never waits for the store, the judge or the statistics."""
