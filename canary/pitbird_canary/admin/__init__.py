"""The admin port, and the client that the commands use."""
