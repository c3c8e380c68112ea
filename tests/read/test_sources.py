"""Where the configuration comes from: paths, pipes and the pod."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from peers.programs import Program

ACCOUNT = "secrets/kubernetes.io/serviceaccount"


@pytest.fixture
def bash(tmp_path, kubeconf):
    shell = Program(Path(shutil.which("bash")), tmp_path)
    return lambda script, **options: shell("-c", script, kubeconf.path, **options)


@pytest.mark.parametrize(
    "script",
    [
        '"$0" resolve --raw --kubeconfig <(cat config)',
        'KUBECONFIG=/dev/null:/dev/fd/7 "$0" resolve --raw 7< <(cat config)',
        'cat config | "$0" resolve --raw --kubeconfig -',
        'cat config | "$0" resolve --raw --kubeconfig /dev/stdin',
        'mkfifo pipe; cat config > pipe & "$0" resolve --raw --kubeconfig pipe',
        'mkfifo token; echo written > token & "$0" resolve --raw --run-plugin --kubeconfig piped',
        '"$0" resolve --raw --provider-block <(echo config_path: config)',
    ],
)
def test_pipes_work_as_paths(bash, write_config, script):
    write_config("config")
    write_config("piped", user={"tokenFile": "token"})
    assert "token: written\n" in bash(script).stdout


def test_unusable_items_of_a_list_are_reported_together(kubeconf, kubectl, write_config, tmp_path):
    write_config("sound")
    (tmp_path / "malformed").write_text("users: a")
    for item in ("home", "malformed", "sound/below"):
        kubectl("config", "view", env={"KUBECONFIG": f"sound:{item}"}, code=1)
    message = kubeconf(
        "view", env={"KUBECONFIG": "sound:home:malformed:sound/below"}, code=1
    ).stderr
    assert "3 faults" in message


def test_a_missing_explicit_file_is_an_error(kubeconf, write_config):
    write_config()
    assert "cannot read gone" in kubeconf("view", "--kubeconfig", "gone", code=1).stderr


def test_no_server_says_where_it_looked_and_nothing_is_written(kubeconf):
    assert f"{kubeconf.home}/.kube/config" in kubeconf("resolve", code=1).stderr
    assert list(kubeconf.home.iterdir()) == []


def test_without_home_the_working_directory_stands_in(kubeconf, kubectl, write_config):
    write_config(".kube/config")
    assert kubeconf("current-context", env={"HOME": ""}).stdout == "x\n"
    assert kubectl("config", "current-context", env={"HOME": ""}).stdout == "x\n"


@pytest.mark.parametrize(
    ("folder", "config", "token"),
    [
        (".", "link/config", "beside"),
        (".", "linked-config", None),
        ("link", "config", "beside"),
        ("real/deep", "config", "real"),
    ],
)
def test_paths_are_joined_as_text_through_symlinks(
    kubeconf, kubectl, recorder, write_config, tmp_path, folder, config, token
):
    write_config("real/deep/config", user={"tokenFile": "../token", "token": "fallback"})
    (tmp_path / "link").symlink_to("real/deep")
    (tmp_path / "linked-config").symlink_to("real/deep/config")
    (tmp_path / "token").write_text("beside")
    (tmp_path / "real/token").write_text("real")
    place = {"cwd": tmp_path / folder, "env": {"PWD": tmp_path / folder, "KUBECONFIG": config}}
    token = token or "fallback"
    assert recorder.probe(kubectl, **place)[0]["authorization"] == f"Bearer {token}"
    assert kubeconf.json("resolve", "--raw", **place)["token"] == token


@pytest.fixture
def in_pod(tmp_path, recorder):
    """Gives a program that runs with a service account, in a mount namespace of its own."""
    unshare = shutil.which("unshare")
    if not unshare or os.geteuid() != 0 or subprocess.run([unshare, "-m", "true"]).returncode:
        pytest.skip("a mount namespace needs root on Linux")
    account = tmp_path / "run" / ACCOUNT
    account.mkdir(parents=True)
    (account / "token").write_text("of-pod\n")
    (account / "namespace").write_text("of-pod\n")
    shutil.copy(recorder.authority.cert, account)
    host, port = recorder.https[1].removeprefix("https://").split(":")
    variables = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
    mount = ["-m", "sh", "-c", 'mount --bind run /var/run && exec "$@"', "sh"]
    return lambda program: (
        lambda *arguments, env=None, **options: Program(Path(unshare), tmp_path)(
            *mount, program.path, *arguments, env=variables | (env or {}), **options
        )
    )


@pytest.mark.parametrize("flags", ["", "--token=flag", "-n flag"])
@pytest.mark.parametrize("env", [{}, {"POD_NAMESPACE": "variable"}])
@pytest.mark.parametrize("config", ["none", "empty", "unselected", "no cluster", "whole", "named"])
def test_in_a_pod(kubeconf, kubectl, recorder, write_config, in_pod, config, env, flags):
    contexts = {"no cluster": {"cluster": "", "namespace": "own"}, "named": {"namespace": "own"}}
    file = write_config(context=contexts.get(config))
    if config in ("empty", "unselected"):
        unselected = json.loads(file.read_text()) | {"current-context": ""}
        file.write_text("" if config == "empty" else json.dumps(unselected))
    if config == "none":
        file.unlink()
    request, _ = recorder.probe(in_pod(kubectl), *flags.split(), env=env)
    ours = in_pod(kubeconf)("resolve", "--raw", "-o", "json", *flags.split(), env=env)
    settings = json.loads(ours.stdout)
    assert request["server"] == recorder.https[config not in ("whole", "named")]
    assert (settings["server"], settings["namespace"], f"Bearer {settings['token']}") == (
        request["server"],
        request["namespace"],
        request["authorization"],
    )


def test_a_pod_keeps_its_token_from_another_server(kubeconf, kubectl, recorder, in_pod):
    flags = ["--server", recorder.https[0], "--insecure-skip-tls-verify", "--username=me"]
    assert recorder.probe(in_pod(kubectl), *flags)[0]["authorization"].startswith("Basic")
    assert "token" not in json.loads(in_pod(kubeconf)("resolve", "-o", "json", *flags).stdout)


def test_flags_can_come_before_the_command(kubeconf):
    kubeconf("--kubeconfig=new", "set-cluster", "view", "--server=https://a.test")
    settings = kubeconf.json("--kubeconfig", "new", "--cluster", "view", "resolve", "-n", "web")
    assert (settings["server"], settings["namespace"]) == ("https://a.test", "web")


def test_an_empty_standard_input_is_not_taken_for_no_kubeconfig(kubeconf):
    flags = ["--kubeconfig", "-", "--server", "https://east.test"]
    assert "standard input is empty" in kubeconf("resolve", *flags, input="\n", code=1).stderr
