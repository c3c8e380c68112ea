"""Editing, merging and generating."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import EllipsisType
from typing import TYPE_CHECKING, Any

from . import _native
from ._commands import Commands
from ._loading import chosen_paths
from ._paths import with_expanded_paths
from ._results import Grant, Outcome
from ._types import Duration, GenerateOptions, Source, Sources, StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Document(Commands[None]):
    """One kubeconfig's text. A change leaves every other byte, comments included, as it was.

    `Document(source)` is a copy in memory; `edit` changes a file.
    """

    def __init__(self, source: Source | _native.Document = b"") -> None:
        self._native = source if isinstance(source, _native.Document) else _native.Document(source)
        self._notes: dict[str, list[Any]] = {"warnings": [], "renames": []}
        self._saved: dict[str, Any] | None = None
        self._dry_run = False
        self._grant: Grant | None = None

    @property
    def _open(self) -> _native.Document:
        if self._saved is not None:
            raise ValueError("this edit is over; make changes inside its `with` block")
        return self._native

    def _run(self, command: tuple[str, object, object]) -> None:
        self._notes["warnings"] += self._open.run(command)

    def rename_cluster(self, old: str, new: str) -> None:
        """Renames a cluster, in the contexts that refer to it too."""
        self._open.rename_cluster(old, new)

    def rename_user(self, old: str, new: str) -> None:
        """Renames a user, in the contexts that refer to it too."""
        self._open.rename_user(old, new)

    def merge(
        self,
        sources: Sources,
        *,
        overwrite: bool = False,
        domain: str | None = None,
        name: str | None = None,
        server: str | None = None,
        trusted: bool | None = None,
    ) -> None:
        """Adds every entry of `sources`, and refreshes the credentials that they renew.

        An entry whose name is taken gets `domain` added. `overwrite` also replaces the CA and the
        user of a cluster that is here. A source's one context is imported as `name`, with its
        cluster and user, and `server` is the real address of its one cluster.

        Bytes and mappings may name no local file or plugin; `trusted` is as in `load`.
        """
        options = {"overwrite": overwrite, "domain": domain, "name": name, "server": server}
        merged = self._open.merge(sources, {**options, "trusted": trusted})
        for key, notes in self._notes.items():
            notes += merged[key]

    def generate(self, domain: str = "", **options: Unpack[GenerateOptions]) -> None:
        """Adds or refreshes the cluster, user and context for a cluster's domain.

        With `via`, an admin's kubeconfig, the cluster issues the credential and `domain` is
        optional. `grant` then says what it gave. A dry run asks for nothing, and has a placeholder.
        """
        if "into" in options:
            raise TypeError("a document takes no `into`; pass that to `kubeconf.generate`")
        settings = {"domain": domain, **with_expanded_paths(options)}
        warnings, grant = self._open.generate(settings, self._dry_run)
        self._grant = Grant(grant) if grant else None
        self._notes["warnings"] += warnings + (grant["warnings"] if grant else [])

    def ensure_contents(self, contents: Source) -> None:
        """Makes the document say what the kubeconfig `contents` says, and nothing else.

        Contents without entries, an unknown key and a credential without a value are errors.
        """
        self._open.ensure_contents(contents)

    def ensure_present(
        self,
        name: str,
        *,
        cluster: Mapping[str, Any] | None = None,
        user: Mapping[str, Any] | None = None,
        context: Mapping[str, Any] | None = None,
        current: bool = False,
    ) -> None:
        """Makes the entries called `name` exactly as given, under their kubeconfig keys.

        A cluster and a user together get a context that joins them.
        """
        entries = {"cluster": cluster, "user": user, "context": context}
        self._open.ensure_present({"name": name, "current": current, **entries})

    def ensure_absent(self, name: str) -> None:
        """Removes the context, cluster and user called `name`, but none that a context needs."""
        self._notes["warnings"] += self._open.ensure_absent(name)

    @property
    def outcome(self) -> Outcome:
        """The changes so far; after an `edit`, those that were saved."""
        native = self._native
        outcome = self._saved or {"changes": native.changes(), "warnings": native.warnings()}
        notes = {key: [*outcome.get(key, ()), *notes] for key, notes in self._notes.items()}
        return Outcome(outcome | notes)

    @property
    def grant(self) -> Grant | None:
        """The access that a cluster gave in the last `generate`, if that went `via` one."""
        return self._grant

    def diff(self) -> str:
        """A unified diff of the changes, with secrets masked."""
        return self._native.diff()

    def to_bytes(self) -> bytes:
        """The file's new contents, with its secrets."""
        return self._native.to_bytes()

    def to_dict(self, *, raw: bool = False) -> dict[str, Any]:
        """What the document says. Secrets are masked unless `raw`."""
        return self._native.to_dict(raw)

    def __repr__(self) -> str:
        return f"<Document with {len(self.outcome.changes)} changes>"


