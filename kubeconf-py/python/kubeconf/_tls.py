"""An SSL context for clients that make their own connections, with no key on disk."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from typing import Any
from urllib.parse import urlsplit

from . import _native
from ._errors import InvalidError, LimitError

_HAS_DESCRIPTOR_PATHS = sys.platform != "win32"


@contextmanager
def _path_to(text: str) -> Iterator[str]:
    """A path that can be read once, since `ssl` takes keys by no other means.

    It leads to a pipe, or on Windows to a private file.
    """
    contents = text.encode()
    if not _HAS_DESCRIPTOR_PATHS:
        path = _native.write_private_file(tempfile.gettempdir(), contents)
        try:
            yield str(path)
        finally:
            path.unlink()
        return
    reader, writer = os.pipe()
    with FileIO(reader):
        with FileIO(writer, "w") as pipe:
            if sys.platform != "win32":
                os.set_blocking(writer, False)
            if pipe.write(contents) != len(contents):
                raise LimitError("the certificates do not fit in a pipe; use a shorter chain")
        yield f"/dev/fd/{reader}"


class ServerContext(ssl.SSLContext):
    """A context with a target's trust, server name and certificate, which serves no other host."""

    _host: str
    _name: str | None

    @classmethod
    def create(cls, target: _native.Target) -> "ServerContext":
        context = cls(ssl.PROTOCOL_TLS_CLIENT)
        context._host = urlsplit(target.server()).hostname or ""
        context._name = target.tls_server_name()
        # As in Go, any certificate of the CA file is an anchor, and a common name is no host name.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.hostname_checks_common_name = False
        trust, identity = target.tls()
        if trust:
            context.load_verify_locations(cadata=trust)
        elif target.is_insecure():
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif target.server().startswith("https:"):
            if cas := _native.system_cas():
                context.load_verify_locations(cadata=cas)
            else:
                context.load_default_certs()
        if identity:
            with _path_to(identity) as chain, _path_to(identity) as key:
                context.load_cert_chain(chain, key)
        return context

    def wrap_socket(
        self, *args: Any, server_hostname: str | bytes | None = None, **kwargs: Any
    ) -> ssl.SSLSocket:
        kwargs["server_hostname"] = self._expected(server_hostname)
        return super().wrap_socket(*args, **kwargs)

    def wrap_bio(
        self,
        incoming: ssl.MemoryBIO,
        outgoing: ssl.MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: ssl.SSLSession | None = None,
    ) -> ssl.SSLObject:
        name = self._expected(server_hostname)
        return super().wrap_bio(incoming, outgoing, server_side, name, session)

    def _expected(self, host: str | bytes | None) -> str:
        own = (name.lower().rstrip(".") for name in (self._host, self._name) if name)
        given = os.fsdecode(host or self._host).strip("[]").rstrip(".")
        if given.lower() not in own:
            raise InvalidError(f"this SSL context is for {self._host}, and not for {host!r}")
        return (self._name or given).rstrip(".")
