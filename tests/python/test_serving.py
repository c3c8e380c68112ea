"""`set_default()` and `serve()`: a target on a loopback port."""

import asyncio
import gc
import os
import pickle
import re
import shutil
import socket
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import httpx
import kubeconf
import kubernetes
import pytest

from peers.certificates import Pair
from peers.pages import blocks
from peers.programs import ROOT, eventually, free_port
from peers.python_clients import ASYNC, forget_defaults
from peers.scripted import scripted

EMPTY_LIST = (200, {"items": []}, {"Content-Type": "application/json"})


@pytest.fixture(autouse=True)
def no_defaults():
    yield
    forget_defaults()


def bearer(served):
    return {"Authorization": f"Bearer {served.secret}"}


def test_only_a_caller_with_the_secret_is_served_and_it_goes_no_further(fake):
    for user, sent in (({"token": "t"}, "Bearer t"), ({}, None)):
        with fake(lambda _: EMPTY_LIST, user) as (server, target), target.serve() as served:
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+", served.url)
            assert served.secret not in repr(served)
            with target.serve() as other:
                wrong = [{}, {"Authorization": "Bearer t"}, bearer(other)]
                assert [httpx.get(served.url, headers=it).status_code for it in wrong] == [401] * 3
            assert httpx.get(f"{served.url}/api?a=b", headers=bearer(served)).is_success
        [request] = server.requests
        assert (request.path, request.headers["Authorization"]) == ("/prefix/api?a=b", sent)
        assert served.secret not in str(request.headers)


def test_a_caller_cannot_step_out_of_the_targets_impersonation(admin):
    def status(target, headers):
        with target.serve() as served:
            url = f"{served.url}/api/v1/namespaces"
            return httpx.get(url, headers=bearer(served) | headers).status_code

    masters = {"Impersonate-Group": "system:masters"}
    for headers in (masters, masters | {"Impersonate-User": "other"}):
        assert status(admin.resolve(as_user="nobody"), headers) == 403
    assert status(admin.resolve(), masters | {"Impersonate-User": "other"}) == 200


def test_a_closed_address_serves_nobody(fake):
    def is_refused():
        try:
            assert http.get("/").status_code == 401
        except httpx.TransportError as error:
            return isinstance(error, httpx.ConnectError)

    with fake(lambda _: EMPTY_LIST, {}) as (server, target):
        served = target.serve()
        with httpx.Client(base_url=served.url, headers=bearer(served)) as http:
            assert http.get("/").is_success
            served.close()
            eventually(is_refused, "the port to close")
    assert len(server.requests) == 1


def test_a_failure_is_a_status_with_the_cause(config):
    target = kubeconf.load(config(f"http://127.0.0.1:{free_port()}")).resolve()
    with target.serve() as served:
        reply = httpx.get(served.url, headers=bearer(served))
    assert reply.status_code == 502 and "connection failed: refused" in reply.json()["message"]


def test_a_redirect_does_not_take_the_secret_elsewhere(fake):
    def redirect(_):
        return 307, "", {"Location": other.url.replace("http", "ws")}

    with scripted(lambda _: EMPTY_LIST) as other, fake(redirect, {}) as (_, target):
        target.set_default()
        method = kubernetes.client.CoreV1Api().connect_get_namespaced_pod_exec
        with pytest.raises(kubernetes.client.ApiException, match="redirected to another server"):
            kubernetes.stream.stream(method, "x", "default")
    assert other.requests == []


def test_the_default_reaches_every_package_and_no_proxy(admin, monkeypatch):
    async def list_in(package):
        client = import_module(f"{package}.client")
        api = client.CoreV1Api()
        async with api.api_client:
            with pytest.raises(client.ApiException, match="nobody"):
                await api.list_namespace()

    with scripted(lambda _: EMPTY_LIST) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "a.test")
        admin.resolve(as_user="nobody").set_default()
        api = kubernetes.client.CoreV1Api()
        with pytest.raises(kubernetes.client.ApiException, match="nobody"):
            api.list_namespace()
        with pytest.raises(kubernetes.client.ApiException, match="403 Forbidden"):
            kubernetes.stream.stream(api.connect_get_namespaced_pod_exec, "x", "default")
        for package in (it for it in ASYNC if "httpx" not in it):
            asyncio.run(list_in(package))
    assert proxy.requests == [] and os.environ["no_proxy"] == "a.test,127.0.0.1"  # noqa: SIM112


def test_a_client_keeps_the_default_that_it_was_made_with(admin):
    admin.resolve().set_default()
    earlier = kubernetes.client.CoreV1Api()
    admin.resolve(as_user="nobody").set_default()
    assert earlier.list_namespace().items
    with pytest.raises(kubernetes.client.ApiException, match="nobody"):
        kubernetes.client.CoreV1Api().list_namespace()


def test_a_replaced_default_closes_its_port(admin):
    def is_closed():
        gc.collect()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    admin.resolve().set_default()
    kubernetes.client.CoreV1Api().list_namespace()
    port = int(kubernetes.client.Configuration.get_default_copy().host.rpartition(":")[2])
    assert not is_closed()
    admin.resolve().set_default()
    eventually(is_closed, "the port to close")


