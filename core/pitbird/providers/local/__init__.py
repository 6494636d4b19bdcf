"""Hugging Face models on this machine. Only `provider`, `hub` and `settings` may be imported without torch."""
