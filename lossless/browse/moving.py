"""Giving conversations to another project. A fact is appended to each, and no line changes."""

from collections.abc import Iterable

from lossless.browse.sessions import Session
from lossless.log import admission
from lossless.log.days import Log
from lossless.privacy.projects import repository_of
from lossless.store.record import now_ts, statement_of_transfer


def move(log: Log, sessions: Iterable[Session], project: str | None) -> None:
    """Move them to a project, to none (""), or back to where they began (None)."""
    place = {} if project is None else {"project": project}
    if root := project and repository_of(project):
        place["repository"] = root
    for each in sessions:
        # At the time of its last line, so that the conversation gets no longer.
        admission.append(log, statement_of_transfer(each.last_ts, each.session, now_ts(), place))
