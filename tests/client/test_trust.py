"""Which servers are believed: the same ones as kubectl believes."""

import datetime
import ssl
import sys
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

from peers.certificates import LOOPBACK
from peers.scripted import scripted

PEM = serialization.Encoding.PEM
NOW = datetime.datetime.now(datetime.timezone.utc)
EXPIRED, FUTURE = {"days": (-9, -1)}, {"days": (1, 9)}

CA = x509.BasicConstraints(ca=True, path_length=None)
LAST_CA = x509.BasicConstraints(ca=True, path_length=0)
NO_CA = x509.BasicConstraints(ca=False, path_length=None)
HOSTS = x509.SubjectAlternativeName(LOOPBACK)
OTHER_HOST = x509.SubjectAlternativeName([x509.DNSName("other.test")])
FOR_CLIENTS = x509.ExtendedKeyUsage([Usage.CLIENT_AUTH])
FOR_SERVERS = x509.ExtendedKeyUsage([Usage.SERVER_AUTH])
SIGNS_DATA_ONLY = x509.KeyUsage(True, *[False] * 8)
NOT_THIS_HOST = x509.NameConstraints([x509.DNSName("example.test")], None)
UNKNOWN = x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.4.1.32473.1"), b"\x05\x00")


class Link:
    """A certificate whose extensions are all critical; self-signed unless it has a `parent`."""

    def __init__(self, name, *extensions, parent=None, days=(-1, 9), key=None, hash=hashes.SHA256):
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        parent = parent or self
        start, end = (NOW + datetime.timedelta(days=day) for day in days)
        builder = x509.CertificateBuilder(
            parent.name, self.name, self.key.public_key(), x509.random_serial_number(), start, end
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        self.pem = builder.sign(parent.key, hash()).public_bytes(PEM).decode()


def signed(*extensions, middle=None, leaf=(HOSTS,), **dates):
    """A CA with `extensions`, and a server's chain beneath it."""
    root = Link("root", *extensions, **dates)
    above = [Link("middle", *middle, parent=root)] if middle else []
    return root.pem, [Link("server", *leaf, parent=[*above, root][0]), *above]


def listed(*extensions, **dates):
    """A server whose own certificate is given as the CA."""
    server = Link("server", *extensions, **dates)
    return server.pem, [server]


def renewed():
    old = Link("root", CA, **EXPIRED)
    return old.pem + Link("root", CA, key=old.key).pem, [Link("server", HOSTS, parent=old)]


def listed_intermediate():
    middle = Link("middle", LAST_CA, parent=Link("root", CA))
    return middle.pem, [Link("server", HOSTS, parent=middle), middle]


def with_keys(ca_key=None, key=None, hash=hashes.SHA256):
    root = Link("root", CA, key=ca_key)
    return root.pem, [Link("server", HOSTS, parent=root, key=key, hash=hash)]


def forged(ca_key=None, *extensions):
    """The server's certificate is from another CA of the trusted one's name and type."""
    keys = [ca_key and ca_key() for _ in range(2)]
    trusted, forger = (Link("root", CA, key=key) for key in keys)
    return trusted.pem, [Link("server", HOSTS, *extensions, parent=forger, hash=hashes.SHA512)]


def p521():
    return ec.generate_private_key(ec.SECP521R1())


def switched_off(old, new):
    """The server's CA is in the file, after another, but not as a block that kubectl reads."""
    pem, chain = signed(CA)
    return Link("other", CA).pem + pem.replace(old, new, 1), chain


ACCEPTED = {
    "plain": signed(CA),
    "intermediate": signed(CA, FOR_SERVERS, middle=[LAST_CA]),
    "last-ca": signed(LAST_CA),
    "renewed-ca": renewed(),
    "listed-intermediate": listed_intermediate(),
    "listed": listed(HOSTS, NO_CA, FOR_SERVERS),
    "listed-ca": listed(HOSTS, CA),
    "marked-as-ca": signed(CA, leaf=[HOSTS, CA]),
    "marked-beneath-last-ca": signed(CA, middle=[LAST_CA], leaf=[HOSTS, LAST_CA]),
    "p521": with_keys(key=p521()),
    "p521-ca-sha256": with_keys(p521()),
    "p521-ca-sha384": with_keys(p521(), hash=hashes.SHA384),
    "p521-ca-sha512": with_keys(p521(), hash=hashes.SHA512),
    "p256-ca-sha512": with_keys(hash=hashes.SHA512),
    "p384-ca-sha512": with_keys(ec.generate_private_key(ec.SECP384R1()), hash=hashes.SHA512),
}
REFUSED = {
    "expired-ca": (signed(CA, **EXPIRED), 'CA "root" expired on 20'),
    "future-ca": (signed(CA, **FUTURE), 'CA "root" is not valid until 20'),
    "no-ca": (signed(NO_CA), '"root" may not sign certificates'),
    "no-constraints": (signed(HOSTS), '"root" may not sign certificates'),
    "ca-key-usage": (signed(CA, SIGNS_DATA_ONLY), '"root" may not sign certificates'),
    "middle-key-usage": (signed(CA, middle=[CA, SIGNS_DATA_ONLY]), '"middle" may not sign'),
    "middle-no-ca": (signed(CA, middle=[NO_CA]), "TLS failed"),
    "path-length": (signed(LAST_CA, middle=[CA]), "allows fewer CAs beneath it"),
    "client-ca": (signed(CA, FOR_CLIENTS), '"root" is not for servers'),
    "client-leaf": (signed(CA, leaf=[HOSTS, FOR_CLIENTS]), "certificate is not for servers"),
    "unknown-extension": (signed(CA, UNKNOWN), "critical extension"),
    "name-constraint": (
        signed(CA, NOT_THIS_HOST, leaf=[x509.SubjectAlternativeName([*HOSTS, *OTHER_HOST])]),
        "TLS failed",
    ),
    "other-host": (signed(CA, leaf=[OTHER_HOST]), "not valid for name"),
    "same-name": ((Link("root", CA).pem, signed(CA)[1]), "not from a CA that you trust"),
    "forged-sha512": (forged(), "not from a CA that you trust"),
    "forged-p521": (forged(p521), "not from a CA that you trust"),
    "forged-marked": (forged(None, CA), "not from a CA that you trust"),
    "marked-constrained": (
        signed(CA, NOT_THIS_HOST, leaf=[CA, x509.SubjectAlternativeName([*HOSTS, *OTHER_HOST])]),
        "has a name that its CA may not vouch for",
    ),
    "listed-client": (listed(HOSTS, FOR_CLIENTS), "certificate is not for servers"),
    "listed-expired": (listed(HOSTS, **EXPIRED), "expired on 20"),
    "listed-other-host": (listed(OTHER_HOST), "not valid for name"),
    "commented-out": (switched_off("-----BEGIN", "# -----BEGIN"), "not from a CA that you trust"),
    "with-headers": (switched_off("-----\n", "-----\nA: b\n\n"), "not from a CA that you trust"),
}


@pytest.fixture
def serve(tmp_path):
    """Writes ca.pem, and starts a server that presents `chain`."""

    def serve(cas, chain):
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (tmp_path / "ca.pem").write_text(cas)
        (tmp_path / "chain.pem").write_text("".join(link.pem for link in chain))
        (tmp_path / "key.pem").write_bytes(chain[0].key.private_bytes(PEM, *plain))
        return scripted(lambda _: (200, "ok"), (tmp_path / "chain.pem", tmp_path / "key.pem"))

    return serve


@pytest.fixture(params=["set", "system"])
def ask(request, kubeconf, kubectl, config, tmp_path):
    """Asks with both programs, which must exit with `code`, and gives kubeconf's stderr."""
    if request.param == "system" and sys.platform != "linux":
        pytest.skip("SSL_CERT_FILE sets the system's CAs on Linux alone")
    cluster = {"certificate_authority": "ca.pem"} if request.param == "set" else {}

    def ask(server, code):
        env = {"KUBECONFIG": config(server.url, {"token": "hunter2"}, **cluster)}
        env |= {} if cluster else {"SSL_CERT_FILE": tmp_path / "ca.pem"}
        kubectl("get", "--raw", "/readyz", env=env, code=code)
        return kubeconf("wait", "--timeout=0", env=env, code=code).stderr

    return ask


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(name, serve, ask):
    with serve(*ACCEPTED[name]) as server:
        ask(server, code=0)
    assert len(server.requests) == 2


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, serve, ask):
    certificates, cause = REFUSED[name]
    with serve(*certificates) as server:
        assert cause in ask(server, code=1)
    assert server.requests == []


