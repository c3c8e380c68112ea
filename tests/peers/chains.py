"""Certificate chains of many kinds, and why a client should refuse each one that it should."""

import datetime
import ipaddress
import ssl
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.x509 import DNSName, RFC822Name
from cryptography.x509 import UniformResourceIdentifier as URI
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

from .certificates import LOOPBACK

NOW = datetime.datetime.now(datetime.timezone.utc)
EXPIRED, FUTURE = {"days": (-9, -1)}, {"days": (1, 9)}
SERIAL = bytes.fromhex("7ead00beef00cafe")


def der(tag, *parts):
    body = b"".join(parts)
    size = len(body).to_bytes(2, "big").lstrip(b"\0") or b"\0"
    return bytes([tag, *([0x80 + len(size)] if len(body) > 127 else [])]) + size + body


class Lax(NamedTuple):
    """An extension that is not critical."""

    extension: x509.ExtensionType


class Link:
    """A certificate, self-signed unless it has a `parent`. Extensions are critical unless `Lax`.

    `patch` replaces bytes before signing, to make what the library refuses to.
    """

    def __init__(
        self,
        name,
        *extensions,
        parent=None,
        days=(-1, 9),
        key=None,
        hash=hashes.SHA256,
        patch=None,
        rsa_padding=None,
    ):
        self.name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.key = key or ec.generate_private_key(ec.SECP256R1())
        parent = parent or self
        start, end = (NOW + datetime.timedelta(days=day) for day in days)
        serial = int.from_bytes(SERIAL, "big")
        builder = x509.CertificateBuilder(
            parent.name, self.name, self.key.public_key(), serial, start, end
        )
        for extension in extensions:
            is_lax = isinstance(extension, Lax)
            builder = builder.add_extension(extension[0] if is_lax else extension, not is_lax)
        made = builder.sign(parent.key, hash and hash(), rsa_padding=rsa_padding)
        whole = made.public_bytes(serialization.Encoding.DER)
        if patch:
            old, new = patch
            fields = made.tbs_certificate_bytes[2 + made.tbs_certificate_bytes[1] - 0x80 :]
            assert old in fields
            body = der(0x30, fields.replace(old, new))
            signature = parent.key.sign(body, ec.ECDSA(hashes.SHA256()))
            algorithm = bytes.fromhex("300a06082a8648ce3d040302")
            whole = der(0x30, body, algorithm, der(3, b"\0", signature))
        self.pem = ssl.DER_cert_to_PEM_cert(whole)

    @property
    def key_pem(self):
        form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return self.key.private_bytes(serialization.Encoding.PEM, *form).decode()


class Case(NamedTuple):
    """What the client trusts, what the server sends, and the name that is expected of it."""

    trusted: str
    sent: list
    name: str = ""

    def at(self, name):
        return self._replace(name=name)


def raw(identifier, value=b"\x05\x00"):
    return x509.UnrecognizedExtension(x509.ObjectIdentifier(identifier), value)


def names(*more):
    return x509.SubjectAlternativeName([*LOOPBACK, *more])


def only(*permitted):
    return x509.NameConstraints(permitted, None)


def never(*excluded):
    return x509.NameConstraints(None, excluded)


def network(text):
    return x509.IPAddress(ipaddress.ip_network(text))


def policies(*identifiers):
    each = (x509.PolicyInformation(x509.ObjectIdentifier(it), None) for it in identifiers)
    return x509.CertificatePolicies(each)


