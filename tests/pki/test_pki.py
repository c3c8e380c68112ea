"""Keys and certificates, against those of openssl, kubeadm and cfssl."""

import base64
import json
import os
import ssl
from pathlib import Path

import kubeconf
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from peers.certificates import Authority, Pair
from peers.chains import CA, MALFORMED, Link, der
from peers.programs import free_port

GROUPS = ["view", "deploy", "a+b, c=d", "grüppe"]
SIGNING_KEYS = {
    "rsa": ["genrsa", "2048"],
    "pkcs1": ["genrsa", "-traditional", "2048"],
    "p256": ["ecparam", "-name", "prime256v1", "-genkey"],
    "p384": ["genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-384"],
    "p521": ["ecparam", "-name", "secp521r1", "-genkey"],
    "ed25519": ["genpkey", "-algorithm", "ed25519"],
}
OTHER_KEYS = {
    "rsa-1024": ["genrsa", "1024"],
    "p224": ["ecparam", "-name", "secp224r1", "-genkey"],
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(cert, key, stem="issued"):
    pair = Pair(Path(f"{stem}.crt"), Path(f"{stem}.key"))
    pair.cert.write_bytes(cert)
    pair.key.write_bytes(key)
    return pair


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
def issue(openssl):
    """Issues a certificate, and has openssl verify it against `root`."""

    def issue(root="ca.crt", cert="ca.crt", key="ca.key"):
        authority = kubeconf.Authority(cert, key)
        issued = authority.issue("ci", GROUPS, lifetime="672h")
        pair = save(issued.chain, issued.key)
        openssl(
            "verify", "-purpose", "sslclient", "-CAfile", root, "-untrusted", pair.cert, pair.cert
        )
        chain = x509.load_pem_x509_certificates(pair.cert.read_bytes())
        assert [part.value for part in chain[0].subject] == [*GROUPS, "ci"]
        ca = x509.load_pem_x509_certificate(authority.certificate.pem)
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


def test_a_cfssl_ca_and_its_certificates(peer, issue):
    def gencert(stem, *flags):
        request = {"CN": stem, "names": [{"O": "view"}, {"O": "deploy"}]}
        request["key"] = {"algo": "ecdsa", "size": 256}
        made = peer("cfssl")("gencert", *flags, "-", input=json.dumps(request))
        return save(*(json.loads(made.stdout)[part].encode() for part in ("cert", "key")), stem)

    ca = gencert("ca", "-initca")
    assert len(issue()) == 1
    pair = gencert("ci", "-ca", ca.cert, "-ca-key", ca.key)
    certificate = x509.load_pem_x509_certificate(pair.cert.read_bytes())
    assert max(map(len, certificate.subject.rdns)) == 2
    read = kubeconf.Certificate.read(pair.cert)
    assert (read.user, read.groups) == ("ci", ("view", "deploy"))
    assert read.fingerprint == certificate.fingerprint(hashes.SHA256()).hex()
    assert read.is_issued_by(kubeconf.Certificate.read(ca.cert))
    assert read.matches_key(pair.key) and read.allows_client_auth


def test_a_created_ca_and_a_request_pass_strict_checks(openssl, tmp_path):
    authority = kubeconf.Authority.create("created", lifetime="24h")
    issued = authority.issue("ci", GROUPS, lifetime="672h")
    (tmp_path / "ca.crt").write_bytes(authority.certificate.pem)
    pair = save(issued.chain, issued.key)
    openssl("verify", "-x509_strict", "-check_ss_sig", "-CAfile", "ca.crt", pair.cert)
    request = x509.load_pem_x509_csr(kubeconf.certificate_request("ci", GROUPS, key=pair.key))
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
def test_any_key_is_matched_and_written_back(name, make_ca):
    for stem in ("ca", "other"):
        make_ca((SIGNING_KEYS | OTHER_KEYS)[name], stem=stem)
    ca, other = (kubeconf.Certificate.read(f"{stem}.crt") for stem in ("ca", "other"))
    # A signature by a P-224 key cannot be checked.
    assert ca.matches_key("ca.key") and ca.is_issued_by(ca) == (name != "p224")
    assert (ca.matches_key("other.key"), ca.is_issued_by(other)) == (False, False)
    public_key = x509.load_pem_x509_certificate(ca.pem).public_key()
    written = serialization.load_pem_private_key(kubeconf._native.private_key("ca.key"), None)
    assert written.public_key() == public_key
    if name in SIGNING_KEYS:
        request = x509.load_pem_x509_csr(kubeconf.certificate_request("ci", key="ca.key"))
        assert request.is_signature_valid and request.public_key() == public_key
    else:
        with pytest.raises(kubeconf.CredentialError):
            kubeconf.certificate_request("ci", key="ca.key")


@pytest.mark.parametrize(
    ("key", "flags"),
    [
        *[("rsa", [f"-sha{bits}"]) for bits in (1, 256, 384, 512)],
        ("rsa", ["-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_pss_saltlen:digest"]),
        *[(key, [f"-sha{bits}"]) for key in ("p256", "p384", "p521") for bits in (256, 384, 512)],
        ("ed25519", []),
    ],
)
def test_each_kind_of_signature_is_checked(key, flags, make_ca):
    make_ca(SIGNING_KEYS[key], *flags)
    ca = kubeconf.Certificate.read("ca.crt")
    der = ssl.PEM_cert_to_DER_cert(ca.pem.decode())
    damaged = ssl.DER_cert_to_PEM_cert(der[:-1] + bytes([der[-1] ^ 1]))
    assert ca.is_issued_by(ca) and not kubeconf.Certificate.read(damaged.encode()).is_issued_by(ca)


def test_a_signature_that_cannot_be_checked_is_not_good():
    trusted, forger = Link("ca", CA), Link("ca", CA)
    forged = Link("ci", parent=forger, hash=hashes.SHA224)
    forged, trusted = (kubeconf.Certificate.read(it.pem.encode()) for it in (forged, trusted))
    assert not forged.is_issued_by(trusted)


def test_a_root_is_left_out_of_a_chain_whatever_its_own_signature():
    root = Link("ca", CA, hash=hashes.SHA224)
    issued = kubeconf.Authority(root.pem.encode(), root.key_pem.encode()).issue("ci", lifetime="1h")
    assert issued.chain.count(b"BEGIN") == 1


@pytest.mark.parametrize("name", MALFORMED)
def test_what_kubectl_cannot_parse_is_reported(name, kubeconf, kubectl, config):
    extensions, options, flaw = MALFORMED[name]
    link = Link(options.get("name", "ci"), *extensions, patch=options.get("patch"))
    # Embedded, since kubectl parses a client's files only once it has connected.
    pem, key = (base64.b64encode(text.encode()).decode() for text in (link.pem, link.key_pem))
    for user, cluster in [
        ({"client-certificate-data": pem, "client-key-data": key}, {}),
        ({"token": "x"}, {"certificate_authority_data": pem}),
    ]:
        flag = f"--kubeconfig={config(f'https://127.0.0.1:{free_port()}', user, **cluster)}"
        assert "x509: " in kubectl(flag, "get", "--raw", "/", code=1).stderr
        for command in ("lint", "status"):
            assert flaw in kubeconf(command, flag, "-o", "json", code=3).stdout


@pytest.mark.parametrize(
    ("curve", "identifier"),
    [
        (ec.SECP256R1(), "2a8648ce3d030107"),
        (ec.SECP384R1(), "2b81040022"),
        (ec.SECP521R1(), "2b81040023"),
    ],
)
@pytest.mark.parametrize("extra_bytes", [-1, 1])
def test_a_secret_of_another_length_is_read_as_go_reads_it(
    curve, identifier, extra_bytes, apiserver, kubectl, tmp_path
):
    size = (curve.key_size + 7) // 8
    secret = int.from_bytes(b"\1" + os.urandom(size - 2), "big")
    key = ec.derive_private_key(secret, curve)
    point = key.public_key().public_bytes(
        serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    )
    sec1 = der(
        0x30,
        der(2, b"\1"),
        der(4, secret.to_bytes(size + extra_bytes, "big")),
        der(0xA0, der(6, bytes.fromhex(identifier))),
        der(0xA1, der(3, b"\0", point)),
    )
    pair = apiserver.ca.client("odd-key", key=key)
    body = base64.encodebytes(sec1).decode()
    pair.key.write_text(f"-----BEGIN EC PRIVATE KEY-----\n{body}-----END EC PRIVATE KEY-----\n")
    file = apiserver.write_config(tmp_path / "config", pair.user)
    assert "odd-key" in kubectl("--kubeconfig", file, "auth", "whoami").stdout
    assert kubeconf.load(file).resolve().whoami().username == "odd-key"


def test_old_dates_and_long_identifiers_are_read(make_ca):
    dates = ["-not_before", "19550102030405Z", "-not_after", "20510102030405Z"]
    make_ca(SIGNING_KEYS["p256"], *dates, "-addext", f"2.25.{2**127}=DER:0500")
    ca = kubeconf.Certificate.read("ca.crt")
    assert (str(ca.not_before), ca.not_after.year) == ("1955-01-02 03:04:05+00:00", 2051)


@pytest.mark.parametrize(
    ("curve", "answers"),
    [("prime256v1", [True, False]), ("secp521r1", [True, False]), ("secp224r1", [None] * 2)],
)
def test_keys_without_their_public_half(curve, answers, make_ca, openssl):
    for stem in ("ca", "other"):
        make_ca(["ecparam", "-name", curve, "-genkey"], stem=stem)
    openssl("ec", "-no_public", "-in", "ca.key", "-out", "bare.key")
    certificates = map(kubeconf.Certificate.read, ["ca.crt", "other.crt"])
    assert [each.matches_key("bare.key") for each in certificates] == answers


def test_cas_that_cannot_be_used_say_why(make_ca, openssl):
    def error(key="ca.key"):
        with pytest.raises(kubeconf.Error) as raised:
            kubeconf.Authority("ca.crt", key)
        return str(raised.value)

    p256 = SIGNING_KEYS["p256"]
    for command, flags, cause in [
        (OTHER_KEYS["p224"], [], "cannot sign with a private key of this type or size"),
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
