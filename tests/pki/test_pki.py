"""Keys and certificates, against those of openssl, kubeadm and cfssl."""

import json
import os

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from peers.certificates import Authority
from peers.driver import save

GROUPS = ["view", "deploy", "a+b, c=d", "grüppe"]
SIGNING_KEYS = {
    "rsa": ["genrsa", "2048"],
    "pkcs1": ["genrsa", "-traditional", "2048"],
    "p256": ["ecparam", "-name", "prime256v1", "-genkey"],
    "p384": ["genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-384"],
    "ed25519": ["genpkey", "-algorithm", "ed25519"],
}
OTHER_KEYS = {
    "rsa-1024": ["genrsa", "1024"],
    "p521": ["ecparam", "-name", "secp521r1", "-genkey"],
}


@pytest.fixture
def openssl(peer):
    return peer("openssl")


@pytest.fixture
def make_ca(openssl, tmp_path):
    """Writes `<stem>.key` with the given openssl command, and a CA for it."""

    def make(command, *flags, stem="ca", subject="/O=one/O=two+OU=unit/CN=ça"):
        (tmp_path / f"{stem}.key").write_text(openssl(*command).stdout)
        names = ["-utf8", "-subj", subject, "-key", f"{stem}.key", "-out", f"{stem}.crt"]
        openssl("req", "-new", "-x509", "-days", "5", *names, *flags)

    return make


@pytest.fixture
def issue(library, openssl, tmp_path):
    """Issues a certificate, and has openssl verify it against `root`."""

    def issue(root="ca.crt", **files):
        files = {"cert": "ca.crt", "key": "ca.key"} | files
        issued = library("issue", user="ci", groups=GROUPS, **files)
        pair = save(issued, tmp_path)
        openssl(
            "verify", "-purpose", "sslclient", "-CAfile", root, "-untrusted", pair.cert, pair.cert
        )
        chain = x509.load_pem_x509_certificates(pair.cert.read_bytes())
        assert [part.value for part in chain[0].subject] == [*GROUPS, "ci"]
        ca = x509.load_pem_x509_certificate(issued["ca"].encode())
        chain[0].verify_directly_issued_by(ca)
        assert chain[0].not_valid_after_utc <= ca.not_valid_after_utc
        return chain

    return issue


@pytest.mark.parametrize("name", SIGNING_KEYS)
def test_openssl_cas(name, make_ca, issue):
    make_ca(SIGNING_KEYS[name])
    (first,), (second,) = issue(), issue()
    assert first.serial_number != second.serial_number
    assert first.public_key().curve.name == "secp256r1"


def test_a_version_1_root_whose_key_lacks_its_public_half(make_ca, issue, openssl):
    make_ca(SIGNING_KEYS["p256"], "-x509v1", "-config", os.devnull)
    openssl("ec", "-no_public", "-in", "ca.key", "-out", "bare.key")
    assert len(issue(key="bare.key")) == 1


def test_a_kubeadm_ca(peer, issue, tmp_path):
    # Without these two, kubeadm would look for the host's address and the latest release.
    (tmp_path / "kubeadm.yaml").write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        "localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
        f"nodeRegistration: {{name: node, criSocket: 'unix://{tmp_path}/none.sock'}}\n---\n"
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
        f"kubernetesVersion: v1.34.3\ncertificatesDir: {tmp_path}\n"
    )
    peer("kubeadm")("init", "phase", "certs", "ca", "--config", "kubeadm.yaml")
    assert "BEGIN RSA PRIVATE KEY" in (tmp_path / "ca.key").read_text()
    assert len(issue()) == 1


def test_a_cfssl_ca_and_its_certificates(peer, issue, library, tmp_path):
    def gencert(stem, *flags):
        request = {"CN": stem, "names": [{"O": "view"}, {"O": "deploy"}]}
        request["key"] = {"algo": "ecdsa", "size": 256}
        made = peer("cfssl")("gencert", *flags, "-", input=json.dumps(request))
        return save(json.loads(made.stdout), tmp_path, stem)

    ca = gencert("ca", "-initca")
    assert len(issue()) == 1
    pair = gencert("ci", "-ca", ca.cert, "-ca-key", ca.key)
    certificate = x509.load_pem_x509_certificate(pair.cert.read_bytes())
    assert max(map(len, certificate.subject.rdns)) == 2
    read = library("inspect", cert=pair.cert, key=pair.key, ca=ca.cert)
    assert read["subject"] == {"user": "ci", "groups": ["view", "deploy"]}
    assert read["fingerprint"] == certificate.fingerprint(hashes.SHA256()).hex()
    assert read["issued"] and read["matches"] and read["client_auth"]


