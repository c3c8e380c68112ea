"""A stand-in for urllib3's pool manager, which hands each request to the Rust client."""

import io
from collections.abc import Generator
from typing import Any

import urllib3
from urllib3._collections import HTTPHeaderDict  # Version 1.26 has it nowhere else.
from urllib3.exceptions import (
    ConnectTimeoutError,
    MaxRetryError,
    NewConnectionError,
    ProtocolError,
    ReadTimeoutError,
)

from . import _native
from ._errors import ServerError
from ._relay import PIECE, Call, kind_of, shared, timeouts

_EXCEPTIONS = {
    "connect": NewConnectionError,
    "connect timeout": ConnectTimeoutError,
    "read": ProtocolError,
    "read timeout": ReadTimeoutError,
}


class Transport(urllib3.PoolManager):
    def __init__(self, relay: _native.Relay) -> None:
        super().__init__()
        self.relay = relay

    def urlopen(  # type: ignore[override]
        self, method: str, url: str, redirect: bool = True, **options: Any
    ) -> urllib3.HTTPResponse:
        given = [*(options.get("headers") or {}).items(), _timeouts(options.get("timeout"))]
        body = options.get("body") or b""
        if not isinstance(body, str | bytes | bytearray):
            given.append(("transfer-encoding", "chunked"))
            body = b"".join(_as_bytes(piece, "utf-8") for piece in body)
        sent = [(_as_bytes(name), _as_bytes(value)) for name, value in given]
        call = Call(self.relay.send(method, url, sent, _as_bytes(body, "utf-8")))
        try:
            status, reason, received = call.head()
        except BaseException as error:
            call.close()
            if isinstance(error, ServerError):
                kind = _EXCEPTIONS[kind_of(error, call.line)]
                raise shared(shared(error, kind), kind, MaxRetryError) from None
            raise

        headers = HTTPHeaderDict()
        for name, value in received:
            headers.add(name.title(), value.decode("latin-1"))
        headers.discard("Transfer-Encoding")
        return _Response(
            io.BufferedReader(_Body(call)),
            headers,
            status,
            version=11,
            reason=reason,
            preload_content=options.get("preload_content", True),
            decode_content=options.get("decode_content", True),
            # `Watch.stop` shuts down the connection's `sock`.
            connection=call,
            request_method=method,
            request_url=url,
        )

    def clear(self) -> None:
        self.relay.close()


class _Body(io.RawIOBase):
    def __init__(self, call: Call) -> None:
        self._call = call

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._receive(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        data = b"".join(iter(self._receive, b""))
        self._call.close()
        return data

    def fileno(self) -> int:
        return self._call.sock.fileno()

    def close(self) -> None:
        super().close()
        self._call.close()

    def _receive(self, size: int = PIECE) -> bytes:
        try:
            return self._call.receive(size) if self.fileno() >= 0 else b""
        except ServerError as error:
            raise shared(error, _EXCEPTIONS[kind_of(error, self._call.line)]) from None


class _Response(urllib3.HTTPResponse):
    def __init__(self, body: io.BufferedReader, *arguments: Any, **options: Any) -> None:
        self._reader = body
        super().__init__(body, *arguments, **options)

    def stream(
        self, amt: int | None = PIECE, decode_content: bool | None = None
    ) -> Generator[bytes, None, None]:
        """Gives each piece as it arrives, which urllib3 does only for a chunked body."""
        while not self._reader.closed and (piece := self._reader.read1(amt or PIECE)):
            yield piece
        self.close()

    read_chunked = stream

    def close(self) -> None:
        # This wakes a thread that is reading, which holds the lock that closing needs.
        self._reader.raw.close()
        super().close()

    shutdown = close


def _timeouts(timeout: Any) -> tuple[str, str]:
    if not isinstance(timeout, urllib3.Timeout):
        return timeouts(timeout, timeout)
    timeout = timeout.clone()
    timeout.start_connect()
    return timeouts(timeout.connect_timeout, timeout.read_timeout)


def _as_bytes(value: object, encoding: str = "latin-1") -> bytes:
    return bytes(value) if isinstance(value, bytes | bytearray) else str(value).encode(encoding)
