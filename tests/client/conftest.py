import json

import pytest

from peers.certificates import Authority

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def real(config, apiserver):
    """Writes a kubeconfig for the real API server."""

    def write(user=None, server=apiserver.url, **cluster):
        return config(server, user, **{"certificate_authority": apiserver.ca.cert} | cluster)

    return write


class Plugin:
    """An exec plugin that runs `before`, then prints what it was last told to."""

    def __init__(self, folder):
        self._reply, self._log = folder / "reply.json", folder / "runs"
        self._log.touch()

    def user(self, before=":"):
        script = f"echo $$ >> {self._log}; {before}; cat {self._reply}"
        entry = {"apiVersion": EXEC_VERSION, "interactiveMode": "Never", "command": "sh"}
        return {"exec": entry | {"args": ["-c", script]}}

    def answer(self, **status):
        reply = {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}
        self._reply.write_text(json.dumps(reply))
        return self

    @property
    def runs(self):
        """The process id of each run."""
        return [int(line) for line in self._log.read_text().split()]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)
