"""An answer that was saved as HTML, as text.

No library does this here: if its output changed, every answer would be new to the log.
"""

from html.parser import HTMLParser


def as_text(html: str) -> str:
    parser = _Text()
    parser.feed(html)
    parser.close()
    return parser.text.strip()


class _Text(HTMLParser):
    _BLOCKS = ("p", "div", "pre", "table", "blockquote", "hr", "h1", "h2", "h3", "h4", "h5", "h6")

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._lists: list[int | None] = []  # for each open list, its next number
        self._address: str | None = None
        self._in_code = self._has_just_begun_an_item = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag in self._BLOCKS:
            self._break(2)
        elif tag in ("ul", "ol"):
            start = given.get("start") or ""
            self._lists.append(None if tag == "ul" else int(start) if start.isdecimal() else 1)
        elif tag == "li":
            self._begin_item()
        elif tag in ("br", "tr"):
            self.text += "\n"
        elif tag in ("td", "th"):
            self.text += "| "
        elif tag == "a":
            self._address = given.get("href")
        elif tag == "img":
            self.text += given.get("alt") or given.get("src") or ""
        if tag == "pre":
            self.text, self._in_code = f"{self.text}```\n", True

    def handle_endtag(self, tag: str) -> None:
        if tag == "pre":
            self._break(1)
            self.text, self._in_code = f"{self.text}```", False
        elif tag in ("ul", "ol"):
            self._lists = self._lists[:-1]
        elif tag in ("td", "th"):
            self.text += " "
        elif tag == "a" and self._address and not self.text.endswith(self._address):
            self.text += f" ({self._address})"
        if tag in self._BLOCKS or (tag in ("ul", "ol") and not self._lists):
            self._break(2)

    def handle_data(self, data: str) -> None:
        if self._in_code or data.strip() or "\n" not in data:
            self.text += data
            self._has_just_begun_an_item = False

    def _begin_item(self) -> None:
        self._has_just_begun_an_item = False
        self._break(1)
        number = self._lists[-1] if self._lists else None
        indent = "  " * (len(self._lists) - 1)
        bullet = "- " if number is None else f"{number}. "
        self.text += indent + bullet
        if number is not None:
            self._lists[-1] = number + 1
        self._has_just_begun_an_item = True

    def _break(self, lines: int) -> None:
        if not self._has_just_begun_an_item:
            self.text += "\n" * max(lines - (len(self.text) - len(self.text.rstrip("\n"))), 0)
