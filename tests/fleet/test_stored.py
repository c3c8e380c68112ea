"""Inventories and state files of every format version still open, whole."""

import base64
import hashlib
import json
import os
import re
import shutil
import ssl
from pathlib import Path

import pytest

VERSIONS = sorted(Path(__file__).with_name("stored").iterdir())
STATE = ".kubeconf-state.json"


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)
def test_the_state_still_claims_each_file_of_its_inventory(kubeconf, tmp_path, stored):
    applied = kubeconf.json("apply", stored / "inventory.yaml", "--out", "out")
    written = sorted(change["path"] for change in applied["changes"])
    assert len(written) == 28
    shutil.copy(stored / "state.json", tmp_path / "out/.kubeconf-state.json")

    plan = kubeconf.json("plan", stored / "inventory.yaml", "--out", "out")

    # Nothing is refused as someone else's, and the digests are those of other keys.
    renewed = {change["path"] for change in plan["changes"] if change["action"] == "renew"}
    assert renewed == {path for path in written if "/out/pki/" in path}


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)
def test_a_kubeconfig_is_still_known_for_ours(kubeconf, tmp_path, stored):
    (tmp_path / "out").mkdir()
    shutil.copy(stored / "state.json", tmp_path / "out/.kubeconf-state.json")
    shutil.copy(stored / "shop-east.config", tmp_path / "out")
    inventory = "{version: 1, services: {main: {shop: {ensure: absent}}}}"

    kubeconf("apply", "-", "--out", "out", input=inventory)

    assert not (tmp_path / "out/shop-east.config").exists()


def live_a_little(fleet):
    """Leaves a folder whose state has every key that commit 7a5676a wrote."""
    users = fleet.services["shop"]["usernames"]
    users += [{"name": "orphan"}, {"name": "stray"}]
    fleet.run("apply")
    fleet.inventory["issuers"], fleet.cluster["issuer"] = {"next": fleet.issuer}, "next"
    fleet.run("apply")
    own = fleet.inventory
    fleet.inventory = own | {
        "name": "other",
        "clusters": {"west": fleet.cluster | {"server": "https://west.test"}},
        "services": {"main": {"shop": {"usernames": users[:1]}}},
    }
    fleet.run("apply")
    fleet.inventory = own
    del users[2:]
    (fleet.out / "stray-east.config").write_text("edited")
    fleet.run("apply", "--prune", "--max-delete=0", code=1)


def digest(data):
    hashed = hashlib.sha256(len(data).to_bytes(8, "big") + data).digest()
    return base64.b64encode(hashed[:18]).decode()


def without_keys(kubeconfig):
    return re.sub(r"(-data:|by kubeconf:) .*", r"\1 OMITTED", kubeconfig.read_text())


def test_what_commit_7a5676a_stored_opens_with_nothing_reissued(fleet):
    """The stored files are from `live_a_little`. They hold no key, so they get this run's."""
    stored = VERSIONS[0] / "7a5676a"
    live_a_little(fleet)
    state, today = (
        json.loads(file.read_text()) for file in (stored / "state.json", fleet.out / STATE)
    )
    for name, written in state["inventories"].items():
        for file, record in written["certificates"].items():
            record["certificate"] = digest((fleet.out / file).read_bytes())
            record["key"] = digest((fleet.out / file.replace(".pem", "-key.pem")).read_bytes())
            record["issuer"] = digest(ssl.PEM_cert_to_DER_cert(fleet.ca.cert.read_text()))
            for key in ("issued", "not_after"):
                record[key] = today["inventories"][name]["certificates"][file][key]
            if "shared" in record:
                record["shared"]["owner"] = os.getuid()
    (fleet.out / STATE).write_text(json.dumps(state))

    assert fleet.apply() == {}
    assert "orphan-east.config" in fleet.orphans()
    assert state == today
    assert without_keys(fleet.out / "shop-east.config") == (stored / "shop-east.config").read_text()
