"""The gate on GitHub: its event, its API, the comment and the override."""
