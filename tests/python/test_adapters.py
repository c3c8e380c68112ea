"""The rules that hold for every Python client."""

import asyncio
import contextlib
import os
import pickle
import shutil
import socket
import time
from pathlib import Path

import aiohttp
import httpx
import kubeconf
import kubernetes
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from urllib3.exceptions import MaxRetryError, NewConnectionError, ReadTimeoutError

from peers.certificates import Authority
from peers.programs import eventually, free_port
from peers.proxy import proxy
from peers.python_clients import ASYNC, KINDS, Refused, connecting
from peers.scripted import scripted

JSON = {"Content-Type": "application/json"}
EMPTY_LIST = (200, {"items": []}, JSON)
only_async = pytest.mark.parametrize("connect", ASYNC, indirect=True)


@pytest.fixture(params=KINDS)
def connect(request):
    with connecting(request.param) as connect:
        yield connect


def runs(tmp_path):
    file = tmp_path / "runs"
    return [int(line) for line in file.read_text().split()] if file.exists() else []


def test_a_plugin_runs_again_after_a_401_and_after_its_expiry(
    connect, apiserver, target, plugin, answer, tmp_path
):
    client = connect(target(plugin()))
    answer(token="revoked")
    with pytest.raises(Refused, match="401"):
        client.namespaces()
    cert, key = (path.read_text() for path in apiserver.admin)
    answer(clientCertificateData=cert, clientKeyData=key)
    assert "default" in client.namespaces() and "default" in client.namespaces()
    assert len(runs(tmp_path)) == 2

    client = connect(target(plugin()))
    answer(token=apiserver.TOKEN, expirationTimestamp="2001-01-01T00:00:00Z")
    assert client.review()["username"] == "token-user"
    answer(clientCertificateData=cert, clientKeyData=key)
    assert client.review()["username"] == "admin"


def test_impersonation(connect, admin):
    groups, extra = ["system:masters", "ops"], {"a/b": ["1", "2"]}
    user = connect(admin.resolve(as_user="zoë", as_groups=groups, as_user_extra=extra)).review()
    assert (user["username"], user["groups"][:2], user["extra"]) == ("zoë", groups, extra)
    with pytest.raises(Refused, match="403"):
        connect(admin.resolve(as_user="nobody")).namespaces()


def test_renewed_files_reach_a_running_client(connect, apiserver, target, tmp_path):
    old, new = (apiserver.ca.client(name) for name in ("python-old", "python-new"))
    files = {
        "client-certificate": shutil.copy(old.cert, "."),
        "client-key": shutil.copy(old.key, "."),
    }
    client = connect(target(files))
    assert client.review()["username"] == "python-old"
    shutil.copy(new.key, files["client-key"])
    assert client.review()["username"] == "python-old"
    shutil.copy(new.cert, files["client-certificate"])
    assert client.review()["username"] == "python-new"

    (tmp_path / "token").write_text("stale\n")
    client = connect(target({"tokenFile": "token"}))
    (tmp_path / "token").write_text(apiserver.TOKEN + "\n")
    assert client.review()["username"] == "token-user"


def test_a_p521_key(connect, apiserver, target):
    pair = apiserver.ca.client("python-p521", key=ec.generate_private_key(ec.SECP521R1()))
    assert connect(target(pair.user)).review()["username"] == "python-p521"


def probed(port):
    """Whether each of this process's connections to `port` has TCP keepalive."""
    found = []
    for number in [int(it.name) for it in Path("/dev/fd").iterdir() if it.is_socket()]:
        with contextlib.suppress(OSError), socket.fromfd(number, socket.AF_INET, 1) as it:
            if it.getpeername() == ("127.0.0.1", port):
                found.append(bool(it.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)))
    return found


