"""opencode 2's messages, in the shape that those of opencode 1 have."""

from typing import Any

from lossless.toolcalls.arguments import plain

Json = dict[str, Any]
_BOOKKEEPING = ("idle", "agent-switched", "model-switched", "agent-selected", "model-selected")


def as_a_message(row: Json, data: Json) -> Json | None:
    """Return a row of `session_message` with its `info` and `parts`, unless it says nothing."""
    info = {
        "id": row["id"],
        "role": "user",
        "time": data.get("time") or {"created": row["time_created"]},
    }
    match row["type"]:
        case "user":
            files = (_file(each) for each in data.get("files") or ())
            return {"info": info, "parts": [{"type": "text", "text": data["text"]}, *files]}
        case "assistant":
            info |= {"role": "assistant", "modelID": (data.get("model") or {}).get("id")}
            info |= {key: data.get(key) for key in ("tokens", "error")}
            return {"info": info, "parts": list(map(_part, data["content"]))}
        case "compaction":
            info |= {"role": "assistant", "summary": True, "error": data.get("error")}
            info["time"] = info["time"] | {"completed": data.get("status") != "running"}
            return {"info": info, "parts": [{"type": "text", "text": data.get("summary") or ""}]}
        case "synthetic" | "system" | "skill":
            return {
                "info": info,
                "parts": [{"type": "text", "text": data["text"], "synthetic": True}],
            }
        case "shell" if data.get("status") == "running":
            return None
        case kind if kind in _BOOKKEEPING:
            return None
        case kind:
            return {"info": info, "parts": [data | {"type": kind}]}


def _part(item: Json) -> Json:
    if item["type"] != "tool":
        return item
    state, times = item["state"], item.get("time") or {}
    content = state.get("content") or ()
    error = state.get("error")
    return {
        "type": "tool",
        "callID": item["id"],
        "tool": item["name"],
        "state": state
        | {
            "output": "\n".join(each["text"] for each in content if each["type"] == "text"),
            "attachments": [_file(each) for each in content if each["type"] != "text"],
            "error": plain(error.get("message", error) if isinstance(error, dict) else error),
            "time": {"start": times.get("created"), "end": times.get("completed")},
        },
    }


def _file(file: Json) -> Json:
    inline = f"data:{file.get('mime')};base64,{file['data']}" if file.get("data") else None
    return {
        "type": "file",
        "filename": file.get("name") or "",
        "url": inline or file.get("uri") or "",
    }
