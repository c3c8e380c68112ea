"""The async clients, `kubernetes.aio` and `kubernetes_asyncio`, over the Rust client."""

import sys
from functools import partial
from importlib import import_module
from typing import Any

from . import _native
from ._aiohttp import NO_TIMEOUT, Session
from ._errors import InvalidError
from ._packages import ASYNC, COMMUNITY, NO_CA, OFFICIAL, is_installed


def api_client(server: str, relay: _native.Relay, client_class: Any) -> Any:
    client_class = client_class or import_module(f"{_package_in_use()}.client").ApiClient
    is_community = any(base.__module__.startswith(COMMUNITY) for base in client_class.__mro__)
    package = import_module(f"{COMMUNITY if is_community else OFFICIAL}.client")
    configuration = package.Configuration(host=server.rstrip("/"), ssl_ca_cert=NO_CA)
    client = client_class(configuration)
    configuration.ssl_ca_cert = None

    rest = client.rest_client
    if rest.pool_manager:
        rest.pool_manager.detach()
    rest.pool_manager, rest.proxy = Session(relay), None
    rest.request = partial(_request, rest.request)
    return client


def _package_in_use() -> str:
    """One package's client would leave fields out of the other's models, so this never guesses."""
    imported = [name for name in ASYNC if name in sys.modules]
    candidates = imported or [name for name in ASYNC if is_installed(name)] or [COMMUNITY]
    if len(candidates) > 1:
        raise InvalidError(
            f"the client could be for {OFFICIAL} or for {COMMUNITY}; "
            "pass your package's class, as in `target.async_api_client(ApiClient)`"
        )
    return candidates[0]


def _request(request: Any, *arguments: Any, _request_timeout: Any = None, **options: Any) -> Any:
    # Given no timeout, the packages would end every watch after five minutes.
    return request(*arguments, _request_timeout=_request_timeout or NO_TIMEOUT, **options)
