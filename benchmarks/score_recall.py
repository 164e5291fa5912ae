"""Score recall on two public conversation benchmarks, through the public API only.

    python benchmarks/score_recall.py locomo FOLDER [--semantic auto]
    python benchmarks/score_recall.py temporal FOLDER [--quick]

Each conversation gets a memory of its own. Questions are passed as written, 50 minutes
after the last turn, in UTC. A score counts single turns: every returned line uses up one
of the k places, context lines too.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

import lossless


def sessions(conversation):
    names = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    return [(name, conversation[name]) for name in sorted(names, key=lambda n: int(n[8:]))]


def spoken(turn):
    text = turn.get("text") or turn.get("clean_text") or ""
    caption = turn.get("blip_caption")
    return f"{text} [photo: {caption}]" if caption else text


def as_rows(turns):
    """Return (key, time, session, turn) tuples as records, by their keys."""
    rows, user = {}, turns[0][3]["speaker"]
    for number, (key, time, session, turn) in enumerate(turns):
        time = time.replace(tzinfo=UTC) + timedelta(milliseconds=number % 1000)  # unique times
        role = "user" if turn["speaker"] == user else "assistant"
        record = {"ts": time.isoformat(), "actor": turn["speaker"], "role": role, "type": "text"}
        rows[key] = record | {"text": spoken(turn), "model": None, "session": session}
    return rows


def remember(turns, folder):
    """A memory in the folder of these turns, and the key for each time."""
    rows = as_rows(turns)
    keys = {datetime.fromisoformat(row["ts"]): key for key, row in rows.items()}
    source = Path(folder, "conversation.jsonl")
    source.write_text("\n".join(map(json.dumps, rows.values())) + "\n")
    memory = lossless.Memory(Path(folder, "home"), timezone="UTC")
    memory.import_paths([source])
    memory.index()
    return memory, keys


@contextmanager
def asker(turns, semantic):
    """Yield ask(question, limit) -> set of turn keys."""
    with tempfile.TemporaryDirectory() as folder:
        memory, keys = remember(turns, folder)
        now = max(keys) + timedelta(minutes=50)
        if semantic != "off":
            memory.embed()

        def ask(question, limit):
            hits = memory.recall(question, limit=limit, now=now, semantic=semantic).to_dict()[
                "hits"
            ]
            assert limit is None or len(hits) <= limit, f"{len(hits)} hits for limit={limit}"
            return {keys[datetime.fromisoformat(hit["ts"])] for hit in hits}

        yield ask


def locomo_questions(conversation, turns):
    """Each with its evidence turns. Category 5 has no answer."""
    known = {key for key, *_ in turns}
    for qa in conversation["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) & known
        if evidence and qa["category"] != 5:
            yield qa["question"], evidence


def locomo_turns(conversation):
    turns = []
    for name, session in sessions(conversation):
        start = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        turns += [
            (turn["dia_id"], start + timedelta(seconds=10 * number), name, turn)
            for number, turn in enumerate(session)
        ]
    return turns


def locomo(files, semantic="off"):
    scores = []
    for file in files:
        conversation = json.loads(file.read_text())
        turns = locomo_turns(conversation)
        with asker(turns, semantic) as ask:
            for question, evidence in locomo_questions(conversation, turns):
                scores.append(len(ask(question, 10) & evidence) / len(evidence))
    return {"questions": len(scores), "recall@10": mean(scores)}


def temporal_turns(conversation):
    return [
        (
            int(turn["response_number"]),
            datetime.strptime(turn["date_time"], "%I:%M:%S %p on %A %d %B, %Y"),
            name,
            turn,
        )
        for name, session in sessions(conversation)
        for turn in session
    ]


def recall_and_f2(found, relevant):
    right = len(found & relevant)
    return right / len(relevant), 5 * right / (4 * len(relevant) + len(found))


def temporal(folder, files, semantic="off", quick=False):
    """Time questions get the whole range; time-and-content questions get ten lines."""
    tests = {path.stem: path for path in folder.glob("TestData/time_qs/*.json")}
    tests["content"] = folder / "TestData/content_time_qs/content_time_qs.json"
    tests = {name: json.loads(path.read_text()) for name, path in sorted(tests.items())}
    scores = defaultdict(list)
    for file in files:
        turns = temporal_turns(json.loads(file.read_text()))
        with asker(turns, semantic) as ask:
            for name, test in tests.items():
                for number, item in enumerate(test.get(f"file_{file.stem}", [])):
                    wordings = list(dict.fromkeys(item["questions"]))
                    for question in [wordings[number % len(wordings)]] if quick else wordings:
                        found = ask(question, 10 if name == "content" else None)
                        if item["relevant_docs"]:
                            scores[name].append(recall_and_f2(found, set(item["relevant_docs"])))
    means = {
        name: [mean(column) for column in zip(*rows, strict=True)] for name, rows in scores.items()
    }
    content = means.pop("content")
    return {f"{name} F2": f2 for name, (_, f2) in means.items()} | {
        "time recall": mean(recall for recall, _ in means.values()),
        "time F2": mean(f2 for _, f2 in means.values()),
        "content recall@10": content[0],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=["locomo", "temporal"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--semantic", choices=["off", "auto", "always"], default="off")
    parser.add_argument("--quick", action="store_true", help="one wording of each question")
    args = parser.parse_args()
    if args.benchmark == "locomo":
        figures = locomo(sorted(args.folder.glob("*.json")), args.semantic)
    else:
        files = sorted(args.folder.glob("ConversationData/*.json"))
        figures = temporal(args.folder, files, args.semantic, args.quick)
    for name, value in figures.items():
        print(f"{name:28}{value:.4g}")
