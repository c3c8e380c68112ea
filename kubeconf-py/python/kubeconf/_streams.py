"""Keeps `kubernetes.stream` from following a redirect, which would take the token to any host.

The package passes no option to its WebSocket library, so two of its names are replaced. Streams of
other configurations are not affected.
"""

import threading
from typing import Any

from kubernetes.stream import ws_client

from ._errors import InvalidError

_opening = threading.local()


class _WebSocket(ws_client.WebSocket):  # type: ignore[misc]
    def connect(self, url: str, **options: Any) -> None:
        if not vars(_opening).pop("is_ours", False):
            super().connect(url, **options)
            return
        super().connect(url, **options, redirect_limit=0)
        if self.status != 101:
            self.shutdown()
            raise InvalidError("the server redirected the stream, which goes to no other server")


def forbid_redirects(configuration_class: type) -> None:
    create = ws_client.create_websocket

    def create_websocket(configuration: Any, *arguments: Any, **options: Any) -> Any:
        _opening.is_ours = isinstance(configuration, configuration_class)
        return create(configuration, *arguments, **options)

    ws_client.create_websocket, ws_client.WebSocket = create_websocket, _WebSocket