def test_p521_in_tls_1_2(serve, ask):
    with serve(*ACCEPTED["p521"]) as server:
        server.socket.context.maximum_version = ssl.TLSVersion.TLSv1_2
        ask(server, code=0)
        server.socket.context.set_ecdh_curve("secp521r1")
        ask(server, code=0)


@pytest.mark.parametrize(
    ("key", "flaw"),
    [
        (rsa.generate_private_key(65537, 1024), "an RSA key of 1024 bits"),
        (ec.generate_private_key(ec.SECP224R1()), "a P-224 key"),
    ],
)
def test_a_weak_ca_is_refused_though_kubectl_takes_it(key, flaw, serve, kubeconf, kubectl, config):
    with serve(*with_keys(key)) as server:
        env = {"KUBECONFIG": config(server.url, {"token": "x"}, certificate_authority="ca.pem")}
        kubectl("get", "--raw", "/readyz", env=env)
        error = kubeconf("whoami", env=env, code=1).stderr
    assert f'the server\'s CA "root" has {flaw}, which is too weak; have it' in error


@pytest.mark.skipif(sys.platform != "linux", reason="other systems judge certificates themselves")
def test_each_variable_replaces_its_own_half(serve, kubeconf, kubectl, config, tmp_path):
    for folder, pem in [("right", ACCEPTED["plain"][0]), ("wrong", Link("other", CA).pem)]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "any-name").write_text(pem)
    has_its_own = any(Path("/etc/ssl/certs").glob("*.crt"))
    unknown, none = "not from a CA that you trust", "the system has none"
    with serve(*ACCEPTED["plain"]) as server:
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
