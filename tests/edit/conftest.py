import pytest

CONFIG = """\
# The keys to everything.
apiVersion: v1
kind: Config
clusters:
- name: east
  cluster:
    server: https://api.east.example.org
contexts:
- name: east
  context: {cluster: east, user: admin}
current-context: east
users:
- name: admin
  user:
    token: hunter2
"""


@pytest.fixture
def config(tmp_path):
    """A kubeconfig, alone in its folder."""
    (tmp_path / "kube").mkdir()
    path = tmp_path / "kube/config"
    path.write_text(CONFIG)
    return path
