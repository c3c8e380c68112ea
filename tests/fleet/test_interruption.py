"""Runs that overlap, are killed or cannot write."""

import contextlib
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from cryptography import x509

from peers.programs import SIGNALS, default_signals

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def use_services(fleet, present, absent=()):
    fleet.issuer["local"] = {"create": True}
    fleet.services.clear()
    fleet.services.update({f"s{n}": {"usernames": [{"name": f"s{n}"}]} for n in present})
    fleet.services.update({f"s{n}": {"ensure": "absent"} for n in absent})


def check_converged(fleet, count):
    fleet.run("plan", "--check")
    assert len(fleet.files()) == 2 + 3 * count
    ca = x509.load_pem_x509_certificate((fleet.out / "ca/prod.pem").read_bytes())
    for config in fleet.out.glob("*.config"):
        fleet.login(config.name)[0].verify_directly_issued_by(ca)


def test_applies_to_one_folder_take_turns(fleet):
    use_services(fleet, range(40))
    inventory = fleet.save()
    for flags in ([], ["--rotate-keys"]):
        runs = [fleet.kubeconf.start("apply", inventory, *flags, **QUIET) for _ in range(6)]
        assert [run.wait() for run in runs] == [0] * 6
        check_converged(fleet, 40)


def test_a_run_killed_at_100_random_points_is_completed_by_the_next(fleet):
    def changed(path):
        with contextlib.suppress(FileNotFoundError):
            return path.stat().st_mtime_ns

    chance, kills, attempts = random.Random(5), 0, 0
    while kills < 100:
        attempts += 1
        assert attempts < 2000
        if chance.random() < 0.3:
            shutil.rmtree(fleet.out, ignore_errors=True)
        first = chance.randrange(10)
        present = range(first, first + 20)
        use_services(fleet, present, set(range(30)) - set(present))
        fleet.inventory["embed"] = chance.random() < 0.5
        fleet.issuer["lifetime"] = f"{600 + attempts}h"
        flags = chance.choice([[], ["--rotate-keys"]])
        # Aim at staging and at renaming, which are too short for a random delay alone to hit.
        sign = chance.choice([None, fleet.out, fleet.out / ".kubeconf-state.json"])
        before = sign and changed(sign)
        run = fleet.kubeconf.start("apply", fleet.save(), *flags, **QUIET)
        while sign and changed(sign) == before and run.poll() is None:
            pass
        time.sleep(chance.random() ** 2 * (0.003 if sign else 0.03))
        run.kill()
        kills += run.wait() == -signal.SIGKILL

        for config in fleet.out.glob("*.config"):
            if "client-key-data" in fleet.user(config.name):
                fleet.login(config.name)
        fleet.run("apply")
        check_converged(fleet, 20)


def test_folders_have_their_mode_wherever_a_first_run_is_killed(fleet, peer):
    use_services(fleet, [1])
    for number in range(1, 6):
        shutil.rmtree(fleet.out, ignore_errors=True)
        kill = f"inject=fchmod:signal=KILL:when={number}"
        command = [fleet.kubeconf.path, "apply", fleet.save()]
        peer("strace")("-e", kill, *command, code=-signal.SIGKILL, umask=0o077)
        fleet.run("apply")
        assert [fleet.mode(folder) for folder in (".", "ca", "pki")] == [0o755] * 3
        assert not list(fleet.out.glob(".kubeconf-new-*"))


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("call", ["mkdirat", "fchmod", "fsync", "/renameat"])
def test_a_signal_leaves_no_temporary_file(fleet, peer, number, call):
    use_services(fleet, [1])
    for when in range(1, 4):
        shutil.rmtree(fleet.out, ignore_errors=True)
        inject = f"inject={call}:signal={number.name}:when={when}"
        command = [fleet.kubeconf.path, "apply", fleet.save()]
        peer("strace")("-e", inject, *command, code=-number, preexec_fn=default_signals)
        assert not list(fleet.out.parent.rglob(".kubeconf-new-*"))
        fleet.run("apply")
        check_converged(fleet, 1)


def test_a_write_that_fails_leaves_every_file_as_it_was(fleet):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    fleet.apply()
    before = fleet.contents()
    options = {"preexec_fn": limit_file_size, "restore_signals": False}
    assert "cannot write" in fleet.run("apply", "--rotate-keys", code=1, **options).stderr
    assert fleet.contents() == before
    assert fleet.apply()["pki/prod__shop-key.pem"] == ("renew", "new keys were asked for")
