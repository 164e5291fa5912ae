"""What a home holds, how large it is, and how fresh."""

import json
from contextlib import suppress
from typing import Any

from lossless import assistants
from lossless.config import Config
from lossless.following import catch_up, connections
from lossless.index import passes
from lossless.index.store import Index
from lossless.meaning import model, vectors
from lossless.meaning.model import ModelSpec
from lossless.pending import entries
from lossless.privacy.audience import ExportAudience
from lossless.privacy.masking import Masker
from lossless.privacy.projects import Location
from lossless.store import failures, state
from lossless.store.home import FORMAT_VERSION, Home
from lossless.store.record import TYPES, parse_ts
from lossless.store.sqlite import Connection, DatabaseError
from lossless.watcher import client, launching, servers

_WELL_AFTER_SECONDS = 3600


def _counts(db: Connection) -> dict[str, Any]:
    by_type = dict.fromkeys(TYPES, 0)
    by_type.update(db.execute("select type, sum(records) from activity group by type"))
    figures = db.execute(
        "select (select count(*) from days), count(*) filter (where speech), min(first_ts),"
        " max(last_ts), (select count(*) from markers where not done),"
        " (select cast(total(damaged) as integer) from files) from sessions"
    ).fetchone()
    names = ("days", "sessions", "first", "last", "open_markers", "damaged_lines")
    counts = {"records": sum(by_type.values()), "by_type": by_type}
    return counts | dict(zip(names, figures, strict=True))


def _assistants(index: Index) -> list[dict[str, Any]]:
    # `last_saved` is the time of the latest line that came from it.
    query = "select source, max(last_ts) from sessions group by source"
    latest = index.read(lambda db: dict(db.execute(query)))
    connected = [each for each in connections.load(index.home).values() if each.since]
    found = []
    for name in sorted(assistants.HOOKED):
        own, saved = [each for each in connected if each.assistant == name], latest.get(name)
        facts = {"name": name, "connected": bool(own), "last_saved": saved}
        found.append(facts | {"unread": _yielding_nothing(own, saved)})
    return found


def _yielding_nothing(own: list[connections.Connection], last_saved: str | None) -> str | None:
    """Return the newest transcript, if it was written well after the last line that was saved."""
    saved = parse_ts(last_saved).timestamp() if last_saved else 0
    newest = max((x for each in own for x in each.transcripts()), default=None)
    return newest.path if newest and newest.written > saved + _WELL_AFTER_SECONDS else None


def _exclusions(index: Index, config: Config) -> list[dict[str, Any]]:
    """Return what each entry names on disk, and the stored sessions that it hides from models."""
    query = "select session, folder, repository, remote, source from sessions"
    sessions = index.read(lambda db: db.execute(query).fetchall()) if config.exclude else []
    found = []
    for entry in config.exclude:
        alone = config._replace(exclude=(entry,))
        audience = ExportAudience(index.home, alone, Masker())
        hidden = [row for row in sessions if audience.excludes(row[0], Location(*row[1:]))]
        found.append(
            {
                "entry": entry,
                "paths": alone.exclusion().on_disk,
                "projects": sorted({folder for _, folder, *_ in hidden if folder}),
                "sessions": len(hidden),
            }
        )
    return found


def _sizes(home: Home) -> dict[str, int]:
    """Return the bytes under each heading, what is not disposable first."""
    kinds = sorted(state.TABLE, key=lambda kind: (kind.is_disposable, kind is not state.DAYS))
    return {kind.counts_as: home.size_of(kind) for kind in kinds if kind.counts_as}


def _watcher(home: Home) -> dict[str, Any] | None:
    """Describe the running watcher, or return None."""
    if not (home.exists() and launching.is_watched(home)):
        return None
    answer = client.ask(str(home.root), "status", b"")
    facts = {"pid": client.address(str(home.root))[0] or None, "answers": bool(answer)}
    return facts | {"has_model": bool(answer and json.loads(answer)["has_model"])}


def status(index: Index, config: Config, spec: ModelSpec) -> dict[str, Any]:
    home, index = index.home, index.without_waiting()
    counts = index.read(_counts)
    covered = 0
    if vectors.path_for(home, spec).exists():
        # Damaged vectors cover nothing, and must not hide the rest.
        with suppress(DatabaseError), vectors.attached(home, spec) as db:
            covered, _ = vectors.covered_of_all(db)
    return {
        "home": str(home.root),
        "format": home.format_version() or FORMAT_VERSION,
        "timezone": str(config.zone),
        **counts,
        "rejected": len(index.log.rejected.entries()),
        "bytes": _sizes(home),
        "vectors": {"model": spec.name, "covered": covered, "speech": counts["by_type"]["text"]},
        "model": model.status(spec),
        "watcher": _watcher(home),
        "service": bool(servers.workbench(home.root)),
        "proxy": {"has_upstream": bool(config.upstream), "address": servers.proxy(home.root)},
        "assistants": _assistants(index),
        "last_pass": next(reversed(passes.history(home)), None),
        "failures": failures.latest(home),
        "unsaved": [
            str(path) for path in (*catch_up.unsaved(index.log, config), *entries.files(home))
        ],
        "exclude": _exclusions(index, config),
        "forgetting": home.is_forgetting,
        "index_is_behind": index.is_behind,
    }
