"""A digest as Markdown, with less detail the more it holds."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from lossless.display import counted, local_days, local_time, one_line, project_name, tokens_used
from lossless.masking import Masker
from lossless.rendering import plain_markdown as md

if TYPE_CHECKING:
    from lossless.browse.digest import Digest, Item, Work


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


def render(digest: "Digest", max_chars: int, *, is_masked: bool) -> str:
    text = ""
    for detail in _DETAILS:
        hide = Masker().mask if is_masked else str
        text = "\n".join(_Writer(digest, detail, hide).lines()) + "\n"
        if len(text) <= max_chars:
            return text
    ending = "\n\nThe rest does not fit. Ask for a shorter time, or for one project.\n"
    return text[: max_chars - len(ending)].rpartition("\n")[0] + ending


class _Writer(NamedTuple):
    digest: "Digest"
    detail: _Detail
    hide: Callable[[str], str]

    def lines(self) -> Iterator[str]:
        span, zone = self.digest.range, self.digest.zone
        yield f"# {local_days(span, zone) if span else 'Digest'}"
        for note in self.digest.notes:
            yield f"\n{md.text(note)}"
        projects = {work.session.project for work in self.digest.sessions}
        names = [project_name(project) for project in projects if project]
        for project, works in groupby(self.digest.sessions, lambda work: work.session.project):
            name = project_name(project) if project else "No project"
            if projects != {None}:
                yield f"\n## {md.text(project if project and names.count(name) > 1 else name)}"
            for work in works:
                yield from self._work(work)
        if self.digest.markers:
            yield "\n## Markers\n"
        for marker in self.digest.markers:
            state = f"{marker.priority}{', done' * marker.done}"
            time = local_time(marker.ts, zone, "%a %H:%M")
            yield f"- {time} {self._text(marker.text, 200)} ({state})"

    def _work(self, work: "Work") -> Iterator[str]:
        session, zone, detail = work.session, self.digest.zone, self.detail
        start, end = (local_time(ts, zone, "%a %d %H:%M") for ts in (work.first_ts, work.last_ts))
        facts = [f"{start}–{end[-5:] if start[:6] == end[:6] else end}", session.branch]
        facts += [counted(len(work.prompts), "prompt"), f"session {session.short_id}"]
        facts.append(tokens_used(work.tokens) if detail.excerpt else None)
        title = session.title or (work.request.text if work.request else session.session)
        yield f"\n### {self._text(title, 70)}\n\n{md.text(' · '.join(filter(None, facts)))}\n"
        for label, item in (("Asked", work.request), ("Ended", work.ending)):
            if item and detail.excerpt:
                yield f"- {label}: {self._text(item.text, detail.excerpt)} #{item.id}"
        yield from self._list("commit", work.commits, detail.commits, self._text)
        for item in work.pull_requests:
            yield f"- Pull request: {md.code(item.text)} #{item.id}"
        yield from self._list("changed file", work.files, detail.others, self._code)
        yield from self._list(
            "unresolved failure", work.failures, min(detail.others, 3), self._code
        )
        yield from self._list("plan", work.plans, detail.others, self._text)

    def _list(
        self, noun: str, items: "list[Item]", most: int, show: Callable[[str, int], str]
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
