"""Edits and merges of thousands of files, which must stay linear."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import inputs
from measure import PEERS, RELEASE, Bench, Command, Cost

KUBECONF = RELEASE / "kubeconf"
COUNTS = (100, 1000, 4000)
SAME_NAMES = """\
clusters: [{{name: default, cluster: {{server: 'https://127.0.0.1:{port}'}}}}]
users: [{{name: default, user: {{token: token-{port}}}}}]
contexts: [{{name: default, context: {{cluster: default, user: default}}}}]
"""


def switching(folder: Path, count: int) -> Iterator[Callable[[], Cost]]:
    """`use-context` among `count` files, by kubeconf and then by kubectl."""
    inputs.write(folder, "files", count)
    # Full paths would pass the system's limit on one variable.
    files = os.pathsep.join(f"{index}.config" for index in range(count))
    bench = Bench(folder, {"KUBECONFIG": files})
    before: Command = [KUBECONF, "use-context", "admin@cluster-1"]
    programs: list[Command] = [[KUBECONF], [PEERS / "kubectl", "config"]]
    for program in programs:
        yield partial(bench.process, [*program, "use-context", "admin@cluster-2"], before)


def merging(folder: Path, count: int) -> Callable[[], Cost]:
    """A merge of `count` files that all have the same names and host."""
    folder.mkdir()
    names = [str(index) for index in range(count)]
    for name in names:
        (folder / name).write_text(SAME_NAMES.format(port=1024 + int(name)))
    return partial(Bench(folder).process, [KUBECONF, "merge", *names])
