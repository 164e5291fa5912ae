"""The workbench's pages. Each has a JSON twin, and keeps all its state in its URL."""

from typing import Any

from datasette_plugins.pages import (
    by_project,
    changing,
    conversations,
    front,
    marker_list,
    model_download,
    recall,
    transcript,
    work,
)
from datasette_plugins.pages.page import as_view, nowhere

_JSON = r"(?P<json>\.json)?$"


def routes(datasette: Any) -> list[tuple[str, Any]]:
    table = [
        (rf"^/-/home{_JSON}", front.page),
        (rf"^/-/recall{_JSON}", recall.page),
        (rf"^/-/lll{_JSON}", marker_list.page),
        (rf"^/-/model{_JSON}", model_download.page),
        (rf"^/-/day/(?P<day>\d{{4}}-\d\d-\d\d){_JSON}", transcript.day),
        (rf"^/-/conversation{_JSON}", transcript.session),
        (rf"^/-/conversations{_JSON}", conversations.page),
        (rf"^/-/digest{_JSON}", work.digest),
        (rf"^/-/file{_JSON}", work.file),
        (rf"^/-/repeats{_JSON}", work.repeats),
        (rf"^/-/projects{_JSON}", by_project.listed),
        (rf"^/-/project{_JSON}", by_project.page),
        (rf"^/-/coming-up{_JSON}", front.coming_up),
        (r"^/-/pin$", changing.pin),
        (rf"^/-/forget{_JSON}", changing.forget),
        (rf"^/-/move{_JSON}", changing.move),
        (r"^/-/export$", conversations.export),
        (rf"^/-/line/(?P<id>\d{{1,18}}){_JSON}", transcript.line),
        (r"^/-/line/(?P<id>\d{1,18})\.txt$", transcript.exact_text),
        (r"^/-/blob/(?P<name>[0-9a-f]{64}\.[a-z]{3,4})$", transcript.blob),
        (r"^/-/(?:home|recall|lll|day|conversation|line|blob)", nowhere),
    ]
    # Beside other databases, Datasette's own front page is the one that is needed.
    if sum(bool(database.path) for database in datasette.databases.values()) == 1:
        table.append((r"^/$", front.page))
    return [(pattern, as_view(page)) for pattern, page in table]


def menu(datasette: Any) -> list[dict[str, str]]:
    pages = {
        "Home": "/-/home",
        "Recall": "/-/recall",
        "Conversations": "/-/conversations",
        "Digest": "/-/digest",
        "Repeats": "/-/repeats",
        "Projects": "/-/projects",
        "LLL": "/-/lll",
    }
    return [{"label": label, "href": datasette.urls.path(path)} for label, path in pages.items()]
