"""The proxy's HTTP side: who gets in, and passing requests and answers on."""

import asyncio
import ipaddress
import json
import secrets
import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import httpx
import uvicorn
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from lossless import limits
from lossless.errors import BadInput, LosslessError
from lossless.privacy.projects import is_path, tidy
from lossless.proxy import apps, dialects
from lossless.proxy.dialects.shapes import Dialect, ReplyReader
from lossless.proxy.exchange import Exchange
from lossless.proxy.remembering import Recorder, Unrecorded
from lossless.store import state
from lossless.store.files import read_bytes, replace_file
from lossless.store.home import Home
from lossless.watcher import servers

_RETRY_SECONDS = 2
_OF_ONE_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}
_OF_ONE_HOP |= {"content-length", "proxy-authorization", "proxy-authenticate", "expect"}
# A browser sends this machine's other cookies along, and the page's address may hold the token.
_NOT_SENT = _OF_ONE_HOP | {"host", "accept-encoding", "cookie", "origin", "referer"}
_NOT_RELAYED = _OF_ONE_HOP | {"content-encoding", "set-cookie", "date", "server"}


class Access(NamedTuple):
    host: str = "127.0.0.1"  # to listen on
    port: int = servers.PROXY_PORT
    names: Sequence[str] = ()  # of this machine, beside its addresses
    origins: Sequence[str] = ()


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        error = {
            "message": f"Lossless: {message}",
            "type": "proxy_error",
            "param": None,
            "code": None,
        }
        self.response = JSONResponse({"error": error}, status)


def _token_file(home: Path) -> Path:
    return Home(home).path_to_write(state.PROXY_TOKEN)


def token(home: Path, *, renew: bool = False) -> str:
    if renew or not read_bytes(_token_file(home)).strip():
        replace_file(_token_file(home), secrets.token_hex(16).encode())
    return read_bytes(_token_file(home)).decode().strip()


@contextmanager
def running(home: Path, upstream: str, access: Access) -> Iterator[tuple[str, str]]:
    """Serve in a thread. Yield the base URL, and a sentence on it."""
    base = _base_url(upstream)
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, access.port), family=family)
    except OSError as error:
        raise LosslessError(
            f"Port {access.port} on {access.host} cannot be used: {error.strerror}. "
            "Try another --port."
        ) from error
    # Or each small chunk would wait for the one before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    memory, stop = Recorder(home), threading.Event()
    threading.Thread(target=memory.load_model, daemon=True).start()
    threading.Thread(target=_keep_up, args=(memory, stop), daemon=True).start()
    proxy = Proxy(home, base, access, memory)
    config = uvicorn.Config(
        proxy,
        log_level="error",
        access_log=False,  # its lines would hold the token
        lifespan="off",
        ws="none",
        use_colors=False,  # or it asks for a terminal, which a service may lack
        timeout_graceful_shutdown=3,
    )
    shown = "127.0.0.1" if access.host in ("0.0.0.0", "::") else access.host
    url = httpx.URL(scheme="http", host=shown, port=listener.getsockname()[1])
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        with servers.as_a_proxy(home, str(url)):
            yield f"{url}/{token(home)}/v1", memory.reach_of_the_plain_address()
    finally:
        server.should_exit = True
        thread.join(10)
        stop.set()
        memory.save()


def _keep_up(memory: Recorder, stop: threading.Event) -> None:
    while not stop.wait(_RETRY_SECONDS):
        memory.keep_up()