CA = x509.BasicConstraints(ca=True, path_length=None)
LAST_CA = x509.BasicConstraints(ca=True, path_length=0)
NO_CA = x509.BasicConstraints(ca=False, path_length=None)
HOSTS = names()
OTHER = DNSName("other.test")
OTHER_HOST = x509.SubjectAlternativeName([OTHER])
FOR_CLIENTS = x509.ExtendedKeyUsage([Usage.CLIENT_AUTH])
FOR_SERVERS = x509.ExtendedKeyUsage([Usage.SERVER_AUTH])
FOR_ANY = x509.ExtendedKeyUsage([Usage.ANY_EXTENDED_KEY_USAGE])
SIGNS_DATA_ONLY = x509.KeyUsage(True, *[False] * 8)
UNKNOWN = raw("1.3.6.1.4.1.32473.1")
CORP, API, WILDCARD = DNSName("corp.test"), DNSName("api.corp.test"), DNSName("*.corp.test")
DIRECTORY = x509.DirectoryName(x509.Name.from_rfc4514_string("O=corp"))
MIXED = only(
    CORP, network("127.0.0.0/8"), network("::1/128"), URI(".corp.test"), RFC822Name("corp.test")
)
GOLD, SILVER, ANY_POLICY = "1.2.3.1", "1.2.3.2", "2.5.29.32.0"
GOLD_IS_SILVER = raw("2.5.29.33", der(0x30, der(0x30, der(6, b"\x2a\3\1"), der(6, b"\x2a\3\2"))))
REQUIRED = x509.PolicyConstraints(0, None)
NO_ANY_POLICY = x509.InhibitAnyPolicy(0)
VERSION_1 = {"patch": (b"\xa0\x03\x02\x01\x02", b"")}
RSA = rsa.generate_private_key(65537, 2048)


def signed(*extensions, middle=None, lower=None, leaf=(HOSTS,), **options):
    """A CA with `extensions`, up to two CAs beneath it, and a server beneath those."""
    chain = [Link("root", *extensions, **options)]
    for name, own in [("middle", middle), ("lower", lower), ("server", leaf)]:
        if own is not None:
            chain.insert(0, Link(name, *own, parent=chain[0]))
    return Case(chain.pop().pem, chain)


def served(*extensions, ca_key=None, name="server", **options):
    """A server with `extensions`, beneath a plain CA."""
    root = Link("root", CA, key=ca_key, hash=options.get("hash", True) and hashes.SHA256)
    return Case(root.pem, [Link(name, *extensions, parent=root, **options)])


def listed(*extensions, **dates):
    """A server whose own certificate is given as the CA."""
    server = Link("server", *extensions, **dates)
    return Case(server.pem, [server])


def listed_earlier():
    old = Link("server", HOSTS, CA)
    return Case(old.pem, [Link("server", HOSTS, CA, key=old.key)])


def renewed():
    old = Link("root", CA, **EXPIRED)
    return Case(old.pem + Link("root", CA, key=old.key).pem, [Link("server", HOSTS, parent=old)])


def rotating(signer, **dates_of_old):
    """In kubeadm's rotation, two CAs of one name and no key identifiers are trusted."""
    cas = {"old": Link("kubernetes", CA, **dates_of_old), "new": Link("kubernetes", CA)}
    return Case(cas["old"].pem + cas["new"].pem, [Link("server", HOSTS, parent=cas[signer])])


def intermediate(arrange, **options):
    """`arrange` takes a root, its intermediate and a server, and gives what is trusted and sent."""
    root = Link("root", CA)
    middle = Link("middle", *options.pop("extensions", [LAST_CA]), parent=root, **options)
    trusted, *sent = arrange(root, middle, Link("server", HOSTS, parent=middle))
    return Case(trusted.pem, sent)


def whole(root, middle, server):
    return root, server, middle


def cross_signed(root, middle, server):
    return root, server, Link("middle", CA, key=middle.key, parent=Link("gone", CA)), middle


def forged(ca_key=None, *extensions):
    """The server's certificate is from another CA of the trusted one's name and type."""
    trusted, forger = (Link("root", CA, key=ca_key and ca_key()) for _ in range(2))
    server = Link("server", HOSTS, *extensions, parent=forger, hash=hashes.SHA512)
    return Case(trusted.pem, [server])


def forged_middle(*extensions):
    return Case(Link("root", CA).pem, signed(CA, middle=[CA, *extensions]).sent)


def switched_off(old, new):
    """The server's CA is in the file, after another, but not as a block that kubectl reads."""
    trusted, sent, _ = signed(CA)
    return Case(Link("other", CA).pem + trusted.replace(old, new, 1), sent)


