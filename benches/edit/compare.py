"""Times whole-process edits beside kubectl, and `generate` beside kubeadm.

Run `cargo build --release`, then `.tools/venv/bin/python benches/edit/compare.py [FOLDER]`.
The files go under FOLDER, whose disk decides what a sync costs.
"""

import base64
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KUBECONF = ROOT / "target/release/kubeconf"
PEERS = ROOT / ".tools/peers/bin"

Command = list[str | Path]


def kubeconfig(contexts: int) -> str:
    rng = random.Random(1)

    def data(size: int) -> str:
        return base64.b64encode(rng.randbytes(size)).decode()

    lines = ["apiVersion: v1", "kind: Config", "current-context: c0", "clusters:"]
    for n in range(contexts):
        lines += ["- cluster:", f"    certificate-authority-data: {data(1100)}"]
        lines += [f"    server: https://api.c{n}.example.org", f"  name: c{n}"]
    lines.append("contexts:")
    for n in range(contexts):
        lines += ["- context:", f"    cluster: c{n}", f"    user: c{n}", f"  name: c{n}"]
    lines.append("users:")
    for n in range(contexts):
        lines += [f"- name: c{n}", "  user:", f"    client-certificate-data: {data(1150)}"]
        lines.append(f"    client-key-data: {data(1680)}")
    return "\n".join(lines) + "\n"


def measure(command: Command) -> tuple[float, float]:
    """Milliseconds of wall and CPU time."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={"HOME": os.getcwd()})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return (time.perf_counter() - started) * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3


def compare(label: str, runs: int, sides: Callable[[int], tuple[Command, Command]]) -> None:
    samples = [[measure(command) for command in sides(run)] for run in range(runs)]
    for index, clock in enumerate(["wall", "CPU"]):
        ours, theirs = (statistics.median(it[side][index] for it in samples) for side in (0, 1))
        print(f"{label}, {clock}: {ours:.1f} ms against {theirs:.1f} ms, {theirs / ours:.1f} times")


def rename(run: int) -> tuple[Command, Command]:
    edit = ["rename-context", *["c1", "renamed"][:: -1 if run % 2 else 1], "--kubeconfig"]
    return [KUBECONF, *edit, "ours"], [PEERS / "kubectl", "config", *edit, "theirs"]


def generate(_: int) -> tuple[Command, Command]:
    ours = ["generate", "lab", "--ca-cert=ca.crt", "--ca-key=ca.key", "--user=ada", "--group=view"]
    theirs = ["kubeconfig", "user", "--config=kubeadm.yaml", "--client-name=ada", "--org=view"]
    return [KUBECONF, *ours], [PEERS / "kubeadm", *theirs]


def main() -> None:
    for contexts, runs in [(3, 31), (150, 11), (3000, 3)]:
        for name in ["ours", "theirs"]:
            Path(name).write_text(kubeconfig(contexts))
        compare(f"rename-context among {contexts}", runs, rename)
        if not all("name: renamed" in Path(name).read_text() for name in ["ours", "theirs"]):
            sys.exit("an edit was not made")
    ca = "req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -days 999 -keyout ca.key -out ca.crt"
    subprocess.run([PEERS / "openssl", *ca.split()], check=True, capture_output=True)
    for algorithm in ["RSA-2048", "ECDSA-P256"]:
        Path("kubeadm.yaml").write_text(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
            "localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
            "nodeRegistration: {criSocket: 'unix:///none'}\n---\n"
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
            f"kubernetesVersion: v1.34.0\ncertificatesDir: {os.getcwd()}\n"
            f"encryptionAlgorithm: {algorithm}\n"
        )
        compare(f"generate, kubeadm with {algorithm} keys", 15, generate)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as folder:
        os.chdir(folder)
        main()
