"""`Memory.lll`."""

from collections.abc import Callable
from datetime import UTC, datetime

from lossless.config import Config
from lossless.errors import BadInput
from lossless.lll import block, trail
from lossless.lll.events import FOR_ALL
from lossless.lll.markers import Marker, Markers, by_project, current_topic, for_audience
from lossless.lll.prompts import place_in
from lossless.log.days import Log
from lossless.privacy.audience import Audience
from lossless.privacy.masking import Masker
from lossless.privacy.projects import Project, named
from lossless.store.home import StrPath
from lossless.store.record import aware, format_ts


class LLL:
    """Each change appends an event to lll.jsonl and returns the marker as it then stands."""

    def __init__(
        self,
        log: Log,
        config: Config,
        before_writing: Callable[[], None],
        masker: Callable[[], Masker],
    ) -> None:
        self._log = log
        self._config = config
        self._before_writing = before_writing
        self._masker = masker
        self._markers = Markers(log.home, log.lock_wait)

    def add(
        self,
        text: str,
        priority: str = "normal",
        *,
        ts: datetime | None = None,
        project: StrPath | None = None,
    ) -> Marker:
        """Add a marker, and return it.

        :param text: The topic.
        :param priority: "critical", "high", "normal" or "parked".
        :param ts: When it was set. Default: now.
        :param project: The folder or name of the one project that it is for. Default: all.
        """
        self._before_writing()
        place = place_in(self._log, named(project)) if project else FOR_ALL
        return self._markers.add(text, priority, aware("ts", ts) if ts else None, place)

    def edit(self, id: int, text: str) -> Marker:
        """Change a marker's text, and return the marker.

        :param id: The marker's id, as `list` shows it.
        :param text: Its new text.
        """
        return self._change(id, "edit", text=text)

    def priority(self, id: int, priority: str) -> Marker:
        """Change a marker's priority, and return the marker.

        :param id: The marker's id, as `list` shows it.
        :param priority: "critical", "high", "normal" or "parked".
        """
        return self._change(id, "priority", priority=priority)

    def done(self, id: int) -> Marker:
        """Mark a marker as done, and return it.

        :param id: The marker's id, as `list` shows it.
        """
        return self._change(id, "done")

    def reopen(self, id: int) -> Marker:
        """Open a finished marker again, and return it.

        :param id: The marker's id, as `list` shows it.
        """
        return self._change(id, "reopen")

    def remove(self, id: int) -> Marker:
        """Delete a marker permanently, and return it. The other markers keep their ids.

        :param id: The marker's id, as `list` shows it.
        """
        return self._change(id, "remove")

    def current(self, project: StrPath | None = None) -> Marker | None:
        """Return the current topic: the latest marker that is neither done nor parked.

        :param project: Only among this project's markers and those for all.
        """
        markers = self._markers.all()
        if project:
            contains = Project(named(project)).contains
            markers = [each for each in markers if each.project is None or contains(each.location)]
        return current_topic(markers)

    def topics(self) -> list[Marker]:
        """Return each marker that is the current topic in some project."""
        markers = self._markers.by_key()
        current = {current_topic([*each.values()]) for each in by_project(markers).values()}
        return [marker for marker in markers.values() if marker in current]

    def list(self, *, all: bool = False) -> list[Marker]:
        """Return the open markers, in order of time.

        :param all: Return the finished ones too.
        """
        return [marker for marker in self._markers.all() if all or not marker.done]

    def render(
        self,
        *,
        now: datetime | None = None,
        max_chars: int = block.DEFAULT_CHARS,
        asked_in: StrPath | None = None,
    ) -> str:
        """Return the block that a model is shown. It needs neither the index nor the model.

        :param now: The time that the block states. Later markers and turns are left out.
        :param max_chars: Its greatest length.
        :param asked_in: The model's project, as a folder or a name. Without one, it is the block
            for the conversations that are in no project.
        """
        if max_chars < block.FEWEST_CHARS:
            raise BadInput(f"The block needs at least {block.FEWEST_CHARS} characters.")
        markers = self._markers.all()
        if now:
            markers = [each for each in markers if each.ts <= format_ts(aware("now", now))]
        now = aware("now", now or datetime.now(UTC)).astimezone(self._config.zone)
        project = named(asked_in) if asked_in else None
        sees_all = self._config.recall_on_prompt == "all"
        audience = Audience(
            self._log.home, self._config, self._masker(), project, sees_all=sees_all
        )
        turns = trail.recent_turns(self._log, audience, now)
        markers = for_audience(markers, audience)
        return block.render_block(markers, turns, now, max_chars)

    def _change(self, id: int, change: str, **fields: str) -> Marker:
        if self._log.home.exists():
            self._before_writing()
        return self._markers.change(id, change, **fields)
