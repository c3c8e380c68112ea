"""Manage kubeconfigs: a whole inventory, a single file, or one entry of a shared file.

Every state honours `test=True`, and its changes hold no secret.
"""

# Salt's loader sets the dunder variables.
# ruff: noqa: F821

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import kubeconf
from kubeconf import _native
from salt.exceptions import CommandExecutionError, SaltInvocationError
from salt.state import STATE_INTERNAL_KEYWORDS
from salt.utils.state import gen_tag

__virtualname__ = "kubeconf"
__low__: Mapping[str, Any]
__lowstate__: Iterable[Mapping[str, Any]]
__opts__: dict[str, Any]
__running__: Mapping[str, Mapping[str, Any]]
__salt__: dict[str, Callable[..., Any]]

_Data = dict[str, Any]

# Salt passes on the settings of `onlyif` and `unless` along with a state's own arguments.
_FOR_CHECKS = {"cwd", "env", "prepend_path", "root", "shell", "success_retcodes", "timeout"}
# Salt acts on these too, though its own list lacks them.
_UNLISTED = {"aggregate", "beacon", "provider", "test"}
_NOT_OURS = {*STATE_INTERNAL_KEYWORDS, *_FOR_CHECKS, *_UNLISTED}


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
    max_delete: int | None = None,
    rotate_key: Any = (),
    rotate_keys: bool = False,
    offline: bool = False,
    **more: Any,
) -> _Data:
    """An inventory's kubeconfigs and certificates are in place, and renewed when they are due.

    The inventory is the mapping `inventory`, the one at the key `pillar`, or else the file `name`.
    """
    try:
        _check_rivals()
    except kubeconf.Error as error:
        return _state(name, False, str(error))
    if inventory is None and pillar is None:
        inventory = name
    flags: _Data = {"out": out, "base": base, "no_owner": no_owner, "adopt": adopt}
    flags |= {"prune": prune, "max_delete": max_delete, "offline": offline}
    flags |= {"rotate_key": rotate_key, "rotate_keys": rotate_keys}
    return _run(name, more, _files, "apply", inventory, pillar, test=_is_test(more), **flags)


def watched(name: str, **more: Any) -> _Data:
    """Has changes if an earlier `applied` state changed the file `name`, for a service to watch."""
    if unknown := _own(more):
        return _state(name, False, f"this state takes no {', '.join(unknown)}")
    path = _in_real_folder(os.path.expanduser(name))
    changes: _Data = {}
    for state in _applied_states():
        if done := __running__.get(gen_tag(state)):
            for file, change in done["changes"].items():
                if file.endswith(os.path.basename(path)) and _in_real_folder(file) == path:
                    changes[file] = change
        elif (place := _destination(state)) and path.startswith(place["folder"] + os.sep):
            return _state(name, False, f"put this state after {state['__id__']}, or require that")
    if changes:
        result = None if _is_test(more) else True
        return _state(name, result, f"{name} is changed by its inventory") | {"changes": changes}
    if os.path.exists(path) or _is_test(more):
        return _state(name, True, f"{name} is unchanged")
    return _state(name, False, f"{name} does not exist; check it against the inventory")


def managed(
    name: str,
    contents: Any = None,
    pillar: str | None = None,
    owner: str | int | None = None,
    group: str | int | None = None,
    mode: str | int | None = None,
    **more: Any,
) -> _Data:
    """The file `name` is the kubeconfig `contents`, or the one at the key `pillar`."""
    options = {"owner": owner, "group": group, "mode": mode, "test": _is_test(more)}
    return _run(name, more, _entries, "ensure_contents", name, contents, pillar=pillar, **options)


def generated(name: str, pillar: str | None = None, **options: Any) -> _Data:
    """The file `name` has one cluster's entries, from the options of `kubeconf generate`."""
    own = {key: value for key, value in _own(options).items() if value is not None}
    test = {"test": _is_test(options)}
    return _run(name, test, _entries, "generate", name, pillar=pillar, **own, **test)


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
    **more: Any,
) -> _Data:
    """In the file `path`, the `cluster`, `user` and `context` called `name` are as given.

    They can also be the keys of a mapping at the key `pillar`. Other entries are left alone.
    """
    given: _Data = {"cluster": cluster, "user": user, "context": context, "current": current}
    given |= {"owner": owner, "group": group, "mode": mode, "test": _is_test(more)}
    given = {key: value for key, value in given.items() if value is not None}
    return _run(name, more, _entries, "ensure_present", path, name, pillar=pillar, **given)


