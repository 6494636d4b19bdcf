"""Pitbird: a regression gate for LLM applications.

The names in `__all__` are the public Python API, which is what a provider plug-in needs. Every submodule is private.
"""

from pitbird.domain.chat import Reply, Request, ToolCall
from pitbird.errors import CallError
from pitbird.providers import Provider

__version__ = "0.1.0"
__all__ = ["CallError", "Provider", "Reply", "Request", "ToolCall"]
