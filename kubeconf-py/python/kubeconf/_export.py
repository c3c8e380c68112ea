"""A kubeconfig on disk, for as long as a child process needs it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import _native


@contextmanager
def kubeconfig_file(target: _native.Target, run_plugin: bool) -> Iterator[Path]:
    contents = target.to_kubeconfig(run_plugin)
    # This folder is in memory, and is emptied at logout.
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    parent = runtime if os.path.isabs(runtime) and os.access(runtime, os.W_OK) else None
    # kubectl puts its lock beside the file, so the file gets a folder of its own.
    folder, process = tempfile.mkdtemp(prefix="kubeconf-", dir=parent), os.getpid()
    try:
        yield _native.write_private_file(folder, contents)
    finally:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)