def absent(name: str, path: str, **more: Any) -> _Data:
    """The file `path` has no context, cluster or user called `name`."""
    return _run(name, more, _entries, "ensure_absent", path, name, test=_is_test(more))


def _own(arguments: _Data) -> _Data:
    own = (key for key in arguments if key not in _NOT_OURS and not key.startswith("__"))
    return {key: arguments[key] for key in own}


def _is_test(arguments: _Data) -> bool:
    return bool(__opts__["test"] or arguments.get("test"))


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _applied_states() -> list[Mapping[str, Any]]:
    ours = (state for state in __lowstate__ if state["state"] == __virtualname__)
    return [state for state in ours if state["fun"] == "applied"]


def _check_rivals() -> None:
    """Holds the state that is running against the other `applied` states of this run."""
    states, jobs = _applied_states(), {}
    for state in states if len(states) > 1 else ():
        if place := _destination(state):
            outline = {"version": 1, "output_dir": place["folder"], "name": place["name"]}
            jobs[gen_tag(state)] = f"the state {state['__id__']}", _native.Job(outline, "/", None)
    if own := jobs.pop(gen_tag(__low__), None):
        label, job = own
        job.check_rivals(label, list(jobs.values()))


def _destination(state: Mapping[str, Any]) -> Any:
    """The output folder and the name of an `applied` state's inventory, if those can be read."""
    given = {key: state[key] for key in ("inventory", "pillar", "out", "base") if state.get(key)}
    if not given.keys() & {"inventory", "pillar"}:
        given["inventory"] = state["name"]
    # What is wrong with an inventory is for its own state to report.
    with suppress(CommandExecutionError, SaltInvocationError):
        return __salt__["kubeconf.destination"](**given)
    return None


def _run(
    name: str,
    more: _Data,
    describe: Callable[[_Data], tuple[str, str]],
    function: str,
    /,
    *args: Any,
    **kwargs: Any,
) -> _Data:
    if unknown := _own(more):
        return _state(name, False, f"this state takes no {', '.join(unknown)}")
    try:
        outcome, failure = __salt__[f"kubeconf.{function}"](*args, **kwargs), None
    except (CommandExecutionError, SaltInvocationError) as error:
        outcome = getattr(error, "info", None) or {}
        failure = getattr(error, "error", None) or str(error)
        if _is_test(more) and _lacks_only_files(error.__cause__):
            return _state(name, None, f"{name} needs a file that another state may make: {failure}")
    changes = dict(map(describe, outcome.get("changes", ())))
    if failure:
        result, comment = False, failure
    elif changes and _is_test(more):
        result, comment = None, f"{name} would be changed"
        comment += "".join(f"\nwould first check {check}" for check in outcome.get("checks", ()))
    else:
        result, comment = True, f"{name} was changed" if changes else f"{name} is as it should be"
    orphans = [
        f"{path} left the inventory; prune deletes it" for path in outcome.get("orphans", ())
    ]
    warnings = [*outcome.get("warnings", ()), *orphans]
    state = _state(name, result, comment) | {"changes": changes}
    return state | {"warnings": warnings} if warnings else state


def _state(name: str, result: bool | None, comment: str) -> _Data:
    return {"name": name, "result": result, "changes": {}, "comment": comment}


def _lacks_only_files(error: BaseException | None) -> bool:
    return isinstance(error, kubeconf.NotFoundError) and all(
        fault.code == "file-not-found" for fault in error.faults
    )


def _files(change: _Data) -> tuple[str, str]:
    return change["path"], f"{change['action']}: {change['reason']}"


def _entries(change: _Data) -> tuple[str, str]:
    subject = f"{change['kind']} {change.get('name', '')}".rstrip()
    fields = ", ".join(change.get("fields", ()))
    return subject, f"{change['action']}: {fields}" if fields else change["action"]
