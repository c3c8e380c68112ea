"""The core's imports run one way, as the table in docs/design.md says."""

import re
from graphlib import TopologicalSorter

from peers.programs import ROOT

SOURCE = ROOT / "kubeconf-core/src"


def rows():
    """Each module's row of the table, counted from the top."""
    page = (ROOT / "docs/design.md").read_text()
    table = page[page.index("| Layer |") :].split("\n\n")[0].splitlines()[2:]
    cells = (re.findall(r"`(\w+)`", row.split("|")[2]) for row in table)
    return {module: number for number, cell in enumerate(cells) for module in cell}


def imports():
    """The other modules that each names by a path from the crate's root, outside its tests."""
    found = {}
    for file in SOURCE.rglob("*.rs"):
        module = file.relative_to(SOURCE).parts[0].removesuffix(".rs")
        if module == "lib" or "tests" in (file.stem, file.parent.name):
            continue
        code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
        paths = " ".join(re.findall(r"\bcrate::(\w+|\{[^;]*\})", code))
        # The name `host` is the public one, which includes the layers above `machine`.
        assert module == "bindings" or not re.search(r"\bhost\b", paths), file
        names = re.findall(r"(?<!::)\b[a-z]\w*", paths.replace("machine", "host"))
        found.setdefault(module, set()).update(set(names) - {module})
    return {module: names & found.keys() for module, names in found.items()}


def test_each_module_imports_only_from_its_own_row_and_below():
    row, imported = rows(), imports()
    assert row.keys() == imported.keys() and "transport" in imported["client"]
    upward = [(it, name) for it in imported for name in imported[it] if row[name] < row[it]]
    assert upward == []
    # This raises an error for a cycle within a row.
    TopologicalSorter(imported).prepare()


def test_the_host_does_not_reach_up_to_the_network():
    files = list((SOURCE / "host").rglob("*.rs"))
    # A method that a higher layer adds to a type needs no import, but it needs the feature.
    upward = re.compile(r'\bclient::|feature = "client"')
    assert files and [file.name for file in files if upward.search(file.read_text())] == []
