"""Runs the examples of each page under docs/, in order, in one scratch folder.

A ```sh block is run by bash and a ```python block by Python; the blocks of a page share their
variables. A ```text block straight after one is its output. A block with title="NAME" is saved as
that file. ```rust blocks are doctests of kubeconf-core.
"""

import contextlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from peers.controllers import csr_signer
from peers.pages import EXAMPLE_SERVER, blocks
from peers.programs import KUBECONF, PYTHON_SOURCE, ROOT, Program, find

# Runs a block with the variables that the earlier ones left, as one long-lived interpreter would.
PYTHON_SESSION = """
import contextlib, sys
scope = {}
for line in sys.stdin:
    source, output = line.split()
    with open(output, "w") as file, contextlib.redirect_stdout(file):
        exec(compile(open(source).read(), source, "exec"), scope)
    print(flush=True)
"""


def is_runnable(block):
    return block.language in ("sh", "python") and not block.title


def script(page, scratch):
    """A bash script for all of a page's blocks, each of which prints to `<index>.out`."""
    python = f"{shlex.quote(sys.executable)} -c {shlex.quote(PYTHON_SESSION)}"
    lines = ["set -e -o pipefail"]
    if any(block.language == "python" for block in page):
        lines.append(f"coproc PYTHON {{ {python}; }}")
    for index, block in enumerate(page):
        source, output = scratch / f"{index}.in", scratch / f"{index}.out"
        source.write_text(block.code)
        if block.title:
            name = shlex.quote(block.title)
            lines.append(f'mkdir -p "$(dirname {name})"; cp {source} {name}')
        elif block.language == "sh":
            lines.append(f". {source} > {output}")
        elif block.language == "python":
            lines.append(f'echo {source} {output} >&"${{PYTHON[1]}}"; read -r -u "${{PYTHON[0]}}"')
    return "\n".join(lines)


PAGES = [
    page
    for page in sorted((ROOT / "docs").glob("*.md"))
    if any(map(is_runnable, blocks(page.read_text()))) and "<!-- run by:" not in page.read_text()
]


@pytest.mark.parametrize("path", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_says(path, tmp_path, request):
    folder, scratch = tmp_path / "work", tmp_path / "blocks"
    folder.mkdir()
    scratch.mkdir()
    text = path.read_text()
    if "<!-- needs: apiserver -->" in text:
        server = request.getfixturevalue("apiserver")
        text = text.replace(EXAMPLE_SERVER, server.url)
        for file in (server.ca.cert, server.ca.key, server.admin_config):
            shutil.copy(file, folder)
    page = list(blocks(text))
    search_path = f"{KUBECONF.parent}:{find('kubectl').parent}:/usr/bin:/bin"

    bash = Program(Path(shutil.which("bash")), tmp_path)
    env = {"PATH": search_path, "PYTHONPATH": PYTHON_SOURCE, "REPO": ROOT}
    with csr_signer(server) if "<!-- needs: signer -->" in text else contextlib.nullcontext():
        bash("-c", script(page, scratch), cwd=folder, env=env)

    for index, block in enumerate(page):
        if is_runnable(block) and block.output is not None:
            assert (scratch / f"{index}.out").read_text() == block.output, block.code


@pytest.mark.parametrize("path", [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
