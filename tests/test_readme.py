"""The README's first command. test_docs.py runs its other examples."""

import shlex

from peers.pages import examples
from peers.programs import ROOT


def test_the_first_command_writes_kubeconfigs(kubeconf, kubectl, tmp_path):
    cargo, arguments = examples("../README.md", "sh")[0].split(" -- ")
    assert cargo == "cargo run -p kubeconf-cli"
    (tmp_path / "kubeconf-cli").symlink_to(ROOT / "kubeconf-cli")
    kubeconf(*shlex.split(arguments))
    current = kubectl("config", "current-context", "--kubeconfig", "out/shop-east.config")
    assert current.stdout == "shop-east.example.org\n"
