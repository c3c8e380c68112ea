"""Inventories: import, plan, apply and status."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import EllipsisType

from . import _native
from ._errors import ApplyError, Error
from ._paths import expanded
from ._results import Expiry, FileChanges, Imported, Names, Progress, Report, WrittenKubeconfig
from ._types import Duration, Source, Sources, StrPath


class Plan(FileChanges):
    """What would make an output folder match an inventory. It holds no secret."""

    _job: _native.Job
    _options: dict[str, object]

    def apply(self, *, progress: Callable[[Progress], object] | None = None) -> Report:
        """Carries the plan out. It looks at the folder again first, under the folder's lock.

        If a signer fails, or a change or pruning is held back, the rest goes ahead and then
        `ApplyError` is raised. `progress` is called from several threads.
        """
        tell = None if progress is None else lambda step: progress(Progress(step))
        unchanged, done = self._job.apply(self._options, tell)
        report = Report(done, unchanged=unchanged)
        if report.failures:
            error = ApplyError("\n".join(map(str, report.failures)), report.failures)
            error.report = report
            raise error
        return report


def plan(
    inventory: Source,
    *,
    out: StrPath | None = None,
    base: StrPath = ".",
    no_owner: bool = False,
    prune: bool = False,
    max_delete: int | None = None,
    adopt: bool = False,
    rotate_keys: bool = False,
    rotate_key: str | Sequence[str] = (),
    offline: bool = False,
    diff: bool = False,
) -> Plan:
    """What `kubeconf apply` would change, with its flags as keywords. Nothing is written.

    Relative paths start at the inventory's folder or, if it is not a file, at `base`.
    """
    job = _job(inventory, base, out)
    options: dict[str, object] = {
        "no_owner": no_owner,
        "prune": prune,
        "max_delete": max_delete,
        "adopt": adopt,
        "rotate_keys": rotate_keys,
        "rotate_key": [rotate_key] if isinstance(rotate_key, str | int) else rotate_key,
        "offline": offline,
        "diff": diff,
    }
    unchanged, changes = job.plan(options)
    return Plan(changes, unchanged=unchanged, _job=job, _options=options)


def status(
    inventory: Source | EllipsisType | None = ...,
    *,
    kubeconfig: StrPath | Sequence[StrPath] | EllipsisType | None = ...,
    out: StrPath | None = None,
    base: StrPath = ".",
    problems: bool = False,
    live: bool = False,
    timeout: Duration | None = None,
    fail_within: Duration | None = None,
) -> list[Expiry]:
    """The certificates, CAs and tokens of an inventory, the soonest to expire first.

    In its place, `kubeconfig` names anyone's files or folders. With neither, it is the user's own
    kubeconfig. `live` signs in with each credential, and gives each server `timeout` to answer.
    What expires within `fail_within` is overdue. `problems` leaves out what is valid or retired.
    """
    found = _status(inventory, kubeconfig, base, out, (live, timeout, fail_within))
    return list(map(Expiry, found.rows(problems)))


def metrics(
    inventory: Source | EllipsisType | None = ...,
    *,
    kubeconfig: StrPath | Sequence[StrPath] | EllipsisType | None = ...,
    out: StrPath | None = None,
    base: StrPath = ".",
    live: bool = False,
    timeout: Duration | None = None,
    fail_within: Duration | None = None,
) -> str:
    """What `status` finds, in Prometheus's text format. Its own failure is a series too."""
    try:
        found = _status(inventory, kubeconfig, base, out, (live, timeout, fail_within))
    except Error as error:
        return _native.Status.failure_to_prometheus(error.file, error.line, error.faults[0].message)
    return found.to_prometheus()


def _status(
    inventory: Source | EllipsisType | None,
    kubeconfig: StrPath | Sequence[StrPath] | EllipsisType | None,
    base: StrPath,
    out: StrPath | None,
    checks: tuple[bool, Duration | None, Duration | None],
) -> _native.Status:
    if inventory is ... and kubeconfig is ... and out is None:
        return _native.Status(None, checks)
    # `None` is what a failed lookup gives, so it never stands for the user's own kubeconfig.
    inventory = None if inventory is ... else inventory
    kubeconfig = None if kubeconfig is ... else kubeconfig
    if inventory is not None and kubeconfig is None:
        return _job(inventory, base, out).status(checks)
    if kubeconfig and inventory is None and out is None:
        return _native.Status(kubeconfig, checks)
    raise TypeError("give either an inventory or `kubeconfig`, and not an empty one")


def destination(
    inventory: Source, *, out: StrPath | None = None, base: StrPath = "."
) -> tuple[Path, str]:
    """An inventory's output folder and `name`. Two that share both count as one inventory."""
    return _job(inventory, base, out).destination()


def _job(inventory: Source, base: StrPath, out: StrPath | None) -> _native.Job:
    # The working directory may change between a plan and its application.
    return _native.Job(inventory, base, None if out is None else os.path.abspath(expanded(out)))


def written_kubeconfigs(folder: StrPath) -> list[WrittenKubeconfig]:
    """The service and admin kubeconfigs that were applied to an output folder."""
    return list(map(WrittenKubeconfig, _native.written_kubeconfigs(folder)))


def kube_env(folder: StrPath, service: str, cluster: str) -> dict[str, str]:
    """The variables that the shell's `kube_env` sets for an output folder, `KUBECONFIG` first."""
    return _native.kube_env(folder, service, cluster)


def names(role: str, domain: str, *, stem: str | None = None) -> Names:
    """The entry names for a role on a cluster domain; with `stem`, for a service's user."""
    return Names(_native.names(role, domain, stem))


def import_hiera(
    sources: Sources, *, cfssl: str | None = None, auth_key_file: StrPath | None = None
) -> Imported:
    """An inventory from the Hiera data of Wikimedia's deployment server class.

    The first source that has a key gives its value. With the URL `cfssl`, no CA is created.
    """
    options = {"cfssl": cfssl, "auth_key_file": expanded(auth_key_file)}
    text, imported = _native.import_hiera(sources, options)
    return Imported(imported, _text=text)


def import_pillar(pillar: Source, *, ssl_dir: StrPath | None = None) -> Imported:
    """An inventory from a master or pool pillar of salt-formula-kubernetes."""
    text, imported = _native.import_pillar(pillar, expanded(ssl_dir))
    return Imported(imported, _text=text)
