"""An HTTP server that answers as a test says, for faults that real servers do not show."""

import contextlib
import json
import socket
import ssl
import threading
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes
    time: float


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, time.monotonic())
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            self.server.ended.wait()
            return
        status, body, *headers = answer
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def server_bind(self):
        """Unlike HTTPServer, this looks up no name."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, *_):
        """Clients that refuse a certificate or time out are what the tests are about."""


@contextlib.contextmanager
def scripted(answer, tls=None, host="127.0.0.1"):
    """Serve `answer(request)`: a status, a body and optionally headers, or None to hang.

    The server has a `url` and the `requests` so far. `tls` is a certificate and its key.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with type("Server", (_Server,), {"address_family": family})((host, 0), _Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        name = f"[{host}]" if ":" in host else host
        server.url = f"{'https' if tls else 'http'}://{name}:{server.server_port}"
        server.answer, server.requests, server.ended = answer, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
