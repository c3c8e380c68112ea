"""The types of arguments, and the codes of faults."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | PathLike[str]
Pem: TypeAlias = StrPath | bytes
Source: TypeAlias = Pem | Mapping[str, Any]
Sources: TypeAlias = Source | Sequence[Source]
Paths: TypeAlias = Source | Sequence[StrPath]
Duration: TypeAlias = timedelta | float | str
FaultCode: TypeAlias = Literal[
    "malformed",
    "wrong-type",
    "unknown-key",
    "missing-key",
    "repeated",
    "encoding",
    "mangled",
    "invalid-pem",
    "damaged-state",
    "limit-exceeded",
    "invalid-value",
    "contents-as-path",
    "untrusted",
    "shadowed-entry",
    "unsupported",
    "file-not-found",
    "created-ca-missing",
    "no-configuration",
    "no-current-context",
    "context-not-found",
    "cluster-not-found",
    "user-not-found",
    "service-not-found",
    "name-taken",
    "changed-meanwhile",
    "file-not-ours",
    "trust-change",
    "too-many-deletions",
    "would-lock-out",
    "locked",
    "permission-denied",
    "io",
    "unusable-credential",
    "expired",
    "plugin-failed",
    "unauthorized",
    "not-issued",
    "connection-failed",
    "timed-out",
    "tls-failed",
    "not-ready",
    "request-refused",
    "cancelled",
]


class Overrides(TypedDict, total=False):
    """The keywords of `resolve`, named as kubectl's flags. `None` overrides nothing.

    A credential that is given here replaces all of the kubeconfig's. An empty user, credential
    or impersonation is an error. A CA, certificate or key is a path, or PEM as bytes.
    `allow_plugins` is true, false or the commands that may run; by default the kuberc file decides.
    """

    context: str | None
    cluster: str | None
    user: str | None
    namespace: str | None
    server: str | None
    tls_server_name: str | None
    certificate_authority: Pem | None
    insecure_skip_tls_verify: bool | None
    disable_compression: bool | None
    proxy_url: str | None
    client_certificate: Pem | None
    client_key: Pem | None
    token: str | None
    token_file: StrPath | None
    username: str | None
    password: str | None
    as_user: str | None
    as_uid: str | None
    as_groups: Sequence[str] | None
    as_user_extra: dict[str, list[str]] | None
    request_timeout: Duration | None
    allow_plugins: bool | Sequence[StrPath] | None
    plugin_timeout: Duration | None
    cache_plugin: bool | None


class GenerateOptions(TypedDict, total=False):
    """The keywords of `generate`: the keys of `kubeconf generate --options`. Files go by path."""

    server: str
    tls_server_name: str
    proxy_url: str
    certificate_authority: StrPath
    certificate_authority_pem: str | bytes
    embed: bool
    user: str
    namespace: str
    via: StrPath
    context: str
    service_account: str
    ca_cert: StrPath
    ca_key: StrPath
    groups: Sequence[str]
    lifetime: Duration
    renew_before: Duration
    client_certificate: StrPath
    client_key: StrPath
    token: str
    token_file: StrPath
    exec: Mapping[str, Any]
    oidc: Mapping[str, Any]
    use_context: bool
    overwrite: bool
