"""A stand-in for urllib3's pool manager, which gives each request the credentials of its moment."""

from functools import partial
from typing import Any

import urllib3
from urllib3._collections import HTTPHeaderDict  # Version 1.26 has it nowhere else.
from urllib3.exceptions import MaxRetryError, ProtocolError

from . import _native
from ._sending import SOCKET_OPTIONS, Answer, Headers, Sender
from ._tls import ServerContext

_ONCE = urllib3.Retry(0, respect_retry_after_header=False)


class Provisional(str):
    """A header that was set for other transports. This one sends the value of the moment."""


class Transport(urllib3.PoolManager):
    def __init__(
        self, target: _native.Target, qps: float | None, burst: int | None, pool_size: int
    ) -> None:
        super().__init__()
        self._pool_size = pool_size
        self.sender = Sender(target, qps, burst, self._open_pool, _is_lost)

    def urlopen(  # type: ignore[override]
        self, method: str, url: str, redirect: bool = True, **options: Any
    ) -> Any:
        given = (options.pop("headers", None) or {}).items()
        given = [(name, value) for name, value in given if not isinstance(value, Provisional)]
        if options.get("timeout") is None and self.sender.timeout:
            options["timeout"] = urllib3.Timeout(total=self.sender.timeout)
        options.setdefault("retries", _ONCE)

        def attempt(pool: urllib3.PoolManager, url: str, ours: Headers) -> Answer:
            headers = HTTPHeaderDict(given)
            # http.client writes headers in Latin-1, and the server reads UTF-8.
            added = HTTPHeaderDict([(k, v.encode().decode("latin-1")) for k, v in ours])
            for name in added:
                headers.discard(name)
            headers.extend(added)
            response: Any = pool.urlopen(method, url, redirect=False, headers=headers, **options)
            if "accept-encoding" in added and "content-encoding" in response.headers:
                response.stream = partial(_decoded, response.stream)
            return Answer(response, response.status, response.headers, response.drain_conn)

        can_repeat = isinstance(options.get("body"), str | bytes | None)
        names = [name for name, _ in given]
        exchange = self.sender.target.exchange(method, url, names, can_repeat, redirect)
        return self.sender.send(exchange, attempt)

    def clear(self) -> None:
        if self.sender.current:
            self.sender.current.pool.clear()

    def _open_pool(self, credentials: _native.RequestCredentials) -> urllib3.PoolManager:
        target, proxy = self.sender.target, self.sender.proxy
        options: dict[str, Any] = {"maxsize": self._pool_size, "socket_options": SOCKET_OPTIONS}
        if target.server().startswith("https:"):
            context = ServerContext.create(target, credentials)
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
            options["server_hostname"] = target.tls_server_name()
        if not proxy:
            return urllib3.PoolManager(**options)
        if proxy.scheme == "https":
            # Without TLS to the server, the pool's own context is the one that meets the proxy.
            key = "proxy_ssl_context" if "ssl_context" in options else "ssl_context"
            options[key] = context = ServerContext.create(target, credentials, proxy.host)
            options["cert_reqs"] = context.verify_mode
        if proxy.scheme != "socks5":
            return urllib3.ProxyManager(proxy.address, proxy_headers=proxy.headers(), **options)
        from urllib3.contrib.socks import SOCKSProxyManager

        # Go leaves the name lookup to the proxy.
        url = proxy.address.replace("socks5", "socks5h", 1)
        return SOCKSProxyManager(url, *(proxy.login or (None, None)), **options)


def _is_lost(error: Exception) -> bool:
    return isinstance(error, MaxRetryError) and isinstance(error.reason, ProtocolError)


def _decoded(stream: Any, amt: int | None = 2**16, decode_content: object = None) -> Any:
    """The caller did not ask for compression, and a watch turns decoding off."""
    return stream(amt, decode_content=True)