def test_one_connection_is_kept_and_probed(connect, fake):
    with fake(lambda _: EMPTY_LIST, {}) as (server, target):
        client = connect(target)
        assert client.namespaces() == client.namespaces() == []
        assert probed(server.server_port) == [True]


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_and_a_server_name(connect, apiserver, admin, scheme, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    # As with kubectl, the cluster's CA and server name hold for the proxy too.
    tls = (
        apiserver.ca.server("python-proxy", [apiserver.SERVER_NAME]) if scheme == "https" else None
    )
    with proxy(apiserver.port, login="me:p@ss", tls=tls) as through:
        url = f"{scheme}://me:p%40ss@{through.address}"
        overrides = {"server": "https://far.invalid:1", "tls_server_name": apiserver.SERVER_NAME}
        assert "default" in connect(admin.resolve(proxy_url=url, **overrides)).namespaces()
        assert probed(through.server_address[1]) == [True]
    assert through.asked_for == ["far.invalid:1"]


def test_an_https_proxy_is_verified_for_an_http_server(connect, config, tmp_path, monkeypatch):
    ca = Authority(tmp_path)
    with scripted(lambda _: EMPTY_LIST, tls=ca.server()) as relay:
        target = kubeconf.load(config("http://far.invalid")).resolve(proxy_url=relay.url)
        with pytest.raises(kubeconf.ServerError, match="TLS failed"):
            connect(target).namespaces()
        monkeypatch.setenv("SSL_CERT_FILE", str(ca.cert))
        assert connect(target).namespaces() == []


def test_the_environments_proxy_is_used_by_gos_rules(connect, apiserver, admin, monkeypatch):
    with proxy(apiserver.port) as through:
        monkeypatch.setenv("HTTPS_PROXY", through.address)
        monkeypatch.setenv("ALL_PROXY", f"http://{through.address}")
        assert "default" in connect(admin.resolve()).namespaces() and through.asked_for == []
        far = admin.resolve(server="https://far.invalid", tls_server_name=apiserver.SERVER_NAME)
        assert "default" in connect(far).namespaces()
    assert through.asked_for == ["far.invalid:443"]


def test_the_server_is_verified_unless_told_otherwise(connect, admin, tmp_path):
    for overrides in (
        {"certificate_authority": Authority(tmp_path).cert},
        {"tls_server_name": "x"},
    ):
        with pytest.raises(kubeconf.ServerError, match="TLS failed"):
            connect(admin.resolve(**overrides)).namespaces()
    target = admin.resolve(tls_server_name="x", insecure_skip_tls_verify=True)
    assert "default" in connect(target).namespaces()


def test_credentials_go_to_their_own_origin_only(connect, fake):
    def redirects(request):
        location = f"{other.url}/elsewhere" if request.path == "/moved" else "/moved"
        return 307, "", {"Location": location}

    with scripted(lambda _: EMPTY_LIST) as other, fake(redirects, {"token": "t"}) as (own, target):
        client = connect(target)
        with pytest.raises(Refused, match="307"):
            client.namespaces()
        client.point_at(other.url)
        with pytest.raises(kubeconf.InvalidError, match="no other server"):
            client.namespaces()
    seen = [(it.path, it.headers.get_all("Authorization")) for it in own.requests]
    assert seen == [("/prefix/api/v1/namespaces", ["Bearer t"]), ("/moved", ["Bearer t"])]
    assert other.requests == []


def test_a_post_is_retried_when_the_server_asks_with_the_token_of_that_moment(
    connect, fake, tmp_path
):
    def busy(_):
        (tmp_path / "token").write_text("second")
        if len(server.requests) < 3:
            return (429, 503)[len(server.requests) - 1], "", {"Retry-After": "0"}
        return 201, {"status": {"userInfo": {"username": "me"}}}, JSON

    (tmp_path / "token").write_text("first")
    with fake(busy, {"tokenFile": "token"}) as (server, target):
        assert connect(target).review()["username"] == "me"
    tokens = [it.headers["Authorization"].split()[1] for it in server.requests]
    assert tokens == ["first", "second", "second"]
    assert len({it.body for it in server.requests}) == 1 and server.requests[0].body


def test_only_a_get_is_retried_after_a_lost_connection(connect, fake):
    def hangs_up(_):
        if len(server.requests) < 3:
            raise ConnectionError
        return EMPTY_LIST

    with fake(hangs_up, {}) as (server, target):
        client = connect(target)
        with pytest.raises(kubeconf.ServerError, match="connection failed"):
            client.review()
        assert client.namespaces() == []
    assert [it.method for it in server.requests] == ["POST", "GET", "GET"]


def test_a_lost_upgrade_or_delete_is_not_sent_again(connect, fake):
    def hangs_up(_):
        raise ConnectionError

    with fake(hangs_up, {}) as (server, target):
        client = connect(target)
        for call in (client.upgrade, client.delete):
            with pytest.raises(kubeconf.ServerError, match="connection failed"):
                call(f"{target.server}/api")
    assert [it.method for it in server.requests] == ["GET", "DELETE"]


def test_replies_are_compressed_unless_that_is_disabled(connect, fake, admin, large):
    assert connect(admin.resolve()).config_map("python-large") == large
    for disabled, asked in ((False, ["gzip"]), (True, None)):
        with fake(lambda _: EMPTY_LIST, {}, disable_compression=disabled) as (server, target):
            connect(target).namespaces()
        assert server.requests[0].headers.get_all("Accept-Encoding") == asked


def test_failures_are_ours_and_the_librarys(connect, config, fake, request):
    def hangs_up(_):
        raise ConnectionError

    def failure(target):
        with pytest.raises(kubeconf.ServerError) as raised:
            connect(target).review()
        assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
        return raised.value

    refused, lost, late = {
        "kubernetes": (NewConnectionError, MaxRetryError, ReadTimeoutError),
        "httpx": (httpx.ConnectError, httpx.ReadError, httpx.ReadTimeout),
    }.get(
        request.node.callspec.id.removeprefix("async "),
        (aiohttp.ClientConnectorError, aiohttp.ClientConnectionError, asyncio.TimeoutError),
    )
    error = failure(kubeconf.load(config(f"http://127.0.0.1:{free_port()}")).resolve())
    assert isinstance(error, refused) and error.code == "connection-failed"
    with fake(hangs_up, {}) as (_, target):
        error = failure(target)
    assert isinstance(error, lost) and not isinstance(error, refused)
    with fake(lambda _: None, {}, request_timeout=0.1) as (_, target):
        assert isinstance(failure(target), late)


@pytest.mark.parametrize(
    ("connection", "timeout", "code"),
    [("close", 60, "connection-failed"), ("keep-alive", 0.3, "timed-out")],
)
def test_an_answer_that_breaks_off_is_an_error(connect, fake, connection, timeout, code):
    start = (200, {"items": []}, JSON | {"Content-Length": 99, "Connection": connection})
    broken = pytest.raises(kubeconf.ServerError)
    with fake(lambda _: start, {}, request_timeout=timeout) as (_, target), broken as raised:
        connect(target).namespaces()
    assert raised.value.code == code


def test_a_calls_own_timeout_takes_the_place_of_the_targets(connect, fake):
    def slowly(_):
        time.sleep(0.3)
        return EMPTY_LIST

    with fake(slowly, {}, request_timeout=0.05) as (server, target):
        assert connect(target).namespaces(60) == []
    assert "timeout=" not in server.requests[0].path


def test_a_write_has_the_field_manager_that_its_library_gives(admin):
    body = {"metadata": {"generateName": "managed-"}, "data": {"a": "b"}}
    api = kubernetes.client.CoreV1Api(admin.resolve().api_client())
    made = api.create_namespaced_config_map("default", body)
    assert [entry.manager for entry in made.metadata.managed_fields] == ["OpenAPI-Generator"]
    api.api_client.user_agent = "shop/1.4"
    made = api.create_namespaced_config_map("default", body)
    assert [entry.manager for entry in made.metadata.managed_fields] == ["shop"]


def test_a_plugins_failure_is_ours(connect, target, plugin):
    with pytest.raises(kubeconf.CredentialError):
        connect(target(plugin("exit 3"))).review()


def test_the_rate_limit_holds(connect, fake):
    with fake(lambda _: EMPTY_LIST, {}) as (_, target):
        start, client = time.monotonic(), connect(target, qps=10, burst=1)
        assert [client.namespaces() for _ in range(4)] == [[]] * 4
    assert time.monotonic() - start >= 0.29


@only_async
def test_the_event_loop_runs_while_a_plugin_does(
    connect, apiserver, target, plugin, answer, tmp_path
):
    answer(token=apiserver.TOKEN)
    client = connect(
        target(plugin("for _ in $(seq 999); do [ -e go ] || sleep .05; done; ls go >&2 || exit"))
    )

    async def release():
        # This needs one of the loop's threads too, as a name lookup would.
        while not await asyncio.to_thread(runs, tmp_path):
            await asyncio.sleep(0.01)
        Path("go").touch()

    async def both():
        return await asyncio.gather(*(client.calls.review() for _ in range(40)), release())

    assert {user["username"] for user in client.run(both())[:-1]} == {"token-user"}
    assert len(runs(tmp_path)) == 1


@only_async
def test_cancelling_a_request_stops_its_plugin(connect, target, plugin, tmp_path):
    client = connect(target(plugin("sleep 600")))

    async def cancel():
        request = asyncio.ensure_future(client.calls.review())
        while not runs(tmp_path):
            await asyncio.sleep(0.01)
        request.cancel()
        with pytest.raises(asyncio.CancelledError):
            await request

    def has_ended():
        with contextlib.suppress(ProcessLookupError):
            return os.kill(runs(tmp_path)[0], 0)
        return True

    client.run(cancel())
    eventually(has_ended, "the plugin to end")
