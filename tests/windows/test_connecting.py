"""The Windows build, its plugins and what it generates, against a real API server."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from peers.programs import eventually
from peers.wine import on_windows

pytestmark = pytest.mark.systems
VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def with_plugin(apiserver, config, wine, tmp_path):
    """Writes `config` for a plugin. The folder `bin` has one as `login.exe`."""
    (tmp_path / "bin").mkdir()
    shutil.copy(wine.folder / "other.exe", tmp_path / "bin/login.exe")

    def write(command, *args):
        plugin = {"apiVersion": VERSION, "interactiveMode": "Never", "command": command}
        plugin |= {"args": args, "env": [{"name": "TOKEN", "value": apiserver.TOKEN}]}
        config(apiserver.url, {"exec": plugin}, certificate_authority=on_windows(apiserver.ca.cert))

    return write


def test_a_generated_kubeconfig_serves_us_and_kubectl(windows, kubectl, apiserver, tmp_path):
    ca = ["--ca-cert", on_windows(apiserver.ca.cert), "--ca-key", on_windows(apiserver.ca.key)]
    generate = ["generate", "east.test", "--server", apiserver.url, "--user", "carol", *ca]
    windows(*generate, "--into", "new\\config", umask=0)
    assert (tmp_path / "new/config").stat().st_mode & 0o006 == 0
    assert "carol" in windows("whoami", "--kubeconfig", "new\\config").stdout
    assert "carol" in kubectl("auth", "whoami", "--kubeconfig", "new/config").stdout
    assert "carol" in windows("status", "--kubeconfig", "new").stdout


def test_a_server_that_windows_does_not_trust_is_refused(windows, apiserver, config):
    config(apiserver.url, {"token": apiserver.TOKEN})
    assert "TLS failed" in windows("whoami", "--kubeconfig=config", code=1).stderr


@pytest.mark.parametrize("command", ["login", "LOGIN.EXE", "bin\\login", ".\\bin\\login.exe"])
def test_a_plugin(batch, with_plugin, tmp_path, command):
    with_plugin(command)
    done = batch("whoami --kubeconfig config", PATH=on_windows(tmp_path / "bin"), PATHEXT="")
    assert "token-user" in done.stdout


def test_pathext_chooses_among_a_plugins_files(batch, with_plugin, apiserver, tmp_path):
    """Google's and Azure's tools put a Unix script and a batch file side by side."""
    with_plugin("login")
    reply = {"apiVersion": VERSION, "kind": "ExecCredential"}
    reply["status"] = {"token": apiserver.ADMIN_TOKEN}
    (tmp_path / "bin/login").write_text("#!/bin/sh\n")
    (tmp_path / "bin/reply").write_text(json.dumps(reply))
    (tmp_path / "bin/login.cmd").write_text("@type %~dp0reply\r\n")
    whoami, path = "whoami --kubeconfig config", on_windows(tmp_path / "bin")
    assert "token-user" in batch(whoami, PATH=path, PATHEXT=".EXE;.CMD").stdout
    assert "system:masters" in batch(whoami, PATH=path, PATHEXT=".CMD;.EXE").stdout
    assert "not in PATH" in batch(whoami, code=1, PATH=path, PATHEXT=".BAT").stderr


def test_a_plugin_in_the_working_directory_is_not_run(windows, with_plugin, tmp_path):
    with_plugin("login")
    done = windows("whoami", "--kubeconfig=..\\config", cwd=tmp_path / "bin", code=1)
    assert "not in PATH" in done.stderr


def test_a_plugins_reply_is_cached_in_private(batch, tmp_path):
    def reply(token):
        status = {"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"}
        whole = {"apiVersion": VERSION, "kind": "ExecCredential", "status": status}
        (tmp_path / "reply").write_text(json.dumps(whole))

    (tmp_path / "login.cmd").write_text("@type %~dp0reply\r\n")
    request = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "spec": {}})
    variables = {"LOCALAPPDATA": on_windows(tmp_path / "local"), "KUBERNETES_EXEC_INFO": request}
    for token in ("first", "second"):
        reply(token)
        assert "first" in batch("credential -- .\\login", **variables).stdout
    kept = list(tmp_path.glob("local/*/**/*"))
    assert kept and not any(it.stat().st_mode & 0o007 for it in [*kept, kept[0].parent])
    batch("credential --clear", **variables)
    assert "second" in batch("credential -- .\\login", **variables).stdout


def is_running(program):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if on_windows(program).encode() in (process / "cmdline").read_bytes():
                return True
    return False


@pytest.mark.parametrize("ending", ["timeout", "kill"])
def test_a_plugin_does_not_outlive_us(windows, with_plugin, tmp_path, ending):
    with_plugin("bin\\login.exe", "hang")
    plugin, log = tmp_path / "bin/login.exe", tmp_path / "wine.log"
    timeout = "1s" if ending == "timeout" else "10m"
    with windows.serving("whoami", "--kubeconfig=config", f"--plugin-timeout={timeout}") as process:
        if ending == "kill":
            eventually(lambda: "hanging" in log.read_text(), "the plugin")
            assert is_running(plugin)
        else:
            assert process.wait(120) == 1 and "did not finish" in log.read_text()
    eventually(lambda: not is_running(plugin), "the end of the plugin")
