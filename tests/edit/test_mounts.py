"""Edits and `apply` on mounts that have no locks, or refuse to change a mode."""

import json
import os
import signal
import subprocess

import pytest

from peers.programs import eventually

NO_LOCKS, NO_MODES = "flock:error=ENOLCK", "fchmod,fchown:error=EPERM"
FLAWS = pytest.mark.parametrize("flaws", [[NO_LOCKS], [NO_MODES], [NO_LOCKS, NO_MODES]])
INVENTORY = {
    "version": 1,
    "output_dir": "out",
    "issuers": {"lab": {"local": {"create": True}}},
    "clusters": {"east": {"group": "main", "server": "https://east.test", "issuer": "lab"}},
    "services": {"main": {"shop": {"usernames": [{"name": "shop"}]}}},
}
APPLY = ("apply", "inventory.json")


@pytest.fixture
def start(peer, kubeconf, tmp_path):
    """Starts a command for which the system calls in `flaws` fail."""
    (tmp_path / "inventory.json").write_text(json.dumps(INVENTORY))

    def run(flaws, *arguments):
        flags = ["-f", "-o", "trace", *(f"--inject={flaw}" for flaw in flaws)]
        options = {"stderr": subprocess.PIPE, "start_new_session": True, "umask": 0o022}
        return peer("strace").start(*flags, kubeconf.path, *arguments, text=True, **options)

    return run


def finish(process, code=0):
    said = process.communicate(timeout=120)[1]
    assert process.returncode == code, said
    return said


@pytest.fixture
def with_one_mode(start, tmp_path):
    """Runs a command, and gives all files in `folder` the `mode` whenever it tries to set one."""

    def run(folder, mode, *arguments, code=0):
        trace, stops = tmp_path / "trace", 0
        trace.write_text("")
        process = start(["fchmod:error=EPERM:signal=STOP"], *arguments)

        def has_ended():
            nonlocal stops
            if (seen := trace.read_text().count("stopped by SIGSTOP")) > stops:
                stops = seen
                for file in filter(os.path.isfile, folder.rglob("*")):
                    file.chmod(mode)
                os.killpg(process.pid, signal.SIGCONT)
            return process.poll() is not None

        eventually(has_ended, "the command to end")
        return finish(process, code)

    return run


@FLAWS
@pytest.mark.parametrize("case", ["private", "shared", "linked", "new"])
def test_an_edit_goes_on(start, config, tmp_path, flaws, case):
    mode = 0o640 if case == "shared" else 0o600
    config.chmod(mode)
    if case == "linked":
        os.link(config, tmp_path / "link")
    if case == "new":
        config.unlink()
    finish(start(flaws, "set-credentials", "new", "--token=abc", "--kubeconfig", config))
    assert "token: abc" in config.read_text() and config.stat().st_mode & 0o777 == mode
    assert os.listdir(config.parent) == ["config"]


def test_edits_without_flock_still_take_turns(start, kubeconf, config):
    edit = ["--kubeconfig", config, "--lock-timeout=2m"]
    for process in [start([NO_LOCKS], "set-context", f"new{n}", *edit) for n in range(6)]:
        finish(process)
    assert config.read_text().count("name: new") == 6
    (config.parent / "config.lock").touch()
    said = finish(start([NO_LOCKS], "set-context", "a", *edit[:2], "--lock-timeout=0.1s"), 1)
    assert "is held by" in said and sorted(os.listdir(config.parent)) == ["config", "config.lock"]


def test_no_secret_becomes_more_readable(with_one_mode, config):
    def edit(mode, *arguments, code=0):
        return with_one_mode(config.parent, mode, *arguments, "--kubeconfig", config, code=code)

    config.chmod(0o644)
    edit(0o644, "set-context", "next")
    assert "next" in config.read_text()
    config.unlink()
    assert "private" in edit(0o644, "set-credentials", "a", "--token=abc", code=1)
    assert os.listdir(config.parent) == []
    edit(0o644, "set-context", "first")
    assert "private" in edit(0o644, "set-credentials", "a", "--token=abc", code=1)
    assert "abc" not in config.read_text() and os.listdir(config.parent) == ["config"]


def test_a_mode_that_is_ignored_is_not_called_private(start, config, tmp_path):
    os.link(config, tmp_path / "link")
    config.write_text("")
    config.chmod(0o644)
    edit = ["set-credentials", "a", "--token=abc", "--kubeconfig", config]
    said = finish(start(["fchmod:retval=0"], *edit))
    assert "is world-readable" in said and "is now" not in said


@FLAWS
def test_apply_goes_on(start, kubeconf, tmp_path, flaws):
    finish(start(flaws, *APPLY))
    finish(start(flaws, "plan", "--check", "inventory.json"))
    assert (tmp_path / "out/shop-east.config").stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "out/.kubeconf-running").exists()


def test_applies_without_flock_still_take_turns(start, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.kubeconf-running").touch()
    (tmp_path / "trace").touch()
    process = start([NO_LOCKS], *APPLY)
    eventually(lambda: (tmp_path / "trace").read_text().count("-running") > 3, "the wait")
    written = list(tmp_path.glob("out/*.config"))
    (tmp_path / "out/.kubeconf-running").unlink()
    finish(process)
    assert not written and (tmp_path / "out/shop-east.config").exists()


def test_apply_writes_no_key_that_others_could_read(with_one_mode, tmp_path):
    said = with_one_mode(tmp_path / "out", 0o644, *APPLY, code=1)
    assert "gives it the mode 0644" in said
    assert [file.name for file in tmp_path.glob("out/**/*") if file.is_file()] == [".kubeconf-lock"]
