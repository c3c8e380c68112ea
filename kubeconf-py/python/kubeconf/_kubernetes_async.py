"""The async clients, `kubernetes.aio` and `kubernetes_asyncio`, over the Rust client."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from . import _native
from ._aiohttp import NO_TIMEOUT, Session
from ._errors import InvalidError
from ._packages import ASYNC, COMMUNITY, NO_CA, OFFICIAL, imported_for_default, is_installed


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
    if not is_community:
        _refuse_community(client)
    return client


def _package_in_use() -> str:
    imported = {name for name in ASYNC if name in sys.modules} - imported_for_default
    return OFFICIAL if is_installed(OFFICIAL) and imported != {COMMUNITY} else COMMUNITY


def _refuse_community(client: Any) -> None:
    """The official client would leave fields out of the other package's models without a word."""

    def refuse(name: str, is_foreign: Callable[..., bool]) -> None:
        method = getattr(client, name)

        def checked(*arguments: Any, **options: Any) -> Any:
            if arguments and is_foreign(*arguments):
                raise InvalidError(
                    f"this client is for {OFFICIAL}; for {COMMUNITY}, name its class, "
                    "as in `target.async_api_client(ApiClient)`"
                )
            return method(*arguments, **options)

        setattr(client, name, checked)

    refuse("sanitize_for_serialization", lambda value: type(value).__module__.startswith(COMMUNITY))
    # Each method of the other package's APIs makes one of these two calls, in a form of its own.
    refuse("select_header_content_type", lambda _, *further: bool(further))
    refuse("call_api", lambda first, *_: first.startswith("/"))


def _request(request: Any, *arguments: Any, _request_timeout: Any = None, **options: Any) -> Any:
    # Given no timeout, the packages would end every watch after five minutes.
    return request(*arguments, _request_timeout=_request_timeout or NO_TIMEOUT, **options)
