"""/-/projects, and /-/project: what one project's model is told."""

from datasette_plugins.pages.page import Missing, Page, Visit
from lossless.display import project_names


def listed(visit: Visit) -> Page:
    counts = visit.served.memory.projects()
    data = {"projects": [{"project": name, "sessions": count} for name, count in counts.items()]}
    return Page("lossless_projects.html", data, {"names": project_names(filter(None, counts))})


def page(visit: Visit) -> Page:
    memory, name = visit.served.memory, visit.parameters.get("name") or None
    if name not in memory.projects():
        raise Missing("No conversation belongs to that project.")
    pins = memory.pins()
    sessions = memory.sessions_of(pins)
    pins = [line for line in pins if sessions[line.session].project == name]
    data = {"project": name, "told": memory.opening(name).text}
    return Page("lossless_project.html", data | {"pins": [x.id for x in pins]}, {"pins": pins})
