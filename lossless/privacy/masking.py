"""Putting `[secret]` in place of the secrets that a text shows, and of those known from others."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from lossless.privacy import recognising
from lossless.privacy.needles import Needles, merged_spans, replaced

MASK = "[secret]"
# In an edit's new text, so that a change from one secret to another still shows.
_NEW_MASK = "[new secret]"
_SHORTEST_REMNANT = 4
# Up to this length, a field is likely to be a name that the next line has too.
_NAME_CHARS = 60
_TIMES = ("ts", "first_ts", "last_ts", "until")
Fields = TypeVar("Fields", bound=NamedTuple)


class Known(NamedTuple):
    """The secrets that some line of a memory shows to be such."""

    values: frozenset[str] = frozenset()
    is_complete: bool = True  # no part of the log was left unread


class Masker:
    def __init__(self, known: Callable[[], Known] = Known) -> None:
        """`known` gives the secrets to mask wherever they stand. It is called once, if at all."""
        self._load_known = known
        self._masked_names: dict[str, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        # A copy cannot reach the memory.
        return {"known": self.known, "_masked_names": {}}

    @cached_property
    def known(self) -> Known:
        return self._load_known()

    def mask(self, text: str, *, may_be_cut: bool = False) -> str:
        """Return the text without its secrets. If it `may_be_cut`, it may end in part of one."""
        spans = self._spans(text)
        if may_be_cut and (remnant := self._remnant_at_the_end(text)):
            spans = merged_spans([*spans, (len(text) - remnant, len(text))])
        return replaced(text, spans, lambda secret: MASK)

    def mask_known(self, text: str) -> str:
        """Return a text that was masked earlier, without the secrets that are known since."""
        spans = merged_spans(
            (start, start + len(value)) for start, value in self._needles.find(text)
        )
        return replaced(text, spans, lambda secret: MASK)

    def mask_fields(self, fields: Fields) -> Fields:
        """Return a named tuple with each text in it masked, other than its times."""
        return fields._make(
            self._mask_field(value) if isinstance(value, str) and name not in _TIMES else value
            for name, value in zip(fields._fields, fields, strict=True)
        )

    def _mask_field(self, text: str) -> str:
        if len(text) > _NAME_CHARS:
            return self.mask(text)
        if text not in self._masked_names:
            self._masked_names[text] = self.mask(text)
        return self._masked_names[text]

    def mask_values(self, value: Any) -> Any:
        """Return JSON with each of its texts masked, even one that was cut short."""
        if isinstance(value, dict):
            return {key: self.mask_values(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.mask_values, value))
        return self.mask(value, may_be_cut=True) if isinstance(value, str) else value

    def mask_arguments(self, arguments: Any, text: str, replacements: dict[str, str]) -> Any:
        """Return a call's arguments in their own shape, masked as the call's `text` would be.

        `replacements` gives the name of an edit's new text, for each name of its old text.
        """
        secrets = {text[start:end] for start, end in self._spans(text)}

        def masked(value: Any, name: str, old: str | None = None) -> Any:
            if isinstance(value, list):
                return [masked(each, name) for each in value]
            if isinstance(value, dict):
                olds = {new: value.get(old) for old, new in replacements.items()}
                return {self.mask(k): masked(each, k, olds.get(k)) for k, each in value.items()}
            if str(value) in secrets:
                spans = [(0, len(str(value)))]
            elif isinstance(value, str):
                # Its name may be what shows it to be a secret.
                label = f"{name}: " if name else ""
                found = self._spans(label + value)
                spans = [
                    (max(a - len(label), 0), b - len(label)) for a, b in found if b > len(label)
                ]
            else:
                return value
            was = {old[a:b] for a, b in self._spans(old)} if isinstance(old, str) else set()
            return replaced(
                str(value), spans, lambda x: _NEW_MASK if was and x not in was else MASK
            )

        return masked(arguments, "")

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Return where the secrets are, in order and never overlapping."""
        spans = [(each.start, each.end) for each in recognising.find(text)]
        told = Needles(filter(recognising.is_distinctive, (text[a:b] for a, b in spans)))
        for needles in (self._needles, told):
            spans += ((start, start + len(value)) for start, value in needles.find(text))
        return merged_spans(spans)

    def _remnant_at_the_end(self, text: str) -> int:
        """Return the length of the longest start of a known secret in which the text ends."""
        ending = text[-max(map(len, self._spellings), default=1) :]
        for start in range(len(ending) - _SHORTEST_REMNANT + 1):
            begun = self._spellings_by_start.get(ending[start : start + _SHORTEST_REMNANT], ())
            if any(secret.startswith(ending[start:]) for secret in begun):
                return len(ending) - start
        return 0

    @cached_property
    def _spellings(self) -> set[str]:
        """The known secrets, also as JSON and a URL would spell them."""
        forms = set()
        for secret in self.known.values:
            forms |= {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}
        return forms

    @cached_property
    def _needles(self) -> Needles:
        return Needles(self._spellings)

    @cached_property
    def _spellings_by_start(self) -> dict[str, list[str]]:
        by_start: dict[str, list[str]] = {}
        for secret in self._spellings:
            by_start.setdefault(secret[:_SHORTEST_REMNANT], []).append(secret)
        return by_start
