"""Manage kubeconfigs: a whole inventory, a single file, or one entry of a shared file.

Every state honours `test=True`, and reports the names of what changed but never a value.
"""

# Salt's loader sets the dunder variables.
# ruff: noqa: F821

from collections.abc import Callable
from typing import Any

from salt.exceptions import CommandExecutionError, SaltInvocationError
from salt.state import STATE_INTERNAL_KEYWORDS

__virtualname__ = "kubeconf"
__opts__: dict[str, Any]
__salt__: dict[str, Callable[..., Any]]

_Data = dict[str, Any]


def __virtual__() -> str:
    return __virtualname__


def applied(
    name: str,
    inventory: Any = None,
    pillar: str | None = None,
    out: str | None = None,
    base: str = "/",
    no_owner: bool = False,
    prune: bool = False,
    adopt: bool = False,
) -> _Data:
    """An inventory's kubeconfigs and certificates are in place, and renewed when they are due.

    The inventory is the mapping `inventory`, the one at the key `pillar`, or else the file `name`.
    """
    if inventory is None and pillar is None:
        inventory = name
    function = "plan" if __opts__["test"] else "apply"
    flags = {"out": out, "base": base, "no_owner": no_owner, "prune": prune, "adopt": adopt}
    return _run(name, _files, function, inventory, pillar=pillar, **flags)


def managed(
    name: str,
    contents: Any = None,
    pillar: str | None = None,
    owner: str | int | None = None,
    group: str | int | None = None,
    mode: str | int = "0600",
) -> _Data:
    """The file `name` is the kubeconfig `contents`, or the one at the key `pillar`."""
    options = {"owner": owner, "group": group, "mode": mode, "test": __opts__["test"]}
    return _run(name, _entries, "ensure_contents", name, contents, pillar=pillar, **options)


def generated(name: str, pillar: str | None = None, **options: Any) -> _Data:
    """The file `name` has one cluster's entries, from the options of `kubeconf generate`."""
    own = {
        key: value
        for key, value in options.items()
        if key not in STATE_INTERNAL_KEYWORDS and not key.startswith("__")
    }
    return _run(name, _entries, "generate", name, pillar=pillar, **own, test=__opts__["test"])


def present(
    name: str,
    path: str,
    cluster: _Data | None = None,
    user: _Data | None = None,
    context: _Data | None = None,
    current: bool | None = None,
    pillar: str | None = None,
    owner: str | int | None = None,
    group: str | int | None = None,
    mode: str | int | None = None,
) -> _Data:
    """In the file `path`, the `cluster`, `user` and `context` called `name` are as given.

    They can also be the keys of a mapping at the key `pillar`. Other entries are left alone.
    """
    given: _Data = {"cluster": cluster, "user": user, "context": context, "current": current}
    given |= {"owner": owner, "group": group, "mode": mode, "test": __opts__["test"]}
    given = {key: value for key, value in given.items() if value is not None}
    return _run(name, _entries, "ensure_present", path, name, pillar=pillar, **given)


def absent(name: str, path: str) -> _Data:
    """The file `path` has no context, cluster or user called `name`."""
    return _run(name, _entries, "ensure_absent", path, name, test=__opts__["test"])


def _run(
    name: str,
    describe: Callable[[_Data], tuple[str, str]],
    function: str,
    /,
    *args: Any,
    **kwargs: Any,
) -> _Data:
    try:
        outcome, failure = __salt__[f"kubeconf.{function}"](*args, **kwargs), None
    except (CommandExecutionError, SaltInvocationError) as error:
        outcome = getattr(error, "info", None) or {}
        failure = getattr(error, "error", None) or str(error)
    changes = dict(map(describe, outcome.get("changes", ())))
    if failure:
        result, comment = False, failure
    elif changes and __opts__["test"]:
        result, comment = None, f"{name} would be changed"
    else:
        result, comment = True, f"{name} was changed" if changes else f"{name} is as it should be"
    orphans = [
        f"{path} left the inventory; prune deletes it" for path in outcome.get("orphans", ())
    ]
    warnings = [*outcome.get("warnings", ()), *orphans]
    state = {"name": name, "result": result, "changes": changes, "comment": comment}
    return state | {"warnings": warnings} if warnings else state


def _files(change: _Data) -> tuple[str, str]:
    return change["path"], f"{change['action']}: {change['reason']}"


def _entries(change: _Data) -> tuple[str, str]:
    subject = f"{change['kind']} {change.get('name', '')}".rstrip()
    fields = ", ".join(change.get("fields", ()))
    return subject, f"{change['action']}: {fields}" if fields else change["action"]
