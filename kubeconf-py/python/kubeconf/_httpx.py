"""A transport for httpx and its fork httpx2, for both their blocking and their async clients."""

import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from . import _native
from ._native import Exchange
from ._sending import SOCKET_OPTIONS, Answer, Headers, Loop, Sender, keep_alive
from ._tls import ServerContext

_Client = TypeVar("_Client")
# httpx would ignore some of these, and send requests past the transport for the others.
_CONNECTING = {"verify", "cert", "proxy", "proxies", "mounts", "http2", "limits"}


class _Pool:
    """The connections of one certificate. Requests and their responses keep this alive."""

    def __init__(self, transport: Any) -> None:
        self.transport = transport


class Transport:
    """It serves one client, whose package and kind it learns from the first request."""

    def __init__(self, target: _native.Target, qps: float | None, burst: int | None) -> None:
        self._sender = Sender(target, qps, burst, self._open_pool, self._is_lost)
        self._httpx: Any = None
        self._kind: Any = None
        self._open: set[Any] = set()
        self._unused: list[Any] = []

    def handle_request(self, request: Any) -> Any:
        def attempt(pool: _Pool, url: str, ours: Headers) -> Answer:
            response = pool.transport.handle_request(self._copy(request, url, ours))
            return self._answer(pool, response, response.close)

        for transport in self._take_unused():
            transport.close()
        return self._sender.send(self._begin(request, "HTTPTransport"), attempt)

    async def handle_async_request(self, request: Any) -> Any:
        async def attempt(pool: _Pool, url: str, ours: Headers) -> Answer:
            response = await pool.transport.handle_async_request(self._copy(request, url, ours))
            return self._answer(pool, response, response.aclose)

        for transport in self._take_unused():
            await transport.aclose()
        exchange = self._begin(request, "AsyncHTTPTransport")
        return await self._sender.send_async(self._loop, exchange, attempt)

    def close(self, *_: object) -> None:
        for transport in list(self._open):
            transport.close()

    async def aclose(self, *_: object) -> None:
        for transport in list(self._open):
            await transport.aclose()

    def __enter__(self) -> "Transport":
        return self

    async def __aenter__(self) -> "Transport":
        return self

    __exit__, __aexit__ = close, aclose

    @cached_property
    def _loop(self) -> Loop:
        import anyio.to_thread

        in_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True)
        return Loop(anyio.sleep, in_thread, anyio.Lock())

    def _begin(self, request: Any, kind: str) -> Exchange:
        self._httpx = sys.modules[type(request).__module__.partition(".")[0]]
        self._kind = getattr(self._httpx, kind)
        can_repeat = isinstance(request.stream, self._httpx.ByteStream)
        url, names = str(request.url), list(request.headers)
        return self._sender.target.exchange(request.method, url, names, can_repeat, True)

    def _copy(self, request: Any, url: str, ours: Headers) -> Any:
        """The caller's request stays free of credentials, since errors and logs show it."""
        added = [(name.encode(), value.encode()) for name, value in ours]
        replaced = {name for name, _ in added}
        headers = [it for it in request.headers.raw if it[0].lower() not in replaced] + added
        timeouts = request.extensions.get("timeout", {}).items()
        timeout = {step: self._sender.timeout if it is None else it for step, it in timeouts}
        extensions = {**request.extensions, "timeout": timeout}
        return self._httpx.Request(
            request.method, url, headers=headers, stream=request.stream, extensions=extensions
        )

    def _answer(self, pool: _Pool, response: Any, discard: Any) -> Answer:
        response.stream.kubeconf_pool = pool
        # httpcore passes no socket options to a proxy's connections.
        if self._sender.proxy:
            keep_alive(response.extensions["network_stream"].get_extra_info("socket"))
        return Answer(response, response.status_code, response.headers, discard)

    def _is_lost(self, error: Exception) -> bool:
        httpx = self._httpx
        return isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError)

    def _open_pool(self, credentials: _native.RequestCredentials) -> _Pool:
        proxy, context = self._sender.proxy, None
        if proxy and proxy.scheme == "https":
            context = ServerContext.create(self._sender.target, credentials, proxy.host)
        transport = self._kind(
            verify=ServerContext.create(self._sender.target, credentials),
            proxy=proxy and self._httpx.Proxy(proxy.address, auth=proxy.login, ssl_context=context),
            # Each watch holds a connection, so a limit would make the next request hang.
            limits=self._httpx.Limits(max_connections=None, max_keepalive_connections=25),
            socket_options=SOCKET_OPTIONS,
            trust_env=False,
        )
        self._open.add(transport)
        pool = _Pool(transport)
        weakref.finalize(pool, self._unused.append, transport)
        return pool

    def _take_unused(self) -> Iterator[Any]:
        """The transports of replaced certificates whose last response is gone."""
        with suppress(IndexError):
            while True:
                transport = self._unused.pop()
                self._open.discard(transport)
                yield transport


def client(
    client_class: Callable[..., _Client],
    target: _native.Target,
    qps: float | None,
    burst: int | None,
    options: dict[str, Any],
) -> _Client:
    if taken := options.keys() & _CONNECTING:
        raise TypeError(f"the target decides how to connect, so `{min(taken)}` cannot be given")
    options = {"base_url": target.server(), "timeout": None, "trust_env": False} | options
    return client_class(transport=Transport(target, qps, burst), **options)
