"""The exceptions. None holds a secret or a line of the input."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._results import Fault, Report
from ._types import FaultCode


class Error(Exception):
    """Everything that was wrong with one request. Its class is that of the first fault."""

    def __init__(self, message: str, faults: Iterable[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = tuple(faults)

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "kubeconf"

    @property
    def code(self) -> FaultCode | None:
        """The code of the first fault, such as `context-not-found`."""
        return self.faults[0].code if self.faults else None

    @property
    def file(self) -> Path | None:
        """The file of the first fault."""
        return self.faults[0].file if self.faults else None

    @property
    def line(self) -> int | None:
        """The line of the first fault, counted from 1."""
        return self.faults[0].line if self.faults else None


class ParseError(Error):
    """The input is not well formed, or a value has the wrong type."""


class LimitError(Error):
    """The input is too large or too deeply nested."""


class InvalidError(Error):
    """The input was understood, but its settings cannot be used."""


class NotFoundError(Error):
    """A named entry or file does not exist."""


class ConflictError(Error):
    """A name or file is already taken."""


class LockedError(Error):
    """Another process holds a lock."""


class FileError(Error):
    """The operating system refused to read or write."""


class CredentialError(Error):
    """A plugin, token or certificate did not yield usable credentials."""


class SignerError(Error):
    """A certificate could not be issued."""


class ApplyError(SignerError):
    """Certificates were not issued, or pruning was held back. `report` has what was done."""

    report: Report


class ServerError(Error):
    """A server could not be reached, or refused the request."""


_BY_KIND = {
    "parse": ParseError,
    "limit": LimitError,
    "invalid": InvalidError,
    "not-found": NotFoundError,
    "conflict": ConflictError,
    "locked": LockedError,
    "io": FileError,
    "credential": CredentialError,
    "signer": SignerError,
    "connection": ServerError,
}


def from_faults(message: str, faults: list[dict[str, Any]]) -> Error:
    """The native module raises all its errors through this."""
    return _BY_KIND.get(faults[0]["kind"], Error)(message, map(Fault, faults))
