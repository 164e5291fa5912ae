"""Histories of opencode, Cursor, Copilot CLI, Qwen Code and pi, in their usual places."""

import json
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from helpers import DATA, write

WRITTEN = DATA / "written-by-assistants"


PLACES = {
    "qwen": ".qwen/projects/-srv-kiln/chats/s.jsonl",
    "pi": ".pi/agent/sessions/--srv-kiln--/s.jsonl",
    "copilot-cli": ".copilot/session-state/s/events.jsonl",
}


OPENCODE = ".local/share/opencode/opencode.db"


CURSOR = ".config/Cursor/User/globalStorage/state.vscdb"


FACT = "The thermocouple reads forty degrees high."


def entries_of(name):
    return list(map(json.loads, (WRITTEN / f"{name}.jsonl").read_text().splitlines()))


def exported():
    return json.loads((WRITTEN / "opencode.json").read_text())


def database(path, schema):
    (path := Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(f"pragma journal_mode = wal; {schema}")
    return db


def opencode_holds(*sessions):
    schema = """
        create table if not exists project (id);
        create table if not exists session
            (id primary key, parent_id, directory, title, revert, time_created, time_updated);
        create table if not exists message (id, session_id, time_created, time_updated, data);
        create table if not exists part (id, message_id, session_id, data);
        delete from session; delete from message; delete from part;
    """
    with closing(database(OPENCODE, schema)) as db:
        for session in sessions:
            info, times = session["info"], session["info"]["time"]
            row = [*map(info.get, ("id", "parentID", "directory", "title"))]
            row += [json.dumps(info.get("revert", {})), times["created"], times["updated"]]
            db.execute("insert into session values (?, ?, ?, ?, ?, ?, ?)", row)
            for message in session["messages"]:
                about, at = message["info"], message["info"]["time"]
                row = about["id"], info["id"], at["created"], max(at.values()), json.dumps(about)
                db.execute("insert into message values (?, ?, ?, ?, ?)", row)
                for part in message["parts"]:
                    row = part["id"], about["id"], info["id"], json.dumps(part)
                    db.execute("insert into part values (?, ?, ?, ?)", row)
    return Path.home() / OPENCODE


def opencode_session(name, at, *texts, **info):
    messages = [
        {
            "info": {"id": f"msg_{name}{n}", "role": ("user", "assistant")[n % 2]}
            | {"time": {"created": at + n, "completed": at + n}},
            "parts": [{"id": f"prt_{name}{n}", "type": "text", "text": text}],
        }
        for n, text in enumerate(texts)
    ]
    times = {"created": at, "updated": at + len(texts)}
    info = {"id": f"ses_{name}", "directory": "/srv/kiln", "title": name, "time": times} | info
    return {"info": info, "messages": messages}


def now():
    return int(time.time() * 1000)


def cursor_holds(*bubbles, listed=None, **chat):
    chat = {"name": "Wiring", "createdAt": 1787601600000, "lastUpdatedAt": 1787605200000} | chat
    chat["workspaceIdentifier"] = {"uri": {"fsPath": "/srv/kiln"}}
    numbers = range(len(bubbles)) if listed is None else listed
    chat["fullConversationHeadersOnly"] = [{"bubbleId": str(n)} for n in numbers]
    values = {f"bubbleId:c1:{n}": json.dumps(bubble) for n, bubble in enumerate(bubbles)}
    values |= {"composerData:c1": json.dumps(chat), "bubbleId:c1:lost": None}
    with closing(
        database(CURSOR, "create table if not exists cursorDiskKV (key unique, value)")
    ) as db:
        db.executemany("replace into cursorDiskKV values (?, ?)", values.items())
    return Path.home() / CURSOR


def cursor_transcript(project, *turns):
    slug = re.sub("[^A-Za-z0-9]+", "-", str(project)).strip("-")
    lines = [{"role": role, "message": {"content": content}} for role, content in turns]
    return write(Path.home() / f".cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl", lines)
