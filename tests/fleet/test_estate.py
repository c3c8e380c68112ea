"""One inventory for three real clusters: signed by Vault, signed by a command, and tokens only."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from peers.apiserver import ApiServer
from peers.programs import PYTHON_SOURCE, ROOT, Program, find, free_port, has_no_network
from peers.puppet import Puppet
from peers.saltcall import Salt
from peers.vault import Vault

SIGN = '[ "$PIN" = hunter2 ] && exec "$0" x509 -req -CA "$1" -CAkey "$2" -days 1'


def inventory(vault, servers):
    """`servers` are those of the clusters east, north and west."""
    signing = [find("openssl"), servers[1].ca.cert, servers[1].ca.key]
    command = {"command": "sh", "args": ["-c", SIGN, *map(str, signing)], "env": {"PIN": "hunter2"}}
    account = {"kubeconfig": str(servers[2].admin_config), "create": True}
    signers = {"vault": vault.issuer(), "command": command, "service_account": account}
    clusters = {
        name: {"group": "main", "server": server.url, "ca": str(server.ca.cert), "issuer": kind}
        for name, server, kind in zip(["east", "north", "west"], servers, signers, strict=True)
    }
    clusters["west"]["include_admin"] = False
    users = [{"name": "shop"}, {"name": "shop-deploy", "embed": False}]
    return {
        "version": 1,
        "include_admin": True,
        "rbac_groups": [{"users": ["shop*"], "add": ["view"]}],
        "issuers": {
            kind: {kind: settings | {"timeout": "120s"}, "lifetime": "24h"}
            for kind, settings in signers.items()
        },
        "clusters": clusters,
        "services": {"main": {"shop": {"namespace": "default", "usernames": users}}},
    }


def users(kubectl, out):
    """Whom its server takes each kubeconfig for."""
    reviews = {
        file.stem: kubectl.json("--kubeconfig", file, "auth", "whoami")
        for file in out.glob("*.config")
    }
    return {name: review["status"]["userInfo"]["username"] for name, review in reviews.items()}


EXPECTED = {
    "admin-east": "kubernetes-admin",
    "admin-north": "kubernetes-admin",
    **{f"{user}-{name}": user for user in ("shop", "shop-deploy") for name in ("east", "north")},
    **{f"{user}-west": f"system:serviceaccount:default:{user}" for user in ("shop", "shop-deploy")},
}


def test_three_kinds_of_cluster_across_a_renewal(fleet, apiserver, kubectl, tmp_path_factory):
    north = ApiServer(tmp_path_factory.mktemp("north"))
    west = ApiServer(tmp_path_factory.mktemp("west"), client_ca=False)
    vault = Vault(tmp_path_factory.mktemp("vault"), tls=True)
    fleet.inventory = inventory(vault, [apiserver, north, west]) | {"output_dir": "out"}
    with vault.running(), north.running(), west.running():
        vault.mount("pki", apiserver.ca)
        fleet.apply()
        assert users(kubectl, fleet.out) == EXPECTED
        with_certificate = west.write_config(fleet.folder / "certificate", west.admin.user)
        kubectl("--kubeconfig", with_certificate, "auth", "whoami", code=1)

        issued = [file for file in (fleet.out / "pki").iterdir() if "-key" not in file.name]
        before = {file: file.read_bytes() for file in issued}
        time.sleep(2)
        for issuer in fleet.inventory["issuers"].values():
            issuer["renew_before"] = "86398s"
        rows = fleet.report("status", code=None)
        assert {row["state"] for row in rows if Path(row["path"]) in issued} == {"expiring"}
        changes = fleet.report("apply")["changes"]
        assert all("within renew_before" in change["reason"] for change in changes)
        assert len(issued) == 8 and all(file.read_bytes() != before[file] for file in issued)
        assert users(kubectl, fleet.out) == EXPECTED
    for issuer in fleet.inventory["issuers"].values():
        del issuer["renew_before"]
    assert fleet.apply() == {}
    assert {row["state"] for row in fleet.report("status")} == {"valid"}


def through_python(folder, data):
    code = "import json, sys, kubeconf; plan = kubeconf.plan(json.load(sys.stdin))\n"
    code += "print(repr(plan), repr(plan.apply()))"
    python = Program(Path(sys.executable), folder)
    return python("-c", code, input=json.dumps(data), env={"PYTHONPATH": PYTHON_SOURCE}).stdout


def through_salt(folder, data):
    salt = Salt(folder, shares_network=True)
    salt.pillar(json.dumps({"fleet": data}))
    return json.dumps(salt.apply("fleet: {kubeconf.applied: [pillar: fleet]}"))


def through_puppet(folder, data):
    puppet = Puppet(folder, shares_network=True)
    puppet.hiera = [folder / "data.yaml"]
    options = {"lookup_options": {"fleet": {"convert_to": "Sensitive"}}}
    puppet.hiera[0].write_text(yaml.dump({"fleet": data} | options))
    manifest = "kubeconf_inventory { 'fleet': inventory => lookup('fleet') }"
    return puppet.apply(manifest, code=2).log + puppet.records()


def ran_without_network(request, tmp_path_factory):
    """Salt and Puppet run only where there is no network, so the test runs again there."""
    if has_no_network():
        return False
    isolate = ROOT / "scripts/without-network"
    if subprocess.run([isolate, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a network namespace")
    inner = [sys.executable, "-m", "pytest", "-q", "-rs", request.node.nodeid]
    inner += [f"--basetemp={tmp_path_factory.mktemp('inner')}"]
    done = subprocess.run([isolate, *inner], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if "1 skipped" in done.stdout:
        pytest.skip(done.stdout)
    return True


def test_salt_and_puppet_hold_a_change_unless_they_are_offline(request, fleet, tmp_path_factory):
    if ran_without_network(request, tmp_path_factory):
        return
    server = request.getfixturevalue("apiserver")
    fleet.use(server)
    fleet.inventory["output_dir"] = str(fleet.out)
    fleet.apply()
    sound, fleet.cluster["server"] = fleet.contents(), f"https://127.0.0.1:{free_port()}"

    salt = Salt(tmp_path_factory.mktemp("salt"), shares_network=True)
    state = f"fleet: {{kubeconf.applied: [inventory: {json.dumps(fleet.inventory)}, offline: %s]}}"
    assert "would first check 2" in salt.apply(state % False, "test=True")["fleet"]["comment"]
    assert "a change is not made" in salt.apply(state % False, code=2)["fleet"]["comment"]
    assert fleet.contents() == sound
    assert len(salt.apply(state % True)["fleet"]["changes"]) == 2

    puppet = Puppet(tmp_path_factory.mktemp("puppet"), shares_network=True)
    puppet.hiera = [puppet.folder / "data.yaml"]
    puppet.hiera[0].write_text(yaml.dump({"fleet": fleet.inventory}))
    fleet.cluster["server"] = server.url
    fleet.apply()
    manifest = "kubeconf_inventory { 'fleet': inventory => lookup('fleet'), offline => %s }"
    assert "would first check 2" in puppet.apply(manifest % "false", "--noop", code=0).log
    assert "a change is not made" in puppet.apply(manifest % "false", code=4).messages("err")[0]
    assert fleet.contents() == sound
    puppet.apply(manifest % "true", code=2)
    assert fleet.contents() != sound


def test_each_issuer_through_python_salt_and_puppet(request, kubectl, tmp_path_factory):
    if ran_without_network(request, tmp_path_factory):
        return
    with contextlib.ExitStack() as running:
        server = running.enter_context(ApiServer(tmp_path_factory.mktemp("api")).running())
        vault = running.enter_context(Vault(tmp_path_factory.mktemp("vault"), tls=True).running())
        vault.mount("pki", server.ca)
        for through in (through_python, through_salt, through_puppet):
            folder = tmp_path_factory.mktemp(through.__name__)
            out = folder / "out"
            shown = through(folder, inventory(vault, [server] * 3) | {"output_dir": str(out)})
            assert users(kubectl, out) == EXPECTED
            token = (out / "pki/service_account__default__shop.token").read_text()
            assert "hunter2" not in shown and token not in shown
