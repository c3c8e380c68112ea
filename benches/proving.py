"""An `apply` that gives a real cluster another address, and so signs in before it writes."""

import json
from pathlib import Path

from apply.inventory import inventory
from measure import RELEASE, Bench

from peers.apiserver import ApiServer


def prepare(folder: Path, server: ApiServer, count: int) -> Bench:
    """Writes `0.json` and `1.json`, which differ in their servers' names, and applies the first."""
    folder.mkdir()
    for number, host in enumerate(["127.0.0.1", "localhost"]):
        fleet = inventory(count, embed=False) | {"name": "fleet"}
        for issuer in fleet["issuers"].values():
            issuer["local"] = {"cert": str(server.ca.cert), "key": str(server.ca.key)}
        for cluster in fleet["clusters"].values():
            cluster["server"] = f"https://{host}:{server.port}"
        (folder / f"{number}.json").write_text(json.dumps(fleet))
    bench = Bench(folder)
    bench.run([RELEASE / "kubeconf", "apply", "0.json", "--out=moved"])
    return bench
