"""The core's imports run one way, as docs/design.md says."""

import re

from peers.programs import ROOT


def test_the_host_does_not_reach_up_to_the_network():
    files = list((ROOT / "kubeconf-core/src/host").rglob("*.rs"))
    # A method that `client` adds to a type needs no import, but it needs the feature.
    upward = re.compile(r'\bclient::|feature = "client"')
    assert files and [file.name for file in files if upward.search(file.read_text())] == []