def test_a_created_ca_and_a_request_pass_strict_checks(library, openssl, tmp_path):
    issued = library("issue", user="ci", groups=GROUPS)
    (tmp_path / "ca.crt").write_text(issued["ca"])
    openssl(
        "verify", "-x509_strict", "-check_ss_sig", "-CAfile", "ca.crt", save(issued, tmp_path).cert
    )
    request = x509.load_pem_x509_csr(issued["request"].encode())
    assert request.is_signature_valid
    assert [part.value for part in request.subject] == [*GROUPS, "ci"]


def test_the_api_server_accepts_a_chain_of_intermediates(issue, apiserver, kubectl, tmp_path):
    upper = apiserver.ca.intermediate("pki-upper")
    lower = upper.intermediate("pki-lower")
    parts = [apiserver.ca.cert, lower.key, Authority(tmp_path).cert, lower.cert, upper.cert]
    (tmp_path / "all.pem").write_text("".join(part.read_text() for part in parts))
    chain = issue(root=apiserver.ca.cert, cert="all.pem", key="all.pem")
    assert [each.subject.rfc4514_string() for each in chain[1:]] == ["CN=pki-lower", "CN=pki-upper"]
    user = {"client-certificate": "issued.crt", "client-key": "issued.key"}
    config = apiserver.write_config(tmp_path / "config", user)
    info = kubectl.json("--kubeconfig", config, "auth", "whoami")["status"]["userInfo"]
    assert (info["username"], info["groups"]) == ("ci", [*GROUPS, "system:authenticated"])


@pytest.mark.parametrize("name", SIGNING_KEYS | OTHER_KEYS)
def test_any_key_is_matched_and_written_back(name, make_ca, library, tmp_path):
    for stem in ("ca", "other"):
        make_ca((SIGNING_KEYS | OTHER_KEYS)[name], stem=stem)
    read = library("inspect", cert="ca.crt", key="ca.key", ca="ca.crt")
    assert (read["matches"], read["issued"], read["can_sign"]) == (True, True, name in SIGNING_KEYS)
    written = serialization.load_pem_private_key(read["key"].encode(), None).public_key()
    assert (
        written == x509.load_pem_x509_certificate((tmp_path / "ca.crt").read_bytes()).public_key()
    )
    read = library("inspect", cert="ca.crt", key="other.key", ca="other.crt")
    assert (read["matches"], read["issued"]) == (False, False)


@pytest.mark.parametrize(
    ("curve", "answers"), [("prime256v1", [True, False]), ("secp521r1", [None] * 2)]
)
def test_keys_without_their_public_half(curve, answers, make_ca, library, openssl):
    for stem in ("ca", "other"):
        make_ca(["ecparam", "-name", curve, "-genkey"], stem=stem)
    openssl("ec", "-no_public", "-in", "ca.key", "-out", "bare.key")
    read = [
        library("inspect", cert=cert, key="bare.key", ca=cert) for cert in ("ca.crt", "other.crt")
    ]
    assert [each["matches"] for each in read] == answers


def test_cas_that_cannot_be_used_say_why(make_ca, library, openssl):
    def error(key="ca.key"):
        return library("issue", cert="ca.crt", key=key, user="ci", groups=[])["error"]

    p256 = SIGNING_KEYS["p256"]
    for command, flags, cause in [
        (OTHER_KEYS["p521"], [], "cannot sign with a private key of this type or size"),
        (["genpkey", "-algorithm", "ed448"], [], "a type that Kubernetes clients do not accept"),
        (p256, ["-addext", "basicConstraints=CA:FALSE"], "is not a CA"),
        (p256, ["-addext", "keyUsage=digitalSignature"], "is not a CA"),
        (p256, ["-addext", "extendedKeyUsage=serverAuth"], "rule out client certificates"),
    ]:
        make_ca(command, *flags)
        assert cause in error()
    for form in ([], ["-traditional"]):
        openssl(
            "pkey",
            "-in",
            "ca.key",
            "-aes128",
            "-passout",
            "pass:hunter2",
            *form,
            "-out",
            "locked.key",
        )
        assert "encrypted with a passphrase" in error("locked.key")
