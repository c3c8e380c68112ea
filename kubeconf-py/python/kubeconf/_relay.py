"""What all client adapters share: a request that the Rust client makes, and its failures."""

import atexit
import socket
from collections.abc import Callable
from functools import cache
from typing import Any

from . import _native
from ._errors import ServerError

PIECE = 64 * 1024

atexit.register(_native.finish_saving)


def rate_limit(qps: float | None, burst: int | None) -> dict[str, Any] | None:
    return None if qps is None and burst is None else {"qps": qps, "burst": burst}


def timeouts(connect: object, silence: object, total: object = None) -> tuple[str, str]:
    """The header that gives Rust a call's own timeouts. Whatever is no number means no limit."""
    return "kubeconf-timeouts", f"{connect},{silence},{total}"


def socket_of(line: _native.Line) -> socket.socket:
    """The line's socket, which can be taken once."""
    end = socket.socket(fileno=line.socket())
    end.settimeout(None)
    return end


class Call:
    """One request. Its socket gives a byte when the head is ready, and then the body."""

    def __init__(self, line: _native.Line) -> None:
        self.line, self.sock = line, socket_of(line)

    def head(self) -> tuple[int, str, list[tuple[str, bytes]]]:
        self.sock.recv(1)
        return self.line.head()

    def receive(self, size: int = PIECE) -> bytes:
        if not (data := self.sock.recv(size)):
            self.line.check()
        return data

    def close(self) -> None:
        self.line.close()
        self.sock.close()

    __del__ = close


class _SharedError(ServerError):
    # These are attributes of urllib3's and httpx's exceptions.
    pool = url = _request = None

    def __init__(self, error: ServerError) -> None:
        self.args, self.faults, self.reason = error.args, error.faults, error

    def __str__(self) -> str:
        return str(self.reason)

    def __reduce__(self) -> Any:
        return self.reason.__reduce__()


def _define_shared(*theirs: Any) -> type[_SharedError]:
    return type(theirs[0].__name__, (_SharedError, *theirs), {"__module__": "kubeconf"})


_shared_class: Callable[..., type[_SharedError]] = cache(_define_shared)


def shared(error: ServerError, *theirs: Any) -> ServerError:
    """`error`, which can also be caught as the exceptions that a library's users expect."""
    return _shared_class(*theirs)(error)


def kind_of(error: ServerError, line: _native.Line) -> str:
    """Which of the four failures that libraries tell apart this is."""
    step = "connect" if line.is_unsent() else "read"
    return f"{step} timeout" if error.code == "timed-out" else step
