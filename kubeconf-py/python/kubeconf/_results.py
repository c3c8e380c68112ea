"""What the functions return."""

from collections.abc import Callable
from copy import deepcopy
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import _native
from ._record import Field, Record, each, moment, optional
from ._types import FaultCode

_any: Callable[[Any], Any] = deepcopy
_code: Callable[[Any], FaultCode] = deepcopy
_key: Callable[[Any], str | int] = deepcopy


class Fault(Record):
    """One thing that is wrong: its place, as far as that is known, its cause and its remedy."""

    code = Field(_code)
    kind = Field(str)
    file = Field(optional(Path))
    line = Field(optional(int))
    keys = Field(each(_key))
    message = Field(str)
    remedy = Field(optional(str))

    def __str__(self) -> str:
        return _native.describe_fault(self.file, self.line, self.message, self.remedy)


class ContextSummary(Record):
    """A row of `kubectl config get-contexts`."""

    name = Field(str)
    current = Field(bool)
    cluster = Field(str)
    user = Field(str)
    namespace = Field(str)


class Grant(Record):
    """The access that a cluster has given. `rolebinding` is the command that gives it rights."""

    user = Field(str)
    groups = Field(each(str))
    not_after = Field(moment)
    namespace = Field(str)
    rolebinding = Field(str)
    warnings = Field(each(str))


class Setting(Record):
    """An effective setting, with its source and what it shadowed or dropped."""

    key = Field(str)
    value = Field(_any)
    source = Field(_any)
    shadowed = Field(each(_any))
    dropped = Field(each(_any))


class Explanation(Record):
    """Where each setting came from. `str` gives the text of `kubeconf resolve --explain`."""

    settings = Field(each(Setting))
    _text: str

    def __str__(self) -> str:
        return self._text


class UserInfo(Record):
    """An identity as the server sees it, after any impersonation."""

    username = Field(str)
    uid = Field(optional(str))
    groups = Field(each(str))
    extra: Field[dict[str, list[str]]] = Field(lambda extra: deepcopy(extra or {}))


class Ready(Record):
    """A wait that succeeded."""

    server = Field(str)
    elapsed = Field(lambda seconds: timedelta(seconds=seconds), "seconds")
    checks = Field(int)


class EntryChange(Record):
    """A changed cluster, user or context, with the names of its changed fields and no values.

    `action` is create, update, rename or delete. The `kind` config stands for top-level fields,
    and file for the owner, group and mode.
    """

    action = Field(str)
    kind = Field(str)
    name = Field(optional(str))
    old_name = Field(optional(str), "from")
    fields = Field(each(str))
    path = Field(optional(Path))


class Rename(Record):
    """An entry that has another name in the target of a merge, which may have had it already."""

    kind = Field(str)
    old_name = Field(str, "from")
    name = Field(str, "to")
    is_new = Field(bool, "new")
    source = Field(str)


class Outcome(Record):
    """What an edit changed or, with a masked `diff`, what a dry run would. It holds no secret."""

    changes = Field(each(EntryChange))
    renames = Field(each(Rename))
    warnings = Field(each(str))
    diff = Field(optional(str))


class Names(Record):
    """The names of a kubeconfig's three entries."""

    cluster = Field(str)
    context = Field(str)
    user = Field(str)


class Imported(Record):
    """An inventory made from another tool's data."""

    inventory: Field[dict[str, Any]] = Field(_any)
    warnings = Field(each(str))
    _text: str

    def to_yaml(self) -> str:
        """The inventory as a file's text."""
        return self._text

    def __repr__(self) -> str:
        return f"<Imported clusters={list(self.inventory.get('clusters', ()))}>"


class FieldChange(Record):
    """A field of a kubeconfig that gets another value. A secret is `REDACTED`."""

    field = Field(str)
    old = Field(optional(str))
    new = Field(optional(str))


class FileChange(Record):
    """A change to one file of an inventory. `action` is create, update, renew or delete."""

    action = Field(str)
    path = Field(Path)
    reason = Field(str)
    fields = Field(each(FieldChange))
    diff = Field(optional(str))


class FileChanges(Record):
    changes = Field(each(FileChange))
    orphans = Field(each(Path))
    checks = Field(each(str))
    warnings = Field(each(str))
    failures = Field(each(Fault))
    unchanged: int

    def __repr__(self) -> str:
        counts = f"{len(self.changes)} changes, {len(self.orphans)} orphans"
        return f"<{type(self).__name__}: {counts}, {self.unchanged} unchanged>"


class Report(FileChanges):
    """What `Plan.apply` did."""


class Progress(Record):
    """How far `Plan.apply` has got. `stage` is waiting, signing or writing."""

    stage = Field(str)
    done = Field(int)
    total = Field(int)


class Expiry(Record):
    """A certificate, CA or token with its expiry, or a file that its consumer cannot load."""

    path = Field(Path)
    kind = Field(str)
    subject = Field(str)
    groups = Field(each(str))
    not_after = Field(optional(moment))
    state = Field(str)
    reason = Field(optional(str))
    kubeconfig = Field(optional(Path))
    entry = Field(optional(str))
    context = Field(optional(str))


class WrittenKubeconfig(Record):
    """A kubeconfig on record in an output folder. `file` is its name there."""

    stem = Field(str)
    cluster = Field(str)
    namespace = Field(str)
    file = Field(str)
