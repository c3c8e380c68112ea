"""Frozen views of the plain values that the native module returns."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from datetime import datetime
from typing import Any, Generic, NoReturn, TypeVar

T = TypeVar("T")


class Field(Generic[T]):
    """An attribute that is converted when it is first read. What is absent arrives as `None`."""

    def __init__(self, convert: Callable[[Any], T], key: str = "") -> None:
        self._convert, self._key = convert, key

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._key = name, self._key or name

    def __get__(self, record: "Record | None", owner: type) -> T:
        if record is None:
            return self  # type: ignore[return-value]
        value = vars(record)[self._name] = self._convert(record._data.get(self._key))
        return value


class Record:
    """A result that cannot be changed."""

    _data: dict[str, Any]

    def __init__(self, data: dict[str, Any], **attributes: object) -> None:
        vars(self).update(attributes, _data=data)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values: what the command line prints with `-o json`."""
        return deepcopy(self._data)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._data == other._data

    def __hash__(self) -> int:
        return hash(repr(self._data))

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in self._data.items())
        return f"{type(self).__name__}({fields})"


def each(convert: Callable[[Any], T]) -> Callable[[Iterable[Any] | None], tuple[T, ...]]:
    return lambda values: tuple(map(convert, values or ()))


def optional(convert: Callable[[Any], T]) -> Callable[[Any], T | None]:
    return lambda value: None if value is None else convert(value)


def moment(text: str) -> datetime:
    """An RFC 3339 time in UTC, to the second."""
    return datetime.fromisoformat(f"{text[:19]}+00:00")
