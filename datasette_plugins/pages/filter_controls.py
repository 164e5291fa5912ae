"""The filters of a page: read from its address, shown as controls, and kept in its links."""

from datetime import UTC, datetime, time, timedelta, tzinfo
from re import fullmatch
from typing import Any, NamedTuple

from datasette_plugins.pages import rows
from datasette_plugins.pages.page import Visit
from lossless import FILTERS, ROLES, TYPES
from lossless.display import parse_moment, project_name

_LABELS = {
    "since": "Since",
    "until": "Until",
    "project": "Project",
    "source": "Source",
    "actor": "Speaker",
    "role": "Role",
    "type": "Type",
    "semantic": "Meaning",
    "session": "Session",
}


class Control(NamedTuple):
    name: str
    label: str
    value: str
    kind: str  # "select", or the type of an <input>
    choices: dict[str, str]  # each value's label

    @property
    def shown(self) -> str:
        is_a_time = self.kind == "datetime-local"
        return (
            self.value.replace("T", " ") if is_a_time else self.choices.get(self.value, self.value)
        )


def given(visit: Visit) -> dict[str, str]:
    """Return the filters in the page's address.

    `from` with `to` is another way to write `since` and `until`.
    """
    found = {name: visit.parameters[name] for name in FILTERS if visit.parameters.get(name)}
    start, end = moment(visit, "from"), moment(visit, "to")
    if start and end:
        found |= {"since": start.isoformat(), "until": end.isoformat()}
    return found


def moment(visit: Visit, name: str) -> datetime | None:
    text = visit.parameters.get(name)
    return parse_moment(name, text, visit.served.zone) if text else None


def of_range(start: datetime, end: datetime, zone: tzinfo) -> dict[str, str]:
    """Return `since` and `until`, in the plainest form that means exactly this range."""
    start, end = start.astimezone(zone), end.astimezone(zone)
    if start.time() == end.time() == time():
        return {"since": str(start.date()), "until": str(end.date() - timedelta(days=1))}
    return {"since": _as_written(start, zone), "until": _as_written(end, zone)}


def controls(visit: Visit, state: dict[str, str], names: tuple[str, ...]) -> list[Control]:
    choices = rows.choices(visit.served.memory)
    projects = choices["project"]
    short = [project_name(project) for project in projects]
    labelled = {
        "project": {
            project: name if short.count(name) == 1 else project
            for project, name in zip(projects, short, strict=True)
        },
        "source": _as_they_are(choices["source"]),
        "actor": _as_they_are(choices["actor"]),
        "role": _as_they_are(ROLES),
        "type": _as_they_are(TYPES),
        "semantic": _as_they_are(("off", "always")),
    }
    found = []
    for name in names:
        value, its_choices = state.get(name, ""), labelled.get(name, {})
        if name in ("since", "until"):
            kind = _input_for(value)
        elif name in ("session", "actor"):
            kind = "text"
        else:
            kind = "select"
            its_choices = its_choices | ({value: value} if value not in ("", *its_choices) else {})
        found.append(Control(name, _LABELS[name], value, kind, its_choices))
    return found


def _as_they_are(values: Any) -> dict[str, str]:
    return {value: value for value in values}


def _input_for(value: str) -> str:
    if fullmatch(r"(?:\d{4}-\d\d-\d\d)?", value):
        return "date"
    return "datetime-local" if fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d", value) else "text"


def _as_written(local: datetime, zone: tzinfo) -> str:
    plain = local.isoformat(timespec="minutes")[:16]
    read_back = datetime.fromisoformat(plain).replace(tzinfo=zone)
    return plain if read_back.astimezone(UTC) == local.astimezone(UTC) else local.isoformat()
