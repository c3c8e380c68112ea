"""Random edits of an inventory, right and wrong, lock nobody out of a real API server."""

import copy
import os
import random
import re
from pathlib import Path

import pytest

from peers.programs import free_port
from peers.proxy import proxy

SEED = int(os.environ.get("KUBECONF_TEST_SEED", "1"))
RUNS = 40


class Estate:
    """Two clusters that are one server, so that they share each user's certificate."""

    def __init__(self, fleet, apiserver, kubectl, relay):
        self.fleet, self.kubectl, self.known = fleet, kubectl, {}
        fleet.use(apiserver)
        fleet.inventory["clusters"]["west"] = dict(fleet.cluster)
        fleet.services["shop"]["usernames"] = [{"name": "a"}, {"name": "b", "embed": False}]
        fleet.services["till"] = {"usernames": [{"name": "c", "token": apiserver.TOKEN}]}
        beneath = apiserver.ca.intermediate("beneath")
        beneath.cert.write_text(beneath.cert.read_text() + apiserver.ca.cert.read_text())
        signers = [
            fleet.issuer["local"],
            {"cert": str(beneath.cert), "key": str(beneath.key)},
            {"cert": "ca.crt", "key": "ca.key"},
            {"create": True},
        ]
        fleet.inventory["issuers"]["next"] = {"local": signers[1]}
        self.sound = copy.deepcopy(fleet.inventory)

        dead, ca = f"127.0.0.1:{free_port()}", str(apiserver.ca.cert)
        servers = [f"https://localhost:{apiserver.port}", f"https://{dead}"]
        servers += [f"{apiserver.url}/typo", apiserver.url.replace("https", "http")]
        of_cluster = {
            "server": servers,
            "ca": [[ca, "ca.crt"], "ca.crt", "system", "missing.crt", None],
            "tls_server_name": [apiserver.SERVER_NAME, "typo.test"],
            "proxy_url": [f"http://{relay.address}", f"http://{dead}"],
            "issuer": ["prod", "next"],
        }
        # The keys that lead to a value, and what it can be set to. None removes it.
        self.edits = [
            *((("clusters", name, key), values)
              for name in ("east", "west") for key, values in of_cluster.items()),
            *[(("issuers", name, "local"), signers) for name in ("prod", "prod", "next")],
            (("issuers", "prod", "lifetime"), ["600h", "700h"]),
            (("embed",), [True, False]),
            (("rbac_groups", 0, "add"), [["view"], ["other"]]),
            (("services", "main", "till", "usernames", 0, "token"), ["typo", None]),
            (("services", "main", "shop", "usernames", 1, "name"), ["b", "d"]),
        ]  # fmt: skip

    def edit(self, chance):
        if chance.random() < 0.5:
            self.fleet.inventory = copy.deepcopy(self.sound)
        for (*keys, last), values in chance.sample(self.edits, chance.randint(1, 3)):
            place = self.fleet.inventory
            for key in keys:
                place = place[key]
            place[last] = chance.choice(values)
            if place[last] is None:
                del place[last]

    def wanted(self):
        services = self.fleet.inventory["services"]["main"].values()
        users = [user["name"] for service in services for user in service["usernames"]]
        return {f"{user}-{cluster}.config" for user in users for cluster in ("east", "west")}

    def working(self):
        """The kubeconfigs that kubectl signs in with. It is asked again only after a change."""
        working = set()
        for file in self.fleet.out.glob("*.config"):
            text = file.read_text()
            referred = (Path(path) for path in re.findall(r": (/\S+)", text))
            key = text, *(path.read_text() for path in referred if path.exists())
            if key not in self.known:
                done = self.kubectl("--kubeconfig", file, "auth", "whoami", code=None)
                self.known[key] = done.returncode == 0
            if self.known[key]:
                working.add(file.name)
        return working

    def runs(self, *flags):
        """After each run: its message, and the wanted files that it locked out."""
        chance = random.Random(SEED)
        self.fleet.run("apply")
        assert self.working() == self.wanted()
        for _ in range(RUNS):
            before = self.working()
            self.edit(chance)
            more = [it for it in ("--prune", "--adopt", "--rotate-keys") if chance.random() < 0.2]
            message = self.fleet.run("apply", *flags, *more, code=None).stderr
            yield message, (before & self.wanted()) - self.working()


@pytest.fixture
def estate(fleet, apiserver, kubectl):
    with proxy(apiserver.port) as relay:
        yield Estate(fleet, apiserver, kubectl, relay)


def test_no_mistake_locks_out_a_kubeconfig_that_is_still_wanted(estate):
    held = changed = 0
    for message, locked_out in estate.runs():
        assert not locked_out, f"seed {SEED}: {message}\n{estate.fleet.inventory}"
        held += "a change is not made" in message
        changed += "updated" in message
    assert held >= 5 and changed >= 5

    estate.fleet.inventory = estate.sound
    estate.fleet.run("apply", "--adopt")
    assert estate.working() >= estate.wanted()


def test_offline_the_same_mistakes_do(estate):
    assert any(locked_out for _, locked_out in estate.runs("--offline"))
