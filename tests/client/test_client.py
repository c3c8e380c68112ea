"""`target.client()` against the real API server."""

import base64
import json
import os
import shutil

import pytest

from peers.certificates import Authority
from peers.driver import driver
from peers.programs import BUILD, Program
from peers.proxy import proxy

REVIEW = {
    "path": "/apis/authentication.k8s.io/v1/selfsubjectreviews",
    "body": {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"},
}


@pytest.fixture
def connect(library):
    def connect(kubeconfig, **options):
        assert library("connect", kubeconfig=kubeconfig, **options) == {}

    return connect


@pytest.fixture
def who(library):
    """The user of `count` simultaneous requests, or their status if they fail."""

    def who(count=1):
        replies = library("send", **REVIEW, count=count)
        assert "error" not in replies, replies
        (result,) = {
            each["body"]["status"]["userInfo"]["username"]
            if each["status"] == 201
            else each["status"]
            for each in replies
        }
        return result

    return who


@pytest.fixture(scope="module")
def viewers(apiserver):
    apiserver.kubectl("create", "clusterrole", "list-ns", "--verb=list", "--resource=namespaces")
    subjects = ["--user=token-user", "--group=listers"]
    apiserver.kubectl("create", "clusterrolebinding", "list-ns", "--clusterrole=list-ns", *subjects)


@pytest.mark.parametrize(
    "way", ["certificate", "token", "file", "plugin", "impersonation", "proxy"]
)
def test_the_example_lists_namespaces(way, viewers, apiserver, real, plugin, tmp_path):
    (tmp_path / "token").write_text(apiserver.TOKEN + "\n")
    user = {
        "token": {"token": apiserver.TOKEN},
        "file": {"tokenFile": "token"},
        "plugin": plugin.answer(token=apiserver.TOKEN).user(),
        "impersonation": apiserver.admin.user | {"as": "someone", "as-groups": ["listers"]},
    }.get(way, apiserver.admin.user)
    example = Program(BUILD / "examples/namespaces", tmp_path)
    with proxy(apiserver.port) as middle:
        cluster = {"proxy_url": f"http://{middle.address}"} if way == "proxy" else {}
        assert "kube-system" in example(env={"KUBECONFIG": real(user, **cluster)}).stdout.split()
    assert len(middle.asked_for) == (way == "proxy")
    denied = example(env={"KUBECONFIG": real(apiserver.admin.user | {"as": "someone"})}, code=1)
    assert "Forbidden" in denied.stderr


@pytest.mark.parametrize(
    "options", [{}, {"through_config": True}, {"overrides": {"qps": 1, "burst": 5}}]
)
def test_typed_apis_watches_and_discovery(options, connect, library, apiserver):
    connect(apiserver.admin_config, **options)
    name = f"typed-{os.urandom(4).hex()}"
    result = library("use_typed_apis", name=name)
    assert result.get("seen") == ["default", name], result
    assert result["metadata"] == "PartialObjectMetadata"
    assert {"", "apps", "batch"} < set(result["groups"])


KEY_FORMATS = {
    "pkcs1": ["genrsa", "-traditional", "-out", "key.pem", "2048"],
    "pkcs8-rsa": ["genrsa", "-out", "key.pem", "2048"],
    "sec1-with-parameters": ["ecparam", "-name", "prime256v1", "-genkey", "-out", "key.pem"],
    "sec1-p384": ["ecparam", "-name", "secp384r1", "-genkey", "-noout", "-out", "key.pem"],
    "no-public-half": ["ecparam", "-name", "prime256v1", "-genkey", "-out", "key.pem"],
    "ed25519": ["genpkey", "-algorithm", "ed25519", "-out", "key.pem"],
}


@pytest.mark.parametrize("through_config", [False, True])
@pytest.mark.parametrize("name", KEY_FORMATS)
def test_key_formats_in_wrapped_base64(
    name, through_config, connect, who, real, apiserver, peer, tmp_path
):
    openssl = peer("openssl")
    openssl(*KEY_FORMATS[name])
    key = (tmp_path / "key.pem").read_text()
    if name == "no-public-half":
        key = openssl("ec", "-no_public", input=key).stdout
    signer = ["-CA", apiserver.ca.cert, "-CAkey", apiserver.ca.key]
    # With no extensions this makes a version 1 certificate, as old recipes do.
    version = [] if through_config else ["-x509v1", "-config", os.devnull]
    cert = openssl(
        "req", "-new", "-x509", *version, "-key", "key.pem", "-subj", f"/CN={name}", *signer
    ).stdout
    assert ("Version: 1" in openssl("x509", "-text", input=cert).stdout) != through_config

    def wrapped(pem):
        return base64.encodebytes(pem.replace("\n", "\r\n").encode()).decode()

    user = {"client-certificate-data": wrapped(cert), "client-key-data": wrapped(key + cert)}
    connect(real(user), through_config=through_config)
    assert who() == name


@pytest.mark.parametrize("through_config", [False, True])
def test_impersonation_is_kubectls(through_config, connect, library, real, apiserver, kubectl):
    extra = {"example.org/a b%": ["one", "twö"]}
    role = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": extra}
    config = real(apiserver.admin.user | role)
    connect(config, through_config=through_config)
    ours = library("send", **REVIEW)[0]["body"]["status"]
    assert ours == kubectl.json("--kubeconfig", config, "auth", "whoami")["status"]
    assert ours["userInfo"]["extra"] == extra


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxies_with_a_login(scheme, connect, who, library, real, apiserver):
    """Only the proxy is told the server's name, so nothing looks it up."""
    server = f"https://{apiserver.SERVER_NAME}"
    tls = apiserver.ca.server("proxy") if scheme == "https" else None
    with proxy(apiserver.port, "me:p@ss/w", tls) as middle:
        connect(
            real(apiserver.admin.user, server, proxy_url=f"{scheme}://me:p@ss%2Fw@{middle.address}")
        )
        assert who() == "admin"
        connect(
            real(apiserver.admin.user, server, proxy_url=f"{scheme}://me:hunter2@{middle.address}")
        )
        error = library("send", **REVIEW)["error"]
    assert middle.asked_for == [f"{apiserver.SERVER_NAME}:443"]
    assert f"the proxy {middle.address}" in error and "hunter2" not in error


@pytest.mark.parametrize(("has_the_name", "code"), [(True, 0), (False, 1)])
def test_an_https_proxy_is_held_to_the_server_name_as_by_kubectl(
    has_the_name, code, kubeconf, kubectl, real, apiserver
):
    name = apiserver.SERVER_NAME
    tls = apiserver.ca.server("named-proxy", [name if has_the_name else "localhost"])
    with proxy(apiserver.port, tls=tls) as middle:
        cluster = {"proxy_url": f"https://{middle.address}", "tls_server_name": name}
        env = {"KUBECONFIG": real(apiserver.admin.user, **cluster)}
        kubectl("get", "--raw", "/readyz", env=env, code=code)
        kubeconf("whoami", env=env, code=code)


@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
def test_a_connection_can_be_upgraded(options, connect, library, apiserver):
    """Exec and port-forward need a kubelet; a watch takes the same WebSocket handshake."""
    connect(apiserver.admin_config, **options)
    assert '{"type":"ADDED"' in library(
        "upgrade", path="/api/v1/namespaces?watch=1&resourceVersion=0"
    )


def test_the_environments_proxy_is_not_used_for_loopback(real, apiserver, tmp_path):
    with proxy(apiserver.port) as middle, driver(tmp_path, {"https_proxy": middle.address}) as call:
        for server in (apiserver.url, f"https://{apiserver.SERVER_NAME}:1"):
            call("connect", kubeconfig=real(apiserver.admin.user, server))
            assert call("send", **REVIEW)[0]["status"] == 201
    assert middle.asked_for == [f"{apiserver.SERVER_NAME}:1"]


def test_a_plugin_runs_once_and_again_at_expiry_or_after_a_401(
    connect, who, real, plugin, apiserver
):
    plugin.answer(token="revoked")
    connect(real(plugin.user()))
    assert plugin.runs == []
    assert who() == 401

    plugin.answer(token=apiserver.TOKEN, expirationTimestamp="2001-01-01T00:00:00Z")
    assert (who(), len(plugin.runs)) == ("token-user", 2)

    plugin.answer(token=apiserver.TOKEN, expirationTimestamp="2201-01-01T00:00:00Z")
    assert (who(count=30), who(), len(plugin.runs)) == ("token-user", "token-user", 3)


def test_a_plugins_new_certificate_gets_new_connections(connect, who, real, plugin, apiserver):
    connect(real(plugin.user()))
    for name in ("plugin-first", "plugin-second"):
        cert, key = (file.read_text() for file in apiserver.ca.client(name))
        plugin.answer(
            clientCertificateData=cert,
            clientKeyData=key,
            expirationTimestamp="2001-01-01T00:00:00Z",
        )
        assert who() == name


def test_a_renewed_token_file_is_picked_up(connect, who, real, apiserver, tmp_path):
    token = tmp_path / "token"
    token.write_text("stale\n")
    connect(real({"tokenFile": "token"}))
    assert who() == 401
    token.write_text(apiserver.TOKEN + "\n")
    assert who() == "token-user"
    token.unlink()
    assert who() == "token-user"


def test_renewed_certificate_files_are_picked_up_once_they_match(connect, who, real, apiserver):
    old, new = apiserver.ca.client("renewed-old"), apiserver.ca.client("renewed-new")
    connect(real(old.user))
    assert who() == "renewed-old"
    shutil.copy(new.cert, old.cert)
    assert who() == "renewed-old"
    old.key.write_text(new.key.read_text()[:100])
    assert who() == "renewed-old"
    shutil.copy(new.key, old.key)
    assert who() == "renewed-new"


def test_a_renewed_ca_file_is_picked_up(connect, who, library, real, apiserver, tmp_path):
    stale = Authority(tmp_path, "stale").cert
    connect(real(apiserver.admin.user, certificate_authority=stale))
    assert "TLS failed" in library("send", **REVIEW)["error"]
    damaged = stale.read_text().replace("MII", "!!!")
    stale.write_text(damaged + apiserver.ca.cert.read_text())
    assert who() == "admin"


def test_unusable_files_are_named_when_the_client_is_made(library, real, apiserver, ca):
    mine, other = ca.client("mine"), ca.client("other")
    for user, cluster, cause in [
        (mine.user | {"client-key": other.key}, {}, "other.key: the client key does not match"),
        (
            mine.user | {"client-key": other.cert},
            {},
            "other.crt: the data holds no PEM private key",
        ),
        ({}, {"certificate_authority": ca.key}, "ca.key: the data holds no PEM certificate"),
        ({"token": "hunter2\nx"}, {}, "token"),
    ]:
        for through_config in (False, True):
            result = library(
                "connect", kubeconfig=real(user, **cluster), through_config=through_config
            )
            assert cause in result["error"]
            assert "hunter2" not in json.dumps(result)
