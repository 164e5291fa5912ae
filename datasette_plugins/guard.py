"""ASGI wrappers: who may read the memory, and what a response may do in a browser."""

import asyncio
import html
import json
import re
import secrets
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import click

from datasette_plugins.served import Served
from datasette_plugins.spreadsheets import without_formulas
from lossless import LosslessError

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Any, Send], Awaitable[None]]

_NOT_SIGNED_IN = (
    "Open the address that `lossless serve` prints. It is new at each start. Then try again."
)
_HEADERS = [
    # Datasette's own pages use inline scripts and styles. Nothing may load from elsewhere.
    (
        b"content-security-policy",
        b"default-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; "
        b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def _headers(scope: Message) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def _reply(send: Send, status: int, text: str, *headers: tuple[bytes, bytes]) -> None:
    plain = (b"content-type", b"text/plain; charset=utf-8")
    await send(
        {"type": "http.response.start", "status": status, "headers": [plain, *_HEADERS, *headers]}
    )
    await send({"type": "http.response.body", "body": text.encode()})


def _is_from_another_site(headers: dict[str, str]) -> bool:
    # Another port on this machine counts as another site, though cookies do not think so.
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2] != headers.get("host"):
        return True
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def is_from_our_own_page(scope: Message) -> bool:
    """Return whether the request came from one of our pages.

    By the browser's word, which outlasts a restart as a form's token does not.
    """
    headers = _headers(scope)
    return "origin" in headers and not _is_from_another_site(headers)


def careful(app: App, served: Served) -> App:
    """Wrap a Datasette app so that its tables are current and its responses inert."""

    async def wrapped(scope: Message, receive: Any, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith("/-/static"):
            return await app(scope, receive, send)
        if scope["method"] not in ("GET", "HEAD") and _is_from_another_site(_headers(scope)):
            return await _reply(send, 403, "Changes are not accepted from another site.")
        if _is_a_tables_csv(scope, served):
            scope = scope | {"query_string": scope["query_string"] + b"&_stream=on"}
        with suppress(LosslessError):
            await asyncio.to_thread(served.memory.database)
        is_csv = False
        error_type = None
        # Without it, Excel reads the file in the system's own encoding.
        opening = BOM_UTF8 if ("_excel", "on") in _parameters(scope) else b""

        async def send_carefully(message: Message) -> None:
            nonlocal is_csv, opening, error_type
            if message["type"] == "http.response.start":
                replaced = dict(_HEADERS)
                kept = [(k, v) for k, v in message.get("headers", ()) if k.lower() not in replaced]
                is_csv = message["status"] == 200 and _asks_for_csv(scope)
                error_type = dict(kept).get(b"content-type") if message["status"] == 400 else None
                message = message | {"headers": [*kept, *_HEADERS]}
            elif is_csv and message.get("body"):
                message = message | {"body": opening + without_formulas(message["body"])}
                opening = b""
            elif error_type and message.get("body"):
                message = message | {"body": _with_the_reason(message["body"], error_type, served)}
            await send(message)

        await app(scope, receive, send_carefully)

    return wrapped


def _with_the_reason(body: bytes, media_type: bytes, served: Served) -> bytes:
    """Put the reason why an SQL function failed in place of SQLite's stock message."""
    reason = served.sql_error
    if b"json" in media_type:
        reason = json.dumps(reason)[1:-1]
    elif b"html" in media_type:
        reason = html.escape(reason)
    stock = b"user-defined function raised exception"
    return body.replace(stock, reason.encode(errors="replace") or stock)


def _parameters(scope: Message) -> list[tuple[str, str]]:
    return parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)


def _asks_for_csv(scope: Message) -> bool:
    return bool(scope["path"].endswith(".csv")) or ("_format", "csv") in _parameters(scope)


def _is_a_tables_csv(scope: Message, served: Served) -> bool:
    # Unless it is streamed, Datasette ends it after one page, and says nothing.
    is_a_table = scope["path"].startswith(served.url(f"{served.database}/"))
    is_paged = {"_stream", "_next"} & dict(_parameters(scope)).keys()
    is_cut_on_purpose = dict(_parameters(scope)).get("_size", "max") != "max"
    return is_a_table and _asks_for_csv(scope) and not (is_paged or is_cut_on_purpose)


def has_access_rules(datasette: Any, database: str) -> bool:
    """Return whether the owner has said who may see this Datasette, or the memory in it."""
    rules = datasette.metadata("allow"), datasette.metadata("allow", database=database)
    return any(rule is not None for rule in rules)


def print_address(served: Served) -> None:
    """Print the address with its token, when run under the `datasette` command."""
    command = click.get_current_context(silent=True)
    options = command.params if command else {}
    if "host" in options and not options.get("get"):
        host = "127.0.0.1" if options["host"] in ("0.0.0.0", "::") else options["host"]
        scheme = "https" if options.get("ssl_certfile") else "http"
        address = f"{scheme}://{f'[{host}]' if ':' in host else host}:{options['port'] or 'PORT'}"
        print(address + served.url("", token=served.token), flush=True)


def private(app: App, token: str) -> App:
    """Wrap an app so that it needs the launch token, and the server's own address."""

    def is_token(*offered: str) -> bool:
        return any(secrets.compare_digest(text.encode(), token.encode()) for text in offered)

    async def wrapped(scope: Message, receive: Any, send: Send) -> None:
        address, port = scope.get("server") or (None, None)
        # No socket has this address: it is Datasette calling itself, as `--get` does.
        if scope["type"] == "lifespan" or (address, port) == ("localhost", None):
            return await app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = _headers(scope)
        names = ("127.0.0.1", "localhost", f"[{address}]" if ":" in str(address) else address)
        hosts = {name if port in (80, 443, None) else f"{name}:{port}" for name in names}
        if headers.get("host", "").lower() not in hosts:
            return await _reply(send, 403, "Lossless answers only at 127.0.0.1 and localhost.")
        # Cookies ignore ports, so each server's has a name of its own.
        cookie_name = f"lossless_{port}"
        # Lax, so that a citation opens from another site. `careful` keeps such sites from writing.
        cookie = (b"set-cookie", f"{cookie_name}={token}; Path=/; HttpOnly; SameSite=Lax".encode())
        parameters = _parameters(scope)
        if is_token(*(value for name, value in parameters if name == "token")):
            query = urlencode([(name, value) for name, value in parameters if name != "token"])
            if "text/html" in headers.get("accept", ""):
                # Takes the token out of the address bar, and out of links copied from it.
                location = f"/{quote(scope['path'].lstrip('/'))}?{query}".removesuffix("?")
                return await _reply(send, 302, "", cookie, (b"location", location.encode()))

            async def send_with_cookie(message: Message) -> None:
                if message["type"] == "http.response.start":
                    message = message | {"headers": [*message.get("headers", ()), cookie]}
                await send(message)

            return await app(scope | {"query_string": query.encode()}, receive, send_with_cookie)
        if not is_token(*re.findall(rf"(?:^|; *){cookie_name}=([^;]*)", headers.get("cookie", ""))):
            return await _reply(send, 403, _NOT_SIGNED_IN)
        await app(scope, receive, send)

    return wrapped
