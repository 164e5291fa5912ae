"""Bounds on input, far above real use. docs/importing.md lists them."""

LINE_BYTES = 64 << 20  # one line, one conversation of an export, or one note
NESTING = 200
EXPANSION_RATIO = 200
EXPANSION_FLOOR_BYTES = 128 << 20  # a smaller file may expand by any ratio
ARCHIVE_DEPTH = 3
REQUEST_BYTES = 64 << 20  # to the proxy
QUERY_CHARS = 10_000
MARKER_CHARS = 500
TOO_DEEP = f"It is nested deeper than the limit of {NESTING} levels. Flatten it."
PINNED_CHARS = 2000  # of all the pins that one model is given
