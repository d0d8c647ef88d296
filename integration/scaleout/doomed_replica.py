"""A replica that is killed at a known point: in the middle of a result."""

import select
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness import Server


@contextmanager
def doomed(server: Server, fatal_bytes: int) -> Iterator[str]:
    """Yields the address of a relay, which kills the server once it has sent fatal_bytes on one connection."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", server.port)) as upstream:
                sent = 0
                while sent < fatal_bytes:
                    source = select.select([self.request, upstream], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    (self.request if source is upstream else upstream).sendall(data)
                    sent += len(data) if source is upstream else 0
                server.process.kill()
                server.process.wait()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"grpc://127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()
