"""A question as it was asked, with its options checked."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from lossless import limits
from lossless.errors import BadInput, require_choice
from lossless.recall.scope.filters import Filters
from lossless.store.record import aware

if TYPE_CHECKING:
    from lossless.privacy.audience import Audience

_SEMANTIC_MODES = ("off", "auto", "always")
_MAX_LINES = 1 << 62


class Asker(NamedTuple):
    """The conversation that is asking, and its prompt. Neither is part of the past."""

    session: str | None = None
    prompt: str | None = None
    audience: "Audience | None" = None  # set if the answer goes to a model


class Question(NamedTuple):
    query: str
    now: datetime
    filters: Filters = Filters()
    limit: int | None = 20
    offset: int = 0
    semantic: str = "auto"
    asker: Asker = Asker()
    most_to_embed: int = 300  # lines that lack vectors, while the asker waits

    @property
    def lines_needed(self) -> int | None:
        """How many of the best lines it takes to fill the page. None is all."""
        return None if self.limit is None else self.offset + self.limit

    @property
    def kinds(self) -> list[str]:
        """The types of record that a search by words looks at."""
        return [self.filters.type] if self.filters.type else ["text", "action"]

    def checked(self) -> "Question":
        if not isinstance(self.query, str):
            raise BadInput(f"The query must be text, not {self.query!r:.80}.")
        if len(self.query) > limits.QUERY_CHARS:
            raise BadInput(
                f"The query is longer than the limit of {limits.QUERY_CHARS:,} characters. "
                "Search for a telling part of it."
            )
        if self.limit is not None:
            require_count("limit", self.limit)
        require_count("offset", self.offset)
        require_choice("semantic", self.semantic, _SEMANTIC_MODES)
        return self


def require_count(name: str, count: object) -> None:
    if not isinstance(count, int) or not 0 <= count < _MAX_LINES:
        raise BadInput(f"{name} must be a whole number, 0 or more, not {count!r:.80}.")


def moment_of_asking(now: datetime | None) -> datetime:
    if now is None:
        # One tick ahead, so that a line appended in this same instant lies in the past.
        return datetime.now(UTC) + timedelta.resolution
    return aware("now", now)
