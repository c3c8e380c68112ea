"""A stand-in for aiohttp's session, whose connections lead to the Rust client."""

import asyncio
from functools import cached_property, partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

from . import _native
from ._errors import Error, ServerError
from ._relay import kind_of, shared, socket_of, timeouts

NO_TIMEOUT = aiohttp.ClientTimeout()
_EXCEPTIONS = {
    "connect": aiohttp.ClientConnectorError,
    "connect timeout": aiohttp.ConnectionTimeoutError,
    # aiohttp would answer a narrower one by sending the request again.
    "read": aiohttp.ClientConnectionError,
    "read timeout": aiohttp.SocketTimeoutError,
}


class Session:
    def __init__(self, relay: _native.Relay) -> None:
        self._relay = relay

    async def request(
        self, method: str, url: str, headers: Any = None, timeout: Any = None, **options: Any
    ) -> aiohttp.ClientResponse:
        if not isinstance(timeout, aiohttp.ClientTimeout):
            timeout = aiohttp.ClientTimeout(total=timeout)
        limits = timeouts(timeout.sock_connect or timeout.connect, timeout.sock_read, timeout.total)
        options |= {"headers": [*(headers or {}).items(), limits], "allow_redirects": False}
        return await self._session.request(method, url, **options)

    def ws_connect(self, url: str, **options: Any) -> Any:
        return self._session.ws_connect(url, **options)

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()
        self._relay.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # A watch's event is one line, which must fit in the buffer.
        return aiohttp.ClientSession(
            connector=_Connector(self._relay), timeout=NO_TIMEOUT, read_bufsize=2**21
        )


class _Connector(aiohttp.BaseConnector):
    def __init__(self, relay: _native.Relay) -> None:
        # Each watch holds a socket, so a limit would make the next request hang.
        super().__init__(limit=0)
        self._relay = relay

    async def _create_connection(self, req: Any, traces: Any, timeout: Any) -> ResponseHandler:
        loop, line = asyncio.get_running_loop(), self._relay.connect(str(req.url))
        protocol = partial(_Protocol, loop, line)
        return (await loop.create_connection(protocol, sock=socket_of(line)))[1]


class _Protocol(ResponseHandler):
    """Gives the cause when Rust closes the socket."""

    def __init__(self, loop: asyncio.AbstractEventLoop, line: _native.Line) -> None:
        super().__init__(loop)
        self._line = line

    def connection_lost(self, exc: BaseException | None) -> None:
        self._line.close()
        body = self._payload
        reader = body if body and not body.is_eof() else self
        try:
            self._line.check()
        except Error as error:
            failure = self._translate(error, is_in_body=reader is body)
            # A task that waits gets the first exception, and one that reads later gets the last.
            reader.set_exception(failure)
            super().connection_lost(exc)
            reader.set_exception(failure)
        else:
            super().connection_lost(exc)

    def _translate(self, error: Error, *, is_in_body: bool) -> Error:
        if not isinstance(error, ServerError):
            return error
        kind = kind_of(error, self._line)
        is_cut_short = is_in_body and kind == "read"
        return shared(error, aiohttp.ClientPayloadError if is_cut_short else _EXCEPTIONS[kind])
