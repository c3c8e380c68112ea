"""What the client puts on the wire."""

import os
import socket
import time

import pytest

from peers.driver import driver
from peers.programs import free_port
from peers.scripted import scripted

PODS = "/api/v1/pods"
TOKEN = {"token": "hunter2"}


def ok(_):
    return 200, {}


@pytest.fixture
def served(library, config, ca):
    """Makes the client for a scripted server, with a token."""

    def connect(server, path="", **options):
        kubeconfig = config(server.url + path, TOKEN, certificate_authority=ca.cert)
        assert library("connect", kubeconfig=kubeconfig, **options) == {}

    return connect


def test_path_prefix_and_timeout(served, library, ca):
    with scripted(ok, ca.server()) as server:
        served(server, "/k8s/clusters/c-1/", timeout=90)
        library("send", path=f"{PODS}?limit=1")
        library("send", path="https://elsewhere.invalid/version")
    assert [request.path for request in server.requests] == [
        f"/k8s/clusters/c-1{PODS}?limit=1&timeout=90s",
        "/k8s/clusters/c-1/version?timeout=90s",
    ]
    assert server.requests[0].headers["Authorization"] == "Bearer hunter2"


@pytest.mark.parametrize("answer", [None, (200, "{", {"Content-Length": 99})], ids=["head", "body"])
def test_the_timeout_covers_the_whole_answer(answer, served, library, ca):
    with scripted(lambda _: answer, ca.server()) as server:
        served(server, timeout=0.5)
        assert "no answer within 500" in library("send", path=PODS)["error"]


def test_ipv6(served, library, ca):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with scripted(ok, ca.server(), host="::1") as server:
        served(server)
        assert library("send", path=PODS)[0]["status"] == 200


def test_trust(config, ca, peer, tmp_path):
    names = ["-subj", "/CN=self", "-addext", "subjectAltName=DNS:self.test"]
    peer("openssl")("req", "-x509", "-nodes", "-keyout", "self.key", "-out", "self.crt", *names)
    listed = {"certificate_authority": "self.crt"}
    with (
        scripted(ok, ca.server(names=["api.test"])) as signed,
        scripted(ok, (tmp_path / "self.crt", tmp_path / "self.key")) as self_signed,
        driver(tmp_path, {"SSL_CERT_FILE": ca.cert}) as call,
    ):

        def outcome(server, **cluster):
            assert call("connect", kubeconfig=config(server.url, **cluster)) == {}
            return str(call("send", path=PODS))

        if os.uname().sysname == "Linux":
            assert "'status': 200" in outcome(signed)
            assert "'status': 200" in outcome(signed, tls_server_name="api.test")
            assert 'not valid for name "other.test"' in outcome(
                signed, tls_server_name="other.test"
            )
        assert "not from a CA that you trust" in outcome(signed, **listed)
        assert "TLS failed" in outcome(self_signed)
        assert "'status': 200" in outcome(self_signed, insecure_skip_tls_verify=True)
        assert "'status': 200" in outcome(self_signed, **listed, tls_server_name="self.test")
        assert "not valid for name" in outcome(self_signed, **listed)


def test_plain_http_gets_no_credentials(library, config):
    with scripted(ok) as server:
        library("connect", kubeconfig=config(server.url, TOKEN | {"as": "someone"}))
        library("send", path=PODS)
    [request] = server.requests
    assert (request.headers["Authorization"], request.headers["Impersonate-User"]) == (
        None,
        "someone",
    )


def test_a_proxy_is_handed_plain_http_requests_as_kubectl_hands_them(library, kubectl, config):
    with scripted(ok) as proxy:
        login = proxy.url.replace("//", "//me:p%40ss@")
        kubeconfig = config(f"http://127.0.0.1:{free_port()}", proxy_url=login)
        kubectl("--kubeconfig", kubeconfig, "get", "--raw", PODS)
        library("connect", kubeconfig=kubeconfig)
        assert library("send", path=PODS)[0]["status"] == 200
    theirs, ours = (
        (each.method, each.path, each.headers["Host"], each.headers["Proxy-Authorization"])
        for each in proxy.requests
    )
    assert ours == theirs


def test_redirects_are_followed_within_the_server_only(served, library, ca):
    def answer(request):
        to = {"/in": "/full", "/full": f"{server.url}/end", "/out": other.url, "/loop": "/loop"}
        to["/sly"] = other.url.removeprefix("https:")
        return (307, "", {"Location": to[request.path]}) if request.path in to else ok(request)

    with scripted(ok, ca.server()) as other, scripted(answer, ca.server()) as server:
        served(server)
        assert library("send", path="/in", body={"a": 1})[0]["status"] == 200
        assert (server.requests[-1].path, server.requests[-1].body) == ("/end", b'{"a":1}')
        for path in ("/out", "/sly", "/loop"):
            assert library("send", path=path)[0]["status"] == 307
    assert other.requests == []


def test_only_an_answer_with_retry_after_is_retried(served, library, ca):
    answers = [(429, {}, {"Retry-After": 0}), (503, {}), *[(503, {}, {"Retry-After": 0})] * 20]
    with scripted(lambda _: answers.pop(0), ca.server()) as server:
        served(server)
        assert (library("send", path=PODS)[0]["status"], len(server.requests)) == (503, 2)
        assert (library("send", path=PODS)[0]["status"], len(server.requests)) == (503, 2 + 11)


@pytest.mark.parametrize(
    ("overrides", "count", "qps", "burst"),
    [({"qps": 20, "burst": 5}, 35, 20, 5), ({}, 450, 150, 300)],
)
def test_the_rate_limit_holds(overrides, count, qps, burst, library, config):
    with scripted(ok) as server:
        started = time.monotonic()
        library("connect", kubeconfig=config(server.url), overrides=overrides)
        assert len(library("send", path=PODS, count=count)) == count
    times = sorted(request.time - started for request in server.requests)
    assert all(sent <= burst + qps * elapsed for sent, elapsed in enumerate(times, 1))


def test_bursts_discovery_and_watches_do_not_wait(library, config):
    """At this rate, a request that had to wait would take a day."""
    with scripted(ok) as server:
        library("connect", kubeconfig=config(server.url), overrides={"qps": 1e-5, "burst": 3})
        for path, count in [(PODS, 3), ("/apis/apps/v1", 100), (f"{PODS}?watch=true", 5)]:
            assert len(library("send", path=path, count=count)) == count


def test_protobuf_is_neither_asked_for_nor_claimed(library, config):
    protobuf = "application/vnd.kubernetes.protobuf"
    overrides = {"acceptContentTypes": f"{protobuf},application/json", "contentType": protobuf}
    with scripted(ok) as server:
        library("connect", kubeconfig=config(server.url), overrides=overrides)
        library("send", path=PODS, body={})
    headers = server.requests[0].headers
    assert (headers["Accept"], headers["Content-Type"]) == ("application/json",) * 2
