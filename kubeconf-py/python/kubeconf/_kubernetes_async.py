"""The async clients, `kubernetes.aio` and `kubernetes_asyncio`, over our session."""

import sys
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from . import _native
from ._aiohttp import Session
from ._errors import InvalidError
from ._tls import MemoryFile

_OFFICIAL, _COMMUNITY = "kubernetes.aio", "kubernetes_asyncio"


def api_client(
    target: _native.Target, client_class: Any, qps: float | None, burst: int | None
) -> Any:
    session = Session(target, qps, burst)
    if client_class:
        return _build(client_class, target, session)
    uses_only_community = _COMMUNITY in sys.modules and _OFFICIAL not in sys.modules
    if uses_only_community or not (find_spec("kubernetes") and find_spec(_OFFICIAL)):
        return _build(import_module(f"{_COMMUNITY}.client").ApiClient, target, session)
    client = _build(_client_for_both(), target, session)
    client.kubeconf_target = target
    return client


def _build(client_class: Any, target: _native.Target, session: Session) -> Any:
    is_community = any(it.__module__.startswith(_COMMUNITY) for it in client_class.__mro__)
    package = _COMMUNITY if is_community else _OFFICIAL
    configuration = _configuration_class(package)(host=target.server().rstrip("/"))
    # The client makes an SSL context that is never used. Without a CA it would load the system's.
    configuration.ssl_ca_cert = (trust := target.trust()) and MemoryFile(trust, has_key=False)
    client = client_class(configuration)
    configuration.ssl_ca_cert = configuration.proxy = None
    configuration.is_taken = True
    if replaced := client.rest_client.pool_manager:
        replaced.detach()
    client.rest_client.pool_manager = session
    return client


def _define_configuration(package: str) -> Any:
    class _Configuration(import_module(f"{package}.client").Configuration):  # type: ignore[misc]
        is_taken = False

        def __getattribute__(self, name: str) -> Any:
            if name == "ssl_ca_cert" and self.is_taken:
                raise InvalidError(
                    "this configuration holds no credentials for another client; "
                    "pass that client's class, as in `target.async_api_client(WsApiClient)`"
                )
            return super().__getattribute__(name)

    return _Configuration


def _define_client_for_both() -> Any:
    class _ApiClient(import_module(f"{_OFFICIAL}.client").ApiClient):  # type: ignore[misc]
        """The official client. The other package's calls have another form, and go to a twin."""

        @cached_property
        def _twin(self) -> Any:
            twin_class = import_module(f"{_COMMUNITY}.client").ApiClient
            twin = _build(twin_class, self.kubeconf_target, self.rest_client.pool_manager)
            twin.default_headers = self.default_headers
            return twin

        def call_api(self, *arguments: Any, **options: Any) -> Any:
            if not (arguments and arguments[0].startswith("/")):
                return super().call_api(*arguments, **options)
            self._twin.configuration.host = self.configuration.host
            return self._twin.call_api(*arguments, **options)

        def select_header_content_type(self, *arguments: Any) -> Any:
            client: Any = self._twin if len(arguments) > 1 else super()
            return client.select_header_content_type(*arguments)

    return _ApiClient


# Each class is defined at its first use, since its base is in a package that may be missing.
_configuration_class: Callable[..., Any] = cache(_define_configuration)
_client_for_both: Callable[..., Any] = cache(_define_client_for_both)