def p521():
    return ec.generate_private_key(ec.SECP521R1())


def constrained(constraints, *more):
    return signed(CA, middle=[CA, constraints], leaf=[names(*more)])


ACCEPTED = {
    "plain": signed(CA),
    "intermediate": signed(CA, FOR_SERVERS, middle=[LAST_CA]),
    "two-intermediates": signed(CA, middle=[CA], lower=[LAST_CA]),
    "last-ca": signed(LAST_CA),
    "version-1-root": signed(**VERSION_1),
    "renewed-ca": renewed(),
    "rotating-old": rotating("old"),
    "rotating-new": rotating("new"),
    "rotating-old-expired": rotating("new", **EXPIRED),
    "intermediate-as-ca": intermediate(lambda _, middle, server: (middle, server)),
    "intermediate-as-ca-and-sent": intermediate(lambda _, middle, server: (middle, server, middle)),
    "root-sent-out-of-order": intermediate(
        lambda root, middle, server: (root, server, root, middle)
    ),
    "cross-signed": intermediate(cross_signed),
    "pinned": intermediate(lambda _, middle, server: (server, server, middle)),
    "listed": listed(HOSTS, NO_CA, FOR_SERVERS),
    "listed-ca": listed(HOSTS, CA),
    "listed-with-policies": listed(HOSTS, policies(GOLD)),
    "marked-as-ca": served(HOSTS, CA),
    "marked-beneath-last-ca": signed(CA, middle=[LAST_CA], leaf=[HOSTS, LAST_CA]),
    # Names
    "wildcard": served(names(WILDCARD)).at("API.corp.test"),
    "short-wildcard": served(names(DNSName("*.test"))).at("api.test"),
    "final-dot": served(names(API)).at("api.corp.test."),
    # Keys and signatures
    "rsa": served(HOSTS, ca_key=RSA, key=RSA),
    "rsa-pss": served(
        HOSTS, ca_key=RSA, rsa_padding=padding.PSS(padding.MGF1(hashes.SHA256()), 32)
    ),
    "ed25519": served(HOSTS, ca_key=ed25519.Ed25519PrivateKey.generate(), hash=None),
    "p521": served(HOSTS, key=p521()),
    "p521-ca-sha256": served(HOSTS, ca_key=p521()),
    "p521-ca-sha384": served(HOSTS, ca_key=p521(), hash=hashes.SHA384),
    "p521-ca-sha512": served(HOSTS, ca_key=p521(), hash=hashes.SHA512),
    "p256-ca-sha512": served(HOSTS, hash=hashes.SHA512),
    "p384-ca-sha512": served(
        HOSTS, ca_key=ec.generate_private_key(ec.SECP384R1()), hash=hashes.SHA512
    ),
    # Usages
    "any-usage-root": signed(CA, FOR_ANY),
    "any-usage-middle": signed(CA, middle=[CA, FOR_ANY], leaf=[HOSTS, FOR_SERVERS]),
    "any-usage-leaf": served(HOSTS, FOR_ANY),
    "no-usages": served(HOSTS, raw("2.5.29.37", der(0x30))),
    "unknown-lax-extension": served(HOSTS, Lax(UNKNOWN)),
    # Policies
    "critical-policies": signed(
        CA, policies(GOLD), middle=[CA, policies(GOLD)], leaf=[HOSTS, policies(SILVER)]
    ),
    "policy-required": signed(
        CA, middle=[CA, policies(GOLD), REQUIRED], leaf=[HOSTS, policies(GOLD)]
    ),
    "policy-required-by-root": signed(CA, REQUIRED),
    "policy-required-later": signed(CA, middle=[CA, x509.PolicyConstraints(2, None)]),
    "any-policy": signed(
        CA, middle=[CA, policies(GOLD), REQUIRED], leaf=[HOSTS, policies(ANY_POLICY)]
    ),
    "any-policy-inhibited-below": signed(
        CA, middle=[CA, policies(ANY_POLICY), REQUIRED, NO_ANY_POLICY], leaf=[HOSTS, policies(GOLD)]
    ),
    "policy-mapped": signed(
        CA, middle=[CA, policies(GOLD), GOLD_IS_SILVER, REQUIRED], leaf=[HOSTS, policies(SILVER)]
    ),
    # Name constraints
    "constrained": constrained(only(CORP), API, CORP, WILDCARD),
    "constrained-elsewhere": constrained(never(OTHER, network("10.0.0.0/8")), API),
    "constrained-mixed": constrained(
        MIXED, API, URI("spiffe://k8s.corp.test:1/a"), RFC822Name("ops@corp.test")
    ),
    "constrained-mailbox": constrained(
        only(RFC822Name("ops@corp.test")), RFC822Name("ops@CORP.test")
    ),
    "constrained-directory": constrained(Lax(only(CORP, DIRECTORY)), API),
    "constrained-root": signed(CA, Lax(only(CORP, DIRECTORY)), leaf=[names(API)]),
}

