"""Finding and running programs."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
KUBECONF = Path(os.environ.get("KUBECONF_TEST_BINARY", BUILD / "kubeconf"))
PYTHON_SOURCE = ROOT / "kubeconf-py/python"
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
FROM_DEBIAN = {
    "cfssl": "golang-cfssl",
    "cfssljson": "golang-cfssl",
    "faketime": "faketime",
    "jq": "jq",
    "multirootca": "golang-cfssl",
    "promtool": "prometheus",
    "puppet": "puppet-agent",
    "strace": "strace",
    "wine": "wine wine64",
    "wineserver": "wine wine64",
    "x86_64-w64-mingw32-gcc": "gcc-mingw-w64-x86-64-posix",
    "x86_64-w64-mingw32-strip": "gcc-mingw-w64-x86-64-posix",
}


def unavailable(reason):
    """Skip the test, or fail it under CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def find(name):
    """The path of a peer. Those from conda-forge are pinned, so PATH is not searched for them."""
    if name in FROM_DEBIAN:
        found, remedy = shutil.which(name), f"apt-get install {FROM_DEBIAN[name]}"
    else:
        found = shutil.which(name, path=ROOT / ".tools/peers/bin")
        remedy = "install micromamba, then run `make tools`"
    return Path(found) if found else unavailable(f"{name} is missing: {remedy}")


class Program:
    """Runs one program in a scratch folder, with a scratch HOME and no other environment."""

    def __init__(self, path, folder):
        self.path, self.folder = path, Path(folder)
        self.home = self.folder / "home"
        self.home.mkdir(exist_ok=True)

    def environment(self, extra=None):
        base = {"HOME": self.home, "PATH": "/usr/bin:/bin"}
        return {name: str(value) for name, value in (base | (extra or {})).items()}

    def __call__(self, *args, env=None, cwd=None, input="", code=0, timeout=120, **options):
        """Run to the end and require the exit code `code`; None accepts any but a panic."""
        done = subprocess.run(
            [self.path, *map(str, args)],
            env=self.environment(env),
            cwd=cwd or self.folder,
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            **options,
        )
        assert "panicked at" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "-o", "json", **options).stdout)

    def start(self, *args, env=None, **options):
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL} | options
        return subprocess.Popen([self.path, *map(str, args)], env=self.environment(env), **options)

    @contextlib.contextmanager
    def serving(self, *args, env=None):
        """Run in the background for the length of a `with` block, logging to `<name>.log`."""
        with open(self.folder / f"{self.path.name}.log", "ab") as log:
            process = self.start(*args, env=env, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


class Clock:
    """The time of programs that get `env`: "+60" is a minute ahead, and "+0 x10" runs faster."""

    def __init__(self, folder, setting="+0"):
        self.file = folder / "clock"
        self.set(setting)
        library = Program(find("faketime"), folder)("-m", "-f", "+0", "printenv", "LD_PRELOAD")
        self.env = {
            "LD_PRELOAD": library.stdout.strip(),
            "FAKETIME_TIMESTAMP_FILE": self.file,
            "FAKETIME_NO_CACHE": 1,
        }

    def set(self, setting):
        draft = self.file.with_suffix(".new")
        draft.write_text(setting)
        draft.replace(self.file)


def default_signals():
    """For `preexec_fn`: tests that run in the background inherit some signals as ignored."""
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def has_no_network():
    """Whether this is a network namespace with loopback alone, from which no route leads out."""
    ipv4, ipv6 = (Path("/proc/net", name) for name in ("route", "ipv6_route"))
    if not ipv4.exists() or ipv4.read_text().splitlines()[1:]:
        return False
    return not ipv6.exists() or all(it.endswith(" lo") for it in ipv6.read_text().splitlines())


_reserved = []


def free_port():
    """A port that refuses connections until a server of this test listens on it.

    Linux lets that server share it with a socket that is only bound, and gives it to no other test.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux":
        _reserved.append(holder)
    else:
        holder.close()
    return port


def eventually(probe, what, seconds=120):
    """Poll until `probe` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def listening(process, port, log):
    """Wait until `process` accepts connections on `port`; if it ends first, fail with its `log`."""

    def accepts():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(accepts, f"port {port}")
