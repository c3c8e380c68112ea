"""Which servers are believed: the same ones as kubectl believes."""

import contextlib
import re
import ssl
import sys
from pathlib import Path

import kubeconf as library
import kubernetes.stream
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from peers.chains import ACCEPTED, CA, HOSTS, REFUSED, Link, served
from peers.programs import BUILD, Program
from peers.python_clients import KINDS, connecting
from peers.scripted import scripted

NAMESPACES = {"apiVersion": "v1", "kind": "NamespaceList", "metadata": {}, "items": []}
RUST_VALUE = re.compile(r"[A-Z]\w+(\(| \{)")


@pytest.fixture
def serve(tmp_path):
    """Writes ca.pem, and starts a server that presents the chain of `case`."""

    def serve(case):
        (tmp_path / "ca.pem").write_text(case.trusted)
        (tmp_path / "chain.pem").write_text("".join(link.pem for link in case.sent))
        (tmp_path / "key.pem").write_text(case.sent[0].key_pem)
        return scripted(lambda _: (200, NAMESPACES), (tmp_path / "chain.pem", tmp_path / "key.pem"))

    return serve


def error_of(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return str(error)
    return ""


@pytest.fixture
def errors(kubeconf, tmp_path):
    """Has each of our clients make a request in turn, and gives its name and any error."""

    def errors(file):
        env = {"KUBECONFIG": file}
        yield "command", kubeconf("wait", "--timeout=0", env=env, code=None).stderr
        # The example returns kube-client's error from `main`, which prints its variant's name.
        printed = Program(BUILD / "examples/namespaces", tmp_path)(env=env, code=None).stderr
        yield "Rust", printed.removeprefix("Error: Service(")

        target = library.load(file).resolve()
        for kind in KINDS:
            with connecting(kind) as connect:
                client = connect(target)
                yield kind, error_of(client.namespaces)
                yield f"{kind} upgrade", error_of(client.upgrade, target.server)
        with contextlib.closing(target.api_client()) as client:
            execute = kubernetes.client.CoreV1Api(client).connect_get_namespaced_pod_exec
            yield "kubernetes.stream", error_of(kubernetes.stream.stream, execute, "pod", "default")

    return errors


@pytest.mark.parametrize("name", [*ACCEPTED, *REFUSED])
def test_every_client_agrees_with_kubectl(name, serve, errors, kubectl, config):
    case, cause = REFUSED.get(name) or (ACCEPTED[name], None)
    with serve(case) as server:
        cluster = {"certificate_authority": "ca.pem", "tls_server_name": case.name}
        file = config(server.url, {"token": "hunter2"}, **cluster)
        kubectl("get", "--raw", "/readyz", env={"KUBECONFIG": file}, code=bool(cause))
        server.requests.clear()
        for client, error in errors(file):
            assert bool(server.requests) == (cause is None), f"{client}: {error}"
            assert cause is None or (cause in error and not RUST_VALUE.search(error)), client
            server.requests.clear()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems judge certificates themselves")
@pytest.mark.parametrize(
    "name",
    ["rotating-new", "listed", "policy-required", "expired-ca", "not-permitted", "commented-out"],
)
def test_the_systems_cas_are_held_to_the_same_rules(name, serve, kubeconf, kubectl, config):
    case, cause = REFUSED.get(name) or (ACCEPTED[name], "")
    with serve(case) as server:
        env = {"KUBECONFIG": config(server.url, {"token": "x"}), "SSL_CERT_FILE": "ca.pem"}
        kubectl("get", "--raw", "/readyz", env=env, code=bool(cause))
        assert cause in kubeconf("wait", "--timeout=0", env=env, code=bool(cause)).stderr


@pytest.mark.parametrize("name", ["p521", "critical-policies"])
def test_tls_1_2(name, serve, kubeconf, config):
    with serve(ACCEPTED[name]) as server:
        env = {"KUBECONFIG": config(server.url, certificate_authority="ca.pem")}
        server.socket.context.maximum_version = ssl.TLSVersion.TLSv1_2
        kubeconf("wait", "--timeout=0", env=env)
        server.socket.context.set_ecdh_curve("secp521r1")
        kubeconf("wait", "--timeout=0", env=env)


@pytest.mark.parametrize("curve", ["X25519", "prime256v1", "secp384r1", "secp521r1"])
def test_a_server_with_one_curve_for_its_key_exchange(curve, serve, kubeconf, config):
    with serve(ACCEPTED["critical-policies"]) as server:
        server.socket.context.set_ecdh_curve(curve)
        env = {"KUBECONFIG": config(server.url, certificate_authority="ca.pem")}
        kubeconf("wait", "--timeout=0", env=env)


@pytest.mark.parametrize(
    ("key", "flaw"),
    [
        (rsa.generate_private_key(65537, 1024), "an RSA key of 1024 bits"),
        (ec.generate_private_key(ec.SECP224R1()), "a P-224 key"),
    ],
)
def test_a_weak_ca_is_refused_though_kubectl_takes_it(key, flaw, serve, kubeconf, kubectl, config):
    with serve(served(HOSTS, ca_key=key)) as server:
        env = {"KUBECONFIG": config(server.url, {"token": "x"}, certificate_authority="ca.pem")}
        kubectl("get", "--raw", "/readyz", env=env)
        error = kubeconf("whoami", env=env, code=1).stderr
    assert f'the server\'s CA "root" has {flaw}, which is too weak; have it' in error


@pytest.mark.skipif(sys.platform != "linux", reason="other systems judge certificates themselves")
def test_each_variable_replaces_its_own_half(serve, kubeconf, kubectl, config, tmp_path):
    for folder, pem in [("right", ACCEPTED["plain"].trusted), ("wrong", Link("other", CA).pem)]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "any-name").write_text(pem)
    has_its_own = any(Path("/etc/ssl/certs").glob("*.crt"))
    unknown, none = "not from a CA that you trust", "the system has none"
    with serve(ACCEPTED["plain"]) as server:
        for file, folders, cause in [
            ("right/any-name", "wrong", ""),
            ("wrong/any-name", "missing:wrong:right", ""),
            ("", "right", ""),
            ("wrong/any-name", "wrong", unknown),
            ("missing", "missing", none),
            ("missing", "", unknown if has_its_own else none),
            ("", "missing", unknown if has_its_own else none),
        ]:
            env = {"SSL_CERT_FILE": file, "SSL_CERT_DIR": folders}
            env["KUBECONFIG"] = config(server.url, {"token": "x"})
            kubectl("get", "--raw", "/readyz", env=env, code=bool(cause))
            assert cause in kubeconf("wait", "--timeout=0", env=env, code=bool(cause)).stderr


