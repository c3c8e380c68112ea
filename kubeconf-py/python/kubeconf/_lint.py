"""Finding what is wrong with kubeconfigs."""

from collections.abc import Sequence
from pathlib import Path
from types import EllipsisType

from . import _native
from ._loading import chosen_paths
from ._record import Field, Record, optional
from ._types import Duration, Paths, StrPath


class Finding(Record):
    """One thing that is wrong. `severity` is error or warning, and `str` gives one line."""

    code = Field(str)
    severity = Field(str)
    file = Field(optional(Path))
    line = Field(optional(int))
    message = Field(str)
    remedy = Field(str)
    _text: str

    def __str__(self) -> str:
        return self._text


class LintReport(Record):
    """The findings by file and line, and how many are errors and warnings."""

    findings: tuple[Finding, ...]
    errors = Field(int)
    warnings = Field(int)


def lint(
    paths: Paths | EllipsisType = ...,
    *others: Paths,
    optional_path: StrPath | None = None,
    trusted: bool | None = None,
    ignore: Sequence[str] = (),
    expires_within: Duration | None = None,
) -> LintReport:
    """Checks the files that `load` would read, without running a plugin or calling a server.

    Each argument is checked on its own, while the files of a list are merged as in `KUBECONFIG`.
    A file that cannot be read is a finding too. `ignore` lists the codes to leave out.
    Nothing that an untrusted kubeconfig names is opened; `trusted` and `optional_path` are as in
    `load`.
    """
    each = [chosen_paths(paths, optional_path), *map(chosen_paths, others)]
    report, lines = _native.lint(each, trusted, ignore, expires_within)
    findings = zip(report["findings"], lines, strict=True)
    return LintReport(report, findings=tuple(Finding(data, _text=line) for data, line in findings))
