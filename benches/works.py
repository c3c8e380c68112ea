"""What is measured: each feature, through each interface, beside its peer where it has one."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import access
import inputs
import issuers
import lab
import many_files
import plugins
import proving
from measure import BENCHES, PEERS, RELEASE, Bench, Command, Cost

import client
from peers.apiserver import ApiServer

KUBECONF = RELEASE / "kubeconf"
KUBECTL: Command = [PEERS / "kubectl", "config"]
CONTEXTS = (3, 150, 3000)
CONFIGURATIONS = [
    *((shape, count) for shape in ("embedded", "paths", "exec", "json") for count in CONTEXTS),
    ("paths", 30_000),
    ("files", 80),
    ("files", 800),
]
TEMPLATES = {
    "jsonpath prompt": ["--minify", "-ojsonpath={.current-context}:{..namespace}"],
    "jsonpath range": ['-ojsonpath={range .contexts[?(@.context.namespace=="web")]}{.name} {end}'],
    "go-template prompt": ["--minify", '--template={{index . "current-context"}}'],
    "go-template range": [
        '--template={{range .contexts}}{{if eq .context.namespace "web"}}'
        "{{println .name}}{{end}}{{end}}"
    ],
}
FLEETS = (16, 816, 8160)
# Above this, each of the slower peers would take a minute.
MOST_FOR_PEERS = 3000


@dataclass(frozen=True)
class Work:
    name: str
    interface: str
    input: str
    ours: Callable[[], Cost]
    peer_name: str = ""
    peer: Callable[[], Cost] | None = None


def everything(scratch: Path) -> Iterator[Work]:
    for shape, count in CONFIGURATIONS:
        folder = scratch / f"{shape}-{count}"
        bench = Bench(folder, {"KUBECONFIG": inputs.write(folder, shape, count)})
        works = [*reading(bench, shape, f"{count} {shape}")]
        if shape != "files":
            inputs.write(folder / "other", shape, count, domain="example.net")
            works += editing(bench, f"{count} {shape}")
        for work in works:
            yield work if count <= MOST_FOR_PEERS else replace(work, peer=None)
    for count in many_files.COUNTS:
        ours, peer = many_files.switching(scratch / f"switching-{count}", count)
        yield Work("use-context", "CLI", f"{count} files", ours, "kubectl", peer)
        ours = many_files.merging(scratch / f"merging-{count}", count)
        yield Work("merge", "CLI", f"{count} files", ours)
    yield from generating(Bench(scratch))
    for count in FLEETS:
        yield from fleet(Bench(scratch / f"fleet-{count}"), count)
    yield from starting(Bench(scratch))
    yield from connecting(scratch)
    with lab.running(scratch / "lab") as running:
        yield from (Work(*row) for row in client.rows(running))
        yield from in_libraries(running.bench, "status --live", f"{lab.CONTEXTS} contexts")
    for name, peer_name, ours, peer in plugins.comparisons(scratch / "plugins", KUBECONF):
        yield Work(name, "CLI", f"{plugins.SECONDS} s plugin", ours, peer_name, peer)
    yield from issuing(scratch / "issuers")
    for bench, kind, ours, peer in access.comparisons(scratch / "access", KUBECONF):
        yield Work("generate --via", "CLI", kind, ours, "kubectl script", peer)
        yield from in_libraries(bench, "generate --via", kind)


def in_libraries(bench: Bench, name: str, input: str) -> Iterator[Work]:
    yield Work(name, "Rust", input, partial(bench.in_rust, name))
    yield Work(name, "Python", input, partial(bench.in_python, name))


def reading(bench: Bench, shape: str, input: str) -> Iterator[Work]:
    for ours, theirs in [
        ("current-context", "current-context"),
        ("view --minify", "view --minify"),
        ("resolve", "view --minify"),
        ("view", "view"),
        ("get-contexts", "get-contexts"),
        ("get-clusters", "get-clusters"),
        ("get-users", "get-users"),
    ]:
        measure = partial(bench.process, [KUBECONF, *ours.split()])
        peer = partial(bench.process, [*KUBECTL, *theirs.split()])
        yield Work(ours, "CLI", input, measure, "kubectl", peer)
    for name, flags in TEMPLATES.items():
        measure = partial(bench.process, [KUBECONF, "view", *flags])
        peer = partial(bench.process, [*KUBECTL, "view", *flags])
        yield Work(name, "CLI", input, measure, "kubectl", peer)
    # The invented certificates are random bytes, which lint rightly reports.
    yield Work("lint", "CLI", input, partial(bench.process, [KUBECONF, "lint"], code=3))
    peer = partial(bench.in_rust, "kube-client")
    yield Work("resolve", "Rust", input, partial(bench.in_rust, "resolve"), "kube-client", peer)
    ours = partial(bench.in_python, "resolve")
    if shape == "exec":  # the Python client would run the plugin
        yield Work("resolve", "Python", input, ours)
    else:
        peer = partial(bench.in_python, "kubernetes")
        yield Work("resolve", "Python", input, ours, "kubernetes", peer)
    yield from in_libraries(bench, "view", input)
    yield from in_libraries(bench, "lint", input)


def editing(bench: Bench, input: str) -> Iterator[Work]:
    def edit(program: Command, file: str) -> Callable[[], Cost]:
        shutil.copy(bench.folder / "0.config", bench.folder / file)
        change = ["set-context", "bench", f"--kubeconfig={file}", "--namespace"]
        return partial(bench.process, [*program, *change, "b"], [KUBECONF, *change, "a"])

    ours, theirs = edit([KUBECONF], "edited.config"), edit(KUBECTL, "peer.config")
    yield Work("edit", "CLI", input, ours, "kubectl", theirs)
    yield from in_libraries(bench, "edit", input)
    programs: list[tuple[Command, str]] = [
        ([KUBECONF], "--kubeconfig=edited.config"),
        (KUBECTL, "--kubeconfig=peer.config"),
    ]
    # Each is timed after a command that gives it something to do.
    for change, undo in [
        ("set contexts.bench.namespace b", "set contexts.bench.namespace a"),
        ("unset contexts.bench.namespace", "set contexts.bench.namespace a"),
        ("delete-cluster bench", "set-cluster bench"),
        ("delete-user bench", "set-credentials bench"),
    ]:
        ours, theirs = (
            partial(
                bench.process, [*program, *change.split(), file], [KUBECONF, *undo.split(), file]
            )
            for program, file in programs
        )
        yield Work(change.split()[0], "CLI", input, ours, "kubectl", theirs)
    merge = partial(bench.process, [KUBECONF, "merge", "0.config", "other/0.config"])
    yield Work("merge", "CLI", input, merge)
    yield from in_libraries(bench, "merge", input)


def generating(bench: Bench) -> Iterator[Work]:
    ca = "req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -days 999 -keyout ca.key -out ca.crt"
    bench.run([PEERS / "openssl", *ca.split()])
    options = {"domain": "lab", "ca_cert": "ca.crt", "ca_key": "ca.key", "groups": ["view"]}
    (bench.folder / "generate.json").write_text(json.dumps(options))
    (bench.folder / "kubeadm.yaml").write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        "localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
        "nodeRegistration: {criSocket: 'unix:///none'}\n---\n"
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
        f"kubernetesVersion: v1.34.0\ncertificatesDir: {bench.folder}\n"
    )
    ours = partial(bench.process, [KUBECONF, "generate", "--options=generate.json"])
    kubeadm = "kubeconfig user --config=kubeadm.yaml --client-name=admin --org=view"
    peer = partial(bench.process, [PEERS / "kubeadm", *kubeadm.split()])
    yield Work("generate", "CLI", "RSA CA", ours, "kubeadm", peer)
    yield from in_libraries(bench, "generate", "RSA CA")


def fleet(bench: Bench, count: int) -> Iterator[Work]:
    def script(name: str) -> Command:
        return [sys.executable, BENCHES / f"apply/{name}.py"]

    def kubeconf(command: str, out: str) -> Command:
        return [KUBECONF, command, "inventory.yaml", f"--out={out}"]

    def baseline(out: str) -> Command:
        return [*script("baseline"), "inventory.yaml", out]

    def floor() -> Cost:
        def once() -> Cost:
            bench.run(clear)
            return bench.self_timed([*script("floor"), "applied", "new"])

        return sorted(once() for _ in range(5))[2]

    bench.folder.mkdir()
    (bench.folder / "inventory.yaml").write_text(bench.run([*script("inventory"), str(count)]))
    bench.run(kubeconf("apply", "applied"))
    bench.run(baseline("scripted"))
    # Moved and not deleted, since a file system is slow to reuse what was just freed.
    clear: Command = ["sh", "-c", '[ ! -e new ] || mv new "$(mktemp -d -p .)"; sync']
    input = f"{count} kubeconfigs"
    first = partial(bench.process, kubeconf("apply", "new"), clear)
    yield Work(
        "apply", "CLI", input, first, "script", partial(bench.process, baseline("new"), clear)
    )
    yield Work("apply", "CLI", input, first, "only writing", floor)
    idle = partial(bench.process, kubeconf("apply", "applied"))
    yield Work(
        "idle apply", "CLI", input, idle, "script", partial(bench.process, baseline("scripted"))
    )
    yield Work("status", "CLI", input, partial(bench.process, kubeconf("status", "applied")))
    for name in ("apply", "idle apply", "status"):
        yield from in_libraries(bench, name, input)


def starting(bench: Bench) -> Iterator[Work]:
    def importing(module: str) -> Cost:
        code = f"from time import perf_counter as t; a = t(); import {module}; print(t() - a)"
        costs = (bench.self_timed([sys.executable, "-c", code]) for _ in range(5))
        return sorted(costs)[2]

    ours, peer = partial(importing, "kubeconf"), partial(importing, "kubernetes")
    yield Work("import", "Python", "", ours, "kubernetes", peer)


def connecting(folder: Path) -> Iterator[Work]:
    with ApiServer(folder).running() as server:
        bench = Bench(folder, {"KUBECONFIG": str(server.admin_config)})
        for ours, theirs in [("whoami", "auth whoami"), ("wait", "get --raw=/readyz")]:
            measure = partial(bench.process, [KUBECONF, ours])
            peer = partial(bench.process, [PEERS / "kubectl", *theirs.split()])
            yield Work(ours, "CLI", "loopback", measure, "kubectl", peer)
        yield from in_libraries(bench, "whoami", "loopback")
        for count in FLEETS:
            yield from moving(proving.prepare(folder / f"moving-{count}", server, count), count)


def moving(bench: Bench, count: int) -> Iterator[Work]:
    apply: Command = [KUBECONF, "apply", "--out=moved"]
    back: Command = [*apply, "0.json", "--offline"]
    ours = partial(bench.process, [*apply, "1.json"], back)
    unproved = partial(bench.process, [*apply, "1.json", "--offline"], back)
    yield Work("proved apply", "CLI", f"{count} kubeconfigs", ours, "--offline", unproved)
    yield from in_libraries(bench, "proved apply", f"{count} kubeconfigs")


def issuing(folder: Path) -> Iterator[Work]:
    input = f"{issuers.IDENTITIES} identities"
    for name, peer_name, ours, peer in issuers.comparisons(folder, KUBECONF, issuers.IDENTITIES):
        yield Work(name, "CLI", input, ours, peer_name, peer)
