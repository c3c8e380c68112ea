"""The example that takes kubectl's flags, run as a plugin of kubectl."""

import os

import pytest

from peers.programs import BUILD, ROOT, Program


@pytest.fixture
def pods(tmp_path):
    return Program(BUILD / "examples/kubectl-pods", tmp_path)


def test_kubectl_runs_it_and_the_flags_reach_the_server(kubectl, apiserver, real):
    apiserver.kubectl("create", "namespace", "plugged")
    apiserver.kubectl("create", "serviceaccount", "default", "-n", "plugged")
    apiserver.kubectl("run", "web", "--image=none", "-n", "plugged")
    env = {"PATH": f"{BUILD / 'examples'}{os.pathsep}{os.environ['PATH']}"}
    flags = ["pods", "--kubeconfig", real(apiserver.admin.user), "-n", "plugged"]
    assert kubectl(*flags, env=env).stdout == "web\n"
    assert "someone" in kubectl(*flags, "--as", "someone", env=env, code=1).stderr


def test_its_messages_are_sentences_that_name_flags(pods, apiserver, real):
    file = real(apiserver.admin.user)
    assert pods("--kubeconfig", file, "--as=", code=1).stderr.startswith("Error: --as is empty; ")
    assert "pass --kubeconfig or --server" in pods(code=1).stderr
    assert "hunter2" not in pods("--token", "Bearer", "hunter2", code=2).stderr


def test_it_is_under_twenty_lines():
    assert len((ROOT / "kubeconf-core/examples/kubectl-pods.rs").read_text().splitlines()) < 20
