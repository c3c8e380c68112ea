"""`salt-call --local`, cut off from the network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib

from peers.programs import PYTHON_SOURCE, ROOT, Program, has_no_network, unavailable

SETTINGS = {
    "id": "lab",
    "file_client": "local",
    "master_type": "disable",
    "enable_fqdns_grains": False,
    "enable_gpu_grains": False,
    "metadata_server_grains": False,
    "grains_blacklist": ["fqdns", "fqdn_ip4", "fqdn_ip6", "dns"],
}
CURRENT = Path(sys.executable).with_name("salt-call")
LONG_TERM = ROOT / ".tools/salt-lts/bin/salt-call"
# Whatever its settings, Salt looks up the host's name.
WITHOUT_DNS = 'mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$@"'


def _namespaces():
    """The `unshare` command that gives private mounts and no network."""
    for flags in ("-mn", "-rmn"):
        command = [shutil.which("unshare"), flags]
        if command[0] and subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    pytest.skip("Salt is run only in mount and network namespaces, which this user cannot make")


def _announce(folder):
    """Declares the checkout's entry point in `folder`, as installing the wheel would."""
    project = tomllib.loads((PYTHON_SOURCE.parent / "pyproject.toml").read_text())["project"]
    [(name, module)] = project["entry-points"]["salt.loader"].items()
    metadata = folder / "kubeconf_py-0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[salt.loader]\n{name} = {module}\n")


class Salt:
    def __init__(self, folder, shares_network=False, program=CURRENT):
        """With `shares_network`, it reaches the servers of a test that is itself cut off."""
        self.program = program
        if not self.program.exists():
            unavailable(f"{program} is missing: run `make tools systems-tools`")
        unshare, self._flags = _namespaces()
        if shares_network:
            assert has_no_network()
            self._flags = self._flags.replace("n", "")
        self._unshare, self.folder = Program(Path(unshare), folder), folder
        for name in ("etc", "states", "pillar"):
            (folder / name).mkdir()
        (folder / "nsswitch.conf").write_text("hosts: files\npasswd: files\ngroup: files\n")
        _announce(folder / "packages")
        roots = {
            "root_dir": str(folder / "root"),
            "file_roots": {"base": [str(folder / "states")]},
            "pillar_roots": {"base": [str(folder / "pillar")]},
        }
        (folder / "etc/minion").write_text(json.dumps(SETTINGS | roots))
        (folder / "pillar/top.sls").write_text("base: {'*': [data]}")
        self.pillar("{}")

    def pillar(self, text):
        (self.folder / "pillar/data.sls").write_text(text)

    def run(self, *args, code=0):
        call = [self.program, "--local", "-c", self.folder / "etc", "--retcode-passthrough"]
        command = [self._flags, "sh", "-c", WITHOUT_DNS, "sh", *call, "--out", "json", *args]
        env = {"PYTHONPATH": f"{PYTHON_SOURCE}:{self.folder}/packages"}
        return self._unshare(*command, env=env, code=code, timeout=300)

    def call(self, *args, code=0):
        return json.loads(self.run(*args, code=code).stdout)["local"]

    def apply(self, text, *args, code=0):
        """Apply a state file, and give each state's result by its id."""
        (self.folder / "states/test.sls").write_text(text)
        results = self.call("state.apply", "test", *args, code=code)
        return {result["__id__"]: result for result in results.values()}
