"""`forget that:`, which forgets the exchange before it."""

from lossless.forgetting import composing, steps
from lossless.importers.off_the_record import OffTheRecord
from lossless.index.loading import name_key
from lossless.index.store import Index
from lossless.lll.commands import Command, command_in
from lossless.store.record import LAST_TS, Line, well_formed
from lossless.store.sqlite import Connection


def forget_between(index: Index, session: str, start: str, end: str) -> int:
    """Forget all that a session said and did from one time to another. Return how many records."""
    query = "select day from activity where session = ? and last_ts >= ? and first_ts < ?"
    days = index.read(lambda db: set(db.execute(query, (well_formed(session), start, end))))
    ids = [
        line
        for (day,) in days
        for line, record in index.log.records(day)
        if record.session == session and start <= record.ts < end and not record.is_bookkeeping
    ]
    order = composing.compose(index, ids, None, None, None)
    return steps.forget(index, order, None).forgotten if ids else 0


def forget_the_latest(index: Index, session: str) -> int:
    """Forget a session's last prompt and all that followed. Return how many records that was."""
    turns = index.read(lambda db: _last_turns(db, session))
    end = LAST_TS
    # Some assistants write a prompt to the transcript before they call the hook.
    if turns and command_in(turns[0].text) is Command.FORGET_THAT:
        end = turns.pop(0).ts
    prompt = next((line for line in turns if line.role == "user"), None)
    if not prompt or OffTheRecord(index.log).went_off_after(session, prompt.ts):
        return 0
    query = "select 1 from records where id > ? and session = ? and text like '[forgotten %'"
    is_gone = index.read(lambda db: db.execute(query, (prompt.id, well_formed(session))).fetchone())
    return 0 if is_gone else forget_between(index, session, prompt.ts, end)


def _last_turns(db: Connection, session: str) -> list[Line]:
    """Return the session's last turn, and then its last two prompts that stand."""
    query = (
        "select id, ts, records.actor, role, type, text, model, records.session from turns"
        " join records using (id) where turns.session = ? and not withdrawn and is_prompt >= ?"
        " order by ts desc, id desc limit ?"
    )
    last, prompts = (
        db.execute(query, (name_key(session), *x)).fetchall() for x in ((0, 1), (1, 2))
    )
    return [Line(*row) for row in dict.fromkeys([*last, *prompts])]
