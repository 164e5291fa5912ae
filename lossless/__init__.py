"""Lossless: a time-first, verbatim memory for AI conversations.

The names in `__all__` are the public API, and other submodules are internal. Each name loads on
first use, because the hook starts before every prompt and needs none of them.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing it from `typing` would add a tenth to every hook
if TYPE_CHECKING:
    from typing import Any

    from lossless import display
    from lossless.browse.digest import Digest
    from lossless.browse.file_history import AmbiguousPath, Change
    from lossless.browse.reading import Lines
    from lossless.browse.sessions import Session, Sessions
    from lossless.calls import Call
    from lossless.errors import BadInput, Busy, LosslessError, NoModel
    from lossless.following.watch import WatchReport
    from lossless.forgetting.run import ForgetPlan, ForgetReport
    from lossless.health.secrets import Secret, Secrets
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.embedding import EmbedReport
    from lossless.index.model import Embedder
    from lossless.index.store import IndexReport
    from lossless.lll.events import PRIORITIES
    from lossless.lll.markers import Marker
    from lossless.memory import Memory
    from lossless.model_view import ModelView
    from lossless.recall.result import Hit, Result
    from lossless.record import ROLES, TYPES, Line
    from lossless.reminders import Context
    from lossless.scope.filters import FILTERS
    from lossless.scope.sql import Range

_MODULES = {
    "browse.digest": ("Digest",),
    "browse.file_history": ("AmbiguousPath", "Change"),
    "browse.reading": ("Lines",),
    "browse.sessions": ("Session", "Sessions"),
    "calls": ("Call",),
    "errors": ("BadInput", "Busy", "LosslessError", "NoModel"),
    "following.watch": ("WatchReport",),
    "forgetting.run": ("ForgetPlan", "ForgetReport"),
    "health.verify": ("VerifyReport",),
    "importers.report": ("ImportReport",),
    "index.embedding": ("EmbedReport",),
    "index.model": ("Embedder",),
    "index.store": ("IndexReport",),
    "lll.events": ("PRIORITIES",),
    "lll.markers": ("Marker",),
    "memory": ("Memory",),
    "model_view": ("ModelView",),
    "health.secrets": ("Secret", "Secrets"),
    "recall.result": ("Hit", "Result"),
    "record": ("ROLES", "TYPES", "Line"),
    "reminders": ("Context",),
    "scope.filters": ("FILTERS",),
    "scope.sql": ("Range",),
}

__all__ = [
    "FILTERS",
    "PRIORITIES",
    "ROLES",
    "TYPES",
    "AmbiguousPath",
    "BadInput",
    "Busy",
    "Call",
    "Change",
    "Context",
    "Digest",
    "EmbedReport",
    "Embedder",
    "ForgetPlan",
    "ForgetReport",
    "Hit",
    "ImportReport",
    "IndexReport",
    "Line",
    "Lines",
    "LosslessError",
    "Marker",
    "Memory",
    "ModelView",
    "NoModel",
    "Range",
    "Result",
    "Secret",
    "Secrets",
    "Session",
    "Sessions",
    "VerifyReport",
    "WatchReport",
    "display",
]


def __getattr__(name: str) -> "Any":
    if name == "display":
        return import_module("lossless.display")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"lossless.{module}"), name)
    raise AttributeError(f"module 'lossless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
