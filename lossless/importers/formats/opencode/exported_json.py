"""What `opencode export` prints."""

import re
from functools import partial

from lossless.importers import json_stream
from lossless.importers.formats.opencode import session_parts
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.store.record import exact_bytes


def recognises(source: Source) -> bool:
    is_a_session = re.match(r'\s*\{\s*"(?:info|messages)"', source.head)
    return bool(is_a_session and re.search(r'"(?:id|sessionID)"\s*:\s*"ses_', source.head))


def read(source: Source, sink: Sink) -> None:
    for element in json_stream.elements(source, lambda x: "messages" in x, unwrap=False):
        with sink.reading(element.line, partial(exact_bytes, element.text)):
            session = element.parse()
            session_parts.read_session(sink, session["info"], session["messages"])


FORMAT = session_parts.format_of(recognises, read)
