"""A kubeconfig's clusters and users, with their certificates and without their secrets."""

from pathlib import Path

from ._pki import Certificate
from ._record import Field, Record, each, moment, optional
from ._results import Fault


class _Entry(Record):
    name = Field(str)
    file = Field(optional(Path))
    certificates = Field(each(Certificate))
    not_after = Field(optional(moment))
    faults = Field(each(Fault))

    def __repr__(self) -> str:
        until = f" until {self.not_after}" if self.not_after else ""
        return f"<{type(self).__name__} {self.name!r}{until}>"


class ClusterSummary(_Entry):
    """A cluster. `certificates` are its CAs, and `not_after` is when the first of them expires.

    `faults` say why a certificate could not be read. A password in a URL is masked.
    """

    server = Field(str)
    tls_server_name = Field(optional(str))
    insecure_skip_tls_verify = Field(bool)
    proxy_url = Field(optional(str))


class UserSummary(_Entry):
    """A user. `not_after` is when the first of its `certificates`, or its JWT, expires.

    `credentials` are those that would be used: certificate, token, basic, oidc or plugin.
    `faults` say why a certificate or token could not be read.
    """

    credentials = Field(each(str))
    plugin = Field(optional(str))
    as_user = Field(optional(str))

    @property
    def certificate(self) -> Certificate | None:
        """The client certificate, without its chain."""
        return self.certificates[0] if self.certificates else None
