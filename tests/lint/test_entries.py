"""Findings that need the real disk, or that kubectl or an API server must agree with."""

import base64
import os

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from peers.recorder import Recorder

V1BETA1 = "client.authentication.k8s.io/v1beta1"
EMBEDDED = ["client-certificate-data", "client-key-data"]


def data(*files):
    return base64.b64encode(b"".join(file.read_bytes() for file in files)).decode()


def embedded(cert, key):
    return {"client-certificate-data": data(cert), "client-key-data": data(key)}


def plugin(command="true", **more):
    return {"exec": {"apiVersion": V1BETA1, "command": command} | more}


def test_files_are_found_beside_the_kubeconfig_and_their_modes_count(write, codes, ca):
    me = ca.client("me")
    user = {"client-certificate": "../me.crt", "client-key": "../me.key"}
    config = write("sub/config", user=user, mode=0o644)
    me.key.chmod(0o640)
    assert codes(config) == []
    me.key.chmod(0o644)
    assert codes(config) == ["exposed-secret"]


def test_what_is_no_regular_file(write, codes):
    assert codes(write(cluster={"certificate-authority": "."})) == ["missing-file"]
    assert codes(write(user={"tokenFile": "/dev/null"})) == ["missing-file"]
    assert codes(write(user=plugin("./config"))) == ["missing-plugin"]


def test_a_certificate_for_servers(write, codes, ca):
    assert codes(write(user=embedded(*ca.server()))) == ["invalid-pem"]


def test_a_pipe_is_left_unread(write, codes, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    user = {"tokenFile": "pipe", "client-certificate": "pipe", "client-key": "pipe"}
    assert codes(write(user=user)) == ["unused-setting"]


def test_a_plugin_is_found_but_never_run(write, codes, tmp_path):
    (tmp_path / "login").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tmp_path / "login").chmod(0o755)
    assert codes(write("sub/config", user=plugin("../login"))) == []
    assert not (tmp_path / "ran").exists()


LAYOUTS = {
    "plain": lambda pem: pem,
    "crlf": lambda pem: pem.replace("\n", "\r\n"),
    "text-around": lambda pem: f"subject: me\n{pem}the end",
    "indented": lambda pem: "  " + pem.replace("\n", "\n  "),
    "one-line": lambda pem: pem.replace("\n", ""),
    "commented": lambda pem: "#" + pem,
    "bom": lambda pem: "\ufeff" + pem,
    "bom-before-text": lambda pem: "\ufeffmine\n" + pem,
    "headers": lambda pem: pem.replace("-----\n", "-----\nA: b\n\n", 1),
}


@pytest.fixture(scope="module")
def recorder(tmp_path_factory):
    with Recorder(tmp_path_factory.mktemp("recorder")).running() as running:
        yield running


@pytest.fixture
def judge(write, codes, kubectl, recorder):
    """lint's codes for a CA, certificate and key, and whether kubectl connects with them."""

    def judge(*pems):
        authority, *pair = (base64.b64encode(pem.encode()).decode() for pem in pems)
        cluster = {"server": recorder.https[0], "certificate-authority-data": authority}
        config = write(cluster=cluster, user=dict(zip(EMBEDDED, pair, strict=True)))
        request, _ = recorder.probe(kubectl, "--kubeconfig", config)
        return codes(config), request is not None

    return judge


def pems(authority, **options):
    files = [authority.cert, *authority.client("me", **options)]
    return [file.read_text() for file in files]


@pytest.mark.parametrize("part", range(3), ids=["ca", "certificate", "key"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_pem_is_invalid_when_kubectl_cannot_use_it(judge, recorder, layout, part):
    texts = pems(recorder.authority)
    texts[part] = LAYOUTS[layout](texts[part])
    assert judge(*texts) in [([], True), (["invalid-pem"], False)]


def test_a_damaged_ca_beside_a_sound_one_is_a_warning(judge, recorder):
    authority, *pair = pems(recorder.authority)
    assert judge(authority + authority[:200], *pair) == (["skipped-ca"], True)


def test_a_curve_that_kubectl_lacks(judge, recorder):
    key = ec.generate_private_key(ec.SECP256K1())
    assert judge(*pems(recorder.authority, key=key)) == (["invalid-pem"] * 2, False)


def test_a_damaged_block_after_a_client_certificate_is_reported_though_it_is_passed_over(
    judge, recorder
):
    authority, certificate, key = pems(recorder.authority)
    assert judge(authority, certificate + certificate[:200], key) == (["invalid-pem"], True)


@pytest.fixture
def verdicts(apiserver, kubeconf, kubectl, codes, tmp_path):
    """lint's codes for a user, whether the server lets kubectl in, and what `whoami` says."""

    def verdicts(user):
        config = apiserver.write_config(tmp_path / "config", user)
        config.chmod(0o600)
        flags = ["--kubeconfig", config]
        seen = kubectl("auth", "whoami", *flags, code=None)
        found = codes(config, flags=["--expires-within", "0"])
        return found, seen.returncode == 0, kubeconf("whoami", *flags, code=None).stderr

    return verdicts


def test_a_server_refuses_the_tokens_that_lint_does(apiserver, verdicts):
    apiserver.kubectl("create", "serviceaccount", "lint-tokens")
    token = apiserver.kubectl("create", "token", "lint-tokens").stdout.strip()
    assert verdicts({"token": token}) == ([], True, "")
    for mangled, cause in [
        (base64.b64encode(token.encode()).decode(), "still in base64"),
        (f"Bearer {token}", "the word Bearer"),
        (f'"{token}"', "quotes"),
        (f"{token}%", "zsh"),
        (f"{token[:76]} {token[76:]}", "a space"),
        (token.rpartition(".")[0], "cut short"),
    ]:
        found, is_let_in, message = verdicts({"token": mangled})
        assert (found, is_let_in) == (["refused-credential"], False)
        assert cause in message and token[-60:-40] not in message


@pytest.mark.parametrize(
    ("subject", "digest", "cause"),
    [
        ("/CN=me", "-sha256", ""),
        ("/O=view", "-sha256", "no common name"),
        ("/CN=me", "-sha1", "SHA-1"),
    ],
)
def test_a_server_refuses_the_certificates_that_lint_does(
    apiserver, verdicts, peer, tmp_path, subject, digest, cause
):
    cert, key = tmp_path / "me.crt", tmp_path / "me.key"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", subject, digest]
    files = ["-CA", apiserver.ca.cert, "-CAkey", apiserver.ca.key, "-keyout", key, "-out", cert]
    peer("openssl")(*request, *files)
    found, is_let_in, message = verdicts(embedded(cert, key))
    assert (found, is_let_in) == ((["refused-credential"], False) if cause else ([], True))
    assert cause in message
