"""Measures every feature and prints a Markdown table. `make bench` builds what it needs."""

import argparse
import re
import tempfile
import time
from pathlib import Path

import chart
import works
from measure import RELEASE, Cost

HEADER = """\
| Work | Interface | Input | Time | Memory | Peer | Its time | Its memory | Ratio |
|---|---|---|---|---|---|---|---|---|"""

ROUNDS = 3
MOST_SECONDS = 5


def side_by_side(work: works.Work) -> tuple[Cost, Cost | None]:
    """The two take turns, and each keeps its best round, which evens out the machine's noise."""
    if not work.peer:
        return work.ours(), None
    end = time.monotonic() + MOST_SECONDS
    rounds = [(work.ours(), work.peer())]
    while len(rounds) < ROUNDS and time.monotonic() < end:
        rounds.append((work.ours(), work.peer()))
    ours, peer = zip(*rounds, strict=True)
    return min(ours), min(peer)


def cells(cost: Cost) -> list[str]:
    milliseconds = float(f"{cost.seconds * 1e3:.3g}")
    note = f" ({cost.note})" if cost.note else ""
    return [f"{milliseconds:,g} ms{note}", f"{cost.peak_bytes / 2**20:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regex for `WORK, INTERFACE, INPUT`")
    only = re.compile(parser.parse_args().only)
    ratios = {}
    print(HEADER)
    # Under target/, so that writes reach a real disk even where /tmp is memory.
    with tempfile.TemporaryDirectory(dir=RELEASE) as scratch:
        for work in works.everything(Path(scratch)):
            label = [work.name, work.interface, work.input]
            if not only.search(", ".join(label)):
                continue
            ours, peer = side_by_side(work)
            beside = [""] * 4
            if peer:
                ratio = ratios[(*label, work.peer_name)] = peer.seconds / ours.seconds
                beside = [work.peer_name, *cells(peer), f"{ratio:.2f}"]
            print("|", " | ".join([*label, *cells(ours), *beside]), "|", flush=True)
    (RELEASE / "performance.svg").write_text(chart.draw(ratios))


if __name__ == "__main__":
    main()