def test_names_and_self_signed_servers(kubeconf, config, ca, peer, tmp_path):
    names = ["-subj", "/CN=self", "-addext", "subjectAltName=DNS:self.test"]
    peer("openssl")("req", "-x509", "-nodes", "-keyout", "self.key", "-out", "self.crt", *names)
    listed = {"certificate_authority": "self.crt"}

    def refusal(server, **cluster):
        env = {"KUBECONFIG": config(server.url, **cluster), "SSL_CERT_FILE": ca.cert}
        done = kubeconf("wait", "--timeout=0", env=env, code=None)
        return done.stderr if done.returncode else None

    with (
        scripted(lambda _: (200, "ok"), ca.server(names=["api.test"])) as signed,
        scripted(lambda _: (200, "ok"), (tmp_path / "self.crt", tmp_path / "self.key")) as own,
    ):
        if sys.platform == "linux":
            assert refusal(signed) is None
            assert refusal(signed, tls_server_name="api.test") is None
            assert 'not valid for name "other.test"' in refusal(
                signed, tls_server_name="other.test"
            )
        assert "not from a CA that you trust" in refusal(signed, **listed)
        assert "TLS failed" in refusal(own)
        assert refusal(own, insecure_skip_tls_verify=True) is None
        assert refusal(own, **listed, tls_server_name="self.test") is None
        assert "not valid for name" in refusal(own, **listed)
