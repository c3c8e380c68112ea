"""The official client, over our transport."""

import ssl
import threading
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from kubernetes.client import ApiClient, Configuration

from . import _native
from ._errors import InvalidError
from ._sending import Sender
from ._streams import forbid_redirects
from ._tls import MemoryFile
from ._urllib3 import Provisional, Transport


class _Live:
    """What a configuration and all its copies share."""

    def __init__(self, sender: Sender[Any]) -> None:
        self.target, self.sender = sender.target, sender
        self.files: dict[str, tuple[str, MemoryFile]] = {}

    def __deepcopy__(self, memo: object) -> "_Live":
        return self

    @cached_property
    def system_trust(self) -> MemoryFile | str | None:
        cas = _native.system_cas()
        return MemoryFile(cas, has_key=False) if cas else ssl.get_default_verify_paths().cafile

    def file(self, name: str) -> MemoryFile | str | None:
        if self.target.headers():
            raise InvalidError(
                "kubernetes.stream and other users of this configuration cannot impersonate, "
                "and would act as the real user; resolve a target without impersonation"
            )
        if (proxy := self.sender.proxy) and proxy.scheme != "http":
            raise InvalidError(
                "kubernetes.stream and other users of this configuration cannot reach a proxy "
                f"by {proxy.scheme}; give the target an http proxy"
            )
        trust, identity = self.sender.refresh().credentials.tls()
        if name == "ssl_ca_cert" and not trust and not self.target.is_insecure():
            # Given none, a stream would trust certifi's.
            return self.system_trust
        text = trust if name == "ssl_ca_cert" else identity
        if text and self.files.get(name, ("",))[0] != text:
            self.files[name] = (text, MemoryFile(text, has_key=name != "ssl_ca_cert"))
        return self.files[name][1] if text else None


class _Configuration(Configuration):  # type: ignore[misc]
    """`kubernetes.stream` and copies of a client make their own connections from these."""

    live: _Live | None = None

    def __getattribute__(self, name: str) -> Any:
        if name in ("ssl_ca_cert", "cert_file", "key_file") and self.live:
            return self.live.file(name)
        return super().__getattribute__(name)

    def auth_settings(self) -> dict[str, Any]:
        value = self.live and self.live.sender.refresh().credentials.authorization()
        header = {"type": "api_key", "in": "header", "key": "authorization"}
        return {"BearerToken": header | {"value": Provisional(value)}} if value else {}


forbid_redirects(_Configuration)


class _Replaceable:
    """A method that `kubernetes.stream` replaces during a call, which only that thread may see."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        replacement = vars(client._streams).get(self._name) or vars(client).get(self._name)
        return replacement or getattr(super(_ApiClient, client), self._name)

    def __set__(self, client: Any, method: Any) -> None:
        function = method.func if isinstance(method, partial) else method
        if str(getattr(function, "__module__", "")).startswith("kubernetes.stream"):
            vars(client._streams)[self._name] = method
        elif not vars(client._streams).pop(self._name, None):
            vars(client)[self._name] = method

    def __delete__(self, client: Any) -> None:
        del vars(client)[self._name]


class _ApiClient(ApiClient):  # type: ignore[misc]
    # Older versions have `request` replaced, and newer ones `call_api`.
    request, call_api = _Replaceable(), _Replaceable()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._streams = threading.local()
        super().__init__(*arguments, **options)


def api_client(target: _native.Target, qps: float | None, burst: int | None) -> Any:
    configuration = _Configuration(host=target.server().rstrip("/"))
    configuration.proxy = None
    client = _ApiClient(configuration)
    transport = Transport(target, qps, burst, configuration.connection_pool_maxsize)
    client.rest_client.pool_manager = transport

    configuration.verify_ssl = not target.is_insecure()
    configuration.tls_server_name = target.tls_server_name()
    _set_proxy(configuration, transport.sender)
    configuration.live = _Live(transport.sender)
    return client


def _set_proxy(configuration: _Configuration, sender: Sender[Any]) -> None:
    """Given no proxy, or no exceptions to one, a stream would take the environment's."""
    target = sender.target
    if proxy := sender.proxy:
        configuration.proxy, configuration.no_proxy = proxy.address, "no.invalid"
        configuration.proxy_headers = {k.lower(): v for k, v in proxy.headers().items()} or None
    elif getproxies().keys() & {"http", "https"}:
        # It heeds `no_proxy` only beside a proxy, which is then never used.
        configuration.proxy = target.server()
        configuration.no_proxy = f"*,{urlsplit(target.server()).hostname}"
