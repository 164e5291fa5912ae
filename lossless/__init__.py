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
    from lossless.browse.file_history import Change, FileText
    from lossless.browse.in_order import Lines
    from lossless.browse.sessions import Session, Sessions
    from lossless.browse.touches import AmbiguousPath
    from lossless.errors import BadInput, Busy, LosslessError, NoModel
    from lossless.forgetting.steps import ForgetPlan, ForgetReport
    from lossless.health.secrets import Secret, Secrets
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.store import IndexReport
    from lossless.live.sight import Context
    from lossless.lll.events import PRIORITIES
    from lossless.lll.markers import Marker
    from lossless.meaning.embedding import EmbedReport
    from lossless.meaning.model import Embedder
    from lossless.memory import Memory
    from lossless.model_view import ModelView
    from lossless.notes import Note
    from lossless.recall.result import Hit, Result
    from lossless.recall.scope.filters import FILTERS
    from lossless.recall.scope.sql import Range
    from lossless.repeats.repeat_list import Repeat, Repeats
    from lossless.store.record import ROLES, TYPES, Line
    from lossless.toolcalls.calls import Call
    from lossless.watcher.loop import WatchReport

_MODULES = {
    "browse.digest": ("Digest",),
    "browse.file_history": ("Change", "FileText"),
    "browse.touches": ("AmbiguousPath",),
    "repeats.repeat_list": ("Repeat", "Repeats"),
    "browse.in_order": ("Lines",),
    "browse.sessions": ("Session", "Sessions"),
    "toolcalls.calls": ("Call",),
    "errors": ("BadInput", "Busy", "LosslessError", "NoModel"),
    "watcher.loop": ("WatchReport",),
    "forgetting.steps": ("ForgetPlan", "ForgetReport"),
    "health.verify": ("VerifyReport",),
    "importers.report": ("ImportReport",),
    "meaning.embedding": ("EmbedReport",),
    "meaning.model": ("Embedder",),
    "index.store": ("IndexReport",),
    "lll.events": ("PRIORITIES",),
    "lll.markers": ("Marker",),
    "memory": ("Memory",),
    "notes": ("Note",),
    "model_view": ("ModelView",),
    "health.secrets": ("Secret", "Secrets"),
    "recall.result": ("Hit", "Result"),
    "store.record": ("ROLES", "TYPES", "Line"),
    "live.sight": ("Context",),
    "recall.scope.filters": ("FILTERS",),
    "recall.scope.sql": ("Range",),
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
    "FileText",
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
    "Note",
    "Range",
    "Repeat",
    "Repeats",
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
