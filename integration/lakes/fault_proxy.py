"""A proxy on loopback before an HTTP server, which counts, delays and breaks requests."""

import asyncio
import os
import re
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol
from unittest import mock


class Fault(Enum):
    # The server never sees the request.
    DROP = auto()
    STALL = auto()
    UNAVAILABLE = auto()
    THROTTLE = auto()
    FORBID = auto()
    # The server carries it out, and the answer is lost, or ends or stalls in the middle of its body.
    LOSE_REPLY = auto()
    CUT = auto()
    STALL_IN_BODY = auto()


STATUSES = {Fault.UNAVAILABLE: b"503 Service Unavailable", Fault.THROTTLE: b"429 Too Many Requests", Fault.FORBID: b"403 Forbidden"}


class Upstream(Protocol):
    port: int

    def settings(self, endpoint: str) -> dict[str, str]:
        """The environment under which a client takes an endpoint for this server."""


def header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"\r\n(?:" + name + rb"): *([^\r]*)", head, re.IGNORECASE)
    return found[1] if found else b""


async def body_of(head: bytes, stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """The bytes that follow the head of a message, as they are on the wire."""
    if header(head, b"Transfer-Encoding"):
        size = 1
        while size:
            line = await stream.readuntil(b"\r\n")
            size = int(line.split(b";")[0], 16)
            yield line + await stream.readexactly(size + 2)
        return
    left = int(header(head, b"Content-Length") or 0)
    while left:
        if not (data := await stream.read(min(left, 1 << 20))):
            raise ConnectionError("the body broke off")
        left -= len(data)
        yield data


@dataclass
class Proxy:
    upstream: int
    delay: float = 0
    port: int = 0
    # The first line of each request, and the bytes of all responses.
    requests: list[str] = field(default_factory=list)
    sent: int = 0
    # It is called with the first line of a request and its whole, before the request is passed on.
    choose: Callable[[str, bytes], Fault | None] = lambda line, request: None
    injected: int = 0

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def reset(self) -> None:
        self.requests, self.sent = [], 0

    def inject(self, fault: Fault, pattern: str = "", always: bool = False) -> None:
        """Breaks the first attempt at each request that has a pattern, or every attempt."""
        seen: set[tuple[str, bytes]] = set()

        def choose(line: str, request: bytes) -> Fault | None:
            # A read that is resumed has another start, and the same end.
            key = line, header(request, b"Range|x-ms-range").rpartition(b"-")[2]
            if not re.search(pattern.encode(), request) or (key in seen and not always):
                return None
            seen.add(key)
            return fault

        self.choose, self.injected = choose, 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, questions = await asyncio.open_connection("127.0.0.1", self.upstream, limit=1 << 20)
        with closing(writer), closing(questions), suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if header(head, b"Expect"):
                    writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
                request = b"".join([head, *[data async for data in body_of(head, reader)]])
                line = head.split(b"\r\n")[0].decode()
                self.requests.append(line)
                fault = self.choose(line, request)
                self.injected += fault is not None
                await asyncio.sleep(self.delay)
                if fault in STATUSES:
                    writer.write(b"HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n" % STATUSES[fault])
                    continue
                stays_open = fault not in (Fault.DROP, Fault.STALL) and not answers.at_eof()
                if stays_open:
                    questions.write(request)
                    stays_open = await self.respond(line, answers, writer, fault)
                if fault in (Fault.STALL, Fault.STALL_IN_BODY):
                    await reader.read()
                if fault or not stays_open:
                    return

    async def respond(self, line: str, answers: asyncio.StreamReader, writer: asyncio.StreamWriter, fault: Fault | None) -> bool:
        """Passes an answer on, and returns whether the connection may take another request."""
        while (head := await answers.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 100"):
            pass
        if fault is Fault.LOSE_REPLY:
            return False
        self.sent += len(head)
        writer.write(head)
        if not line.startswith("HEAD "):
            async for data in body_of(head, answers):
                self.sent += len(data)
                writer.write(data[: len(data) // 2] if fault else data)
                await writer.drain()
                if fault:
                    return False
        return header(head, b"Connection").lower() != b"close"


@contextmanager
def proxy(store: Upstream, delay: float = 0) -> Iterator[Proxy]:
    """Runs a proxy, which the servers started meanwhile take for the store."""
    before, done = Proxy(store.port, delay), threading.Event()
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    # A head and its body are written apart, and the second must not wait for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    before.port = listener.getsockname()[1]

    async def run() -> None:
        with closing(await asyncio.start_server(before.serve, sock=listener, backlog=1024, limit=1 << 20)):
            await asyncio.to_thread(done.wait)

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    try:
        with mock.patch.dict(os.environ, store.settings(before.endpoint)):
            yield before
    finally:
        done.set()
        thread.join()