STRANGER, FORBIDDEN = "not from a CA that you trust", "has a name that its CA may not vouch for"
NO_POLICY, CRITICAL = "lacks a certificate policy", "critical extension that is not understood"
REFUSED = {
    "expired": (served(HOSTS, **EXPIRED), "certificate expired on 20"),
    "expired-middle": (intermediate(whole, **EXPIRED), 'CA "middle" expired on 20'),
    "expired-ca": (signed(CA, **EXPIRED), 'CA "root" expired on 20'),
    "future-ca": (signed(CA, **FUTURE), 'CA "root" is not valid until 20'),
    "rotating-too-late": (rotating("old", **EXPIRED), 'CA "kubernetes" expired on 20'),
    "no-ca": (signed(NO_CA), '"root" may not sign certificates'),
    "no-constraints": (signed(HOSTS), '"root" may not sign certificates'),
    "ca-key-usage": (signed(CA, SIGNS_DATA_ONLY), '"root" may not sign certificates'),
    "middle-key-usage": (signed(CA, middle=[CA, SIGNS_DATA_ONLY]), '"middle" may not sign'),
    "middle-no-ca": (signed(CA, middle=[NO_CA, policies(GOLD)]), '"middle" may not sign'),
    "middle-version-1": (intermediate(whole, extensions=[], **VERSION_1), '"middle" may not sign'),
    "middle-missing": (intermediate(lambda root, _, server: (root, server)), STRANGER),
    "path-length": (signed(LAST_CA, middle=[CA]), "allows fewer CAs beneath it"),
    "middle-path-length": (signed(CA, middle=[LAST_CA], lower=[CA]), "allows fewer CAs beneath it"),
    "unknown-extension-root": (signed(CA, UNKNOWN), CRITICAL),
    "unknown-extension-middle": (signed(CA, middle=[CA, policies(GOLD), UNKNOWN]), CRITICAL),
    "unknown-extension-leaf": (served(HOSTS, UNKNOWN), CRITICAL),
    "listed-client": (listed(HOSTS, FOR_CLIENTS), "certificate is not for servers"),
    "listed-expired": (listed(HOSTS, **EXPIRED), "expired on 20"),
    "listed-other-host": (listed(OTHER_HOST), "not valid for name"),
    "listed-earlier": (listed_earlier(), STRANGER),
    "commented-out": (switched_off("-----BEGIN", "# -----BEGIN"), STRANGER),
    "with-headers": (switched_off("-----\n", "-----\nA: b\n\n"), STRANGER),
    # Names
    "other-host": (served(OTHER_HOST), 'not valid for name "127.0.0.1", but for "other.test"'),
    "common-name-only": (served(name="api.test").at("api.test"), "since it lists no hosts"),
    "address-as-text": (
        served(x509.SubjectAlternativeName([DNSName("127.0.0.1")])),
        "not valid for name",
    ),
    "wildcard-too-deep": (served(names(WILDCARD)).at("a.api.corp.test"), "but for 127.0.0.1, ::1"),
    "wildcard-parent": (served(names(WILDCARD)).at("corp.test"), "not valid for name"),
    "version-1-with-names": (served(HOSTS, **VERSION_1), "since it lists no hosts"),
    # Signatures
    "same-name": (forged(), STRANGER),
    "same-name-other-type": (Case(Link("root", CA, key=RSA).pem, signed(CA).sent), STRANGER),
    "forged-p521": (forged(p521), STRANGER),
    "forged-marked": (forged(None, CA), STRANGER),
    "forged-with-policies": (forged(None, policies(GOLD)), STRANGER),
    "forged-middle": (forged_middle(policies(GOLD), FOR_ANY), STRANGER),
    "sha-224": (served(HOSTS, hash=hashes.SHA224), "kind of signature that is not accepted"),
    # Usages
    "client-ca": (signed(CA, FOR_CLIENTS), '"root" is not for servers'),
    "client-middle": (
        signed(CA, FOR_ANY, middle=[CA, FOR_CLIENTS], leaf=[HOSTS, FOR_ANY]),
        '"middle" is not for servers',
    ),
    "client-leaf": (
        signed(CA, FOR_ANY, leaf=[HOSTS, FOR_CLIENTS]),
        "certificate is not for servers",
    ),
    # Policies
    "policy-missing": (signed(CA, middle=[CA, policies(GOLD), REQUIRED]), NO_POLICY),
    "policy-missing-lax": (
        signed(CA, middle=[CA, Lax(x509.PolicyConstraints(1, None))]),
        NO_POLICY,
    ),
    "policy-missing-above": (
        signed(CA, middle=[CA, REQUIRED], leaf=[HOSTS, policies(GOLD)]),
        NO_POLICY,
    ),
    "policy-missing-later": (
        signed(CA, middle=[CA, x509.PolicyConstraints(2, None)], lower=[CA]),
        NO_POLICY,
    ),
    "policy-required-by-leaf": (served(HOSTS, REQUIRED), NO_POLICY),
    "other-policy": (
        signed(CA, middle=[CA, policies(GOLD), REQUIRED], leaf=[HOSTS, policies(SILVER)]),
        NO_POLICY,
    ),
    "any-policy-inhibited": (
        signed(
            CA,
            middle=[CA, policies(GOLD), REQUIRED, NO_ANY_POLICY],
            leaf=[HOSTS, policies(ANY_POLICY)],
        ),
        NO_POLICY,
    ),
    "policy-mapped-away": (
        signed(
            CA, middle=[CA, policies(GOLD), GOLD_IS_SILVER, REQUIRED], leaf=[HOSTS, policies(GOLD)]
        ),
        NO_POLICY,
    ),
    "mapping-inhibited": (
        signed(
            CA,
            middle=[CA, policies(GOLD), x509.PolicyConstraints(0, 0)],
            lower=[CA, policies(GOLD), GOLD_IS_SILVER],
            leaf=[HOSTS, policies(SILVER)],
        ),
        NO_POLICY,
    ),
    # Name constraints
    "not-permitted": (signed(CA, only(CORP), leaf=[names(OTHER)]), f'{FORBIDDEN}: "other.test"'),
    "not-permitted-marked": (signed(CA, only(CORP), leaf=[CA, names(OTHER)]), FORBIDDEN),
    "not-permitted-in-middle": (signed(CA, only(CORP), middle=[CA, OTHER_HOST]), FORBIDDEN),
    "only-a-suffix": (constrained(only(CORP), DNSName("evilcorp.test")), FORBIDDEN),
    "only-subdomains": (constrained(only(DNSName(".corp.test")), CORP), FORBIDDEN),
    "excluded": (constrained(never(CORP), API), FORBIDDEN),
    "excluded-by-wildcard": (constrained(never(API), WILDCARD), FORBIDDEN),
    "excluded-address": (constrained(never(network("127.0.0.0/8"))), f"{FORBIDDEN}: 127.0.0.1"),
    "other-kind-of-address": (constrained(only(network("127.0.0.0/8"))), f"{FORBIDDEN}: ::1"),
    "other-uri": (constrained(MIXED, URI("spiffe://k8s.corp.test@other.test/a")), FORBIDDEN),
    "uri-without-host": (constrained(never(URI("other.test")), URI("urn:a:b")), FORBIDDEN),
    "other-mail": (constrained(MIXED, RFC822Name("ops@other.test")), FORBIDDEN),
    "other-mailbox": (
        constrained(only(RFC822Name("ops@corp.test")), RFC822Name("Ops@corp.test")),
        FORBIDDEN,
    ),
    "other-host-beside-directory": (constrained(Lax(only(CORP, DIRECTORY)), OTHER), FORBIDDEN),
    "critical-directory": (constrained(only(CORP, DIRECTORY), API), CRITICAL),
}

