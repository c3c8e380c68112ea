"""Certificates, keys and signers. PEM comes in as a path or as bytes, and goes out as bytes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

from . import _native
from ._record import Field, Record, each, moment
from ._types import Duration, Pem, StrPath

_Order = tuple[str, Sequence[str], Pem, Duration]


class Certificate(Record):
    """An X.509 certificate. `user` is its common name, and `groups` are its organisations."""

    user = Field(str)
    groups = Field(each(str))
    issuer = Field(str)
    not_before = Field(moment)
    not_after = Field(moment)
    is_ca = Field(bool)
    allows_client_auth = Field(bool)
    fingerprint = Field(str)
    pem = Field(str.encode)

    @classmethod
    def read(cls, source: Pem) -> "Certificate":
        """The first certificate of `source`."""
        return cls.read_all(source)[0]

    @classmethod
    def read_all(cls, source: Pem) -> "list[Certificate]":
        """Every certificate of `source`, which must have one."""
        return list(map(cls, _native.certificates(source)))

    def is_issued_by(self, ca: "Certificate") -> bool:
        """Whether `ca` signed it. A new CA of the same name did not.

        It is false too if the signature cannot be checked, as with SHA-224, MD5 or a P-224 key.
        """
        return _native.is_issued_by(self.pem, ca.pem)

    def matches_key(self, key: Pem) -> bool | None:
        """Whether `key` is its private key; `None` for a kind of key that cannot be checked."""
        return _native.key_matches(self.pem, key)

    def __repr__(self) -> str:
        return f"<Certificate user={self.user!r} groups={self.groups} until {self.not_after}>"


@dataclass(frozen=True)
class Identity:
    """A new client certificate. `chain` is its PEM with any intermediates."""

    certificate: Certificate
    chain: bytes = field(repr=False)
    key: bytes = field(repr=False)


class _Issuer(ABC):
    @abstractmethod
    def _sign(self, order: _Order) -> bytes: ...

    def issue(
        self, user: str, groups: Sequence[str] = (), *, lifetime: Duration, key: Pem | None = None
    ) -> Identity:
        """Issues a client certificate, for `key` or else for a new P-256 key."""
        key = _native.private_key(key)
        chain = self._sign((user, groups, key, lifetime))
        return Identity(Certificate.read(chain), chain, key)


class Authority(_Issuer):
    """A CA whose key is at hand."""

    def __init__(self, certificate: Pem, key: Pem) -> None:
        self._native = _native.Authority(certificate, key)

    @classmethod
    def create(cls, name: str, *, lifetime: Duration) -> "Authority":
        """A new self-signed CA, in memory."""
        native = _native.Authority.create(name, lifetime)
        return cls(native.certificate(), native.key())

    @property
    def certificate(self) -> Certificate:
        """The CA's certificate."""
        return Certificate.read(self._native.certificate())

    @property
    def key(self) -> bytes:
        """The CA's private key."""
        return self._native.key()

    def _sign(self, order: _Order) -> bytes:
        return self._native.issue(order)

    def __repr__(self) -> str:
        return f"<Authority {self.certificate.user!r}>"


@dataclass(frozen=True, kw_only=True)
class _RemoteSigner(_Issuer):
    ca: StrPath | None = None
    timeout: Duration | None = None

    def _sign(self, order: _Order) -> bytes:
        return _native.sign(self, self.ca, self.timeout, order)


@dataclass(frozen=True)
class CfsslSigner(_RemoteSigner):
    """A cfssl server, with the keys of an inventory's `cfssl` issuer. Only requests go to it."""

    url: str = field(repr=False)
    _: KW_ONLY
    auth_key_file: StrPath
    label: str | None = None
    profile: str | None = None
    server_ca: StrPath | None = None
    client_cert: StrPath | None = None
    client_key: StrPath | None = None


@dataclass(frozen=True)
class KubernetesSigner(_RemoteSigner):
    """A cluster's CertificateSigningRequest API. With `approve`, each request is approved too."""

    kubeconfig: StrPath
    _: KW_ONLY
    context: str | None = None
    signer_name: str | None = None
    approve: bool = False


@dataclass(frozen=True)
class VaultSigner(_RemoteSigner):
    """The PKI engine of Vault or OpenBao, with the keys of an inventory's `vault` issuer."""

    url: str = field(repr=False)
    _: KW_ONLY
    role: str
    mount: str = "pki"
    verbatim: bool = False
    token_file: StrPath | None = None
    role_id_file: StrPath | None = None
    secret_id_file: StrPath | None = None
    approle_mount: str = "approle"
    namespace: str | None = None
    server_ca: StrPath | None = None


@dataclass(frozen=True)
class CommandSigner(_RemoteSigner):
    """A program that reads a request and prints the certificate, as a `command` issuer's does."""

    command: StrPath
    args: Sequence[str] = field(default=(), repr=False)
    _: KW_ONLY
    env: dict[str, str] = field(default_factory=dict, repr=False)


def generate_key() -> bytes:
    """A new P-256 private key."""
    return _native.private_key(None)


def certificate_request(user: str, groups: Sequence[str] = (), *, key: Pem) -> bytes:
    """A signing request, for a CA that has no class here."""
    return _native.request(user, groups, key)


def bundle(sources: Pem | Sequence[Pem]) -> bytes:
    """Joins CA certificates in order, without repeats, keys or stray text."""
    return _native.bundle(sources)
