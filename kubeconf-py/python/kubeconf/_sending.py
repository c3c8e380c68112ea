"""What all client adapters share: the loop in which the native module directs a request."""

import os
import socket
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from threading import Event
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import unquote, urlsplit

from . import _native
from ._native import Exchange

Pool = TypeVar("Pool")
Headers = list[tuple[str, str]]

# A silent connection is probed after 30 seconds and given up 15 later, as with kubectl's pings.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, k), v) for k, v in _PROBES.items() if k in vars(socket)),
]


def keep_alive(connection: Any) -> None:
    """Gives `SOCKET_OPTIONS` to a socket that a library has opened, unless it is closed already."""
    if connection is not None:
        with suppress(OSError):
            for option in SOCKET_OPTIONS:
                connection.setsockopt(*option)


class Proxy(NamedTuple):
    """A proxy's URL in parts. The `address` is the URL without its login."""

    scheme: str
    host: str
    port: int
    address: str
    login: tuple[str, str] | None

    @classmethod
    def of(cls, target: _native.Target) -> "Proxy | None":
        if not (url := target.proxy()):
            return None
        parts = urlsplit(url)
        scheme, host = parts.scheme.removesuffix("h"), parts.hostname or ""
        port = parts.port or {"http": 80, "https": 443, "socks5": 1080}[scheme]
        address = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        login = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(scheme, host, port, address, login if any(login) else None)

    def headers(self) -> dict[str, str]:
        login = self.login and b64encode(":".join(self.login).encode()).decode()
        return {"Proxy-Authorization": f"Basic {login}"} if login else {}

    def __repr__(self) -> str:
        return f"<Proxy {self.address}>"


class Answer(NamedTuple):
    """A library's response, with what the rules ask about and the function that discards it."""

    response: Any
    status: int
    headers: Mapping[str, str]
    discard: Callable[[], Any]


class Connections(NamedTuple):
    credentials: _native.RequestCredentials
    pool: Any
    process: int


class Loop(NamedTuple):
    """How an event loop waits."""

    sleep: Callable[[float], Awaitable[object]]
    in_thread: Callable[..., Awaitable[Any]]
    lock: AbstractAsyncContextManager[object]


class Sender(Generic[Pool]):
    """Sends one client's requests. `open_pool` makes connections that present a certificate."""

    def __init__(
        self,
        target: _native.Target,
        qps: float | None,
        burst: int | None,
        open_pool: Callable[[_native.RequestCredentials], Pool],
        is_lost: Callable[[Exception], bool],
    ) -> None:
        is_limited = qps is not None or burst is not None
        self._throttle = _native.Throttle({"qps": qps, "burst": burst}) if is_limited else None
        self._open_pool, self._is_lost = open_pool, is_lost
        self.target, self.proxy = target, Proxy.of(target)
        self.timeout = (timeout := target.timeout()) and timeout.total_seconds() or None
        self.current: Connections | None = None

    def refresh(self, is_abandoned: Callable[[], bool] | None = None) -> Connections:
        """The present credentials, and connections of this process that show their certificate."""
        last = self.current
        credentials = self.target.request_credentials(last and last.credentials, is_abandoned)
        if last and last.process == os.getpid() and last.credentials.tls() == credentials.tls():
            pool = last.pool
        else:
            pool = self._open_pool(credentials)
        current = self.current = Connections(credentials, pool, os.getpid())
        return current

    def send(self, exchange: Exchange, attempt: Callable[[Pool, str, Headers], Answer]) -> Any:
        while True:
            if pause := exchange.pause(self._throttle):
                time.sleep(pause)
            credentials, pool, _ = self.refresh()
            try:
                answer = attempt(pool, exchange.url(), exchange.headers(credentials))
            except Exception as error:
                if self._is_lost(error) and exchange.repeats_after_loss():
                    continue
                raise
            if not self._repeats(exchange, credentials, answer):
                return answer.response
            answer.discard()

    async def send_async(
        self,
        loop: Loop,
        exchange: Exchange,
        attempt: Callable[[Pool, str, Headers], Awaitable[Answer]],
    ) -> Any:
        while True:
            if pause := exchange.pause(self._throttle):
                await loop.sleep(pause)
            credentials, pool, _ = await self.refresh_async(loop)
            try:
                answer = await attempt(pool, exchange.url(), exchange.headers(credentials))
            except Exception as error:
                if self._is_lost(error) and exchange.repeats_after_loss():
                    continue
                raise
            if not self._repeats(exchange, credentials, answer):
                return answer.response
            await answer.discard()

    async def refresh_async(self, loop: Loop) -> Connections:
        """Like `refresh`. A plugin runs in a thread, and is stopped if the task is cancelled."""
        if not self.target.fetches_credentials():
            return self.refresh()
        abandoned = Event()
        # The other requests wait here, since they would take all of the loop's threads.
        async with loop.lock:
            try:
                current: Connections = await loop.in_thread(self.refresh, abandoned.is_set)
                return current
            finally:
                abandoned.set()

    def _repeats(
        self, exchange: Exchange, credentials: _native.RequestCredentials, answer: Answer
    ) -> bool:
        self.target.note_answer(credentials, answer.status)
        header = answer.headers.get
        return exchange.repeats_after(answer.status, header("retry-after"), header("location"))
