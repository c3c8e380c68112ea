"""A large list, many watches, many small requests, and one request in each of many contexts."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from lab import CONFIG_MAPS, CONTEXTS, Lab
from measure import BENCHES, PEERS, RELEASE, Command, Cost

Measure = Callable[[], Cost]
# The work, interface and input, how to measure it, and the same for a named peer.
Row = tuple[str, str, str, Measure, str, Measure]

LIST = ("list", f"{CONFIG_MAPS} ConfigMaps")
WATCHES = ("watches", "50 watches")
REQUESTS = ("requests", "200 small requests in a row")
EACH_CONTEXT = ("contexts", f"{CONTEXTS} contexts")
LIBRARIES = ("kubernetes", "kubernetes_asyncio", "lightkube")


def rows(lab: Lab) -> Iterator[Row]:
    yield from rust_rows(lab)
    yield from python_rows(lab)
    yield from command_rows(lab)


def rust_rows(lab: Lab) -> Iterator[Row]:
    def command(work: str, client: str) -> Command:
        return [RELEASE / "kubeconf-client-bench", work, client]

    def row(lab: Lab, work: str, input: str) -> Row:
        ours, peer = (
            partial(lab.self_timed, command(work, it)) for it in ("kubeconf", "kube-client")
        )
        return work, "Rust", input, ours, "kube-client", peer

    def whole(command: Command) -> Cost:
        bench = replace(lab.bench, variables=lab.bench.variables | {"ONCE": "1"})
        return lab.counted(command, bench.process(command))

    yield row(lab, *LIST)
    yield row(replace(lab, compresses=False), "list", f"{LIST[1]}, disable-compression")
    # kubectl only copies the answer here, while we decode it.
    kubectl: Command = [PEERS / "kubectl", "get", "--raw=/api/v1/namespaces/large/configmaps"]
    ours, peer = partial(whole, command("list", "kubeconf")), partial(whole, kubectl)
    yield "list", "Rust", f"{LIST[1]}, whole process", ours, "kubectl", peer
    yield row(lab, *WATCHES)
    yield row(lab, *EACH_CONTEXT)
    yield row(lab, "loads", f"{EACH_CONTEXT[1]}, loaded for each")


def python_rows(lab: Lab) -> Iterator[Row]:
    """Each library with our connection, beside the same library with its own."""

    def row(lab: Lab, work: str, input: str, library: str) -> Row:
        command: Command = [sys.executable, BENCHES / "python_client.py", work, library]
        ours, peer = (partial(lab.self_timed, [*command, it]) for it in ("kubeconf", "own"))
        return work, "Python", f"{input}, {library}", ours, library, peer

    for library in LIBRARIES:
        yield row(lab, *LIST, library)
    plain = replace(lab, compresses=False)
    for library in LIBRARIES:
        yield row(plain, "list", f"{LIST[1]}, disable-compression", library)
    for library in ("kubernetes", "kubernetes_asyncio"):
        yield row(lab, *WATCHES, library)
        yield row(lab, *WATCHES, f"{library}-default")
        yield row(lab, *REQUESTS, f"{library}-default")
    for library in LIBRARIES:
        yield row(lab, *EACH_CONTEXT, library)
        yield row(lab, *REQUESTS, library)


def command_rows(lab: Lab) -> Iterator[Row]:
    def loop(*command: object) -> Command:
        script = f'for n in $(seq 0 {CONTEXTS - 1}); do "$@" --context=c-$n; done'
        return ["sh", "-ec", script, "sh", *map(str, command)]

    ours = partial(lab.bench.process, loop(RELEASE / "kubeconf", "whoami"))
    peer = partial(lab.bench.once, loop(PEERS / "kubectl", "auth", "whoami"))
    yield EACH_CONTEXT[0], "CLI", EACH_CONTEXT[1], ours, "kubectl", peer
    live = partial(lab.bench.process, [RELEASE / "kubeconf", "status", "--live"])
    yield "status --live", "CLI", EACH_CONTEXT[1], live, "kubectl", peer
