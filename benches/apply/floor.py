"""Print the seconds that only writing an output folder takes: floor.py EXISTING NEW.

It copies EXISTING's files from memory as any atomic, durable writer must: each to a temporary
name, one sync of the file system, the renames, and a sync of each folder. Linux only.
"""

import ctypes
import os
import sys
import time
from pathlib import Path


def write_all(files: dict[str, bytes], folders: set[Path]) -> None:
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for path, contents in files.items():
        file = os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o640)
        os.write(file, contents)
        os.close(file)
    handles = [os.open(folder, os.O_RDONLY) for folder in folders]
    if ctypes.CDLL(None, use_errno=True).syncfs(handles[0]) != 0:
        raise OSError(ctypes.get_errno(), "syncfs failed")
    for path in files:
        os.rename(f"{path}.new", path)
    for handle in handles:
        os.fsync(handle)


if __name__ == "__main__":
    existing, new = map(Path, sys.argv[1:])
    found = (path for path in existing.rglob("*") if path.is_file())
    files = {str(new / path.relative_to(existing)): path.read_bytes() for path in found}
    folders = {Path(path).parent for path in files}
    start = time.perf_counter()
    write_all(files, folders)
    print(f"{time.perf_counter() - start:.4f}")
