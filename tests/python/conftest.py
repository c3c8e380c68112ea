import contextlib
import json
import os
import sys
import textwrap
from pathlib import Path

import kubeconf
import pytest

from peers.certificates import Authority
from peers.programs import KUBECONF, PYTHON_SOURCE, Program
from peers.scripted import scripted


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    """The library runs in this process, which must see none of the developer's settings."""
    for name in list(os.environ):
        if name.startswith("KUBE") and "_TEST_" not in name or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(tmp_path):
    return Program(KUBECONF, tmp_path)


class Interpreter(Program):
    def environment(self, extra=None):
        return super().environment({"PYTHONPATH": PYTHON_SOURCE} | (extra or {}))

    @staticmethod
    def arguments(code):
        return "-c", "import kubeconf\n" + textwrap.dedent(code)

    def run(self, source, **options):
        return self(*self.arguments(source), **options)


@pytest.fixture
def python(tmp_path):
    """Another interpreter, for what would harm or be hidden by this one."""
    return Interpreter(Path(sys.executable), tmp_path)


@pytest.fixture
def plugin(tmp_path):
    """Gives a user whose plugin runs the shell commands `first`, then prints the file `answer`."""

    def user(first=""):
        script = f"cd {tmp_path}; echo $$ >> runs; {first}\ncat answer"
        version = "client.authentication.k8s.io/v1beta1"
        return {"exec": {"apiVersion": version, "command": "/bin/sh", "args": ["-c", script]}}

    return user


@pytest.fixture
def answer(tmp_path):
    """Sets the status that the plugin prints."""

    def write(**status):
        version = "client.authentication.k8s.io/v1beta1"
        reply = {"apiVersion": version, "kind": "ExecCredential", "status": status}
        (tmp_path / "answer").write_text(json.dumps(reply))

    return write


@pytest.fixture
def inventory(tmp_path):
    return {
        "version": 1,
        "output_dir": tmp_path / "out",
        "issuers": {"lab": {"local": {"create": True}}},
        "clusters": {"east": {"group": "main", "server": "https://east.test", "issuer": "lab"}},
        "services": {"main": {"shop": {"usernames": [{"name": "shop"}]}}},
    }


@pytest.fixture
def admin(apiserver):
    return kubeconf.load(apiserver.admin_config)


@pytest.fixture
def target(apiserver, tmp_path):
    def resolve(user, **cluster):
        return kubeconf.load(apiserver.write_config(tmp_path / "c", user, **cluster)).resolve()

    return resolve


@pytest.fixture
def fake(tmp_path, config):
    """Gives a scripted server, and a target for it."""
    ca = Authority(tmp_path)

    @contextlib.contextmanager
    def serve(script, user, **overrides):
        with scripted(script, tls=ca.server()) as server:
            loaded = kubeconf.load(config(f"{server.url}/prefix", user))
            yield server, loaded.resolve(certificate_authority=ca.cert, **overrides)

    return serve


@pytest.fixture(scope="session")
def large(apiserver):
    """The data of the ConfigMap python-large, which is large enough to be compressed."""
    data = {"text": "many words " * 30_000}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "python-large"}}
    apiserver.kubectl("create", "--filename=-", input=json.dumps(body | {"data": data}))
    return data
