"""A repeated kubectl command whose plugin is slow, with and without the credential cache."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import PEERS, Bench, Command, Cost

from peers.apiserver import ApiServer

SECONDS = 0.5
VERSION = "client.authentication.k8s.io/v1"
# hyperfine changes these variables for each run, and the cache would take each for another login.
STEADY = ["env", "-uHYPERFINE_ITERATION", "-uHYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET"]
Measure = Callable[[], Cost]


def comparisons(folder: Path, kubeconf: Path) -> Iterator[tuple[str, str, Measure, Measure]]:
    """The names of each work and its peer, and how to measure the two."""
    folder.mkdir()
    server, plugin = ApiServer(folder), folder / "login"
    status = {"token": server.ADMIN_TOKEN, "expirationTimestamp": "2999-01-01T00:00:00Z"}
    reply = json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status})
    plugin.write_text(f"#!/bin/sh\nsleep {SECONDS}\necho '{reply}'\n")
    plugin.chmod(0o755)
    bench = Bench(folder, {"PATH": f"{kubeconf.parent}:/usr/bin:/bin"})
    entry = {"apiVersion": VERSION, "command": str(plugin), "interactiveMode": "Never"}

    def repeated(command: Command) -> Cost:
        bench.once([*STEADY, *command])
        return bench.process([*STEADY, *command])

    def get(config: str) -> Command:
        server.write_config(folder / config, {"exec": entry})
        return [PEERS / "kubectl", f"--kubeconfig={config}", "get", "namespaces"]

    hit = partial(repeated, [kubeconf, "credential", "--", plugin])
    yield "cached credential", "the plugin", hit, partial(repeated, [plugin])
    with server.running():
        cached, plain = partial(repeated, get("cached")), partial(repeated, get("plain"))
        bench.run([kubeconf, "set-credentials", "lab", "--cache-plugin", "--kubeconfig=cached"])
        yield "kubectl get with a cached plugin", "kubectl without the cache", cached, plain
