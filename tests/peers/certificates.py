"""Certificates made without kubeconf, for servers and as known-good input."""

import datetime
import ipaddress
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK = [
    x509.IPAddress(ipaddress.ip_address("127.0.0.1")),
    x509.IPAddress(ipaddress.ip_address("::1")),
]


class Pair(NamedTuple):
    cert: Path
    key: Path

    @property
    def user(self):
        """The body of a kubeconfig's user."""
        return {"client-certificate": str(self.cert), "client-key": str(self.key)}


class Authority:
    """A CA whose files are `<name>.crt` and `<name>.key` in `folder`. Negative days are past."""

    def __init__(self, folder, name="ca", key=None, days=3650):
        self.folder = Path(folder)
        self._key = key or ec.generate_private_key(ec.SECP256R1())
        self._name = _subject(name)
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self.cert, self.key = self._sign(name, self._name, self._key, days, [constraints])

    def intermediate(self, name):
        """A CA beneath this one. Its file holds its own certificate alone."""
        child = Authority(self.folder, name)
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        self._sign(name, child._name, child._key, 365, [constraints])
        return child

    def cross_sign(self, other):
        """Another certificate for the CA `other`, as PEM."""
        constraints = x509.BasicConstraints(ca=True, path_length=None)
        return self._certificate(other._name, other._key.public_key(), 365, [constraints]).decode()

    def client(self, user, groups=(), key=None, days=30, stem=None):
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._sign(stem or user, _subject(user, groups), key, days, [usage])

    def server(self, stem="server", names=("localhost",), days=30):
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        hosts = x509.SubjectAlternativeName([*LOOPBACK, *map(x509.DNSName, names)])
        return self._sign(stem, _subject(stem), None, days, [usage, hosts])

    def _certificate(self, subject, public_key, days, extensions):
        now = datetime.datetime.now(datetime.timezone.utc)
        expiry = now + datetime.timedelta(days=days)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=public_key,
            serial_number=x509.random_serial_number(),
            not_valid_before=min(now, expiry) - datetime.timedelta(days=1),
            not_valid_after=expiry,
        )
        for extension in extensions:
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def _sign(self, stem, subject, key, days, extensions):
        key = key or ec.generate_private_key(ec.SECP256R1())
        pem = serialization.Encoding.PEM
        pair = Pair(self.folder / f"{stem}.crt", self.folder / f"{stem}.key")
        pair.cert.write_bytes(self._certificate(subject, key.public_key(), days, extensions))
        pair.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return pair


def _subject(user, groups=()):
    organisations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organisations, x509.NameAttribute(NameOID.COMMON_NAME, user)])
