import json
import shutil
from pathlib import Path

import pytest

from peers.programs import KUBECONF, Program, find


@pytest.fixture(params=["bash", "zsh"])
def shell(request, tmp_path):
    return Program(find("zsh") if request.param == "zsh" else Path(shutil.which("bash")), tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "-o ut'\"$(touch ran)`touch ran`*!\\"


@pytest.fixture
def apply(kubeconf, tmp_path, out):
    """Applies an inventory with these stems; those in `absent` are retired."""

    def apply(*stems, absent=(), folder=out, **more):
        services = {
            f"ns{index}": {
                "ensure": "absent" if stem in absent else "present",
                "usernames": [{"name": f"user{index}", "kubeconfig": stem}],
            }
            for index, stem in enumerate(stems)
        }
        cluster = {"group": "g", "server": "https://127.0.0.1:1", "issuer": "ca"}
        inventory = {
            "version": 1,
            "include_admin": True,
            "issuers": {"ca": {"local": {"create": True}}},
            "clusters": {"east": cluster | {"aliases": ["live-1"]}},
            "services": {"g": services},
        }
        (tmp_path / "inventory.yaml").write_text(json.dumps(inventory | more))
        kubeconf("apply", "inventory.yaml", "--out", folder, umask=0o077)

    return apply


@pytest.fixture
def setup(shell, out):
    """The line that starts a strict shell's use of `out`, and the variables that it needs."""
    init = f'"$PROGRAM" shell-init {shell.path.name} --dir="$OUT"'
    return f'set -u; eval "$({init})"', {"PROGRAM": KUBECONF, "OUT": out.name}


@pytest.fixture(autouse=True)
def nothing_is_expanded(tmp_path):
    yield
    assert list(tmp_path.rglob("ran")) == []
