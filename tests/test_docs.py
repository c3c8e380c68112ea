"""Runs the examples of the README and of each page under docs/, in order, in one scratch folder.

A ```sh block is run by bash and a ```python block by Python; the blocks of a page share their
variables. A ```text block straight after one is its standard output. A block with title="NAME" is
saved as that file, or changes it if it is a ```diff. ```rust blocks are doctests of kubeconf-core.

A ```console block that shows any output is run one command at a time, and shows all that a terminal
would. Dates, the time left and the width of columns may differ, and "..." at the end of a line
leaves text out. A command has to succeed, unless it prints "error:" or the next one is `echo $?`.

A page that has <!-- needs: NAME --> starts with what the function NAME in peers/scenes.py sets up.
"""

import contextlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from peers import scenes
from peers.apiserver import ApiServer
from peers.controllers import csr_signer
from peers.pages import FENCE, Block, blocks, commands, patched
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
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def steps(text):
    """A page's files and examples, with a block of its own for each command of a console."""
    files = {}
    for block in blocks(text):
        if block.title:
            is_diff = block.language == "diff"
            files[block.title] = patched(files[block.title], block.code) if is_diff else block.code
            yield block._replace(code=files[block.title])
        elif block.language in ("sh", "python"):
            yield block
        elif block.language == "console" and any(output for _, output in commands(block.code)):
            for command, output in commands(block.code):
                yield Block("console", None, command, output)


def script(page, scratch):
    """A bash script for all of a page's steps, each of which prints to `<index>.out`."""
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
        elif "auth can-i" in block.code:
            # A binding takes a moment to reach the server's authorizer.
            ask = f". {source} > {output} 2>&1 || true"
            is_expected = f'[ "$(cat {output})" = {shlex.quote(block.output.strip())} ]'
            lines.append(f"for _ in $(seq 50); do {ask}; {is_expected} && break; sleep 0.1; done")
        elif block.code == "echo $?\n":
            lines.append(f'echo "$status" > {output}')
        else:
            # Through a pipe, since kubeconf takes a file on its output for the user's kubeconfig.
            lines.append(f"status=0; . {source} > >(cat > {output}) 2>&1 || status=$?; wait $!")
            following = [step.code for step in page[index + 1 : index + 2]]
            if following != ["echo $?\n"]:
                comparison = "!=" if "error:" in block.output else "="
                lines.append(
                    f"[ $status {comparison} 0 ] || {{ cat {source} {output}; exit 1; }} >&2"
                )
    return "\n".join(lines)


def steady(output):
    """`output` without what changes from one run to the next."""
    output = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z( +-?\d+[dhms]\b)?", "DATE", output)
    return re.sub(r" +", " ", output).replace(" \n", "\n")


def shows(expected, output):
    pattern = re.escape(steady(expected)).replace(re.escape("...\n"), r"(?:.*\n)*")
    return re.fullmatch(pattern, steady(output)) is not None


def has_examples(page):
    text = page.read_text()
    return "<!-- run by:" not in text and any(not step.title for step in steps(text))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A server for the guides alone, since they give rights to users that other tests have too."""
    controllers = "--controllers=csrsigning,clusterrole-aggregation"
    server = ApiServer(tmp_path_factory.mktemp("cluster"))
    with server.running(), csr_signer(server, controllers):
        yield server


@pytest.mark.parametrize("path", list(filter(has_examples, PAGES[1:])), ids=name_of)
def test_examples_run_and_print_what_the_page_says(path, tmp_path, request):
    check_examples(path.read_text(), tmp_path, request)


def test_the_readmes_jobs(tmp_path, request):
    """The commands above them build and test the project."""
    _, jobs = (ROOT / "README.md").read_text().split("\n## ", 1)
    check_examples(jobs, tmp_path, request)


def check_examples(text, tmp_path, request):
    folder, scratch = tmp_path / "work", tmp_path / "blocks"
    folder.mkdir()
    scratch.mkdir()
    search_path = f"{KUBECONF.parent}:{find('kubectl').parent}:/usr/bin:/bin"
    env = {"PATH": search_path, "PYTHONPATH": PYTHON_SOURCE, "REPO": ROOT}
    bash = Program(Path(shutil.which("bash")), tmp_path)

    with contextlib.ExitStack() as stack:
        scene = scenes.Scene(folder, env, request.getfixturevalue, stack)
        for need in re.findall(r"<!-- needs: (\w+) -->", text):
            getattr(scenes, need)(scene)
        page = list(steps(scene.on_this_host(text)))
        bash("-c", script(page, scratch), cwd=folder, env=env, timeout=300)

    wrong = []
    for index, block in enumerate(page):
        if block.title or block.output is None:
            continue
        output = (scratch / f"{index}.out").read_text()
        is_right = (
            shows(block.output, output) if block.language == "console" else block.output == output
        )
        if not is_right:
            wrong.append(f"$ {block.code}{output}but the page says:\n{block.output}")
    assert not wrong, "\n".join(wrong)


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_to_files_and_headings(path):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", path.read_text())):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
