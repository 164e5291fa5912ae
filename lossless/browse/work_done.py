"""What one session did, as a digest tells it."""

from typing import Any, NamedTuple

from lossless.browse.sessions import Session
from lossless.log.companions import Tokens


class Item(NamedTuple):
    """A few verbatim words, and the line that they lead to."""

    id: int
    text: str
    times: int = 1  # of a file's changes, or of a command's failures


class Work(NamedTuple):
    """What one session did within the range."""

    session: Session
    first_ts: str
    last_ts: str
    prompts: list[Item]  # the first is the request
    ending: Item | None  # the last reply
    commits: list[Item]  # each a hash, if one was shown, and a subject
    pull_requests: list[Item]
    files: list[Item]  # the most changed first
    failures: list[Item]  # commands that failed, with no sign that they were mended
    tokens: Tokens
    plans: list[Item]  # lines that look forward to a day

    @property
    def request(self) -> Item | None:
        return self.prompts[0] if self.prompts else None

    def to_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(plain, value))
            return value._asdict() if isinstance(value, Item | Tokens) else value

        fields = self._asdict() | {"request": self.request, "prompts": len(self.prompts)}
        return self.session.to_dict() | {k: plain(v) for k, v in fields.items() if k != "session"}
