import json

import pytest

from peers.recorder import Recorder


@pytest.fixture(scope="session")
def recorder(tmp_path_factory):
    with Recorder(tmp_path_factory.mktemp("recorder")).running() as running:
        yield running


@pytest.fixture
def write_config(tmp_path, recorder):
    """Writes a kubeconfig of one context, for the recorder, with more fields in its entries."""

    def write(path="home/.kube/config", cluster=None, user=None, context=None):
        trust = {"server": recorder.https[0], "certificate-authority": str(recorder.authority.cert)}
        config = {
            "current-context": "x",
            "clusters": [{"name": "c", "cluster": trust | (cluster or {})}],
            "users": [{"name": "u", "user": {"token": "written"} if user is None else user}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"} | (context or {})}],
        }
        file = tmp_path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(config, indent=1))
        return file

    return write
