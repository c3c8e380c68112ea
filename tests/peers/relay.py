"""A TCP relay on loopback, which shows how a client uses its connections."""

import contextlib
import select
import socket
import socketserver
import threading


class _Relay(socketserver.ThreadingTCPServer):
    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.port, self.hellos, self.received, self.dead = port, [], [], 0

    def finish_request(self, client, _):
        number, received = len(self.hellos), 0
        self.hellos.append(client.recv(1 << 16, socket.MSG_PEEK))
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            other = {client: server, server: client}
            with contextlib.suppress(ConnectionError):
                while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                    received += len(data) if source is server else 0
                    if number >= self.dead:
                        other[source].sendall(data)
        self.received.append(received)


@contextlib.contextmanager
def relay(port):
    """Pass connections to its `url` on to `port`. The block ends when they all have.

    `hellos` has what each client sent first, and `received` the bytes that each ended connection
    got back. The first `dead` connections lose all that is sent on them, as after a power cut.
    """
    with _Relay(port) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
