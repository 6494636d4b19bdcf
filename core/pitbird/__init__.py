"""Pitbird: a regression gate and a canary for LLM applications.

The names in `__all__` are the public Python API. Every submodule is private.
"""

from pitbird.domain.chat import Reply, Request, ToolCall
from pitbird.errors import CallError, InputError, PitbirdError
from pitbird.providers import Provider
from pitbird.runs import CaseResult, Finding, Run, read_run, run_gate

__version__ = "0.1.0"
__all__ = [
    "CallError",
    "CaseResult",
    "Finding",
    "InputError",
    "PitbirdError",
    "Provider",
    "Reply",
    "Request",
    "Run",
    "ToolCall",
    "read_run",
    "run_gate",
]
