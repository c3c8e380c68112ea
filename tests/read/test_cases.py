"""Files as other tools write them. `cargo test` checks each folder's `expected.json`."""

import json
import os
from pathlib import Path

import pytest
import yaml

from peers.fields import known

CASES = sorted((Path(__file__).parent / "cases").iterdir())
each_case = pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)


def options(folder):
    case = json.loads((folder / "case.json").read_text())
    return case["args"], {"cwd": folder, "env": {"KUBECONFIG": ":".join(case["kubeconfig"])}}


def make_absolute(config, folder):
    """kubectl leaves token files and plugins relative to the file that it flattened."""
    base = (folder.resolve() / options(folder)[1]["env"]["KUBECONFIG"].split(":")[0]).parent
    for user in (item["user"] for item in config["users"] or []):
        if "tokenFile" in user:
            user["tokenFile"] = os.path.normpath(base / user["tokenFile"])
        if "/" in user.get("exec", {}).get("command", ""):
            user["exec"]["command"] = os.path.normpath(base / user["exec"]["command"])


def check(kubeconf, folder):
    arguments, place = options(folder)
    if (folder / "expected.json").exists():
        expected = json.loads((folder / "expected.json").read_text())
        if "--flatten" in arguments:
            make_absolute(expected, folder)
        assert known(kubeconf.json("view", "--raw", *arguments, **place)) == expected, folder
    else:
        done = kubeconf("view", "--raw", *arguments, code=1, **place)
        assert done.stdout == "" and str(folder.resolve()) in done.stderr, folder


def test_outside_cases(kubeconf, outside_data):
    cases = sorted(outside_data.glob("cases/*/case.json"))
    assert cases
    for case in cases:
        check(kubeconf, case.parent)


@each_case
@pytest.mark.parametrize(
    ("command", "meaning"),
    [
        ("view --raw", lambda text: known(yaml.safe_load(text))),
        ("view --minify=true --merge --flatten -o json", lambda text: known(json.loads(text))),
        ("current-context", str),
        ("get-contexts", str),
        ("get-contexts --no-headers", str),
        ("get-users", str),
    ],
    ids=["yaml", "minified", "current", "table", "rows", "users"],
)
def test_commands_print_what_kubectl_prints(kubeconf, kubectl, folder, command, meaning):
    if (folder.name, command) == ("collision-shared-user-name", "view --raw"):
        command = "view"  # A raw view gives the second context its own user back.
    _, place = options(folder)
    theirs = kubectl("config", *command.split(), code=None, **place)
    ours = kubeconf(*command.split(), code=theirs.returncode, **place)
    if theirs.returncode == 0:
        expected = meaning(theirs.stdout)
        if "--flatten" in command:
            make_absolute(expected, folder)
        assert meaning(ours.stdout) == expected


@pytest.mark.parametrize("shape", ["kubeadm", "kops", "k3s", "rancher", "docker-desktop"])
@pytest.mark.parametrize("command", ["view", "view --raw", "view -o json", "get-contexts -o name"])
def test_ordinary_output_is_the_same_text(kubeconf, kubectl, shape, command):
    _, place = options(CASES[0].with_name(f"shape-{shape}"))
    arguments = command.split()
    assert kubeconf(*arguments, **place).stdout == kubectl("config", *arguments, **place).stdout
