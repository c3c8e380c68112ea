"""Locks, crashes and failed writes."""

import os
import re
import resource
import shlex
import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from peers.programs import default_signals

STEPS = "openat,symlink,symlinkat,flock,fchown,fchmod,write,pwrite64,ftruncate,fsync,rename,renameat,renameat2,unlink,unlinkat"  # noqa: E501


def beside(config):
    return sorted(set(os.listdir(config.parent)) - {config.name})


@pytest.fixture(params=["renamed", "in place"])
def either_way(request, config, tmp_path):
    if request.param == "in place":
        os.link(config, tmp_path / "link")


@pytest.fixture
def traced(peer, kubeconf, config):
    """Runs an edit that shrinks the file under strace, which injects a fault if asked to."""

    def run(*inject):
        flags = ["-o", "trace", f"--trace={STEPS}", *(f"--inject={fault}" for fault in inject)]
        edit = ["delete-context", "east", "--cascade", "--kubeconfig", config]
        return peer("strace")(*flags, kubeconf.path, *edit, code=None, preexec_fn=default_signals)

    return run


@pytest.fixture
def steps(traced, config, tmp_path, either_way):
    """The old contents, the new ones, and each system call from the lock on."""
    old = config.read_bytes()
    assert traced().returncode == 0
    seen, steps = Counter(), []
    for line in (tmp_path / "trace").read_text().splitlines():
        if call := re.match(r"(\w+)\((?![12],)", line):
            seen[call[1]] += 1
            if steps or "kubeconf-lock" in line:
                steps.append(f"{call[1]}:when={seen[call[1]]}")
        elif line.startswith("write"):
            seen["write"] += 1
    assert len(steps) > 12
    return old, config.read_bytes(), steps


def test_a_kill_at_any_step_is_harmless(kubeconf, config, traced, steps):
    old, new, calls = steps
    for call in calls:
        config.write_bytes(old)
        assert traced(f"{call}:signal=KILL").returncode == -signal.SIGKILL, call
        assert config.read_bytes().rstrip() in (old.rstrip(), new.rstrip()), call
        kubeconf("set-context", "next", "--lock-timeout=1s", "--kubeconfig", config)
        assert beside(config) == [], call


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_at_any_step_leaves_nothing_behind(config, traced, steps, name):
    old, new, calls = steps
    for call in calls:
        config.write_bytes(old)
        assert traced(f"{call}:signal={name}").returncode == -signal.Signals[f"SIG{name}"], call
        assert config.read_bytes() in (old, new) and beside(config) == [], call


def test_a_failure_at_any_step_leaves_the_file_whole(config, traced, steps):
    old, new, calls = steps
    for call in (call for call in calls if not call.startswith("unlink")):
        config.write_bytes(old)
        done = traced(f"{call}:error=ENOSPC")
        is_made = done.returncode == 0 or "the edit is made" in done.stderr
        assert config.read_bytes() == (new if is_made else old), call
        assert done.returncode == 0 or str(config) in done.stderr, call


def test_kills_at_random_points(kubeconf, kubectl, config, either_way):
    for attempt in range(100):
        edit = kubeconf.start("set-context", f"c{attempt}", "--kubeconfig", config)
        for _ in range(attempt * 60):
            edit.poll()
        edit.kill()
        edit.wait()
        kubeconf("set-context", f"next{attempt}", "--lock-timeout=1s", "--kubeconfig", config)
        assert beside(config) == []
    names = kubectl("config", "get-contexts", "-o", "name", "--kubeconfig", config).stdout
    assert names.count("next") == 100


@pytest.mark.parametrize("since", ["torn", "edited"])
def test_an_interrupted_write_in_place(kubeconf, config, traced, tmp_path, since):
    os.link(config, tmp_path / "link")
    old = config.read_text()
    traced("ftruncate:signal=KILL")
    new = (config.parent / ".config.kubeconf-new").read_text()
    now = {"torn": new[:80] + old[80:], "edited": old + "# later\n"}[since]
    config.write_text(now)
    kubeconf("use-context", "east", "--kubeconfig", config)
    assert config.read_text() == (old if since == "torn" else now)
    assert beside(config) == []


def test_a_file_system_without_symlinks(kubeconf, config, traced):
    traced("symlink,symlinkat:error=EPERM", "fsync:signal=KILL")
    assert (config.parent / "config.lock").read_text()
    kubeconf("set-context", "next", "--lock-timeout=1s", "--kubeconfig", config)
    assert beside(config) == []


