"""Clusters, services, users and nodes that differ from the rest of their inventory."""

import json
from datetime import UTC, datetime, timedelta

import pytest


def configs(fleet):
    return {file.removesuffix(".config") for file in fleet.files() if "/" not in file}


@pytest.mark.parametrize("default", [True, False])
def test_a_cluster_decides_on_its_admin(fleet, default):
    fleet.services.clear()
    fleet.inventory["include_admin"] = default
    fleet.inventory["clusters"]["west"] = fleet.cluster | {"include_admin": not default}
    fleet.apply()
    assert configs(fleet) == {"admin-east" if default else "admin-west"}


def test_a_users_groups_join_those_of_the_rules(fleet, apiserver, whoami):
    fleet.use(apiserver)
    user = fleet.services["shop"]["usernames"][0]
    user["groups"] = ["audit", "view"]
    fleet.apply()
    assert whoami("shop-east.config") == ("shop", {"view", "audit"})
    assert whoami("shop-deploy-east.config") == ("shop-deploy", {"view", "deploy"})
    user["groups"] = []
    assert set(fleet.apply()) == fleet.files_of("shop")
    assert whoami("shop-east.config") == ("shop", {"view"})


@pytest.mark.parametrize("hours", [2, 2000])
def test_a_user_has_a_lifetime_of_its_own(fleet, hours):
    def hours_left(file):
        left = fleet.login(file)[0].not_valid_after_utc - datetime.now(UTC)
        return round(left / timedelta(hours=1))

    fleet.ca.cert.unlink()
    fleet.issuer |= {"local": {"create": True}, "renew_before": "264h"}
    fleet.apply()
    fleet.services["shop"]["usernames"][0]["lifetime"] = f"{hours}h"
    assert set(fleet.apply()) == fleet.files_of("shop")
    assert (hours_left("shop-east.config"), hours_left("shop-deploy-east.config")) == (hours, 672)
    assert {row["state"] for row in fleet.report("status")} == {"valid"}


def test_a_service_runs_on_some_clusters_of_its_group(fleet):
    fleet.inventory["clusters"]["west"] = fleet.cluster | {"aliases": ["live"]}
    fleet.services["shop"] = {"usernames": [{"name": "shop"}], "clusters": ["west", "live"]}
    fleet.services["ci"] = {"usernames": [{"name": "ci"}]}
    fleet.apply()
    everywhere = {"ci-east", "ci-west", "ci-live"}
    assert configs(fleet) == everywhere | {"shop-west", "shop-live"}
    fleet.services["shop"]["clusters"] = ["east"]
    assert fleet.orphans() == {"shop-west.config", "shop-live.config"}
    fleet.services["shop"]["ensure"] = "absent"
    fleet.apply()
    assert configs(fleet) == everywhere


def test_a_key_with_a_clusters_name_adds_to_its_group(fleet):
    fleet.inventory["clusters"]["west"] = fleet.cluster | {"aliases": ["live"]}
    fleet.services["shop"]["namespace"] = "store"
    own = fleet.inventory["services"]["west"] = {
        "ci": {"usernames": [{"name": "ci"}]},
        "shop": {"usernames": [{"name": "debug"}, {"name": "shop", "mode": "0640"}]},
    }
    assert fleet.run("plan").stderr.count("warning") == 0
    fleet.apply()
    on_east = {"shop-east", "shop-deploy-east"}
    stems = ["ci", "debug", "shop", "shop-deploy"]
    assert configs(fleet) == on_east | {f"{a}-{b}" for a in stems for b in ("west", "live")}
    assert (fleet.mode("shop-east.config"), fleet.mode("shop-west.config")) == (0o600, 0o640)
    assert fleet.config("debug-west.config")["contexts"][0]["context"]["namespace"] == "store"

    own["shop"] = {"ensure": "absent"}
    assert fleet.apply()["pki/prod__debug-key.pem"][0] == "delete"
    assert configs(fleet) == on_east | {"ci-west", "ci-live"}


def test_a_cluster_that_is_called_like_another_group_gets_none_of_its_services(fleet):
    fleet.inventory["clusters"]["main"] = fleet.cluster | {"group": "lab"}
    fleet.inventory["services"]["lab"] = {}
    fleet.apply()
    assert configs(fleet) == {"shop-east", "shop-deploy-east"}


def test_hiera_data_may_have_a_clusters_key_and_an_absent_user(fleet):
    cluster = {"master": "east.test", "pki_intermediate_base": "prod"}
    users = [{"name": "ci"}, {"name": "old-deploy", "ensure": "absent"}]
    services = {"main": fleet.services, "west": {"ci": {"usernames": users}}}
    data = {
        "kubernetes::clusters": {"main": {"east": cluster, "west": cluster}},
        "profile::kubernetes::deployment_server::services": services,
    }
    imported = fleet.kubeconf.json("import", "hiera", "-", input=json.dumps(data))
    fleet.inventory = imported | {"output_dir": "out"}
    fleet.run("apply")
    shop = {f"{stem}-{name}" for stem in ("shop", "shop-deploy") for name in ("east", "west")}
    assert configs(fleet) == shop | {"ci-west"}


