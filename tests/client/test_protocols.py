"""HTTP/2's settings, and keys that ring lacks, against real servers."""

import subprocess

import kubeconf as library
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from peers.apiserver import ApiServer
from peers.programs import eventually, free_port
from peers.relay import relay as relay_to


@pytest.fixture
def relay(apiserver):
    with relay_to(apiserver.port) as relay:
        yield relay


@pytest.mark.parametrize("value", ["", "1"])
def test_disable_http2_is_heeded_as_by_kubectl(value, kubeconf, kubectl, real, apiserver, relay):
    env = {"KUBECONFIG": real(apiserver.admin.user, relay.url), "DISABLE_HTTP2": value}
    kubectl("get", "--raw", "/readyz", env=env)
    kubeconf("whoami", env=env)
    assert [b"\x02h2\x08http/1.1" in hello for hello in relay.hellos] == [not value] * 2


def test_pings_end_a_watch_on_a_dead_connection(kubeconf, real, apiserver, relay):
    env = {"HTTP2_READ_IDLE_TIMEOUT_SECONDS": 1, "HTTP2_PING_TIMEOUT_SECONDS": 1}
    env["KUBECONFIG"] = real(apiserver.admin.user, relay.url)
    # Without pings, nothing would end the watch or a request within the test's time.
    flags = ["--nodes=999", "--timeout=1h", "--request-timeout=1h"]
    with kubeconf.start("wait", *flags, env=env, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert any("nodes are ready" in line for line in waiting.stderr)
            relay.dead = len(relay.hellos)
            eventually(lambda: len(relay.hellos) > relay.dead, "a new connection")
        finally:
            waiting.kill()


def test_a_server_of_http2_that_wants_a_certificate_says_so(kubeconf, config, ca, peer):
    port, serving = free_port(), ca.server()
    flags = ["-accept", f"127.0.0.1:{port}", "-cert", serving.cert, "-key", serving.key]
    with peer("openssl").serving("s_server", *flags, "-alpn", "h2", "-Verify", "1", "-www"):
        env = {"KUBECONFIG": config(f"https://127.0.0.1:{port}", certificate_authority=ca.cert)}
        eventually(lambda: "refused" not in kubeconf("whoami", env=env, code=1).stderr, "openssl")
        assert "wants a client certificate" in kubeconf("whoami", env=env, code=1).stderr


def test_a_cluster_of_p521_keys(kubeconf, peer, tmp_path):
    server = ApiServer(tmp_path)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-521", "-nodes", "-sha512"]
    for stem, flags in [
        ("root", []),
        ("serving", ["-CA=root.crt", "-CAkey=root.key", "-addext=subjectAltName=IP:127.0.0.1"]),
    ]:
        files = ["-keyout", f"{stem}.key", "-out", f"{stem}.crt"]
        peer("openssl")("req", "-x509", *key, "-subj", f"/CN={stem}", *files, *flags)
    user = server.ca.client("wide", key=ec.generate_private_key(ec.SECP521R1())).user
    config = server.write_config(tmp_path / "config", user, **{"certificate-authority": "root.crt"})
    flags = ["--tls-cert-file=serving.crt", "--tls-private-key-file=serving.key"]
    with server.running(*flags, wait=False):
        kubeconf("wait", "--kubeconfig", config, "--timeout=100s")
        assert kubeconf.json("whoami", "--kubeconfig", config)["username"] == "wide"
        target = library.load(config).resolve()
        assert target.whoami().username == "wide"
        with target.api_client() as client:
            assert client.rest_client.request("GET", f"{server.url}/api").status == 200


def test_a_weak_client_key_gets_one_sentence(kubeconf, real, apiserver):
    user = apiserver.ca.client("weak", key=rsa.generate_private_key(65537, 1024)).user
    error = kubeconf("whoami", "--kubeconfig", real(user), code=1).stderr
    assert error.endswith("use P-256, P-384, P-521, Ed25519, or RSA of 2048, 3072 or 4096 bits\n")
