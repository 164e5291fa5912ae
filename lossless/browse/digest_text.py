"""A digest as Markdown: a stand-up, or in as much detail as fits."""

import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from itertools import groupby
from typing import NamedTuple

from lossless.browse.work_done import Item, Work
from lossless.display import counted, local_days, local_time, one_line, project_names, tokens_used
from lossless.lll.markers import Marker
from lossless.log.companions import Tokens
from lossless.notes import Note
from lossless.recall.auto import says_little
from lossless.recall.scope.sql import Range
from lossless.rendering import plain_markdown as md

_HASH_AND_SUBJECT = re.compile(r"(?s)(?:([0-9a-f]{7})[0-9a-f]* )?(.*)")


class _Detail(NamedTuple):
    excerpt: int  # characters, or 0 for none
    commits: int
    others: int  # files, failures and plans


_DETAILS = [
    _Detail(300, 30, 8),
    _Detail(200, 30, 5),
    _Detail(120, 20, 3),
    _Detail(80, 8, 0),
    _Detail(0, 3, 0),
    _Detail(0, 0, 0),
]


class Contents(NamedTuple):
    range: Range | None
    notes: list[Note]
    sessions: list[Work]
    markers: list[Marker]
    zone: tzinfo
    tokens: dict[str, Tokens]


def markdown(
    digest: Contents, hide: Callable[[str], str], max_chars: int, *, in_detail: bool
) -> str:
    """Return the text, with `hide` applied to all that is quoted."""
    text = ""
    for detail in _DETAILS if in_detail else [None]:
        text = "\n".join(_Writer(digest, detail, hide).lines()) + "\n"
        if len(text) <= max_chars:
            return text
    ending = "\n\nThe rest does not fit. Ask for a shorter time, or for one project.\n"
    return text[: max_chars - len(ending)].rpartition("\n")[0] + ending


class _Writer(NamedTuple):
    digest: Contents
    detail: _Detail | None  # None for a stand-up
    hide: Callable[[str], str]

    def lines(self) -> Iterator[str]:
        span, zone = self.digest.range, self.digest.zone
        yield f"# {local_days(span, zone) if span else 'Digest'}"
        for note in self.digest.notes:
            yield f"\n{md.text(self.hide(note))}"
        projects = {work.session.project for work in self.digest.sessions}
        names = project_names(filter(None, projects))
        for project, works in groupby(self.digest.sessions, lambda work: work.session.project):
            if projects != {None}:
                yield f"\n## {md.text(self.hide(names[project] if project else 'No project'))}"
            if not self.detail:
                yield ""
            for work in works:
                yield from self._work(work, self.detail) if self.detail else self._briefly(work)
        if self.digest.markers:
            yield "\n## Markers\n"
        for marker in self.digest.markers:
            state = f"{marker.priority}{', done' * marker.done}"
            time = local_time(marker.ts, zone, "%a %H:%M")
            yield f"- {time} {self._text(marker.text, 200)} ({state})"
        if self.digest.tokens:
            yield "\n## Tokens\n"
        for model, tokens in self.digest.tokens.items():
            yield f"- {self._text(model, 70)}: {tokens_used(tokens)}"

    def _briefly(self, work: Work) -> Iterator[str]:
        made = [_hash_and_subject(item) for item in work.commits]
        # A commit says what was done, and a request only what was meant.
        text = "; ".join(self._text(subject, 100) for _, subject in made[:3])
        text += f"; and {len(made) - 3} more" if len(made) > 3 else ""
        references = [digest for digest, _ in made if digest]
        references += (md.code(self.hide(item.text)) for item in work.pull_requests)
        if work.files and not made:
            references.append(f"{counted(len(work.files), 'file')} changed")
        listed = f" ({', '.join(references)})" if references else ""
        yield f"- {text or self._text(_title(work), 120)}{listed}"
        if work.failures:
            commands = (self._code(item.text, 60) for item in work.failures[:2])
            yield f"  - Left failing: {', '.join(commands)}"
        for item in work.plans[:3]:
            yield f"  - Planned: {self._text(item.text, 100)}"

    def _work(self, work: Work, detail: _Detail) -> Iterator[str]:
        session, zone = work.session, self.digest.zone
        start, end = (local_time(ts, zone, "%a %d %H:%M") for ts in (work.first_ts, work.last_ts))
        facts = [f"{start}–{end[-5:] if start[:6] == end[:6] else end}", session.branch]
        facts += [counted(len(work.prompts), "prompt"), f"session {session.short_id}"]
        facts.append(tokens_used(work.tokens) if detail.excerpt else None)
        stated = " · ".join(map(self.hide, filter(None, facts)))
        yield f"\n### {self._text(_title(work), 70)}\n\n{md.text(stated)}\n"
        for label, item in (("Asked", work.request), ("Ended", work.ending)):
            if item and detail.excerpt:
                yield f"- {label}: {self._text(item.text, detail.excerpt)} #{item.id}"
        yield from self._list("commit", work.commits, detail.commits, self._text)
        for item in work.pull_requests:
            yield f"- Pull request: {md.code(self.hide(item.text))} #{item.id}"
        yield from self._list("changed file", work.files, detail.others, self._code)
        yield from self._list(
            "unresolved failure", work.failures, min(detail.others, 3), self._code
        )
        yield from self._list("plan", work.plans, detail.others, self._text)

    def _list(
        self, noun: str, items: list[Item], most: int, show: Callable[[str, int], str]
    ) -> Iterator[str]:
        if items:
            yield f"- {counted(len(items), noun)}{':' * bool(most)}"
        for item in items[:most]:
            times = f" ×{item.times}" if item.times > 1 else ""
            yield f"  - {show(item.text, 100)}{times} #{item.id}"
        if 0 < most < len(items):
            yield f"  - and {len(items) - most} more"

    def _text(self, text: str, width: int) -> str:
        return md.excerpt(one_line(self.hide(text), width))

    def _code(self, text: str, width: int) -> str:
        return md.code(one_line(self.hide(text), width))


def _title(work: Work) -> str:
    """Return the first of its title and its prompts that says more than "commit"."""
    texts = [work.session.title, *(item.text for item in work.prompts), work.session.heading]
    return next((text for text in texts if text and not says_little(text)), work.session.heading)


def _hash_and_subject(commit: Item) -> tuple[str | None, str]:
    found = _HASH_AND_SUBJECT.fullmatch(commit.text)
    assert found
    return found[1], found[2]
