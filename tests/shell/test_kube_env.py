"""`kube_env` and its helpers, called from scripts."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from peers.programs import KUBECONF

SHOW = "printenv KUBECONFIG K8S_SERVICE K8S_CLUSTER TILLER_NAMESPACE"


@pytest.fixture
def run(shell, setup):
    line, env = setup

    def run(script, *args, more_env=None, **options):
        command = ["-c", f"{line}\n{script}", "shell", *args]
        return shell(*command, env=env | (more_env or {}), **options)

    return run


@pytest.mark.parametrize("stem", ["shop", "a b", "it's", '"', "$(touch ran)", "*", "--help", "é"])
def test_selects_a_file_from_any_directory(run, apply, out, stem):
    apply(stem)
    done = run(f'cd home; kube_env "$1" live-1; {SHOW}; kube_env_prompt', stem)
    file = out / f"{stem}-live-1.config"
    assert done.stdout.split("\n") == [str(file), stem, "live-1", "ns0", f"[{stem}/live-1] "]
    assert done.stderr == ""


def test_admin_and_clearing(run, apply):
    apply()
    script = f"kube_env admin east; echo $TILLER_NAMESPACE; kube_env_clear; kube_env_prompt; {SHOW}"
    assert run(script, code=1).stdout == "kube-system\n"


def test_the_prompt_is_silent_once_kubeconfig_is_another(run, apply):
    apply("shop")
    assert run("kube_env shop east; KUBECONFIG=/other:$KUBECONFIG; kube_env_prompt").stdout == ""


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ([], 2, "usage"),
        (["shop", "east", "more"], 2, "usage"),
        (["shpo", "east"], 1, 'did you mean "shop"'),
        (["shop", "west"], 1, "its clusters are east, live-1"),
        (["shop-live", "1"], 1, "does not exist"),
        (["pki/../shop", "east"], 1, "does not exist"),
        (["", ""], 1, "does not exist"),
        (["lost", "east"], 1, "does not exist; run `kubeconf apply`"),
        (["a:b", "east"], 1, "without a colon"),
    ],
)
def test_a_failed_call_changes_nothing(run, apply, out, args, status, message):
    apply("shop", "lost", "a:b")
    (out / "lost-east.config").unlink()
    done = run(f'kube_env admin live-1; {SHOW}; kube_env "$@"; echo "status $?"; {SHOW}', *args)
    before, after = done.stdout.split(f"status {status}\n")
    assert before == after != ""
    assert message in done.stderr


def test_a_file_from_elsewhere_can_be_selected(run, out):
    out.mkdir()
    (out / "old-east.config").touch()
    assert run("kube_env old east; echo $TILLER_NAMESPACE").stdout == "old\n"


def test_without_a_folder_there_is_only_completion(shell, kubeconf):
    script = kubeconf("shell-init", shell.path.name).stdout
    done = shell("-c", 'set -eu; eval "$1"; typeset -f _kubeconf', "shell", script)
    assert "__complete" in done.stdout
    assert "kube_env()" not in script


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two accounts")
def test_an_ordinary_user_after_roots_apply(run, apply):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        env = {"PROGRAM": shutil.copy(KUBECONF, scratch), "OUT": f"{scratch}/out"}
        apply("shop", folder=env["OUT"], user_defaults={"group": "54321", "mode": "0640"})
        script = "kube_env shop east; kube_env admin east; echo $? $K8S_SERVICE"
        account = {"user": 54321, "group": 54321, "extra_groups": []}
        done = run(script, more_env=env, cwd=scratch, **account)
    assert done.stdout == "1 shop\n"
    assert "admin-east.config: Permission denied" in done.stderr
    assert "does not exist" not in done.stderr
