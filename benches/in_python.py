"""Prints the median seconds of one piece of work in Python: in_python.py WORK.

Like src/main.rs, it works on the files in KUBECONFIG or in the working directory.
"""

import itertools
import json
import os
import statistics
import sys
import timeit
import uuid
from collections.abc import Callable
from pathlib import Path

SECONDS = 0.5


def fresh() -> str:
    return f"run-{uuid.uuid4().hex}"


def work(name: str) -> Callable[[], object]:
    if name == "kubernetes":
        import kubernetes

        return kubernetes.config.load_kube_config

    import kubeconf

    def edit() -> None:
        with kubeconf.edit("edited.config") as document:
            document.set_context("bench", namespace=fresh())

    def generate() -> bytes:
        options = json.loads(Path("generate.json").read_text())
        return kubeconf.generate(options.pop("domain"), **options).to_bytes()

    def generate_via() -> bytes:
        if os.environ["CREDENTIAL"] == "token":
            return kubeconf.generate(via="admin.config", service_account="ci").to_bytes()
        return kubeconf.generate(via="admin.config", user="ada").to_bytes()

    inventories = itertools.cycle(["0.json", "1.json"])
    return {
        "resolve": lambda: kubeconf.load().resolve(),
        "view": lambda: kubeconf.load().to_yaml(),
        "lint": kubeconf.lint,
        "edit": edit,
        "merge": lambda: kubeconf.merge(["0.config", "other/0.config"]).to_bytes(),
        "generate": generate,
        "generate --via": generate_via,
        "whoami": lambda: kubeconf.load().resolve().whoami(),
        "apply": lambda: kubeconf.plan("inventory.yaml", out=fresh()).apply(),
        "idle apply": lambda: kubeconf.plan("inventory.yaml", out="applied").apply(),
        "status": lambda: kubeconf.status("inventory.yaml", out="applied"),
        "status --live": lambda: kubeconf.status(live=True),
        "proved apply": lambda: kubeconf.plan(next(inventories), out="moved").apply(),
    }[name]


if __name__ == "__main__":
    timer = timeit.Timer(work(sys.argv[1]))
    first = timer.timeit(1)
    runs = max(3, int(SECONDS / first))
    print(first if first > 2 else statistics.median(timer.repeat(runs, 1)))
