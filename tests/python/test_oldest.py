"""The tests of the clients again, with the oldest Python and libraries that are supported."""

import os
import re
from pathlib import Path

from peers.programs import BUILD, KUBECONF, ROOT, Program, unavailable

OLDEST = Path(os.environ.get("KUBECONF_TEST_OLDEST", ROOT / ".tools/oldest"))


def test_the_pins_are_the_versions_that_the_package_claims():
    project = (ROOT / "kubeconf-py/pyproject.toml").read_text()
    extras = project.split("[project.optional-dependencies]")[1].split("\n\n")[0]
    claimed = re.findall(r'"([\w-]+)(?:\[\w+\])?>=([\d.]+)"', extras)
    pinned = (ROOT / "tests/oldest-requirements.txt").read_text().split()
    assert len(claimed) == extras.count('"') // 2
    assert [it for it in claimed if "==".join(it) not in pinned] == []


def test_the_clients_work_with_the_oldest_libraries(tmp_path):
    if not (OLDEST / "bin/python").exists():
        unavailable("the oldest libraries are missing: install micromamba, then run `make tools`")
    files = [
        ROOT / f"tests/python/test_{name}.py"
        for name in ("adapters", "clients", "serving", "alike")
    ]
    others = "not command and not Rust and not stalled_handshake"
    options = [
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "-k",
        others,
        f"--basetemp={tmp_path / 'inner'}",
    ]
    env = {"CI": "1", "CARGO_TARGET_DIR": BUILD.parent, "KUBECONF_TEST_BINARY": KUBECONF}
    python = Program(OLDEST / "bin/python", tmp_path)
    done = python("-m", "pytest", *options, *files, env=env, code=None, timeout=900)
    assert done.returncode == 0, done.stdout
