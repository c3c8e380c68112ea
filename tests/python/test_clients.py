"""The official client and the SSL context."""

import asyncio
import contextlib
import copy
import os
import shutil
import ssl
import time

import httpx
import kubeconf
import kubernetes
import pytest
import urllib3

from peers.certificates import Authority
from peers.proxy import proxy
from peers.scripted import scripted

EMPTY_LIST = (200, {"items": []}, {"Content-Type": "application/json"})


def namespaces(client):
    listed = kubernetes.client.CoreV1Api(client).list_namespace()
    return [item.metadata.name for item in listed.items]


def review(client):
    api = kubernetes.client.AuthenticationV1Api(client)
    return api.create_self_subject_review(kubernetes.client.V1SelfSubjectReview()).status.user_info


@pytest.fixture
def admin(apiserver):
    return kubeconf.load(apiserver.admin_config)


@pytest.fixture
def target(apiserver, tmp_path):
    def resolve(user, **cluster):
        return kubeconf.load(apiserver.write_config(tmp_path / "c", user, **cluster)).resolve()

    return resolve


@pytest.fixture
def fake(tmp_path, config):
    """Gives a scripted server, and a target for it."""
    ca = Authority(tmp_path)

    @contextlib.contextmanager
    def serve(script, user, **overrides):
        with scripted(script, tls=ca.server()) as server:
            loaded = kubeconf.load(config(f"{server.url}/prefix", user))
            yield server, loaded.resolve(certificate_authority=ca.cert, **overrides)

    return serve


@pytest.mark.parametrize("has_memfd", [True, False], ids=["native", "pipe"])
def test_a_certificate_lists_namespaces(admin, has_memfd, monkeypatch):
    if not has_memfd:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    with kubeconf.load(admin.to_dict(flatten=True)).resolve().api_client() as client:
        assert type(client) is kubernetes.client.ApiClient and "default" in namespaces(client)
        other = kubernetes.client.ApiClient(copy.deepcopy(client.configuration))
        assert "default" in namespaces(other)


def test_a_plugin_lists_namespaces_and_runs_again_after_a_401(
    apiserver, target, plugin, answer, tmp_path
):
    client = target(plugin()).api_client()
    answer(token="revoked")
    with pytest.raises(kubernetes.client.ApiException, match="401"):
        namespaces(client)
    cert, key = (path.read_text() for path in apiserver.admin)
    answer(clientCertificateData=cert, clientKeyData=key)
    assert "default" in namespaces(client) and "default" in namespaces(client)
    assert len((tmp_path / "runs").read_text().split()) == 2


def test_an_expired_answer_is_replaced(apiserver, target, plugin, answer):
    client = target(plugin()).api_client()
    answer(token=apiserver.TOKEN, expirationTimestamp="2001-01-01T00:00:00Z")
    assert review(client).username == "token-user"
    cert, key = (path.read_text() for path in apiserver.admin)
    answer(clientCertificateData=cert, clientKeyData=key)
    assert review(client).username == "admin"


def test_impersonation_lists_namespaces(admin):
    groups, extra = ["system:masters", "ops"], {"a/b": ["1", "2"]}
    client = admin.resolve(as_user="zoë", as_groups=groups, as_user_extra=extra).api_client()
    user = review(client)
    assert (user.username, user.groups[:2], user.extra) == ("zoë", groups, extra)
    assert "default" in namespaces(client)
    with pytest.raises(kubernetes.client.ApiException, match="403"):
        namespaces(admin.resolve(as_user="nobody").api_client())


def stream(target):
    """The error of a stream to a pod that does not exist: 404, if it gets that far."""
    api = kubernetes.client.CoreV1Api(target.api_client())
    with pytest.raises(kubernetes.client.ApiException) as raised:
        kubernetes.stream.stream(api.connect_get_namespaced_pod_exec, "x", "default")
    return str(raised.value)


def test_streams_authenticate_and_never_drop_impersonation(admin):
    assert "404 Not Found" in stream(admin.resolve())
    assert "cannot impersonate" in stream(admin.resolve(as_user="nobody"))


def test_streams_use_the_targets_proxy_and_no_other(apiserver, admin, monkeypatch):
    with proxy(apiserver.port, login="me:p@ss") as through:
        url = f"://me:p%40ss@{through.address}"
        monkeypatch.setenv("HTTPS_PROXY", f"http{url}")
        assert "404 Not Found" in stream(admin.resolve())
        copied = kubernetes.client.ApiClient(admin.resolve().api_client().configuration)
        assert "default" in namespaces(copied) and through.asked_for == []
        monkeypatch.setenv("NO_PROXY", "*")
        assert "404 Not Found" in stream(admin.resolve(proxy_url=f"http{url}"))
        for scheme in ("socks5", "https"):
            assert f"proxy by {scheme}" in stream(admin.resolve(proxy_url=scheme + url))
    assert through.asked_for == [f"127.0.0.1:{apiserver.port}"]


def test_streams_trust_the_system_if_there_is_no_ca(apiserver, config, monkeypatch):
    loaded = kubeconf.load(config(apiserver.url, {"token": apiserver.TOKEN}))
    assert "CERTIFICATE_VERIFY_FAILED" in stream(loaded.resolve())
    monkeypatch.setenv("SSL_CERT_FILE", str(apiserver.ca.cert))
    assert "Handshake status" in stream(loaded.resolve())


