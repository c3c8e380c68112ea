"""A target on a loopback port, for clients that take only a URL and a token."""

import os
import sys
from importlib import import_module
from typing import Any
from urllib.request import getproxies_environment

from . import _native
from ._errors import InvalidError
from ._packages import ASYNC, BLOCKING, NO_CA, imported_for_default, is_installed
from ._relay import rate_limit

# Versions differ in which of these they read.
_TOKEN_KEYS = ("authorization", "BearerToken")
# A program may keep only the URL and the secret.
_OPEN: set["Served"] = set()


class Served:
    """A loopback address that acts as a target, from `Target.serve`, until it is closed."""

    def __init__(self, target: _native.Target, qps: float | None, burst: int | None) -> None:
        self._listener = _listen(target, qps, burst)
        self._url, self._namespace = self._listener.url(), target.namespace()
        _OPEN.add(self)

    @property
    def url(self) -> str:
        """What a client takes as its server. The child of a fork gets a port of its own."""
        if self in _OPEN:
            self._url = self._listener.url()
        return self._url

    @property
    def secret(self) -> str:
        """What a client takes as its bearer token. It is good at this address alone."""
        return self._listener.secret()

    def kubeconfig(self) -> dict[str, Any]:
        """The URL, the secret and the target's namespace, as the data of a kubeconfig."""
        context = {"cluster": "kubeconf", "user": "kubeconf", "namespace": self._namespace}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "kubeconf", "cluster": {"server": self.url}}],
            "users": [{"name": "kubeconf", "user": {"token": self.secret}}],
            "contexts": [{"name": "kubeconf", "context": context}],
            "current-context": "kubeconf",
        }

    def close(self) -> None:
        """Closes the port. Requests that are under way go on."""
        self._listener.close()
        _OPEN.discard(self)

    def __enter__(self) -> "Served":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Served {self.url}>"


class _Local:
    """A part of the default configuration, which its copies share and its pickles leave out.

    Each model of `kubernetes_asyncio` refers to that configuration, and is pickled with it.
    """

    def __deepcopy__(self, memo: object) -> "_Local":
        return self


class _Host(str, _Local):
    """The loopback URL in a default configuration and its copies.

    It must not refer to the listener, since caches of parsed URLs would keep the port open.
    """

    server: str

    @classmethod
    def of(cls, url: str, server: str) -> "_Host":
        host = cls(url)
        host.server = server
        return host

    def encode(self, *arguments: Any, **options: Any) -> bytes:
        """`DynamicClient` names its cache file after this, and a port says nothing of a cluster."""
        return self.server.encode(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.server,)


class _Token(str, _Local):
    def __reduce__(self) -> tuple[Any, ...]:
        return str, ()


class _Guard(_Local):
    """Keeps the secret to its own port, and the port open while any configuration has it."""

    def __init__(self, listener: _native.Listener, server: str) -> None:
        self._listener, self.token = listener, _Token(f"Bearer {listener.secret()}")
        self.host = _Host.of(listener.url(), server)
        self._urls = {listener.url()}

    def __call__(self, configuration: Any) -> None:
        """The packages call this before each request."""
        if self.token not in configuration.api_key.values():
            return
        tokens = {configuration.api_key.get(key, self.token) for key in _TOKEN_KEYS}
        is_ours = configuration.host in self._urls
        if not is_ours or tokens != {self.token} or configuration.cert_file:
            raise InvalidError(
                "this configuration is a copy of the one from `set_default()`, and cannot be given "
                "another host or other credentials; start from a new `Configuration()`"
            )
        # The child of a fork has a port of its own.
        if configuration.host != (url := self._listener.url()):
            self._urls.add(url)
            configuration.host = _Host.of(url, self.host.server)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def set_default(target: _native.Target, qps: float | None, burst: int | None) -> None:
    packages = [name for name in (BLOCKING, *ASYNC) if is_installed(name)] or [BLOCKING]
    imported_for_default.update(name for name in packages if name not in sys.modules)
    clients = {name: import_module(f"{name}.client") for name in packages}
    guard = _Guard(_listen(target, qps, burst), target.server().rstrip("/"))
    for name, client in clients.items():
        configuration = client.Configuration(host=guard.host)
        configuration.api_key = dict.fromkeys(_TOKEN_KEYS, guard.token)
        configuration.refresh_api_key_hook, configuration.proxy = guard, None
        if name == BLOCKING:
            # Rust has retried already, wherever that is safe.
            retry = import_module("urllib3").Retry
            configuration.retries = retry(1, redirect=False, respect_retry_after_header=False)
        else:
            configuration.ssl_ca_cert = NO_CA
        client.Configuration.set_default(configuration)
        if hasattr(client.ApiClient, "set_default"):
            client.ApiClient.set_default(None)


def _listen(target: _native.Target, qps: float | None, burst: int | None) -> _native.Listener:
    listener = _native.Listener(target, rate_limit(qps, burst))
    # Unlike Go's, Python's libraries would send the secret for loopback to the environment's proxy.
    proxies = getproxies_environment()
    exempt = [host.strip() for host in proxies.get("no", "").split(",") if host]
    if proxies.keys() & {"http", "ws", "all"} and exempt != ["*"] and "127.0.0.1" not in exempt:
        os.environ["no_proxy"] = ",".join([*exempt, "127.0.0.1"])  # noqa: SIM112
    return listener