def test_a_model_is_pickled_without_the_default(admin):
    admin.resolve().set_default()
    client = import_module("kubernetes_asyncio.client")
    secret = client.Configuration.get_default_copy().api_key["BearerToken"].split()[1]
    pickled = pickle.dumps(client.V1Pod(kind="Pod"))
    assert pickle.loads(pickled).kind == "Pod" and secret.encode() not in pickled


def test_a_changed_copy_of_the_default_does_not_act_as_the_target(apiserver, fake):
    def call(**changes):
        copied = kubernetes.client.Configuration.get_default_copy()
        for name, value in changes.items():
            setattr(copied, name, value(copied) if callable(value) else value)
        kubernetes.client.CoreV1Api(kubernetes.client.ApiClient(copied)).list_namespace()

    with fake(lambda _: EMPTY_LIST, {}) as (own, target), scripted(lambda _: EMPTY_LIST) as other:
        target.set_default()
        for change in (
            {"host": other.url},
            {"cert_file": str(apiserver.admin.cert)},
            {"api_key": lambda it: it.api_key | {"authorization": "Bearer mine"}},
        ):
            with pytest.raises(kubeconf.InvalidError, match="new `Configuration"):
                call(**change)
        mine = {"authorization": "Bearer mine"}
        with pytest.raises(kubernetes.client.ApiException, match="401"):
            call(api_key=mine)
        call(api_key=mine, host=other.url)
    assert own.requests == []
    assert [it.headers["Authorization"] for it in other.requests] == ["Bearer mine"]


def test_the_dynamic_clients_cache_is_the_clusters(admin, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kubernetes.dynamic.DynamicClient(admin.resolve().api_client())
    for _ in range(2):
        admin.resolve().set_default()
        dynamic = kubernetes.dynamic.DynamicClient(kubernetes.client.ApiClient())
        assert dynamic.resources.get(api_version="v1", kind="Namespace").get().items
    assert len(list(tmp_path.glob("osrcp-*"))) == 1


def test_the_default_and_an_address_outlive_the_parent_of_a_fork(python, apiserver):
    done = python.run(f"""
        import httpx, kubernetes, os
        target = kubeconf.load("{apiserver.admin_config}").resolve()
        target.set_default()
        served = target.serve()
        api = kubernetes.client.CoreV1Api()
        api.list_namespace()
        reader, writer = os.pipe()
        if not os.fork():
            os.close(writer)
            os.read(reader, 1)
            print(api.read_namespace("default").status.phase)
            headers = dict(authorization="Bearer " + served.secret)
            print(httpx.get(served.url + "/readyz", headers=headers, timeout=30).text)
    """)
    assert done.stdout == "Active\nok\n"


@pytest.mark.skipif(not find_spec("kopf"), reason="kopf is tested in its newest version alone")
def test_a_kopf_operator_runs_across_a_renewal(python, apiserver, tmp_path):
    page = blocks((ROOT / "docs/python.md").read_text())
    [recipe] = (block.code for block in page if block.title == "handlers.py")
    handler = """
@kopf.on.event("configmaps", labels={"kopf": "yes"})
def note(patch, annotations, **_):
    if "seen" not in annotations:
        patch.metadata.annotations["seen"] = "yes"
"""
    (tmp_path / "handlers.py").write_text(recipe + handler)
    old, new = (apiserver.ca.client(f"kopf-{it}") for it in ("old", "new"))
    files = Pair(*(shutil.copy(file, tmp_path) for file in old))
    config = apiserver.write_config(tmp_path / "config", files.user)
    binding = ["clusterrolebinding", "kopf", "--clusterrole=cluster-admin"]
    apiserver.kubectl("create", *binding, "--user=kopf-old", "--user=kopf-new")

    def log():
        text = (tmp_path / f"{Path(sys.executable).name}.log").read_text()
        assert operator.poll() is None, text
        return text

    def create(name):
        apiserver.kubectl("create", "configmap", name)
        apiserver.kubectl("label", "configmap", name, "kopf=yes")

    def wait_for(name):
        read = partial(apiserver.kubectl, "get", "configmap", name, "-ojson")
        eventually(lambda: log() and '"seen"' in read().stdout, f"kopf to patch {name}")

    def install(pair):
        for source, file in zip(pair, files, strict=True):
            shutil.copy(source, file)

    run = ["-m", "kopf", "run", "--standalone", "--namespace=default", "handlers.py"]
    with python.serving(*run, env={"KUBECONFIG": config}) as operator:
        create("kopf-before")
        wait_for("kopf-before")
        install(new)
        # From here on, the old certificate may patch nothing.
        drop = '[{"op": "remove", "path": "/subjects/0"}]'
        apiserver.kubectl("patch", *binding[:2], "--type=json", "--patch", drop)
        create("kopf-after")
        wait_for("kopf-after")
        assert "Re-authentication" not in log()

        # A renewal that comes too late costs a 401, which the operator survives.
        install(apiserver.ca.client("kopf-new", days=-1, stem="kopf-expired"))
        create("kopf-late")
        eventually(lambda: "Re-authentication" in log(), "kopf to log in again")
        install(new)
        wait_for("kopf-late")
