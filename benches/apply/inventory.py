"""Print an invented inventory of about COUNT kubeconfigs: inventory.py COUNT [--embed].

Its shape is that of a deployment server: two users for each service, four clusters, and two CAs
that each serve two of them, so there is one certificate for every two kubeconfigs.
"""

import argparse

import yaml


def inventory(count: int, embed: bool) -> dict:
    clusters = {"east": "production", "west": "production", "test-a": "test", "test-b": "test"}
    services = (f"service-{number}" for number in range(round(count / (2 * len(clusters)))))
    return {
        "version": 1,
        "embed": embed,
        "user_defaults": {"mode": "0640"},
        "rbac_groups": [
            {"users": ["*"], "add": ["view"]},
            {"users": ["*-deploy"], "add": ["deploy"]},
        ],
        "issuers": {issuer: {"local": {"create": True}} for issuer in clusters.values()},
        "clusters": {
            name: {"group": "main", "server": f"https://{name}.example.org:6443", "issuer": issuer}
            for name, issuer in clusters.items()
        },
        "services": {
            "main": {
                name: {"usernames": [{"name": name}, {"name": f"{name}-deploy"}]}
                for name in services
            }
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--embed", action="store_true")
    arguments = parser.parse_args()
    print(yaml.dump(inventory(arguments.count, arguments.embed), Dumper=yaml.CSafeDumper), end="")
