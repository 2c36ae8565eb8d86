"""Learns a conversation's session id from the traffic of the page that holds it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jmespath
from playwright.async_api import Error, Page, Request, WebSocket

from evalyard.core.browser.widgets import SESSION_ID, SessionSource

_LARGEST_MESSAGE = 2**20
# What comes before JSON in a stream: "data: ", Socket.IO's "42/chat,", Engine.IO 3's "96:0", or SockJS's "a".
_FRAMING = re.compile(r'\s*(?:data:\s*|[^\s"<{[]{0,200})(?=[{[])')
_DECODER = json.JSONDecoder()


def watch_session_ids(page: Page, where: SessionSource) -> Counter[str]:
    """Call it before the page loads. It goes on counting how often each id is seen, in every frame."""
    found: Counter[str] = Counter()

    def read(message: str | bytes | None) -> None:
        if message and len(message) <= _LARGEST_MESSAGE:
            text = message if isinstance(message, str) else message.decode(errors="replace")
            found.update(ids_in(text, where.path))

    async def on_request(request: Request) -> None:
        if request.resource_type not in ("fetch", "xhr", "eventsource") or where.url_contains not in request.url:
            return
        with suppress(Error):
            if where.source == "sent":
                read(request.post_data_buffer)
            elif reply := await request.response():
                read(await reply.body())

    def on_socket(socket: WebSocket) -> None:
        if where.url_contains not in socket.url:
            return
        if where.source == "sent":
            socket.on("framesent", read)
        else:
            socket.on("framereceived", read)

    page.on("request", on_request)
    page.on("websocket", on_socket)
    return found


def ids_in(message: str, path: str) -> Iterator[str]:
    for document in _documents(message):
        with suppress(ValueError, TypeError):
            value = jmespath.search(path, document)
            if type(value) in (str, int) and re.fullmatch(SESSION_ID, str(value)):
                yield str(value)


def _documents(message: str) -> Iterator[Any]:
    """One JSON document, or those of a stream: server-sent events, JSON Lines, Socket.IO, SockJS or SignalR."""
    with suppress(ValueError, RecursionError):
        yield from _with_arguments(json.loads(message))
        return
    for line in re.split("[\n\x1e]", message):
        at = 0
        with suppress(ValueError, RecursionError):
            while framing := _FRAMING.match(line, at):
                document, at = _DECODER.raw_decode(line, framing.end())
                yield from _with_arguments(document)


def _with_arguments(document: Any) -> Iterator[Any]:
    """An event such as ["reply", {...}] is read whole, and so is each argument. SockJS's are JSON in strings."""
    yield document
    if not isinstance(document, list):
        return
    for argument in document:
        if isinstance(argument, dict):
            yield argument
        elif isinstance(argument, str) and argument.startswith("{"):
            with suppress(ValueError):
                yield json.loads(argument)
