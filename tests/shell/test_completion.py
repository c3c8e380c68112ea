"""Tab after `kubeconf`, in each real shell."""

import json
import shutil
from pathlib import Path

import pytest

from peers.programs import KUBECONF, Program, find
from peers.terminal import PROMPT, terminal_of

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/"
AWKWARD = ["b'c", 'c"d', "d$(touch ran)", "e*", "g`touch ran`", "h!h", "i@j=k", "lé", "m\\n", "z b"]


def write(path, **lists):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({key: [{"name": it} for it in lists[key]] for key in lists}))


@pytest.fixture(params=["bash", "zsh", "fish"])
def completed(request, tmp_path):
    name = request.param
    shell = Program(Path(shutil.which(name)) if name == "bash" else find(name), tmp_path)
    contexts = [f"{ARN}shop3", f"{ARN}web", *AWKWARD, "x\nforged", "y\x1b[2J", "--kubeconfig=x"]
    write(shell.home / ".kube/config", contexts=contexts, clusters=["east"], users=["admin"])
    write(shell.home / "other.yaml", contexts=["only"], clusters=["p q", "p$r"])
    with terminal_of(shell, {"PROGRAM": KUBECONF}) as terminal:
        if name == "fish":
            terminal.enter(
                f"function fish_prompt; printf '{PROMPT}'; end; set fish_autosuggestion_enabled 0; "
                "$PROGRAM shell-init fish | source; "
                "function kubeconf; printf '%s\\n' $argv > arguments; end"
            )
        else:
            terminal.enter(
                f'PS1=\'{PROMPT}\'; set -u; eval "$("$PROGRAM" shell-init {name})"; '
                "kubeconf() { printf '%s\\n' \"$@\" > arguments; }"
            )
        yield lambda keys: terminal.completed(f"kubeconf {keys}")


def test_commands_and_flags(completed):
    assert completed("li\t--expi\t") == ["lint", "--expires-within"]
    assert completed("config get-u\t-o na\t") == ["config", "get-users", "-o", "name"]
    assert completed("view -o jsonpath-f\tx") == ["view", "-o", "jsonpath-file=x"]


def test_names(completed):
    assert completed("use-context ar\tsh\t") == ["use-context", f"{ARN}shop3"]
    assert completed(f"config use {ARN}w\t")[-1] == f"{ARN}web"
    assert completed(f"view --minify --context={ARN}s\t")[-1] == f"--context={ARN}shop3"
    assert completed("get-contexts --no-headers l\th\t")[-2:] == ["lé", "h!h"]
    assert completed("set-context l\t--cluster \t--user \t")[2:] == [
        "--cluster",
        "east",
        "--user",
        "admin",
    ]
    assert completed("delete-user \t") == ["delete-user", "admin"]
    assert completed("set-cluster \t") == ["set-cluster", "east"]


def test_the_kubeconfig_on_the_line(completed):
    assert completed("use-context --kubeconfig home/other.yaml \t")[-1] == "only"
    assert completed("--kubeconfig ~/other.yaml config use-context \t")[-1] == "only"
    assert completed('use-context --kubeconfig="$HOME/other.yaml" \t')[-1] == "only"
    assert completed("use-context --kubeconfig - q\t")[-1] == "q"
    assert completed("delete-cluster --kubeconfig ~/other.yaml p\\ \t")[-1] == "p q"


def test_paths_are_left_to_the_shell(completed):
    assert completed("view --kubeconfig home/oth\t")[-1] == "home/other.yaml"
    assert completed("view --kubeconfig=home/oth\t")[-1] == "--kubeconfig=home/other.yaml"
    assert completed("merge home/oth\t")[-1] == "home/other.yaml"
    assert completed("use-context home/oth\t")[-1] == "home/oth"


def test_awkward_names_stay_text(completed):
    for name in AWKWARD:
        assert completed(f"use-context {name[0]}\t") == ["use-context", name]
    for keys, name in [("'z ", "z b"), ('"z ', "z b"), ("i@j", "i@j=k"), ("'d$", "d$(touch ran)")]:
        assert completed(f"use-context {keys}\t") == ["use-context", name]
    assert completed("use-context forg\t") == ["use-context", "forg"]


def test_fish_has_no_kube_env(kubeconf):
    assert kubeconf("shell-init", "fish", "--dir=out", code=1).stdout == ""
