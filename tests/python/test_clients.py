"""What is particular to each Python client, and the SSL context."""

import asyncio
import contextlib
import copy
import gc
import json
import os
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from unittest import mock

import aiohttp
import httpx
import kubeconf
import kubernetes
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Served
from kubernetes_asyncio.client import CoreV1Api
from kubernetes_asyncio.stream import WsApiClient

from peers.certificates import Pair
from peers.programs import eventually
from peers.proxy import proxy
from peers.python_clients import ASYNC
from peers.scripted import scripted

EMPTY_LIST = (200, {"items": []}, {"Content-Type": "application/json"})


def namespaces(client):
    listed = kubernetes.client.CoreV1Api(client).list_namespace()
    return [item.metadata.name for item in listed.items]


@pytest.mark.parametrize("carrier", ["native", "pipe", "file"])
def test_a_certificate_lists_namespaces(admin, carrier, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("kubeconf._tls._HAS_DESCRIPTOR_PATHS", carrier != "file")
    if carrier == "pipe":
        monkeypatch.delattr(os, "memfd_create", raising=False)
    with kubeconf.load(admin.to_dict(flatten=True)).resolve().api_client() as client:
        assert isinstance(client, kubernetes.client.ApiClient) and "default" in namespaces(client)
        assert os.listdir() == []
        other = kubernetes.client.ApiClient(copy.deepcopy(client.configuration))
        assert "default" in namespaces(other)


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
        assert response.headers["Content-Encoding"] == "gzip"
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


@pytest.mark.parametrize("package", [it for it in ASYNC if "httpx" not in it])
def test_async_watches_patches_and_streams(admin, package):
    client, watch, stream = (
        import_module(f"{package}.{it}") for it in ("client", "watch", "stream")
    )

    async def work():
        async with admin.resolve().async_api_client() as api_client:
            api = client.CoreV1Api(api_client)
            async with watch.Watch().stream(api.list_namespace, resource_version="0") as events:
                assert (await anext(events))["type"] == "ADDED"
            label = {"metadata": {"labels": {"seen": "yes"}}}
            patched = await api.patch_namespace("default", label, dry_run="All")
            assert patched.metadata.labels["seen"] == "yes"
            with pytest.raises(kubeconf.InvalidError, match="WsApiClient"):
                stream.WsApiClient(api_client.configuration)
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


def test_an_httpx_watch_outlives_its_certificate_and_then_frees_its_pool(apiserver, target):
    old, new = (apiserver.ca.client(f"httpx-{it}", ["system:masters"]) for it in ("old", "new"))
    files = [shutil.copy(file, ".") for file in old]
    with target(Pair(*files).user).httpx_client() as http:
        path, query = "/api/v1/namespaces/default/configmaps", "fieldSelector=metadata.name=httpx"
        with http.stream("GET", f"{path}?watch=1&resourceVersion=0&{query}") as watch:
            connection = watch.extensions["network_stream"].get_extra_info("socket")
            for source, file in zip(new, files, strict=True):
                shutil.copy(source, file)
            assert http.get("/readyz").is_success
            gc.collect()
            http.post(path, json={"metadata": {"name": "httpx"}}).raise_for_status()
            assert json.loads(next(watch.iter_lines()))["type"] == "ADDED"
        idle = http.get("/readyz").extensions["network_stream"].get_extra_info("socket")
        for source, file in zip(old, files, strict=True):
            shutil.copy(source, file)
        for _ in range(2):
            current = http.get("/readyz").extensions["network_stream"].get_extra_info("socket")
            gc.collect()
        assert (connection.fileno(), idle.fileno()) == (-1, -1) and current.fileno() > 0
    assert current.fileno() == -1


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
