"""Lossless: a time-first, verbatim memory for AI conversations.

The names in `__all__` are the public API. Submodules are internal.
"""

from lossless.errors import LosslessError
from lossless.memory import Memory

__all__ = ["LosslessError", "Memory"]
