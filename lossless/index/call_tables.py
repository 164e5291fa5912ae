"""The tables `calls`, `call_files` and `commits`, from the records and their companions."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lossless.index import actions, passage_table
from lossless.index.faults import Faults
from lossless.index.loading import insert_rows
from lossless.log import companions
from lossless.log.companions import About, Position
from lossless.store.record import OWN_ACTOR, PASSAGE_BITS, well_formed
from lossless.store.sqlite import Connection
from lossless.toolcalls import calls, commits
from lossless.toolcalls.calls import Call

_IN_LIST = "in (select value from json_each(?))"
_TABLES = ("calls", "call_files", "commits", "touched")


def stated_about(db: Connection, ids: Iterable[int]) -> dict[int, About]:
    """Return all that their companions state about these lines. A later one adds to an earlier."""
    stated: dict[int, About] = {}
    query = f"select target, ts, session, text from companions where target {_IN_LIST} order by id"
    for target, *fields in db.execute(query, (json.dumps(list(ids)),)):
        if found := companions.parse(*fields):
            stated[target] = stated[target].and_then(found[1]) if target in stated else found[1]
    return stated


def update(
    db: Connection,
    span: tuple[int, int],
    stated: Mapping[int, About],
    ids: Mapping[Position, int],
    faults: Faults,
) -> None:
    """Derive the rows for the lines in this span of ids, and anew for those in `stated`."""
    listed = json.dumps(list(stated))
    query = f"select id from results where call between ? and ? or call {_IN_LIST}"
    unpaired = [result for (result,) in db.execute(query, (*span, listed))]
    for condition, values in (("between ? and ?", span), (_IN_LIST, (listed,))):
        actions.forget_calls(db, f"id {condition}", values)
        db.execute(f"delete from results where call {condition}", values)
        for table in _TABLES:
            db.execute(f"delete from {table} where id {condition}", values)
    pairs = [(ids[x], i) for i, about in stated.items() for x in about.results or () if x in ids]
    db.executemany(
        "insert or replace into results select id, ?2 from records"
        " where id = ?1 and actor != ?3 and (select role from records where id = ?2) != 'system'",
        [(*pair, OWN_ACTOR) for pair in pairs],
    )
    query = (
        "select id from records where id between ? and ? and role = 'assistant' and type = 'action'"
    )
    new = [record_id for (record_id,) in db.execute(query, span)]
    rows: dict[str, list[Any]] = {"calls": [], "call_files": []}
    found = []
    for call, ts, session in _read(db, {*new, *stated}, stated, faults):
        derived = faults.attempt("arguments", call.id, _command_and_files, call)
        command, files = derived or (None, {})
        result = min(call.result_ids or (), default=None)
        row = call.id, session, ts, call.tool, command, result, call.failed, call.exit_code
        rows["calls"].append(row)
        rows["call_files"] += ((call.id, path, action) for path, action in files.items())
        found.append((call, command, files))
    for table, its_rows in rows.items():
        insert_rows(db, table, its_rows)
    actions.note_calls(db, found)
    _update_passages(db, sorted({*new, *stated}), faults)
    _update_commits(db, span, [*unpaired, *(result for result, _ in pairs)], listed)


def _update_passages(db: Connection, ids: list[int], faults: Faults) -> None:
    """Give passages to those of these lines that are commands, and to no other call."""
    rows = db.execute(
        f"select id, kind = {actions.Kind.COMMAND}, actions.session,"
        f" exists (select 1 from passages where key = id << {PASSAGE_BITS})"
        f" from actions cross join records using (id) where id {_IN_LIST} and role = 'assistant'",
        (json.dumps(ids),),
    ).fetchall()
    if stale := [line for line, is_command, _, has_some in rows if has_some and not is_command]:
        passage_table.remove(db, stale)
    lacking = {line: key for line, is_command, key, has_some in rows if is_command and not has_some}
    query = f"select id, text from records where id {_IN_LIST}"
    texts = db.execute(query, (json.dumps(list(lacking)),)).fetchall()
    commands = ((line, lacking[line], text) for line, text in texts)
    insert_rows(db, "passages", passage_table.cut(db, commands, faults))


def load(db: Connection, ids: Iterable[int]) -> dict[int, Call]:
    """Return the call that each of these lines is, or is a result of."""
    query = (
        f"select id, id from calls where id {_IN_LIST}"
        f" union all select id, call from results where id {_IN_LIST}"
    )
    owners = dict(db.execute(query, (json.dumps(list(ids)),) * 2))
    wanted = set(owners.values())
    found = {x.id: x for x, _, _ in _read(db, wanted, stated_about(db, wanted), Faults())}
    return {line: found[call] for line, call in owners.items() if call in found}


def _read(
    db: Connection, ids: set[int], stated: Mapping[int, About], faults: Faults
) -> Iterator[tuple[Call, str, str]]:
    """Yield those of the lines that are calls, each with its time and session."""
    rows = db.execute(
        "select id, ts, session, type, withdrawn, text,"
        " (select json_group_array(id) from results where call = records.id)"
        f" from records where id {_IN_LIST} and role != 'system' and type != 'text'",
        (json.dumps(sorted(ids)),),
    )
    for record_id, ts, session, kind, withdrawn, text, results in rows:
        about = stated.get(record_id, About())
        # A withdrawn line of which nothing else is stated was an earlier reader's mistake.
        is_stated = (
            about.call or about.tool or about.results is not None or about.failed is not None
        )
        if not is_stated and (withdrawn or kind != "action" or not calls.looks_like_a_call(text)):
            continue
        given = record_id, text, about.tool, about.shape
        if call := faults.attempt("arguments", record_id, calls.from_text, *given):
            result_ids = None if about.results is None else tuple(sorted(json.loads(results)))
            yield (
                call._replace(
                    result_ids=result_ids, failed=about.failed, exit_code=about.exit_code
                ),
                ts,
                session,
            )


def _command_and_files(call: Call) -> tuple[str | None, dict[str, str]]:
    command = call.command
    files = {well_formed(path): action for path, action in call.files.items()}
    return command and well_formed(command), files


def _update_commits(db: Connection, span: tuple[int, int], results: list[int], stated: str) -> None:
    # A commit goes under the call that made it or, where that is not known, under the output.
    listed = json.dumps(results)
    db.execute(f"delete from commits where id {_IN_LIST}", (listed,))
    select = (
        "select coalesce(calls.id, r.id), r.session, coalesce(calls.ts, r.ts), calls.id is null,"
        " coalesce(command, ''), failed, actor, text from records r left join results using (id)"
        " left join calls on calls.id = call where role = 'system' and type = 'action'"
        " and (command not null or calls.id is null)"
        " and (instr(text, '] ') or instr(command, 'commit'))"
    )
    # A quiet commit may print nothing, and then has no result.
    silent = (
        "select id, session, ts, 0, command, failed, tool, '' from calls"
        " where result_id is null and failed = 0 and instr(command, 'commit')"
    )
    rows = db.execute(
        f"{select} and r.id between ?1 and ?2 union {select} and r.id {_IN_LIST.replace('?', '?3')}"
        f" union {silent} and (id between ?1 and ?2 or id {_IN_LIST.replace('?', '?4')})",
        (*span, listed, stated),
    )
    made = [
        (record_id, session, ts, *commit)
        for record_id, session, ts, is_unpaired, command, failed, actor, text in rows
        if calls.SHELL_TOOL.search(actor) or not is_unpaired
        for commit in commits.made_by(None if is_unpaired else command, text, failed)
    ]
    db.executemany("insert or ignore into commits values (?, ?, ?, ?, ?, ?)", made)
