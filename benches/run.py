"""Measures every feature and prints a Markdown table. `make bench` builds what it needs."""

import argparse
import json
import re
import tempfile
from dataclasses import asdict
from pathlib import Path

import works
from measure import RELEASE, Cost

HEADER = """\
| Work | Interface | Input | Time | Memory | Peer | Its time | Its memory | Ratio |
|---|---|---|---|---|---|---|---|---|"""


def cells(cost: Cost) -> list[str]:
    milliseconds = float(f"{cost.seconds * 1e3:.3g}")
    return [f"{milliseconds:,g} ms", f"{cost.peak_bytes / 2**20:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regex for `WORK, INTERFACE, INPUT`")
    only = re.compile(parser.parse_args().only)
    rows = []
    print(HEADER)
    # Under target/, so that writes reach a real disk even where /tmp is memory.
    with tempfile.TemporaryDirectory(dir=RELEASE) as scratch:
        for work in works.everything(Path(scratch)):
            label = [work.name, work.interface, work.input]
            if not only.search(", ".join(label)):
                continue
            ours, peer = work.ours(), work.peer and work.peer()
            beside = [""] * 4
            if peer:
                beside = [work.peer_name, *cells(peer), f"{peer.seconds / ours.seconds:.1f}"]
            print("|", " | ".join([*label, *cells(ours), *beside]), "|", flush=True)
            costs = {"ours": asdict(ours), "peer": peer and asdict(peer)}
            rows.append({"label": label, "peer_name": work.peer_name} | costs)
    (RELEASE / "bench.json").write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
