"""A real API server with data to list and watch, and a kubeconfig of many contexts for it."""

import base64
import contextlib
import http.client
import json
import random
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa
from measure import Bench, Command, Cost

from peers.apiserver import ApiServer
from peers.certificates import Pair
from peers.relay import relay

CONTEXTS = 40
CONFIG_MAPS = 3000


@dataclass(frozen=True)
class Lab:
    """Contexts `c-0` to `c-39` each have an admin with an RSA key, as kubeadm makes them.

    The namespace `large` has the ConfigMaps to list, and `small` has one to watch.
    """

    server: ApiServer
    users: list[Pair]
    compresses: bool = True

    @property
    def bench(self) -> Bench:
        return self._bench(self.server.port)

    def self_timed(self, command: Command) -> Cost:
        """For a command that prints its seconds, and does its work once if `ONCE` is set."""
        return self.counted(command, self.bench.self_timed(command))

    def counted(self, command: Command, cost: Cost) -> Cost:
        """`cost`, with the bytes received and the connections made by one more run."""
        with relay(self.server.port) as middle:
            bench = self._bench(middle.server_address[1])
            replace(bench, variables=bench.variables | {"ONCE": "1"}).run(command)
        count = len(middle.received)
        connections = "1 connection" if count == 1 else f"{count} connections"
        return replace(cost, note=f"{sum(middle.received) / 1e3:,.0f} kB, {connections}")

    def _bench(self, port: int) -> Bench:
        def data(path: Path) -> str:
            return base64.b64encode(path.read_bytes()).decode()

        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority-data": data(self.server.ca.cert),
            "disable-compression": not self.compresses,
        }
        users = {
            f"c-{number}": {"client-certificate-data": data(cert), "client-key-data": data(key)}
            for number, (cert, key) in enumerate(self.users)
        }
        config = {
            "clusters": [{"name": name, "cluster": cluster} for name in users],
            "users": [{"name": name, "user": user} for name, user in users.items()],
            "contexts": [{"name": it, "context": {"cluster": it, "user": it}} for it in users],
            "current-context": "c-0",
        }
        path = self.server.folder / f"{port}-{self.compresses}.config"
        path.write_text(json.dumps(config))
        return Bench(self.server.folder, {"KUBECONFIG": str(path)})


@contextlib.contextmanager
def running(folder: Path) -> Iterator[Lab]:
    folder.mkdir()
    with ApiServer(folder).running() as server:
        keys = (rsa.generate_private_key(65537, 2048) for _ in range(CONTEXTS))
        users = [
            server.ca.client(f"c-{number}", ["system:masters"], key)
            for number, key in enumerate(keys)
        ]
        _create(server, "namespaces", [{"metadata": {"name": it}} for it in ("large", "small")])
        _create(server, "namespaces/small/configmaps", [{"metadata": {"name": "one"}}])
        maps = [_config_map(number) for number in range(CONFIG_MAPS)]
        with ThreadPoolExecutor() as pool:
            path = "namespaces/large/configmaps"
            list(pool.map(lambda part: _create(server, path, maps[part::8]), range(8)))
        yield Lab(server, users)


def _config_map(number: int) -> object:
    """About 1.5 kB as the server gives it, and a third of that in gzip."""
    chance = random.Random(number)
    lines = (f"service.option-{line} = {chance.randbytes(12).hex()}\n" for line in range(24))
    return {"metadata": {"name": f"map-{number}"}, "data": {"settings": "".join(lines)}}


def _create(server: ApiServer, path: str, objects: list[object]) -> None:
    tls = ssl.create_default_context(cafile=server.ca.cert)
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.load_cert_chain(*server.admin)
    connection = http.client.HTTPSConnection("127.0.0.1", server.port, context=tls)
    with contextlib.closing(connection):
        for each in objects:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/api/v1/{path}", json.dumps(each).encode(), headers)
            response = connection.getresponse()
            answer = response.read()
            if response.status != 201:
                raise RuntimeError(answer)
