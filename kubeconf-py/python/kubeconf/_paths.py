"""Every path that Python passes has its `~` expanded here, as in the Kubernetes clients."""

import os
from collections.abc import Mapping
from typing import Any

from ._native import is_path_option


def expanded(path: Any) -> Any:
    """A path as text, without a leading `~`. Anything else is left for its reader to judge."""
    return os.path.expanduser(path) if isinstance(path, str | os.PathLike) else path


def with_expanded_paths(options: Mapping[str, Any], *parents: str) -> dict[str, Any]:
    """The options of `generate`, with `expanded` applied to those that are paths."""

    def value(keys: tuple[str, ...], given: Any) -> Any:
        if isinstance(given, Mapping) and not parents:
            return with_expanded_paths(given, *keys)
        if is_path_option(keys, expanded(given)):
            return expanded(given)
        # A `Path` drops the `./` that tells a file from a word such as `system`.
        if isinstance(given, os.PathLike) and is_path_option(keys, f"./{given}"):
            return f"./{given}"
        return given

    return {key: value((*parents, str(key)), given) for key, given in options.items()}
