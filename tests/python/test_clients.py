"""What is particular to each Python client, and the SSL context."""

import asyncio
import contextlib
import copy
import json
import os
import shutil
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from unittest import mock

import aiohttp
import anyio.from_thread
import httpx
import kubeconf
import kubernetes
import pytest
import urllib3
from aiohttp import web
from aiohttp.test_utils import TestServer as Served
from kubernetes_asyncio.client import CoreV1Api, V1Pod, V1PodSpec
from kubernetes_asyncio.stream import WsApiClient

from peers.certificates import Pair
from peers.programs import eventually
from peers.proxy import proxy
from peers.python_clients import ASYNC
from peers.relay import relay
from peers.scripted import scripted

EMPTY_LIST = (200, {"items": []}, {"Content-Type": "application/json"})
PACKAGES = [it for it in ASYNC if "httpx" not in it]


def namespaces(client):
    listed = kubernetes.client.CoreV1Api(client).list_namespace()
    return [item.metadata.name for item in listed.items]


@pytest.mark.parametrize("has_pipes", [True, False])
def test_the_context_leaves_no_key_behind(admin, has_pipes, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("kubeconf._tls._HAS_DESCRIPTOR_PATHS", has_pipes)
    target = kubeconf.load(admin.to_dict(flatten=True)).resolve()
    context = target.ssl_context()
    assert os.listdir() == []
    assert httpx.get(f"{target.server}/api/v1/namespaces", verify=context).is_success


def test_a_client_from_the_configuration_has_none_of_our_credentials(apiserver, admin, fake):
    client = admin.resolve().api_client()
    assert isinstance(client, kubernetes.client.ApiClient) and "default" in namespaces(client)
    assert type(client.configuration) is kubernetes.client.Configuration
    assert (client.configuration.cert_file, client.configuration.key_file) == (None, None)
    copied = copy.deepcopy(client.configuration)
    copied.ssl_ca_cert = str(apiserver.ca.cert)
    with pytest.raises(kubernetes.client.ApiException, match="system:anonymous"):
        namespaces(kubernetes.client.ApiClient(copied))
    copied.api_key = {"authorization": f"Bearer {apiserver.TOKEN}"}
    with pytest.raises(kubernetes.client.ApiException, match="token-user"):
        namespaces(kubernetes.client.ApiClient(copied))

    with fake(list, {"token": "t"}) as (_, target), scripted(lambda _: EMPTY_LIST) as other:
        copied = copy.deepcopy(target.api_client().configuration)
        copied.host = other.url
        assert namespaces(kubernetes.client.ApiClient(copied)) == []
    assert "Authorization" not in other.requests[0].headers


def stream(target):
    """The error of a stream to a pod that does not exist: 404, if it gets that far."""
    api = kubernetes.client.CoreV1Api(target.api_client())
    with pytest.raises(kubernetes.client.ApiException) as raised:
        kubernetes.stream.stream(api.connect_get_namespaced_pod_exec, "x", "default")
    return str(raised.value)


def test_streams_authenticate_and_impersonate(admin):
    assert "404 Not Found" in stream(admin.resolve())
    assert "403 Forbidden" in stream(admin.resolve(as_user="nobody"))


def test_streams_use_the_targets_proxy_and_no_other(apiserver, admin, monkeypatch):
    with proxy(apiserver.port, login="me:p@ss") as through:
        url = f"://me:p%40ss@{through.address}"
        monkeypatch.setenv("HTTPS_PROXY", f"http{url}")
        assert "404 Not Found" in stream(admin.resolve())
        assert through.asked_for == []
        monkeypatch.setenv("NO_PROXY", "*")
        for scheme in ("http", "socks5"):
            assert "404 Not Found" in stream(admin.resolve(proxy_url=scheme + url))
    assert through.asked_for == [f"127.0.0.1:{apiserver.port}"] * 2
    with proxy(apiserver.port, tls=apiserver.ca.server("stream-proxy")) as through:
        assert "404 Not Found" in stream(admin.resolve(proxy_url=f"https://{through.address}"))
    assert len(through.asked_for) == 1


def test_a_streams_401_runs_the_plugin_again(apiserver, target, plugin, answer):
    resolved = target(plugin())
    answer(token="revoked")
    assert "401 Unauthorized" in stream(resolved)
    answer(token=apiserver.ADMIN_TOKEN)
    assert "404 Not Found" in stream(resolved)


def test_streams_trust_the_system_if_there_is_no_ca(apiserver, config, monkeypatch):
    loaded = kubeconf.load(config(apiserver.url, {"token": apiserver.TOKEN}))
    assert "not from a CA that you trust" in stream(loaded.resolve())
    monkeypatch.setenv("SSL_CERT_FILE", str(apiserver.ca.cert))
    assert "Handshake status" in stream(loaded.resolve())


def test_watches_and_the_dynamic_client(admin, tmp_path):
    client = admin.resolve().api_client()
    api = kubernetes.client.CoreV1Api(client)
    events = kubernetes.watch.Watch().stream(api.list_namespace, resource_version="0")
    assert next(events)["type"] == "ADDED"
    dynamic = kubernetes.dynamic.DynamicClient(client, cache_file=tmp_path / "cache")
    assert dynamic.resources.get(api_version="v1", kind="Namespace").get().items


def test_watches_share_one_connection_and_another_thread_can_stop_one(apiserver, admin):
    with relay(apiserver.port) as between, ThreadPoolExecutor(1) as threads:
        with admin.resolve(server=between.url).api_client() as client:
            api = kubernetes.client.CoreV1Api(client)
            options = {"watch": True, "resource_version": "0", "_preload_content": False}
            watches = [api.list_namespace(**options) for _ in range(50)]
            pieces = [watch.stream() for watch in watches]
            assert all(b"ADDED" in next(each) for each in pieces) and len(between.hellos) == 1
            reading = threads.submit(list, pieces[0])
            # This is how `Watch.stop` ends a read.
            watches[0].connection.sock.shutdown(socket.SHUT_RDWR)
            reading.result(60)
            reading = threads.submit(list, pieces[1])
            for watch in watches:
                watch.close()
            reading.result(60)
        eventually(lambda: between.received, "the connection to close")


def test_a_calls_own_timeout_is_its_librarys(fake, config, tmp_path):
    async def list_in(package):
        client = import_module(f"{package}.client")
        async with target.async_api_client(client.ApiClient) as api_client:
            await client.CoreV1Api(api_client).list_namespace(_request_timeout=0.1)

    with fake(lambda _: None, {}) as (_, target):
        with pytest.raises(urllib3.exceptions.ReadTimeoutError):
            kubernetes.client.CoreV1Api(target.api_client()).list_namespace(_request_timeout=1)
        with pytest.raises(httpx.ReadTimeout):
            target.httpx_client(timeout=0.1).get("/")
        for package in PACKAGES:
            with pytest.raises(asyncio.TimeoutError):
                asyncio.run(list_in(package))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = f"https://127.0.0.1:{silent.getsockname()[1]}"
        target = kubeconf.load(config(server, certificate_authority="ca.crt")).resolve()
        with pytest.raises(httpx.ConnectTimeout, match="within 100.0ms"):
            target.httpx_client(timeout=httpx.Timeout(None, connect=0.1)).get("/")


@pytest.mark.parametrize("package", PACKAGES)
def test_an_async_watch_has_no_time_limit_of_the_packages(admin, package, monkeypatch):
    """Their own is five minutes, which no test can wait for."""
    client, limits = import_module(f"{package}.client"), []
    monkeypatch.setattr("kubeconf._aiohttp.timeouts", lambda *it: limits.extend(it) or ("a", "b"))

    async def work():
        async with admin.resolve().async_api_client(client.ApiClient) as api_client:
            await client.CoreV1Api(api_client).list_namespace()
            await client.CoreV1Api(api_client).list_namespace(_request_timeout=300)
            assert api_client.rest_client.pool_manager._session.timeout.total is None

    asyncio.run(work())
    assert limits == [None] * 5 + [300]


@pytest.mark.parametrize("package", PACKAGES)
def test_the_async_client_is_of_the_package_in_use(python, config, package):
    config("http://a.test")
    python.run(f"""
        import asyncio
        from {package} import client
        async def main():
            target = kubeconf.load("config").resolve()
            for _ in range(2):
                async with target.async_api_client() as api_client:
                    assert type(api_client) is client.ApiClient
                    context = client.V1PodSecurityContext(run_as_non_root=True)
                    spec = client.V1PodSpec(containers=[], security_context=context)
                    sent = api_client.sanitize_for_serialization(spec)
                    assert sent["securityContext"] == {{"runAsNonRoot": True}}
                target.set_default()
        asyncio.run(main())
    """)


def test_the_official_async_client_sends_nothing_of_the_other_package(fake):
    official = pytest.importorskip("kubernetes.aio.client")
    pod = V1Pod(spec=V1PodSpec(containers=[], security_context={"runAsNonRoot": True}))

    async def work():
        async with target.async_api_client() as client:
            assert type(client) is official.ApiClient
            for call in (
                lambda: client.sanitize_for_serialization({"items": [pod]}),
                lambda: CoreV1Api(client).list_namespace(),
                lambda: CoreV1Api(client).create_namespaced_pod("a", pod),
                lambda: CoreV1Api(client).patch_namespaced_pod("x", "a", pod),
            ):
                with pytest.raises(kubeconf.InvalidError, match="name its class"):
                    await call()

    with fake(lambda _: EMPTY_LIST, {}) as (server, target):
        asyncio.run(work())
    assert server.requests == []


def test_a_stream_leaves_the_calls_of_other_threads_alone(fake):
    def serve(request):
        if "/exec" in request.path:
            listed.wait()
            return 404, ""
        return EMPTY_LIST

    listed = threading.Event()
    with fake(serve, {"token": "t"}) as (server, target), ThreadPoolExecutor() as threads:
        client = target.api_client()
        method = kubernetes.client.CoreV1Api(client).connect_get_namespaced_pod_exec
        streams = [threads.submit(kubernetes.stream.stream, method, "x", "a") for _ in range(2)]
        try:
            eventually(lambda: len(server.requests) == 2, "the streams to connect")
            assert namespaces(client) == []
        finally:
            listed.set()
        assert all("404" in str(stream.exception()) for stream in streams)
        assert list(threads.map(namespaces, [client] * 4)) == [[]] * 4
        # What a program itself replaces holds for all its threads.
        with mock.patch.object(client, "call_api", side_effect=KeyError):
            assert isinstance(threads.submit(namespaces, client).exception(), KeyError)
        assert namespaces(client) == []


def test_a_raw_response_is_decompressed_however_it_is_read(admin, large):
    read = kubernetes.client.CoreV1Api(admin.resolve().api_client()).read_namespaced_config_map
    for body in (lambda it: it.data, lambda it: b"".join(it.stream(decode_content=False))):
        response = read("python-large", "default", _preload_content=False)
        assert json.loads(body(response))["data"] == large


def test_a_stream_follows_no_redirect(fake):
    def redirect(_):
        return 307, "", {"Location": other.url.replace("http", "ws")}

    with (
        scripted(lambda _: EMPTY_LIST) as other,
        fake(redirect, {"token": "hunter2"}) as (server, target),
    ):
        assert "redirect" in stream(target).lower()
    assert (len(server.requests), other.requests) == (1, [])


@pytest.mark.parametrize("package", PACKAGES)
def test_async_watches_patches_and_streams(admin, package):
    client, watch, stream = (
        import_module(f"{package}.{it}") for it in ("client", "watch", "stream")
    )

    async def work():
        async with admin.resolve().async_api_client(client.ApiClient) as api_client:
            api = client.CoreV1Api(api_client)
            async with watch.Watch().stream(api.list_namespace, resource_version="0") as events:
                assert (await anext(events))["type"] == "ADDED"
            label = {"metadata": {"labels": {"seen": "yes"}}}
            patched = await api.patch_namespace("default", label, dry_run="All")
            assert patched.metadata.labels["seen"] == "yes"
            assert type(api_client) is client.ApiClient
            assert type(api_client.configuration) is client.Configuration
            assert not (api_client.configuration.api_key or api_client.configuration.cert_file)
        for overrides, status in (
            ({}, 404),
            ({"as_user": "nobody"}, 403),
            ({"token": "hunter2"}, 401),
        ):
            async with admin.resolve(**overrides).async_api_client(stream.WsApiClient) as sockets:
                with pytest.raises(aiohttp.WSServerHandshakeError) as raised:
                    await client.CoreV1Api(sockets).connect_get_namespaced_pod_exec("x", "default")
                assert raised.value.status == status and "hunter2" not in repr(raised.value)

    asyncio.run(work())


def test_an_async_stream_carries_data_and_follows_no_redirect_elsewhere(config, tmp_path):
    async def serve(request):
        if request.match_info["pod"] == "moved":
            raise web.HTTPTemporaryRedirect(other.url)
        socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
        await socket.prepare(request)
        await socket.send_bytes(b"\x01" + request.headers["Impersonate-User"].encode())
        await socket.close()
        return socket

    async def work():
        application = web.Application()
        application.router.add_get("/api/v1/namespaces/a/pods/{pod}/exec", serve)
        async with Served(application, host="127.0.0.1") as server:
            target = kubeconf.load(config(str(server.make_url("")))).resolve(as_user="zoe")
            async with target.async_api_client(WsApiClient) as client:
                execute = CoreV1Api(client).connect_get_namespaced_pod_exec
                assert await execute("x", "a") == "zoe"
                socket = await execute("x", "a", _preload_content=False)
                async with contextlib.AsyncExitStack() as opened:
                    # The oldest version has opened it already.
                    if not isinstance(socket, aiohttp.ClientWebSocketResponse):
                        socket = await opened.enter_async_context(socket)
                    assert await socket.receive_bytes() == b"\x01zoe"
                with pytest.raises(kubeconf.InvalidError, match="no other server"):
                    await execute("moved", "a")

    with scripted(lambda _: EMPTY_LIST) as other:
        asyncio.run(work())
    assert other.requests == []


@pytest.fixture
def echo(config):
    """A target whose pods send each message back, after one with the impersonated user."""

    async def serve(request):
        socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"], max_msg_size=0)
        await socket.prepare(request)
        user = request.headers["Impersonate-User"].encode()
        is_forward = request.path.endswith("portforward")
        for first in (b"\x00P\x00", b"\x01P\x00") if is_forward else ():
            await socket.send_bytes(first)
        channel = b"\x00" if is_forward else b"\x01"
        await socket.send_bytes(channel + user)
        async for message in socket:
            await socket.send_bytes(channel + message.data[1:])
        return socket

    async def start():
        application = web.Application()
        application.router.add_get("/{path:.*}", serve)
        await (server := Served(application, host="127.0.0.1")).start_server()
        return server

    with anyio.from_thread.start_blocking_portal() as portal:
        server = portal.call(start)
        yield kubeconf.load(config(str(server.make_url("")))).resolve(as_user="zoe")
        portal.call(server.close)


def test_exec_and_port_forward_carry_data_both_ways(echo):
    api = kubernetes.client.CoreV1Api(echo.api_client())
    method = api.connect_get_namespaced_pod_exec
    shell = kubernetes.stream.stream(method, "x", "a", _preload_content=False)
    shell.write_stdin(b" says hello\n")
    assert shell.readline_stdout(60) == "zoe says hello"
    shell.close()

    method = api.connect_get_namespaced_pod_portforward
    forward = kubernetes.stream.portforward(method, "x", "a", ports="80")
    with forward.socket(80).makefile("rwb") as port:
        port.write(b" says hello\n")
        port.flush()
        assert port.readline() == b"zoe says hello\n"
    forward.close()


def test_websockets_of_httpx2_carry_data_both_ways(echo):
    httpx2 = pytest.importorskip("httpx2")
    large = b"\x01" + bytes(50_000)

    async def talk():
        async with (
            httpx2.AsyncClient(transport=echo.httpx_transport()) as http,
            http.websocket(f"{echo.server}/exec") as socket,
        ):
            await socket.send_bytes(large)
            return [await socket.receive_bytes(60) for _ in range(2)]

    with (
        httpx2.Client(transport=echo.httpx_transport()) as http,
        http.websocket(f"{echo.server}/exec") as socket,
    ):
        socket.send_bytes(large)
        received = [socket.receive_bytes(60) for _ in range(2)]
    assert received == asyncio.run(talk()) == [b"\x01zoe", large]


def test_a_watch_outlives_its_certificate_and_then_frees_its_connection(apiserver, target):
    old, new = (apiserver.ca.client(f"httpx-{it}", ["system:masters"]) for it in ("old", "new"))
    files = [shutil.copy(file, ".") for file in old]
    path, query = "/api/v1/namespaces/default/configmaps", "fieldSelector=metadata.name=httpx"
    with relay(apiserver.port) as between:
        with target(Pair(*files).user, server=between.url).httpx_client() as http:
            with http.stream("GET", f"{path}?watch=1&resourceVersion=0&{query}") as watch:
                for source, file in zip(new, files, strict=True):
                    shutil.copy(source, file)
                http.post(path, json={"metadata": {"name": "httpx"}}).raise_for_status()
                # Dropping this would close the watch.
                lines = watch.iter_lines()
                assert json.loads(next(lines))["type"] == "ADDED"
                assert (len(between.hellos), between.received) == (2, [])
            eventually(lambda: len(between.received) == 1, "the old connection to close")
        eventually(lambda: len(between.received) == 2, "the client's connection to close")


def test_httpx_takes_options_but_none_about_the_connection(admin, fake):
    with fake(lambda _: (429, "", {"Retry-After": "0"}), {"token": "t"}) as (server, target):
        http = target.httpx_client(headers={"User-Agent": "mine"})
        # This body can be sent only once.
        assert http.post("/x", content=iter([b"1"]), headers={"Content-Length": "1"}).is_error
    assert [it.headers["User-Agent"] for it in server.requests] == ["mine"]
    with pytest.raises(TypeError, match="`verify`"):
        admin.resolve().httpx_client(verify=False)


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
