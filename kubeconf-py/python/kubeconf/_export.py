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
    # kubectl puts its lock beside the file, so the file gets a folder of its own.
    folder = tempfile.mkdtemp(prefix="kubeconf-", dir=_native.runtime_folder())
    process = os.getpid()
    try:
        yield _native.write_private_file(folder, contents)
    finally:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)