def test_watches_and_the_dynamic_client(admin, tmp_path):
    client = admin.resolve().api_client()
    api = kubernetes.client.CoreV1Api(client)
    events = kubernetes.watch.Watch().stream(api.list_namespace, resource_version="0")
    assert next(events)["type"] == "ADDED"
    dynamic = kubernetes.dynamic.DynamicClient(client, cache_file=tmp_path / "cache")
    assert dynamic.resources.get(api_version="v1", kind="Namespace").get().items


def test_renewed_files_reach_a_running_client(apiserver, target, tmp_path):
    old, new = (apiserver.ca.client(name) for name in ("python-old", "python-new"))
    files = {
        "client-certificate": shutil.copy(old.cert, "."),
        "client-key": shutil.copy(old.key, "."),
    }
    client = target(files).api_client()
    assert review(client).username == "python-old"
    shutil.copy(new.key, files["client-key"])
    assert review(client).username == "python-old"
    shutil.copy(new.cert, files["client-certificate"])
    assert review(client).username == "python-new"

    (tmp_path / "token").write_text("stale\n")
    client = target({"tokenFile": "token"}).api_client()
    (tmp_path / "token").write_text(apiserver.TOKEN + "\n")
    assert review(client).username == "token-user"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_and_a_server_name(apiserver, admin, scheme, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with proxy(apiserver.port, login="me:p@ss") as through:
        url = f"{scheme}://me:p%40ss@{through.address}"
        overrides = {"server": "https://far.invalid:1", "tls_server_name": apiserver.SERVER_NAME}
        assert "default" in namespaces(admin.resolve(proxy_url=url, **overrides).api_client())
    assert through.asked_for == ["far.invalid:1"]


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_the_server_is_verified_unless_told_otherwise(admin, tmp_path):
    for overrides in (
        {"certificate_authority": Authority(tmp_path).cert},
        {"tls_server_name": "x"},
    ):
        with pytest.raises(urllib3.exceptions.HTTPError, match="CERTIFICATE_VERIFY_FAILED"):
            namespaces(admin.resolve(**overrides).api_client())
    target = admin.resolve(tls_server_name="x", insecure_skip_tls_verify=True)
    assert "default" in namespaces(target.api_client())


def test_credentials_go_to_their_own_origin_only(fake):
    def redirects(request):
        location = f"{other.url}/steal" if request.path == "/moved" else "/moved"
        return 307, "", {"Location": location}

    with scripted(lambda _: EMPTY_LIST) as other, fake(redirects, {"token": "t"}) as (own, target):
        client = target.api_client()
        with pytest.raises(kubernetes.client.ApiException, match="307"):
            namespaces(client)
        client.configuration.host = other.url
        with pytest.raises(kubeconf.InvalidError, match="no other server"):
            namespaces(client)
    seen = [(it.path, it.headers.get_all("Authorization")) for it in own.requests]
    assert seen == [("/prefix/api/v1/namespaces", ["Bearer t"]), ("/moved", ["Bearer t"])]
    assert other.requests == []


def test_the_timeout_and_the_rate_limit_hold(fake):
    times_out = pytest.raises(urllib3.exceptions.HTTPError, match="timed out")
    with fake(lambda _: None, {}, request_timeout=0.1) as (_, target), times_out:
        namespaces(target.api_client())
    with fake(lambda _: EMPTY_LIST, {}) as (_, target):
        client, start = target.api_client(qps=5, burst=1), time.monotonic()
        assert [namespaces(client) for _ in range(4)] == [[]] * 4
    assert time.monotonic() - start >= 0.59


def test_httpx_connects_with_the_context_and_headers(apiserver, admin):
    target = admin.resolve(tls_server_name=apiserver.SERVER_NAME, as_user="nobody")
    options = {"verify": target.ssl_context(), "headers": target.headers()}

    async def fetch():
        async with httpx.AsyncClient(**options) as client:
            return await client.get(f"{target.server}/api/v1/namespaces")

    for reply in (httpx.get(f"{target.server}/api/v1/namespaces", **options), asyncio.run(fetch())):
        assert 'User "nobody" cannot list' in reply.json()["message"]
    assert isinstance(options["verify"], ssl.SSLContext)
    with pytest.raises(kubeconf.InvalidError, match="not for 'localhost'"):
        httpx.get(f"https://localhost:{apiserver.port}", **options)
    with pytest.raises(httpx.ConnectError, match="mismatch"):
        httpx.get(target.server, verify=admin.resolve(tls_server_name="x").ssl_context())


def test_whoami_and_wait(cli, apiserver, admin, fake):
    target = admin.resolve()
    assert target.whoami().to_dict() == cli.json("whoami", "--kubeconfig", apiserver.admin_config)
    assert target.wait(count=2, interval=0.01).checks == 2
    heard = []
    with fake(lambda _: (200, "ok") if heard else (500, "[-]etcd failed"), {}) as (_, target):
        with pytest.raises(kubeconf.ServerError, match="etcd"):
            target.wait(0)
        assert target.wait(on_failure=heard.append).elapsed.total_seconds() > 0
    assert "etcd" in heard[0].message
