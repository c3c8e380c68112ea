"""What a server's answer may cost, what it may show, and what it ends."""

import gzip
import http.server
import os
import ssl
import subprocess
import threading

import pytest

from peers.certificates import Authority
from peers.programs import free_port
from peers.scripted import scripted

MANY = "[" + '{"a":0},' * 1_900_000 + "0]"


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (200, "%s", 1),
        (403, '{"message": "no", "details": %s}', 1),
        (201, '{"metadata": %s, "status": {"userInfo": {"username": "ann"}}}', 0),
    ],
    ids=["list", "refusal", "review"],
)
def test_a_small_compressed_answer_takes_little_memory(kubeconf, config, status, body, code):
    packed = gzip.compress((body % MANY).encode(), 1)
    with scripted(lambda _: (status, packed, {"Content-Encoding": "gzip"})) as server:
        flags = ["--kubeconfig", config(server.url)]
        process = kubeconf.start("whoami", *flags, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        _, ended, usage = os.wait4(process.pid, 0)
    process.communicate()
    assert os.waitstatus_to_exitcode(ended) == code and usage.ru_maxrss < 400 << 10


@pytest.mark.parametrize("command", [["whoami"], ["wait", "--timeout=0"]])
def test_a_server_that_quotes_our_token_is_masked(kubeconf, config, ca, command):
    def refuse(request):
        token = request.headers["Authorization"].split()[1]
        return 403, {"kind": "Status", "message": f"Token: session expired for {token}"}

    with scripted(refuse, ca.server()) as server:
        file = config(server.url, {"token": "opensesame"}, certificate_authority=ca.cert)
        said = kubeconf(*command, "--kubeconfig", file, code=1).stderr
    assert "Token: session expired for REDACTED" in said


def test_a_failure_names_the_proxy_rule(kubeconf, config):
    closed = f"http://127.0.0.1:{free_port()}"
    done = kubeconf("whoami", "--kubeconfig", config(closed), env={"HTTP_PROXY": closed}, code=1)
    assert done.stderr.count("HTTP_PROXY does not count for a loopback address") == 1


class Ready(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_cached_certificate_that_the_handshake_refuses_is_dropped(
    kubeconf, config, ca, plugin, tmp_path
):
    def answer(authority):
        cert, key = (file.read_text() for file in authority.client("ann"))
        end = "2999-01-01T00:00:00Z"
        plugin.answer(clientCertificateData=cert, clientKeyData=key, expirationTimestamp=end)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*ca.server())
    context.load_verify_locations(ca.cert)
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    with http.server.HTTPServer(("127.0.0.1", 0), Ready) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            url = f"https://127.0.0.1:{server.server_port}"
            file = config(url, plugin.user(), certificate_authority=ca.cert)
            wait = ["wait", "--timeout=0", "--cache-plugin", "--kubeconfig", file]
            answer(Authority(tmp_path, "other"))
            kubeconf(*wait, code=1)
            answer(ca)
            kubeconf(*wait)
            kubeconf(*wait)
        finally:
            server.shutdown()
    assert len(plugin.runs) == 2
