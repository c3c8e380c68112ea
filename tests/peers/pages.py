"""The examples of a page under docs/ that take a peer to run."""

import re

from peers.programs import ROOT


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
