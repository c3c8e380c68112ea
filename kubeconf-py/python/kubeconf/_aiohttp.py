"""A stand-in for aiohttp's session, which gives each request the credentials of its moment."""

import asyncio
from collections.abc import Coroutine, Generator
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from . import _native
from ._sending import Answer, Headers, Loop, Sender, keep_alive
from ._tls import ServerContext

# What the two Kubernetes packages pass when their caller gave no timeout.
_NO_TIMEOUT = (None, 5 * 60, aiohttp.ClientTimeout())
# The URLs that the present attempt has been sent to.
_SENT_TO: ContextVar[set[URL]] = ContextVar("sent_to")


class _Connector(aiohttp.TCPConnector):
    target: _native.Target
    server: URL

    async def connect(self, req: Any, *arguments: Any, **options: Any) -> Any:
        # A WebSocket follows redirects by itself.
        if (req.url.host, req.url.port) != (self.server.host, self.server.port):
            self.target.exchange(req.method, str(req.url), [], False, False)
        # aiohttp sends a lost upgrade, PUT or DELETE again, and has no public switch for that.
        if req.url in _SENT_TO.get():
            raise aiohttp.ServerDisconnectedError
        _SENT_TO.get().add(req.url)
        connection = await super().connect(req, *arguments, **options)
        keep_alive(connection.transport and connection.transport.get_extra_info("socket"))
        return connection


class _Opening:
    """A WebSocket that is about to open, for either `await` or `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, Any]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, Any]:
        return self._opening.__await__()

    async def __aenter__(self) -> Any:
        self._socket = await self._opening
        return self._socket

    async def __aexit__(self, *_: object) -> None:
        await self._socket.close()


class Session:
    """aiohttp keeps connections apart by their SSL context, so that context is the pool."""

    def __init__(self, target: _native.Target, qps: float | None, burst: int | None) -> None:
        self._sender = Sender(target, qps, burst, self._context, _is_lost)
        self._loop = Loop(asyncio.sleep, asyncio.to_thread, asyncio.Lock())

    async def request(self, method: str, url: str, headers: Any = None, **options: Any) -> Any:
        if self._sender.timeout and options.get("timeout") in _NO_TIMEOUT:
            options["timeout"] = aiohttp.ClientTimeout(total=self._sender.timeout)

        async def attempt(context: ServerContext, url: str, ours: Headers) -> Answer:
            settings = options | self._settings(context, headers, ours)
            _SENT_TO.set(set())
            response = await self._session.request(method, url, allow_redirects=False, **settings)
            return Answer(response, response.status, response.headers, response.read)

        can_repeat = isinstance(options.get("data"), str | bytes | None)
        exchange = self._sender.target.exchange(method, url, list(headers or ()), can_repeat, True)
        return await self._sender.send_async(self._loop, exchange, attempt)

    def ws_connect(self, url: str, headers: Any = None, **options: Any) -> _Opening:
        async def attempt(context: ServerContext, url: str, ours: Headers) -> Answer:
            settings = options | self._settings(context, headers, ours)
            _SENT_TO.set(set())
            try:
                socket = await self._session.ws_connect(url, **settings)
            except aiohttp.WSServerHandshakeError as error:
                # Its `repr` would show the request's headers.
                sent = error.request_info
                sent = aiohttp.RequestInfo(sent.url, sent.method, CIMultiDict(), sent.real_url)  # type: ignore[arg-type]
                error.request_info, error.args = sent, ()
                return Answer(error, error.status, error.headers or {}, partial(asyncio.sleep, 0))
            return Answer(socket, 101, {}, socket.close)

        async def opened() -> Any:
            names = [*(headers or ()), "upgrade"]
            exchange = self._sender.target.exchange("GET", url, names, True, False)
            outcome = await self._sender.send_async(self._loop, exchange, attempt)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        return _Opening(opened())

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    def _context(self, credentials: _native.RequestCredentials) -> ServerContext:
        target, proxy = self._sender.target, self._sender.proxy
        if proxy and proxy.scheme == "https":
            # aiohttp meets the proxy with the server's context.
            server = URL(target.server()).host or ""
            return ServerContext.create(target, credentials, server, proxy.host)
        return ServerContext.create(target, credentials)

    def _settings(self, context: ServerContext, given: Any, ours: Headers) -> dict[str, Any]:
        headers = CIMultiDict[str](given or ())
        for name, _ in ours:
            headers.popall(name, None)
        headers.extend(ours)
        settings = {"ssl": context, "headers": headers}
        if (proxy := self._sender.proxy) and proxy.scheme != "socks5":
            settings |= {"proxy": proxy.address, "proxy_headers": proxy.headers()}
        return settings

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        target, proxy = self._sender.target, self._sender.proxy
        # Each watch holds a connection, so a limit would make the next request hang.
        if not proxy or proxy.scheme != "socks5":
            connector = _Connector(limit=0)
        else:
            from aiohttp_socks import ProxyConnector, ProxyType

            username, password = proxy.login or (None, None)
            connector = type("Connector", (_Connector, ProxyConnector), {})(
                proxy_type=ProxyType.SOCKS5,
                host=proxy.host,
                port=proxy.port,
                username=username,
                password=password,
                rdns=True,
                limit=0,
            )
        connector.target, connector.server = target, URL(target.server())
        # A watch's event is one line, which must fit in the buffer.
        return aiohttp.ClientSession(connector=connector, read_bufsize=2**21)


def _is_lost(error: Exception) -> bool:
    is_broken = isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError)
    return is_broken and not isinstance(error, aiohttp.ClientConnectorError)
