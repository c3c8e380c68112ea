"""What is taken out of use still signs in, and a rotation is on record until it is done."""

import json
import signal

import pytest

from peers.programs import eventually, find

STATE, CONFIG = ".kubeconf-state.json", "shop-east.config"
SIGN = '"$OPENSSL" x509 -req -CA ca.crt -CAkey ca.key -days 28'


def retired(fleet):
    inventories = json.loads((fleet.out / STATE).read_text())["inventories"]
    return [record for written in inventories.values() for record in written.get("retired", [])]


def end_of(fleet):
    return f"{fleet.login(CONFIG)[0].not_valid_after_utc:%FT%TZ}"


WAYS = {
    "it left the inventory": (lambda it: it.services["shop"]["usernames"].pop(0), ["--prune"]),
    "only absent services used it": (lambda it: it.services["shop"].update(ensure="absent"), []),
    "its key was rotated": (lambda _: None, ["--rotate-key=shop"]),
    "its groups changed": (lambda it: it.inventory["rbac_groups"][0].update(add=["a"]), []),
}


@pytest.mark.parametrize("reason", WAYS)
def test_apply_says_and_records_until_when(fleet, embed, reason):
    fleet.apply()
    end, (change, flags) = end_of(fleet), WAYS[reason]
    change(fleet)
    for command in ("plan", "apply"):
        assert f"works until {end}, though {reason}" in fleet.run(command, *flags).stderr
    assert "works until" not in fleet.run("apply").stderr
    (record,) = (record for record in retired(fleet) if record["user"] == "shop")
    assert record == {
        "file": "pki/prod__shop.pem",
        "user": "shop",
        "groups": ["view"],
        "clusters": ["east"],
        "reason": reason,
        "not_after": end,
    }


@pytest.mark.parametrize("flags", [["--prune"], []], ids=["pruned", "absent"])
def test_a_credential_that_leaves_only_one_cluster(fleet, embed, flags):
    fleet.inventory["clusters"]["west"] = {"server": "https://west.test", "issuer": "prod"}
    west = fleet.inventory["services"]["west"] = {"shop": {"usernames": [{"name": "shop"}]}}
    fleet.apply()
    if flags:
        west.clear()
    else:
        west["shop"]["ensure"] = "absent"
    reason = 'its kubeconfig for the cluster "west" was deleted'
    assert f"works until {end_of(fleet)}, though {reason}" in fleet.run("apply", *flags).stderr
    (record,) = retired(fleet)
    assert (record["user"], record["clusters"]) == ("shop", ["west"])
    rows = [row for row in fleet.report("status") if row["state"] != "valid"]
    assert [(row["subject"], row["state"]) for row in rows] == [("shop", "retired")]


def test_a_renamed_cluster_retires_nothing(fleet):
    fleet.apply()
    fleet.inventory["clusters"] = {"renamed": fleet.cluster}
    assert fleet.apply("--prune", "--max-delete=2")[CONFIG][0] == "delete"
    assert retired(fleet) == []


def test_a_longer_lived_predecessor_counts_and_repeats_do_not(fleet):
    fleet.apply()
    end = end_of(fleet)
    for lifetime in ("48h", "24h"):
        fleet.issuer["lifetime"] = lifetime
        fleet.apply()
    assert retired(fleet) == []
    assert f"works until {end}" in fleet.run("apply", "--rotate-key=shop").stderr
    fleet.apply("--rotate-key=shop")
    assert [record["not_after"] for record in retired(fleet)] == [end]


@pytest.mark.parametrize("way", ["its key was rotated", "its groups changed"])
def test_a_credential_is_retired_when_its_issuer_is_renamed_too(fleet, embed, way):
    fleet.apply()
    end, (change, flags) = end_of(fleet), WAYS[way]
    change(fleet)
    fleet.inventory["issuers"], fleet.cluster["issuer"] = {"renamed": fleet.issuer}, "renamed"
    assert f"works until {end}" in fleet.run("apply", *flags).stderr
    assert "works until" not in fleet.run("apply").stderr
    assert "pki/prod__shop.pem" in [record["file"] for record in retired(fleet)]


def test_a_rotation_outlasts_a_ca_key_that_is_out_of_reach(fleet):
    fleet.inventory["embed"] = False
    fleet.apply()
    leaked, away = fleet.login(CONFIG)[1], fleet.ca.key.rename(fleet.folder / "away")
    rows = [row for row in fleet.report("status", code=3) if row["state"] != "valid"]
    assert [(row["path"], row["state"]) for row in rows] == [(str(fleet.ca.key), "missing")]
    fleet.held("--rotate-key=shop")
    away.rename(fleet.ca.key)
    fleet.apply()
    assert fleet.login(CONFIG)[1] != leaked


@pytest.fixture
def signer(fleet):
    """Sets what a signing command does. The key is read by path, so a plain renewal keeps it."""

    def signer(script):
        (fleet.folder / "sign").write_text(f"#!/bin/sh\n{script}\n")
        (fleet.folder / "sign").chmod(0o755)

    command = {"command": "./sign", "env": {"OPENSSL": str(find("openssl"))}, "timeout": "120s"}
    fleet.inventory |= {"embed": False, "issuers": {"prod": {"command": command}}}
    signer(SIGN)
    fleet.apply()
    return signer


@pytest.mark.parametrize("is_killed", [False, True], ids=["failed", "killed"])
def test_a_rotation_is_on_record_until_it_is_done(fleet, signer, is_killed):
    leaked, other = (fleet.login(file)[1] for file in (CONFIG, "shop-deploy-east.config"))
    fleet.inventory["rbac_groups"][0]["add"] = ["new"]
    if is_killed:
        signer("touch asked; exec sleep 100")
        run = fleet.kubeconf.start(*fleet.arguments("apply", ["--rotate-key=shop"]))
        eventually((fleet.folder / "asked").exists, "the signer")
        run.send_signal(signal.SIGKILL)
        run.wait()
    else:
        signer("exit 1")
        assert "works until" not in fleet.held("--rotate-key=shop")
        fleet.refused()
    assert retired(fleet) == []
    rows = [row for row in fleet.report("status", code=3) if row["state"] == "overdue"]
    assert [(row["subject"], "rotation" in row["reason"]) for row in rows] == [("shop", True)]

    signer(SIGN)
    assert fleet.apply()["pki/prod__shop-key.pem"] == ("renew", "new keys were asked for")
    assert fleet.login(CONFIG)[1] != leaked and fleet.login("shop-deploy-east.config")[1] == other
    assert "rotations" not in (fleet.out / STATE).read_text()