# What Go cannot parse: the arguments of a `Link`, and how kubeconf names the flaw.
NEGATIVE = {"patch": (SERIAL, b"\xde" + SERIAL[1:])}
LOOSE_TRUE = {"patch": (b"\1\1\xff", b"\1\1\1")}
SECOND_UNKNOWN = raw("1.3.6.1.4.1.32473.2")
MALFORMED = {
    "negative-serial": ([], NEGATIVE, "a negative serial number"),
    "repeated-extension": (
        [Lax(UNKNOWN), Lax(SECOND_UNKNOWN)],
        {"patch": (b"\xfd\x59\2", b"\xfd\x59\1")},
        "1.3.6.1.4.1.32473.1 twice",
    ),
    "critical-key-id": ([x509.SubjectKeyIdentifier(b"id")], {}, "wrongly marked as critical"),
    "uuid-extension": ([Lax(raw(f"2.25.{2**31}"))], {}, "too large a number"),
    "underscore": (
        [],
        {"name": "a_b", "patch": (b"\x0c\3a_b", b"\x13\3a_b")},
        "does not fit its string type",
    ),
    "loose-critical-flag": ([FOR_CLIENTS], LOOSE_TRUE, "an encoding that is not DER"),
    "padded-length": (
        [Lax(raw("2.5.29.19", b"\x30\x81\0"))],
        {},
        "2.5.29.19 with a malformed value",
    ),
    "other-curve": ([], {"patch": (b"\x3d\3\1\7", b"\x3d\3\1\6")}, "not on a named NIST curve"),
    "repeated-policy": ([policies(GOLD, GOLD)], {}, "2.5.29.32 with a malformed value"),
    "damaged-usage": ([Lax(raw("2.5.29.37"))], {}, "2.5.29.37 with a malformed value"),
    "damaged-constraints": (
        [Lax(raw("2.5.29.30", der(0x30, der(0xA0, b"\5\0"))))],
        {},
        "2.5.29.30 with a malformed value",
    ),
    "constraint-with-final-dot": (
        [only(DNSName("corp.test."))],
        {},
        "2.5.29.30 with a malformed value",
    ),
}

REFUSED |= {
    "negative-serial": (served(HOSTS, **NEGATIVE), "a negative serial number"),
    "loose-critical-flag": (served(HOSTS, **LOOSE_TRUE), "an encoding that is not DER"),
    "loose-ca-flag": (
        signed(CA, middle=[raw("2.5.29.19", der(0x30, der(1, b"\1")))]),
        "2.5.29.19 with a malformed value",
    ),
    "constraint-in-pieces": (
        constrained(raw("2.5.29.30", der(0x30, der(0xA0, der(0x30, der(0xA2, b"corp.test")))))),
        "2.5.29.30 with a malformed value",
    ),
    "negative-serial-middle": (intermediate(whole, **NEGATIVE), '"middle" has a negative serial'),
    "negative-serial-root": (signed(CA, **NEGATIVE), '"root" has a negative serial'),
    "negative-serial-spare": (
        intermediate(lambda *links: (*whole(*links), Link("spare", CA, **NEGATIVE))),
        '"spare" has a negative serial',
    ),
    "damaged-constraints": (constrained(MALFORMED["damaged-constraints"][0][0]), "malformed value"),
}