def _base_url(upstream: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(upstream.strip())
        if url.scheme in ("http", "https") and url.host:
            path = url.path.rstrip("/").removesuffix("/chat/completions")
            return url.copy_with(path=path or "/v1")
    raise BadInput(
        "--upstream must be a model server's base URL, such as http://127.0.0.1:11434/v1."
    )


class Proxy:
    """An ASGI application."""

    def __init__(self, home: Path, upstream: httpx.URL, access: Access, memory: Recorder) -> None:
        self._token_file, self._upstream, self._access = _token_file(home), upstream, access
        self._memory = memory
        # No proxy from the environment, and no redirects: the key goes to the one upstream.
        self._client = httpx.AsyncClient(trust_env=False, timeout=httpx.Timeout(None, connect=10))
        self._with_cors = CORSMiddleware(
            self._handle, allow_origins=access.origins, allow_methods=["*"], allow_headers=["*"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._with_cors(scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            project, route = self._admit(request)
            body = await _body_of(request)
            relay = asyncio.create_task(self._relay(request, project, route, body, send))
            # After the body, all that can arrive is that the client has gone, or has its answer.
            leaving = asyncio.ensure_future(receive())
            await asyncio.wait([relay, leaving], return_when=asyncio.FIRST_COMPLETED)
            for task in (relay, leaving):
                task.cancel()
            with suppress(asyncio.CancelledError):
                await relay
        except Refusal as refusal:
            await refusal.response(scope, receive, send)
        except ClientDisconnect:
            pass

    def _admit(self, request: Request) -> tuple[str | None, str]:
        """Return the project and the route, as it was sent but without /v1."""
        if not self._is_this_machine(request.headers.get("host", "")):
            raise Refusal(403, "This host name is not allowed. Name it with --allow-host.")
        if request.headers.get("origin") not in (None, *self._access.origins):
            raise Refusal(403, "This origin is not allowed. Name it with --allow-origin.")
        given, *parts = request.scope["raw_path"].decode("utf-8", "replace").split("/")[1:] or [""]
        own = read_bytes(self._token_file).strip()  # each time, so that a new one holds at once
        if not (own and secrets.compare_digest(given.encode(), own)):
            raise Refusal(403, "The token is wrong. Use the base URL that `lossless proxy` prints.")
        at = next((parts.index(root) for root in ("v1", "api") if root in parts[:2]), -1)
        name = tidy(unquote(parts[0]).strip()) if at == 1 else None
        if at < 0 or is_path(name or "") or any(".." in unquote(x) for x in parts[at:]):
            raise Refusal(404, "The base URL must end in /TOKEN/v1, or /TOKEN/NAME/v1.")
        # Some clients add /v1 or /api themselves, to a base URL that may have /v1 already.
        route = dropwhile("v1".__eq__, filter(None, parts[at:]))
        return name or None, "/".join(route)

    def _is_this_machine(self, header: str) -> bool:
        # Another site can point its own name at this machine, but not an address.
        name = (header if header.endswith("]") else header.rsplit(":", 1)[0]).strip("[]").lower()
        is_open = self._access.host not in ("127.0.0.1", "::1", "localhost")
        with suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or is_open
        names = ["localhost", *(each.lower() for each in self._access.names)]
        return name in names or (is_open and name == "host.docker.internal")

    async def _relay(
        self, request: Request, project: str | None, route: str, body: bytes, send: Send
    ) -> None:
        exchange, reader = None, None
        dialect = dialects.BY_ROUTE.get(route) if request.method == "POST" else None
        loop = asyncio.get_running_loop()
        if dialect:
            exchange, body = await asyncio.to_thread(self._begin, dialect, project, body, request)
        elif route in dialects.TEXT_COMPLETIONS:
            self._memory.warn_of_a_text_completion()

        async def remember() -> None:
            nonlocal exchange
            ended, exchange = exchange, None
            if ended and reader:
                await asyncio.to_thread(self._memory.end, ended, reader.end())
                loop.run_in_executor(None, self._memory.index)
            elif ended:
                await asyncio.to_thread(self._memory.save)

        try:
            answer = await self._ask(request, route, body)
            try:
                media_type = answer.headers.get("content-type", "")
                is_a_stream = "event-stream" in media_type or "ndjson" in media_type
                if exchange and dialect and answer.is_success:
                    reader = ReplyReader(dialect, is_a_stream=is_a_stream)
                headers = _passed_on(answer.headers.raw, _NOT_RELAYED)
                await send(
                    {
                        "type": "http.response.start",
                        "status": answer.status_code,
                        "headers": headers,
                    }
                )
                if exchange:  # while the model writes, so that a `forget` can find the prompt
                    loop.run_in_executor(None, self._memory.save)
                async for chunk in answer.aiter_bytes():
                    if reader:
                        reader.feed(chunk)
                        if reader.reply.is_done:  # the app may send its next request at once
                            await remember()
                    await send(_part(chunk))
            except httpx.HTTPError:
                if not is_a_stream:
                    return  # without its end, so that the app does not take it for whole
                cut = Refusal(502, f"{self._name} broke off its answer.").response.body
                await send(
                    _part((b"\n%s\n" if "ndjson" in media_type else b"\n\ndata: %s\n\n") % cut)
                )
            finally:
                await answer.aclose()
        finally:
            await remember()
        await send({"type": "http.response.body"})

    def _begin(
        self, dialect: Dialect, project: str | None, body: bytes, request: Request
    ) -> tuple[Exchange | Unrecorded | None, bytes]:
        """Return the exchange, and the body to send on."""
        try:
            content = json.loads(body)
            asked = apps.with_headers(dialect.read_request(content), request.headers)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None, body  # the model's server will say what is wrong with it
        exchange = self._memory.begin(project, asked)
        is_untouched = not exchange or exchange.is_side_request
        return exchange, body if is_untouched else json.dumps(content).encode()

    async def _ask(self, request: Request, route: str, body: bytes) -> httpx.Response:
        path, _, own_query = self._upstream.raw_path.partition(b"?")
        if route.startswith("api/"):  # Ollama's own routes lie beside its /v1
            path = path.removesuffix(b"/v1")
        query = b"&".join(filter(None, (own_query, request.scope["query_string"])))
        target = b"%s/%s%s" % (path, route.encode(), b"?" + query if query else b"")
        headers = [*_passed_on(request.headers.raw, _NOT_SENT), (b"accept-encoding", b"identity")]
        try:
            url = self._upstream.copy_with(raw_path=target)
            sent = httpx.Request(request.method, url, headers=headers, content=body)
            return await self._client.send(sent, stream=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Refusal(
                502,
                f"{self._name} did not answer ({type(error).__name__}). "
                "Start it, or check the upstream.",
            ) from error

    @property
    def _name(self) -> str:
        return f"The model's server at {self._upstream.copy_with(userinfo=b'', query=None)}"


def _part(chunk: bytes) -> Message:
    return {"type": "http.response.body", "body": chunk, "more_body": True}


def _passed_on(headers: Iterable[tuple[bytes, bytes]], but: set[str]) -> list[tuple[bytes, bytes]]:
    named = ((name.lower(), value) for name, value in headers)
    return [
        x for x in named if x[0].decode() not in but and not x[0].startswith(b"access-control-")
    ]


async def _body_of(request: Request) -> bytes:
    too_large = Refusal(413, f"The request is over the limit of {limits.REQUEST_BYTES >> 20} MB.")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            raise too_large
    return bytes(body)
