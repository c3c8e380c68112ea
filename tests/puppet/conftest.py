import pytest

from peers.puppet import Puppet


@pytest.fixture
def puppet(tmp_path):
    return Puppet(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def whoami(kubectl):
    return lambda file: kubectl.json("--kubeconfig", file, "auth", "whoami")["status"]["userInfo"]
