"""The core's imports run one way, from the top of `LAYERS` down."""

import re
from graphlib import TopologicalSorter

from peers.programs import ROOT

SOURCE = ROOT / "kubeconf-core/src"

# A module belongs to the longest of these paths that it starts with.
LAYERS = [
    ["bindings", "clap"],
    ["fleet::running", "client::access"],
    ["signers::clients"],
    ["client"],
    ["host::credentials"],
    ["client::transport"],
    ["host"],
    ["formats"],
    ["fleet", "generate", "lint", "signers", "edit", "loading", "naming", "pki"],
    ["model"],
    ["text"],
    ["error"],
]
LAYER_OF = {part: number for number, layer in enumerate(LAYERS) for part in layer}


def part_of(path):
    for length in (2, 1):
        if (part := "::".join(path[:length])) in LAYER_OF:
            return part
    return None


def paths_in(code, module):
    """The paths of the crate that `code` uses. A re-export only says where callers find an item."""
    code = re.sub(r"//.*", "", code.split("#[cfg(test)]\nmod tests {")[0])
    code = re.sub(r"\bpub use [^;]*;", "", code)
    for start, names in re.findall(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^;]*)\})?", code):
        path = list(module)
        for word in start.split("::"):
            path = [] if word == "crate" else path[:-1] if word == "super" else [*path, word]
        for name in names.split(","):
            yield [*path, *re.findall(r"\w+", name)]


def imports():
    found = {part: set() for part in LAYER_OF}
    for file in SOURCE.rglob("*.rs"):
        module = [word for word in file.relative_to(SOURCE).with_suffix("").parts if word != "mod"]
        if module == ["lib"] or "tests" in module:
            continue
        used = {part_of(path) for path in paths_in(file.read_text(), module)}
        found[part_of(module)] |= used - {part_of(module), None}
    return found


def test_each_module_imports_only_from_its_own_layer_and_below():
    imported = imports()
    assert "client::transport" in imported["client"]
    pairs = [(user, used) for user in imported for used in imported[user]]
    assert [(user, used) for user, used in pairs if LAYER_OF[used] < LAYER_OF[user]] == []
    # This raises an error for a cycle within a layer.
    TopologicalSorter(imported).prepare()


def test_the_host_does_not_reach_up_to_the_network():
    files = [file for file in (SOURCE / "host").rglob("*.rs") if "credentials" not in file.parts]
    # A method that a higher layer adds to a type needs no import, but it needs the feature.
    upward = re.compile(r'\bclient::|feature = "client"')
    assert files and [file.name for file in files if upward.search(file.read_text())] == []
