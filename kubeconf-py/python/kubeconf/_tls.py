"""TLS for Python's own clients, with no key on disk."""

import os
import ssl
import sys
import tempfile
import threading
from contextlib import closing
from io import FileIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from . import _native
from ._errors import InvalidError, LimitError

_HAS_DESCRIPTOR_PATHS = sys.platform != "win32"
_SMALLEST_PIPE = 16 * 1024


class MemoryFile:
    """A path to text that is in memory alone, since `ssl` takes keys by no other means.

    On Linux that is a memfd. Elsewhere each `os.fspath` makes a pipe, which can be read once.
    A private file that lasts as long as this object serves on Windows, which has neither, and for
    CAs that may not fit in a pipe.
    """

    def __init__(self, text: str, *, has_key: bool = True) -> None:
        self._contents = text.encode()
        self._open = threading.local()
        self._on_disk: list[Path] = []
        self._process = os.getpid()
        overflows = not hasattr(os, "memfd_create") and len(text) > _SMALLEST_PIPE
        self._needs_disk = not _HAS_DESCRIPTOR_PATHS or (overflows and not has_key)

    def __fspath__(self) -> str:
        if self._needs_disk:
            if not self._on_disk:
                folder = tempfile.gettempdir()
                self._on_disk.append(_native.write_private_file(folder, self._contents))
            return str(self._on_disk[0])
        if hasattr(os, "memfd_create"):
            if not hasattr(self._open, "file"):
                self._open.file = FileIO(os.memfd_create("kubeconf"), "r+")
                self._open.file.write(self._contents)
        else:
            reader, writer = os.pipe()
            self.close()
            self._open.file = FileIO(reader)
            with FileIO(writer, "w") as pipe:
                if sys.platform != "win32":
                    os.set_blocking(writer, False)
                if pipe.write(self._contents) != len(self._contents):
                    raise LimitError("the certificates do not fit in a pipe; use a shorter chain")
        return f"/dev/fd/{self._open.file.fileno()}"

    def close(self) -> None:
        if file := vars(self._open).pop("file", None):
            file.close()
        while self._on_disk and self._process == os.getpid():
            self._on_disk.pop().unlink(missing_ok=True)

    __del__ = close


class ServerContext(ssl.SSLContext):
    """A context with a target's trust, server name and certificate, which serves no other host."""

    _hosts: tuple[str, ...]
    _name: str | None

    @classmethod
    def create(
        cls, target: _native.Target, current: _native.RequestCredentials, *hosts: str
    ) -> "ServerContext":
        """`hosts` take the server's place. kubectl meets an https proxy with the same settings."""
        context = cls(ssl.PROTOCOL_TLS_CLIENT)
        context._hosts = hosts or (urlsplit(target.server()).hostname or "",)
        context._name = target.tls_server_name()
        # As in Go, any certificate of the CA file is an anchor, and a common name is no host name.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.hostname_checks_common_name = False
        trust, identity = current.tls()
        if trust:
            context.load_verify_locations(cadata=trust)
        elif target.is_insecure():
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif hosts or target.server().startswith("https:"):
            if cas := _native.system_cas():
                context.load_verify_locations(cadata=cas)
            else:
                context.load_default_certs()
        if identity:
            with closing(MemoryFile(identity)) as chain, closing(MemoryFile(identity)) as key:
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
        own = (name.lower().rstrip(".") for name in (*self._hosts, self._name) if name)
        given = os.fsdecode(host or self._hosts[0]).strip("[]").rstrip(".")
        if given.lower() not in own:
            raise InvalidError(f"this SSL context is for {self._hosts[0]}, and not for {host!r}")
        return (self._name or given).rstrip(".")
