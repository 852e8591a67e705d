"""A loopback relay in front of PostgreSQL."""

import contextlib
import select
import socket
import threading

# The message with which a client ends a flight of statements.
SYNC = b"S\0\0\0\4"


class Cable:
    """Carries TCP to a local port. While it is cut, connections stay open and nothing moves."""

    def __init__(self, port):
        self.target, self.is_cut, self.is_closed = port, False, False
        self.round_trips = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.thread = threading.Thread(target=self.carry)
        self.thread.start()

    def carry(self):
        peers = {}
        while not self.is_closed:
            for end in select.select([] if self.is_cut else [self.listener, *peers], [], [], 0.02)[
                0
            ]:
                if end is self.listener:
                    near, far = (
                        end.accept()[0],
                        socket.create_connection(("127.0.0.1", self.target)),
                    )
                    peers |= {near: far, far: near}
                    for each in (near, far):
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                elif end in peers:
                    with contextlib.suppress(OSError):
                        if data := end.recv(1 << 16):
                            self.round_trips += data.count(SYNC)
                            peers[end].sendall(data)
                            continue
                    peers.pop(peers[end]).close()
                    peers.pop(end).close()
        for end in [self.listener, *peers]:
            end.close()

    def close(self):
        self.is_closed = True
        self.thread.join()
