"""Loopback servers that record the one request of `kubectl create token NAME`."""

import contextlib
import json
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from peers.certificates import Authority

SERVER_NAMES = ("localhost", "one.test", "two.test")
REPLY = {"kind": "TokenRequest", "apiVersion": "authentication.k8s.io/v1", "status": {"token": "t"}}


class Recorder:
    """Has the URLs of three `https` and two `http` listeners, and of a `proxy` for those alone."""

    def __init__(self, folder):
        self.authority = Authority(folder)
        self._requests, self._tunnels, self._servers = {}, set(), []
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(*self.authority.server(names=SERVER_NAMES))
        self._tls.load_verify_locations(self.authority.cert)
        self._tls.verify_mode = ssl.CERT_OPTIONAL
        self._tls.sni_callback = lambda connection, name, _: setattr(connection, "sni", name)

    @contextlib.contextmanager
    def running(self):
        self.https = [self._listen("https") for _ in range(3)]
        self.http = [self._listen("http") for _ in range(2)]
        self.proxy = self._listen("http")
        try:
            yield self
        finally:
            for server in self._servers:
                server.shutdown()
                server.server_close()

    def probe(self, kubectl, *flags, name="probe", env=None, **options):
        """Run kubectl, and give its request (None if it failed) and its messages."""
        # Without this variable, kubectl would fall back to localhost:8080.
        env = {"KUBERNETES_MASTER": self.http[1]} | (env or {})
        done = kubectl("create", "token", name, *flags, env=env, code=None, **options)
        request = self._requests.pop(name, None)
        assert (request is None) == (done.returncode != 0), done.stderr
        return request, done.stdout + done.stderr

    def _listen(self, scheme):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.recorder, server.scheme = self, scheme
        # A client that does not trust the certificate hangs up, which is no fault here.
        server.handle_error = lambda *_: None
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return f"{scheme}://127.0.0.1:{server.server_port}"


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def setup(self):
        self.recorder = self.server.recorder
        if self.server.scheme == "https":
            self.request = self.recorder._tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        url = urlsplit(self.path)
        prefix, _, rest = url.path.partition("/api/v1/namespaces/")
        namespace, _, name, _ = rest.split("/")
        peer = self.server.scheme == "https" and self.request.getpeercert()
        port = url.port or self.server.server_port
        self.recorder._requests[name] = {
            "server": f"{self.server.scheme}://127.0.0.1:{port}{prefix}",
            "namespace": namespace,
            "authorization": self.headers["Authorization"],
            "certificate": peer["subject"][-1][0][1] if peer else None,
            "server-name": getattr(self.request, "sni", None),
            "impersonation": {
                key.lower(): self.headers.get_all(key)
                for key in self.headers
                if key.startswith("Impersonate-")
            },
            "timeout": parse_qs(url.query).get("timeout", [None])[0],
            "compression": "Accept-Encoding" in self.headers,
            "proxied": bool(url.netloc) or self.client_address in self.recorder._tunnels,
        }
        body = json.dumps(REPLY).encode()
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        if f"https://{self.path}" not in self.recorder.https:
            return self.send_error(403)
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as onward:
            self.recorder._tunnels.add(onward.getsockname())
            try:
                self.send_response(200)
                self.end_headers()
                other = {onward: self.request, self.request: onward}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)
            finally:
                self.recorder._tunnels.discard(onward.getsockname())

    def log_message(self, *_):
        pass
