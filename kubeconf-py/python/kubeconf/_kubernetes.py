"""The official client, over the Rust client."""

import copy
import threading
from functools import partial
from typing import Any

from kubernetes.client import ApiClient, Configuration

from . import _native
from ._streams import call_through
from ._urllib3 import Transport

# A new one would search the environment for proxies, which is most of the cost of a client.
_BLANK = Configuration()
_BLANK.proxy = None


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
            vars(client._streams)[self._name] = partial(call_through, client._relay, method)
        elif not vars(client._streams).pop(self._name, None):
            vars(client)[self._name] = method

    def __delete__(self, client: Any) -> None:
        del vars(client)[self._name]


class _ApiClient(ApiClient):  # type: ignore[misc]
    # Older versions have `request` replaced, and newer ones `call_api`.
    request, call_api = _Replaceable(), _Replaceable()
    _relay: _native.Relay | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._streams = threading.local()
        super().__init__(*arguments, **options)

    def close(self) -> None:
        super().close()
        # Older versions leave the connections open.
        self.rest_client.pool_manager.clear()


def api_client(server: str, relay: _native.Relay) -> Any:
    configuration = copy.deepcopy(_BLANK)
    configuration.host = server.rstrip("/")
    client = _ApiClient(configuration)
    client._relay, client.rest_client.pool_manager = relay, Transport(relay)
    return client
