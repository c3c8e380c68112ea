"""Gives `kubernetes.stream` (exec, attach and port-forward) a socket to the Rust client.

That package passes no option to its WebSocket library, so the first stream replaces one of its
names. The streams of other clients act as before.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from kubernetes.stream import ws_client

from . import _native
from ._errors import InvalidError
from ._relay import socket_of

_RELAY: ContextVar[_native.Relay | None] = ContextVar("relay", default=None)


class _WebSocket(ws_client.WebSocket):  # type: ignore[misc]
    def connect(self, url: str, **options: Any) -> None:
        if not (relay := _RELAY.get()):
            super().connect(url, **options)
            return
        self._line = relay.connect(url)
        try:
            super().connect(url, **options, socket=socket_of(self._line), redirect_limit=0)
        except Exception:
            self._line.check()
            raise
        if self.status != 101:
            self.shutdown()
            raise InvalidError("the server redirected the stream, which goes to no other server")


def call_through(
    relay: _native.Relay | None, call: Callable[..., Any], *arguments: Any, **options: Any
) -> Any:
    """Runs `call`, whose WebSocket then connects through `relay`."""
    # A test's own stand-in stays.
    if ws_client.WebSocket is _WebSocket.__base__:
        ws_client.WebSocket = _WebSocket
    outer = _RELAY.set(relay)
    try:
        return call(*arguments, **options)
    finally:
        _RELAY.reset(outer)
