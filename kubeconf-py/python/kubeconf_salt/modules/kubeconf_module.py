"""Read, edit and generate kubeconfigs. No result holds a secret.

Where a function takes a path or a mapping, its `pillar` argument can name the pillar key of
that mapping instead, which keeps the data out of command lines and job caches.
"""

# Salt's loader sets the dunder variables.
# ruff: noqa: F821

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

import kubeconf
from kubeconf._native import is_path_option
from kubeconf._paths import expanded
from salt.exceptions import CommandExecutionError, SaltInvocationError
from salt.utils.args import clean_kwargs
from salt.utils.data import traverse_dict_and_list

__virtualname__ = "kubeconf"
__pillar__: dict[str, Any]

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Data = dict[str, Any]
# `None` is what a missing pillar key gives, so it must not mean the minion's own files.
_USUAL = "the usual files"


def __virtual__() -> str:
    return __virtualname__


def _reported(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Has Salt show a failure as a message, and not as a traceback."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return function(*args, **clean_kwargs(**kwargs))
        except (kubeconf.Error, TypeError) as error:
            raise CommandExecutionError(str(error)) from error

    return call


def _named(paths: Any) -> Any:
    return ... if paths is _USUAL else paths


def _pillar(key: str) -> Any:
    # `pillar.get` would return asterisks here.
    value = traverse_dict_and_list(dict(__pillar__), key, None)
    if value is None:
        raise SaltInvocationError(f"the pillar has no key {key!r}")
    # A string would be taken for a path.
    return value.encode() if isinstance(value, str) else value


def _either(value: Any, pillar: str | None) -> Any:
    if (value is None) == (pillar is None):
        raise SaltInvocationError("give either the data itself or `pillar`, its pillar key")
    return value if pillar is None else _pillar(pillar)


def _with_pillar(arguments: _Data, pillar: str | None) -> _Data:
    data = _pillar(pillar) if pillar else {}
    if not isinstance(data, Mapping):
        raise SaltInvocationError(f"the pillar key {pillar!r} must hold a mapping")
    return {**data, **arguments}


def _absolute(path: Any, what: str) -> Any:
    """`path` with `~` expanded, if it is a string. A minion's working directory means nothing."""
    if isinstance(path, list):
        return [_absolute(item, what) for item in path]
    if isinstance(path, str) and not os.path.isabs(path := expanded(path)):
        raise SaltInvocationError(f"{what} is not an absolute path")
    return path


def _with_paths(options: _Data, *keys: str) -> _Data:
    return {key: _absolute(value, key) if key in keys else value for key, value in options.items()}


def _job(function: Callable[..., _T], inventory: Any, pillar: str | None, flags: _Data) -> _T:
    inventory = _absolute(_either(inventory, pillar), "the inventory's file")
    return function(inventory, **_with_paths({"base": "/", **flags}, "base", "out"))


def _monitor(function: Callable[..., _T], inventory: Any, pillar: str | None, flags: _Data) -> _T:
    if pillar is None and (inventory is None or "kubeconfig" in flags):
        given = ... if inventory is None else inventory
        return function(given, **_with_paths(flags, "kubeconfig"))
    return _job(function, inventory, pillar, flags)


def _edit(
    path: str, change: Callable[[kubeconf.Document], None], options: _Data, repair: bool = False
) -> _Data:
    ownership = {key: options.pop(key, None) for key in ("owner", "group", "mode")}
    path, dry_run = _absolute(path, "the kubeconfig's name"), options.pop("test", False)
    with kubeconf.edit(path, dry_run=dry_run, repair=repair, **ownership) as document:
        change(document)
    return document.outcome.to_dict()


@_reported
def plan(inventory: Any = None, pillar: str | None = None, **flags: Any) -> _Data:
    """What `kubeconf.apply` would change.

    CLI Example: salt '*' kubeconf.plan pillar=kubeconf:inventory prune=True
    """
    return _job(kubeconf.plan, inventory, pillar, flags).to_dict()


@_reported
def apply(
    inventory: Any = None, pillar: str | None = None, test: bool = False, **flags: Any
) -> _Data:
    """Write an inventory's files. If that fails in part, `info` has what was done.

    CLI Example: salt '*' kubeconf.apply /etc/kubeconf/inventory.yaml rotate_key=shop test=True
    """
    planned = _job(kubeconf.plan, inventory, pillar, flags)
    try:
        outcome = planned if test else planned.apply()
    except kubeconf.ApplyError as error:
        outcome = error.report
    if outcome.failures:
        raise CommandExecutionError("\n".join(map(str, outcome.failures)), info=outcome.to_dict())
    return outcome.to_dict()


@_reported
def status(inventory: Any = None, pillar: str | None = None, **flags: Any) -> list[_Data]:
    """The certificates, CAs and tokens of an inventory, or of the files or folders `kubeconfig`.

    CLI Example: salt '*' kubeconf.status pillar=kubeconf:inventory live=True problems=True
    """
    return [row.to_dict() for row in _monitor(kubeconf.status, inventory, pillar, flags)]


@_reported
def metrics(inventory: Any = None, pillar: str | None = None, **flags: Any) -> str:
    """What `kubeconf.status` finds, in Prometheus's text format.

    CLI Example: salt '*' kubeconf.metrics kubeconfig=/etc/kubernetes
    """
    return _monitor(kubeconf.metrics, inventory, pillar, flags)


@_reported
def destination(inventory: Any = None, pillar: str | None = None, **flags: Any) -> _Data:
    """An inventory's output folder and `name`.

    CLI Example: salt '*' kubeconf.destination pillar=kubeconf:inventory
    """
    folder, name = _job(kubeconf.destination, inventory, pillar, flags)
    return {"folder": os.path.realpath(folder), "name": name}


@_reported
def import_pillar(key: str = "kubernetes", ssl_dir: str | None = None) -> _Data:
    """The inventory for this minion's salt-formula-kubernetes pillar, which is under `key`.

    CLI Example: salt '*' kubeconf.import_pillar
    """
    return kubeconf.import_pillar({"kubernetes": _pillar(key)}, ssl_dir=ssl_dir).inventory


@_reported
def names(role: str, domain: str) -> _Data:
    """The cluster, context and user names for a role on a cluster domain.

    CLI Example: salt '*' kubeconf.names kubelet east.example.org
    """
    return kubeconf.names(role, domain).to_dict()


@_reported
def view(
    paths: Any = _USUAL,
    minify: bool = False,
    context: str | None = None,
    trusted: bool | None = None,
) -> _Data:
    """The merged kubeconfig, with its secrets masked.

    CLI Example: salt '*' kubeconf.view /root/.kube/config
    """
    return kubeconf.load(_named(paths), trusted=trusted).to_dict(minify=minify, context=context)


@_reported
def resolve(paths: Any = _USUAL, trusted: bool | None = None, **overrides: Any) -> _Data:
    """The server and identity that kubectl would use, with secrets masked.

    CLI Example: salt '*' kubeconf.resolve /root/.kube/config context=prod
    """
    return kubeconf.load(_named(paths), trusted=trusted).resolve(**overrides).to_dict()


@_reported
def lint(paths: Any = _USUAL, *others: Any, **options: Any) -> _Data:
    """What is wrong with kubeconfigs. Each argument is checked on its own.

    CLI Example: salt '*' kubeconf.lint /root/.kube/config expires_within=60d
    """
    return kubeconf.lint(_named(paths), *others, **options).to_dict()


@_reported
def whoami(paths: Any = _USUAL, trusted: bool | None = None, **overrides: Any) -> _Data:
    """Ask the server whom the credentials belong to.

    CLI Example: salt '*' kubeconf.whoami /etc/kubernetes/admin-east.config
    """
    return kubeconf.load(_named(paths), trusted=trusted).resolve(**overrides).whoami().to_dict()


@_reported
def wait(
    paths: Any = _USUAL,
    timeout: Any = None,
    count: int = 1,
    nodes: int = 0,
    trusted: bool | None = None,
    **overrides: Any,
) -> _Data:
    """Wait until the server is ready.

    CLI Example: salt '*' kubeconf.wait /etc/kubernetes/admin-east.config timeout=10m nodes=3
    """
    target = kubeconf.load(_named(paths), trusted=trusted).resolve(**overrides)
    return target.wait(timeout, count=count, nodes=nodes).to_dict()


@_reported
def merge(path: str, sources: Any, **options: Any) -> _Data:
    """Merge kubeconfigs into the file `path`, losing nothing.

    A mapping may name no local file or plugin, unless `trusted=True`.

    CLI Example: salt '*' kubeconf.merge /root/.kube/config '[/tmp/east.config]'
    """
    return _edit(path, lambda document: document.merge(sources, **options), options)


@_reported
def generate(path: str, pillar: str | None = None, **options: Any) -> _Data:
    """Add or refresh one cluster's entries in the file `path`.

    CLI Example: salt '*' kubeconf.generate /root/.kube/config pillar=kubeconf:admin
    """
    options = _with_pillar(options, pillar)
    paths = [key for key, value in options.items() if is_path_option([key], value)]
    options = _with_paths(options, *paths)
    return _edit(path, lambda document: document.generate(**options), options)


@_reported
def ensure_contents(
    path: str, contents: Any = None, pillar: str | None = None, **options: Any
) -> _Data:
    """Make the file `path` say what a kubeconfig, given as a mapping or as text, says.

    CLI Example: salt '*' kubeconf.ensure_contents /etc/ci/config pillar=ci:kubeconfig
    """
    contents = _either(contents.encode() if isinstance(contents, str) else contents, pillar)
    return _edit(
        path, lambda document: document.ensure_contents(contents, **options), options, repair=True
    )


@_reported
def ensure_present(path: str, name: str, pillar: str | None = None, **entries: Any) -> _Data:
    """Make the `cluster`, `user` and `context` called `name` exactly so, in a shared file.

    CLI Example: salt '*' kubeconf.ensure_present /root/.kube/config east pillar=logins:east
    """
    entries = _with_pillar(entries, pillar)
    return _edit(path, lambda document: document.ensure_present(name, **entries), entries)


@_reported
def ensure_absent(path: str, name: str, test: bool = False) -> _Data:
    """Remove the context, cluster and user called `name` from a shared file.

    CLI Example: salt '*' kubeconf.ensure_absent /root/.kube/config east
    """
    return _edit(path, lambda document: document.ensure_absent(str(name)), {"test": test})