@pytest.mark.parametrize("error, is_made", [("EOPNOTSUPP", True), ("ENOTTY", True), ("EIO", False)])
def test_a_refused_full_sync_gives_way_to_a_plain_one(config, traced, tmp_path, error, is_made):
    """SMB and FUSE volumes refuse macOS's full sync. Each first try is refused here."""
    old = config.read_bytes()
    done = traced(f"fsync:error={error}:when=1+2")
    assert (done.returncode == 0, config.read_bytes() != old) == (is_made, is_made)
    assert (tmp_path / "trace").read_text().count("fsync(") == (4 if is_made else 1)


def test_our_lock_stops_kubectl(kubectl, config, traced):
    traced("fsync:signal=KILL")
    done = kubectl("config", "set-context", "x", "--kubeconfig", config, code=1)
    assert "config.lock" in done.stderr


@pytest.mark.parametrize("listed", [False, True])
def test_parallel_edits_all_count(kubeconf, kubectl, config, tmp_path, listed):
    (tmp_path / "link").symlink_to(config)

    def edit(worker):
        path = [config, tmp_path / "link"][worker % 2]
        env = {"KUBECONFIG": f"{path}:gone" if listed else path}
        for number in range(10):
            kubeconf("set-credentials", f"u{worker}-{number}", "--token=whole", env=env)

    start = config.read_text()
    with ThreadPoolExecutor(16) as pool:
        workers = [pool.submit(edit, worker) for worker in range(16)]
        while not all(worker.done() for worker in workers):
            text = config.read_text()
            assert text == start or (text.startswith(start) and text.endswith("token: whole\n"))
        for worker in workers:
            worker.result()
    assert len(kubectl.json("config", "view", "--kubeconfig", config)["users"]) == 161
    assert beside(config) == []


@pytest.mark.parametrize("locked", ["link", "kube/config"])
def test_another_programs_lock_is_never_stolen(kubeconf, config, tmp_path, locked):
    (tmp_path / "link").symlink_to(config)
    lock = tmp_path / f"{locked}.lock"
    lock.touch(mode=0)
    os.utime(lock, (0, 0))
    done = kubeconf("set-context", "x", "--lock-timeout=50ms", "--kubeconfig=link", code=1)
    assert str(lock) in done.stderr
    assert lock.exists()


def test_only_files_that_change_are_locked(kubeconf, config, tmp_path):
    (tmp_path / "first").touch()
    (tmp_path / "first.lock").touch()
    kubeconf("set-context", "east", "-n", "web", env={"KUBECONFIG": f"first:{config}"})
    assert "namespace: web" in config.read_text()


def test_a_size_limit(kubeconf, config, either_way):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = config.read_bytes()
    done = kubeconf("set-context", "x", "--kubeconfig", config, preexec_fn=limit, code=1)
    assert "too large" in done.stderr
    assert (config.read_bytes(), beside(config)) == (old, [])


@pytest.fixture
def with_mounts(kubeconf, tmp_path):
    """Runs a script whose mounts are its own."""
    if subprocess.run(["sh", "-c", "unshare -m true"], capture_output=True).returncode:
        pytest.skip("mounting needs root on Linux")

    def run(script):
        script = f"kubeconf={shlex.quote(str(kubeconf.path))}\n{script}"
        command, env = ["unshare", "-m", "sh", "-ec", script], kubeconf.environment()
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_a_bind_mounted_file(with_mounts, config):
    with_mounts("""touch mounted; mount --bind kube/config mounted
        "$kubeconf" rename-context east west --kubeconfig mounted""")
    assert "current-context: west" in config.read_text()


def test_a_full_disk(with_mounts, config):
    done = with_mounts("""mkdir full; mount -t tmpfs -o size=16k none full; cp kube/config full
        cat /dev/zero > full/rest || true
        "$kubeconf" set-context x --kubeconfig full/config || cmp kube/config full/config
        rm full/rest; ls -A full""")
    assert "cannot write" in done.stderr
    assert done.stdout == "config\n"


def test_the_file_keeps_all_but_its_contents(kubeconf, config, tmp_path):
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(config, *owner)
    config.chmod(0o640)
    os.setxattr(config, "user.note", b"mine")
    (tmp_path / "link").symlink_to("kube/config")
    kubeconf("rename-context", "east", "west", "--kubeconfig=link")
    after = config.stat()
    assert "name: west" in config.read_text()
    assert (after.st_uid, after.st_gid, after.st_mode & 0o777) == (*owner, 0o640)
    assert os.getxattr(config, "user.note") == b"mine"
    kubeconf("use-context", "west", "--kubeconfig=link")
    assert (config.stat().st_ino, config.stat().st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


def test_a_new_file_is_private(kubeconf):
    kubeconf("use-context", "x", code=1)
    assert not (kubeconf.home / ".kube").exists()
    kubeconf("set-context", "x", umask=0)
    assert (kubeconf.home / ".kube/config").stat().st_mode & 0o777 == 0o600
