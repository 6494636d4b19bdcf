"""The judge in the gate: which one sits, how far it is trusted, and how people check it."""
