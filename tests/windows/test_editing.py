"""Edits on Windows. Wine keeps an access list as a mode, with Everyone in the bits for others."""

import contextlib
import json
import os
from subprocess import PIPE

import pytest
import yaml

from peers.programs import eventually
from peers.wine import on_windows

pytestmark = pytest.mark.systems
OLD = b"# mine\r\ncontexts:\r\n- name: old  # kept\r\n"
NEW = OLD.replace(b"old", b"new")
FILE = "--kubeconfig=kube\\config"
RENAME = ["rename-context", "old", "new", FILE]
SHARES_READING, SHARES_WRITING = 1, 3


@pytest.fixture
def file(tmp_path):
    (tmp_path / "kube").mkdir()
    (tmp_path / "kube/config").write_bytes(OLD)
    return tmp_path / "kube/config"


def beside(file):
    return sorted(set(os.listdir(file.parent)) - {file.name})


def for_everyone(file):
    return file.stat().st_mode & 0o006


@pytest.mark.parametrize("mode", [0o600, 0o644, 0o666])
def test_an_edit_replaces_the_file_and_keeps_its_access_list(windows, file, mode):
    file.chmod(mode)
    with file.open("rb") as earlier:
        windows(*RENAME)
        assert earlier.read() == OLD
    assert (file.read_bytes(), for_everyone(file), beside(file)) == (NEW, mode & 0o006, [])


@pytest.mark.parametrize("depth", [1, 40])
def test_a_new_file_is_private(windows, tmp_path, depth):
    """Forty folders pass the 260 characters of a plain path."""
    new = tmp_path.joinpath(*["folder"] * depth, "config")
    windows("set-credentials", "me", "--token=hunter2", "--kubeconfig", on_windows(new), umask=0)
    assert "hunter2" in new.read_text() and (for_everyone(new), beside(new)) == (0, [])


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_first_secret_makes_a_file_private(windows, file, tmp_path, is_linked):
    file.chmod(0o644)
    if is_linked:
        os.link(file, tmp_path / "link")
    done = windows("set-credentials", "me", "--token=hunter2", FILE)
    assert "its access list is now private" in done.stderr
    assert "hunter2" in file.read_text() and (for_everyone(file), beside(file)) == (0, [])
    assert file.stat().st_nlink == 1 + is_linked


def test_a_secret_on_standard_output_makes_its_file_private(batch, config, tmp_path):
    config("https://east.test", {"token": "hunter2hunter2"})
    (tmp_path / "copy").touch()
    (tmp_path / "copy").chmod(0o644)
    batch("view --raw --kubeconfig config >> copy")
    assert "hunter2" in (tmp_path / "copy").read_text() and for_everyone(tmp_path / "copy") == 0


def test_a_read_only_file_is_left_alone(windows, file):
    file.chmod(0o444)
    assert "read-only" in windows(*RENAME, code=1).stderr
    assert (file.read_bytes(), beside(file)) == (OLD, [])


@contextlib.contextmanager
def held_open(other, file, sharing):
    with other.start("read", on_windows(file), sharing, stdin=PIPE, stdout=PIPE) as reader:
        assert reader.stdout.readline().strip() == b"open"
        yield


def test_an_edit_waits_for_a_reader(windows, other, file):
    with held_open(other, file, SHARES_READING):
        edit = windows.start(*RENAME)
        eventually(lambda: any("tmp" in name for name in beside(file)), "the new contents")
        assert file.read_bytes() == OLD
    assert (edit.wait(), file.read_bytes(), beside(file)) == (0, NEW, [])


def test_a_reader_that_stays_has_the_file_written_in_place(windows, other, file):
    """Go and Python open files so: others may write, but not rename or delete."""
    inode = file.stat().st_ino
    with held_open(other, file, SHARES_WRITING):
        windows(*RENAME)
    assert (file.read_bytes(), file.stat().st_ino, beside(file)) == (NEW, inode, [])


def test_a_reader_that_forbids_writing_stops_the_edit(windows, other, file):
    with held_open(other, file, SHARES_READING):
        assert "close the program" in windows(*RENAME, code=1).stderr
    assert (file.read_bytes(), beside(file)) == (OLD, [])


def test_concurrent_edits_lose_nothing_and_disturb_no_reader(windows, file):
    names = {f"c{number}" for number in range(16)}
    running = []
    for name in names:
        running.append(windows.start("set-context", name, FILE, stdout=PIPE, stderr=PIPE))
        running.append(windows.start("get-contexts", "old", FILE, stdout=PIPE, stderr=PIPE))
    for process in running:
        _, said = process.communicate()
        assert process.returncode == 0, said
    assert {it["name"] for it in yaml.safe_load(file.read_text())["contexts"]} == names | {"old"}
    assert beside(file) == []


def test_kubectls_lock_is_respected(windows, other, file):
    other("lock", "kube\\config.lock")
    assert "such as kubectl" in windows(*RENAME, "--lock-timeout=200ms", code=1).stderr
    assert (file.read_bytes(), beside(file)) == (OLD, ["config.lock"])


def test_our_lock_stops_kubectl_and_ends_with_us(windows, other, file):
    # An edit of two files holds the first one's lock while it waits for the second's.
    second = file.with_name("second")
    second.write_text("users: [{name: me}]\n")
    file.write_text("contexts: [{name: old, context: {user: me}}]\n")
    other("lock", "kube\\second.lock")
    listed = {"KUBECONFIG": "kube\\config;kube\\second"}
    delete = ["delete-context", "old", "--cascade"]
    edit = windows.start(*delete, "--lock-timeout=10m", env=listed)
    try:
        eventually(lambda: "config.lock" in beside(file), "the lock")
        other("lock", "kube\\config.lock", code=1)
    finally:
        edit.kill()
        edit.wait()
    eventually(lambda: "config.lock" not in beside(file), "the end of the lock")
    file.with_name("second.lock").unlink()
    windows(*delete, env=listed)
    assert "name" not in file.read_text() + second.read_text() and beside(file) == ["second"]


def test_a_merge_keeps_what_paths_mean(windows, file, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kube\\login.exe"}
    users = {
        "relative": {"tokenFile": "secrets/token"},
        "drive": {"tokenFile": "D:\\token"},
        "unix": {"tokenFile": "/run/token"},
        "plugin": {"exec": plugin},
    }
    source = {"users": [{"name": name, "user": user} for name, user in users.items()]}
    (tmp_path / "source").write_text(json.dumps(source))
    windows("merge", "source", "--into", "kube\\config")
    merged = {it["name"]: it["user"] for it in yaml.safe_load(file.read_text())["users"]}
    assert merged.pop("plugin")["exec"]["command"] == ".\\login.exe"
    assert {name: user["tokenFile"] for name, user in merged.items()} == {
        "relative": on_windows(tmp_path / "secrets/token"),
        "drive": "D:\\token",
        "unix": "/run/token",
    }
    assert file.read_bytes().startswith(OLD)