@contextmanager
def edit(
    path: StrPath | EllipsisType = ...,
    *,
    optional_path: StrPath | None = None,
    dry_run: bool = False,
    lock_timeout: Duration | None = None,
    owner: str | int | None = None,
    group: str | int | None = None,
    mode: str | None = None,
    repair: bool = False,
) -> Iterator[Document]:
    """Changes a kubeconfig under kubectl's lock. A missing file reads as empty.

    With no `path`, that is the first file of `KUBECONFIG` that exists, or `~/.kube/config`.
    As in `load`, only `optional_path` may be `None`.
    The file is replaced in one step when the `with` block ends, and not at all if that raises.
    It keeps its owner, group and mode (such as `"0640"`) unless they are given; a new one is 0600.
    With `repair`, a file that is not a valid kubeconfig reads as empty too.
    """
    chosen = chosen_paths(path, optional_path)
    file = _native.default_file() if chosen is None else chosen
    native = _native.Document.open(file, (dry_run, lock_timeout), repair)
    document, saved = Document(native), dict[str, Any](changes=[], warnings=[])
    document._dry_run = dry_run
    try:
        yield document
        saved = native.commit({"owner": owner, "group": group, "mode": mode})
    finally:
        native.close()
        document._saved = saved


class Files(Commands[Outcome]):
    """The files that `load(paths)` reads. Each command is saved at once, where kubectl would."""

    def __init__(
        self,
        paths: StrPath | Sequence[StrPath] | EllipsisType = ...,
        *,
        optional_path: StrPath | None = None,
        dry_run: bool = False,
        lock_timeout: Duration | None = None,
    ) -> None:
        self._paths = chosen_paths(paths, optional_path)
        self._writing = (dry_run, lock_timeout)

    def _run(self, command: tuple[str, object, object]) -> Outcome:
        return Outcome(_native.edit_files(self._paths, command, self._writing))


def merge(
    sources: Sources,
    *,
    into: StrPath | None = None,
    overwrite: bool = False,
    domain: str | None = None,
    name: str | None = None,
    server: str | None = None,
    trusted: bool | None = None,
    dry_run: bool = False,
) -> Document:
    """Merges kubeconfigs as `Document.merge` does, `into` a file or else into a new document."""
    with _target(into, dry_run) as document:
        document.merge(
            sources, overwrite=overwrite, domain=domain, name=name, server=server, trusted=trusted
        )
    return document


def generate(
    domain: str = "",
    *,
    into: StrPath | None = None,
    dry_run: bool = False,
    **options: Unpack[GenerateOptions],
) -> Document:
    """Makes one cluster's entries from `GenerateOptions`, in the file `into` or a new document."""
    with _target(into, dry_run) as document:
        document._dry_run = dry_run
        document.generate(domain, **options)
    return document


def _target(path: StrPath | None, dry_run: bool) -> AbstractContextManager[Document]:
    return nullcontext(Document()) if path is None else edit(path, dry_run=dry_run)