@pytest.mark.parametrize("loses_state", [False, True])
def test_one_user_is_absent(fleet, loses_state):
    fleet.apply()
    fleet.services["shop"]["usernames"][1]["ensure"] = "absent"
    if loses_state:
        (fleet.out / ".kubeconf-state.json").unlink()
    changes = fleet.apply(*["--adopt"] * loses_state)
    for file in fleet.files_of("shop-deploy"):
        assert changes[file] == ("delete", "its user is absent")
    assert fleet.files() == fleet.files_of("shop")


def test_a_user_that_only_left_the_list_is_an_orphan_beside_an_absent_one(fleet):
    fleet.apply()
    fleet.services["shop"]["usernames"] = [{"name": "shop", "ensure": "absent"}]
    assert fleet.orphans() == fleet.files() == fleet.files_of("shop-deploy")


def test_each_node_gets_a_file_to_take_along(fleet, apiserver, whoami):
    fleet.use(apiserver)
    fleet.services.clear()
    fleet.inventory["embed"] = False
    fleet.cluster["components"] = {"kubelet": {"nodes": ["n1", "n2"]}}
    fleet.apply()
    for node in ("n1", "n2"):
        file = f"kubelet-{node}.kubeconfig"
        assert whoami(file) == (f"system:node:{node}", {"system:nodes"})
        assert str(fleet.folder) not in (fleet.out / file).read_text() and fleet.mode(file) == 0o600
    fleet.cluster["components"]["kubelet"]["nodes"].pop()
    fleet.apply("--prune")
    assert configs(fleet) == {"kubelet-n1.kubeconfig"}


def only_fault(fleet):
    (fault,) = fleet.report("apply", code=1)["faults"]
    on_one_line = fleet.kubeconf.json("apply", "-", input=json.dumps(fleet.inventory), code=1)
    assert on_one_line["faults"][0]["keys"] == fault["keys"] and not fleet.out.exists()
    return fault["code"], fault["keys"]


@pytest.mark.parametrize(
    ("settings", "code", "keys"),
    [
        ({"clusters": ["eats"]}, "invalid-value", ["clusters", 0]),
        ({"clusters": ["east", "lab"]}, "invalid-value", ["clusters", 1]),
        ({"clusters": []}, "invalid-value", ["clusters"]),
        ({"clusters": None}, "invalid-value", ["clusters"]),
    ],
)
def test_bad_services(fleet, settings, code, keys):
    fleet.inventory["clusters"]["lab"] = {"server": "https://lab.test"}
    fleet.services["shop"] |= settings
    assert only_fault(fleet) == (code, ["services", "main", "shop", *keys])


@pytest.mark.parametrize(
    ("settings", "code", "keys"),
    [
        ({"groups": [""]}, "invalid-value", ["groups", 0]),
        ({"groups": "view"}, "wrong-type", ["groups"]),
        ({"groups": ["view"], "token": "t"}, "unknown-key", ["groups"]),
        ({"lifetime": "1h", "token": "t"}, "unknown-key", ["lifetime"]),
        ({"lifetime": 30}, "invalid-value", ["lifetime"]),
        ({"lifetime": "0s"}, "invalid-value", ["lifetime"]),
        ({"nodes": ["n1"]}, "unknown-key", ["nodes"]),
        ({"token": None}, "invalid-value", ["token"]),
        ({"exec": None}, "invalid-value", ["exec"]),
    ],
)
def test_bad_users(fleet, settings, code, keys):
    fleet.services["shop"]["usernames"][1] |= settings
    assert only_fault(fleet) == (code, ["services", "main", "shop", "usernames", 1, *keys])


@pytest.mark.parametrize("settings", [{"groups": ["audit"]}, {"lifetime": "2h"}])
def test_one_certificate_cannot_have_two_sets_of_terms(fleet, settings):
    fleet.services["web"] = {"usernames": [{"name": "shop", "kubeconfig": "web"} | settings]}
    assert only_fault(fleet) == ("name-taken", ["services", "main", "web", "usernames", 0])


@pytest.mark.parametrize(
    ("component", "settings", "code", "keys"),
    [
        ("kubelet", {"nodes": []}, "invalid-value", ["nodes"]),
        ("kubelet", {"nodes": ["n1", "n1"]}, "repeated", ["nodes", 1]),
        ("kubelet", {"nodes": ["../n1"]}, "invalid-value", ["nodes", 0]),
        ("kubelet", {"nodes": ["n1"], "node": "n2"}, "unknown-key", ["node"]),
        ("kubelet", {"nodes": ["n1"], "token": "t"}, "unknown-key", ["nodes"]),
        ("kubelet", {"nodes": ["n1"], "mode": "0644"}, "invalid-value", ["mode"]),
        ("proxy", {"nodes": ["n1"]}, "unknown-key", ["nodes"]),
        ("proxy", {"groups": ["view"]}, "unknown-key", ["groups"]),
    ],
)
def test_bad_components(fleet, component, settings, code, keys):
    fleet.cluster["components"] = {component: settings}
    assert only_fault(fleet) == (code, ["clusters", "east", "components", component, *keys])
