"""Binary parts, stored once under the hash of their content."""

from hashlib import sha256

from lossless.store.files import replace_file
from lossless.store.home import Home
from lossless.store.record import Record, blobs_in

EXTENSIONS = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/gif": "gif",
    "image/webp": "webp",
    "application/pdf": "pdf",
}
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_SIGNATURES[b"%PDF"] = "application/pdf"


def media_type_of(content: bytes) -> str:
    if content[:4] == b"RIFF" and content[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), "")


def name_for(content: bytes, media_type: str) -> str:
    return f"{sha256(content).hexdigest()}.{EXTENSIONS.get(media_type, 'bin')}"


def reference(name: str) -> str:
    return f"[blobs/{name}]"


def named_by(record: Record) -> list[str]:
    return blobs_in(record.type, record.text)


def store(home: Home, name: str, content: bytes) -> None:
    if not is_sound(home, name):
        home.blobs.mkdir(mode=0o700, exist_ok=True)
        replace_file(home.blobs / name, content)


def is_sound(home: Home, name: str) -> bool:
    path = home.blobs / name
    return path.is_file() and name.startswith(sha256(path.read_bytes()).hexdigest())
