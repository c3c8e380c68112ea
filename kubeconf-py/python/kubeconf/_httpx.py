"""A transport for httpx and its fork httpx2, for both their blocking and their async clients."""

import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from typing import Any, TypeVar

import anyio
import anyio.lowlevel

from . import _native
from ._errors import ServerError
from ._relay import Call, kind_of, shared, timeouts

_Client = TypeVar("_Client")
_Result = TypeVar("_Result")
# httpx would ignore some of these, and send requests past the transport for the others.
_CONNECTING = {"verify", "cert", "proxy", "proxies", "mounts", "http2", "limits"}
_EXCEPTIONS = {
    "connect": ["ConnectError"],
    "connect timeout": ["ConnectTimeout"],
    "read": ["ReadError", "RemoteProtocolError"],
    "read timeout": ["ReadTimeout"],
}
# anyio 4.7 renamed these.
_readable = getattr(anyio, "wait_readable", None) or anyio.wait_socket_readable
_writable = getattr(anyio, "wait_writable", None) or anyio.wait_socket_writable


class Transport:
    """It learns from each request which of the two packages is in use."""

    def __init__(self, relay: _native.Relay) -> None:
        self._relay = relay

    def handle_request(self, request: Any) -> Any:
        stream = self._send(request, b"".join(request.stream))
        with stream.closed_on_failure():
            return stream.response(stream.call.head())

    async def handle_async_request(self, request: Any) -> Any:
        stream = self._send(request, b"".join([piece async for piece in request.stream]))
        stream.call.sock.setblocking(False)
        with stream.closed_on_failure():
            return stream.response(await stream.when(_readable, stream.call.head))

    def close(self, *_: object) -> None:
        self._relay.close()

    async def aclose(self, *_: object) -> None:
        self._relay.close()

    def __enter__(self) -> "Transport":
        return self

    async def __aenter__(self) -> "Transport":
        return self

    __exit__, __aexit__ = close, aclose

    def _send(self, request: Any, body: bytes) -> "_Stream":
        httpx = sys.modules[type(request).__module__.partition(".")[0]]
        limits = request.extensions.get("timeout", {})
        name, value = timeouts(limits.get("connect"), limits.get("read"))
        headers = [*request.headers.raw, (name.encode(), value.encode())]
        if not isinstance(request.stream, httpx.ByteStream):
            headers.append((b"transfer-encoding", b"chunked"))
        line = self._relay.send(request.method, str(request.url), headers, body)
        return _stream_class(httpx)(httpx, Call(line))


class _Stream:
    """The body of a response. After a 101 it is the `network_stream`, as WebSockets need one."""

    def __init__(self, httpx: Any, call: Call) -> None:
        self._httpx, self.call = httpx, call
        self._is_upgraded = self._is_closed = False
        self._waiting = 0

    def response(self, head: tuple[int, str, list[tuple[str, bytes]]]) -> Any:
        status, _, headers = head
        self._is_upgraded = status == 101
        extensions = {"network_stream": self} if self._is_upgraded else {}
        return self._httpx.Response(status, headers=headers, stream=self, extensions=extensions)

    def __iter__(self) -> Iterator[bytes]:
        with self.closed_on_failure():
            while self._has_body() and (piece := self.call.receive()):
                yield piece

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self.closed_on_failure():
            while self._has_body() and (piece := await self.when(_readable, self.call.receive)):
                yield piece

    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        if self.call.sock.gettimeout() == 0:
            return self._read_async(max_bytes, timeout)
        with self._as_httpcore("Read"):
            self.call.sock.settimeout(timeout)
            return self.call.sock.recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> Any:
        if self.call.sock.gettimeout() == 0:
            return self._write_async(buffer, timeout)
        with self._as_httpcore("Write"):
            self.call.sock.settimeout(timeout)
            return self.call.sock.sendall(buffer)

    def get_extra_info(self, info: str) -> None:
        return None

    def close(self) -> None:
        self._is_closed = True
        self.call.line.close()
        if self._is_upgraded:
            with suppress(OSError):
                self.call.sock.shutdown(socket.SHUT_RDWR)
        # An event loop must not lose a socket that it watches, so the last task to wake closes it.
        if not self._waiting:
            self.call.close()

    async def aclose(self) -> None:
        self.close()

    async def when(self, is_ready: Any, step: Callable[[], _Result]) -> _Result:
        """The result of `step`, which is tried again whenever the socket `is_ready` for it."""
        self._waiting += 1
        try:
            await anyio.lowlevel.checkpoint()
            while True:
                with suppress(BlockingIOError):
                    return step()
                await is_ready(self.call.sock)
        finally:
            self._waiting -= 1
            if self._is_closed:
                self.close()

    @contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()
            if not isinstance(error, ServerError):
                raise
            names = _EXCEPTIONS[kind_of(error, self.call.line)]
            raise shared(error, *(getattr(self._httpx, name) for name in names)) from None

    def _has_body(self) -> bool:
        return not (self._is_upgraded or self._is_closed)

    async def _read_async(self, max_bytes: int, timeout: float | None) -> bytes:
        with self._as_httpcore("Read"), anyio.fail_after(timeout):
            return await self.when(_readable, lambda: self.call.sock.recv(max_bytes))

    async def _write_async(self, buffer: bytes, timeout: float | None) -> None:
        rest = memoryview(buffer)
        with self._as_httpcore("Write"), anyio.fail_after(timeout):
            while rest:
                rest = rest[await self.when(_writable, partial(self.call.sock.send, rest)) :]

    @contextmanager
    def _as_httpcore(self, step: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            httpcore = import_module(self._httpx.__name__.replace("httpx", "httpcore"))
            kind = "Timeout" if isinstance(error, TimeoutError) else "Error"
            raise getattr(httpcore, step + kind)(error) from error


def _define_stream(httpx: Any) -> type[_Stream]:
    return type("Stream", (_Stream, httpx.SyncByteStream, httpx.AsyncByteStream), {})


_stream_class: Callable[..., type[_Stream]] = cache(_define_stream)


def client(
    client_class: Callable[..., _Client], server: str, relay: _native.Relay, options: dict[str, Any]
) -> _Client:
    if taken := options.keys() & _CONNECTING:
        raise TypeError(f"the target decides how to connect, so `{min(taken)}` cannot be given")
    options = {"base_url": server, "timeout": None, "trust_env": False} | options
    return client_class(transport=Transport(relay), **options)
