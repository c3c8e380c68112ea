"""The examples of the README and of the pages under docs/."""

import itertools
import re
from typing import NamedTuple

from peers.programs import ROOT

FENCE = re.compile(r'^```(\w*)[^\n]*?(?: title="([^"]+)")?\n(.*?)^```\n', re.MULTILINE | re.DOTALL)
# A command starts after "$ ", and goes on past each line that ends with a backslash or a pipe.
COMMAND = re.compile(r"^\$ ((?:.*[\\|]\n)*.*\n)", re.MULTILINE)
EXAMPLE_SERVER = "https://127.0.0.1:6443"
# The guides' name for the same server.
GUIDES_SERVER = "https://k8s.example.org:6443"


class Block(NamedTuple):
    language: str
    title: str | None
    code: str
    output: str | None


def blocks(text):
    for fence, following in itertools.pairwise([*FENCE.finditer(text), None]):
        adjacent = following and not text[fence.end() : following.start()].strip()
        is_output = adjacent and following[1] == "text" and not following[2]
        yield Block(*fence.groups(), following[3] if is_output else None)


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def commands(console):
    """The commands of a ```console block, each with what it prints."""
    _, *parts = COMMAND.split(console)
    return list(zip(parts[::2], parts[1::2], strict=True))


def patched(text, diff):
    """`text` after the change in a ```diff block."""
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert text.count(old) == 1, diff
    return text.replace(old, new)
