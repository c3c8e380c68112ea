"""Several inventories in one folder."""

import copy

import pytest

from peers.certificates import Authority


@pytest.fixture
def west(fleet):
    """A second inventory, with the first one's issuer and services on another cluster."""
    fleet.inventory["include_admin"] = True
    fleet.cluster["ca"] = "system"
    west = copy.deepcopy(fleet)
    west.inventory |= {"name": "west", "clusters": {"west": west.cluster}}
    return west


def test_they_share_a_created_ca_and_no_kubeconfig(fleet):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    fleet.inventory["name"] = "second"
    assert 'the inventory named "default" wrote' in fleet.refused()
    fleet.services["shop"]["usernames"] = [{"name": "till"}]
    assert set(fleet.apply("--prune")) == fleet.files_of("till")
    fleet.inventory |= {"issuers": {}, "clusters": {}, "services": {}}
    assert set(fleet.apply("--prune", "--max-delete=1")) == fleet.files_of("till")


def test_a_pair_is_shared_until_the_last_user_goes(fleet, embed, west):
    west.inventory["embed"] = False
    fleet.apply()
    assert set(west.apply()) == {f"{it}-west.config" for it in ("admin", "shop", "shop-deploy")}
    assert fleet.apply() == {}

    _, key = west.login("shop-west.config")
    (fleet.out / "pki/prod__shop.pem").write_text("damaged")
    assert "pki/prod__shop.pem" in fleet.apply()
    assert west.apply() == {} and west.login("shop-west.config")[1] == key

    fleet.services["shop"]["ensure"] = "absent"
    assert set(fleet.apply("--prune")) == {"shop-east.config", "shop-deploy-east.config"}
    assert west.apply() == {}
    west.services["shop"]["ensure"] = "absent"
    west.apply()
    assert not any("shop" in file for file in fleet.files())


CHANGES = {
    "lifetime": lambda it: it.issuer.update(lifetime="100h"),
    "groups": lambda it: it.inventory["rbac_groups"][0]["add"].append("more"),
    "mode": lambda it: it.inventory.update(user_defaults={"mode": "0640"}),
    "ca": lambda it: it.issuer.update(local={"cert": "other.crt", "key": "other.key"}),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_pair_on_other_terms_cannot_be_taken(fleet, west, change):
    Authority(fleet.folder, "other")
    fleet.apply()
    change(west)
    assert "make the two agree" in west.refused("--adopt", "--rotate-keys")


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_terms_of_a_shared_pair_change_in_both(fleet, west, change):
    Authority(fleet.folder, "other")
    fleet.apply()
    west.apply()
    change(fleet)
    assert "the same change in both" in fleet.refused()
    assert "pki/prod__shop.pem" in fleet.apply("--adopt")
    assert "the same change in both" in west.refused()
    change(west)
    assert all(file.endswith("-west.config") for file in west.apply())
    assert fleet.apply() == {}


def test_a_renamed_inventory_keeps_its_orphans(fleet):
    fleet.apply()
    fleet.services["shop"]["usernames"].pop()
    fleet.apply()
    fleet.inventory["name"] = "renamed"
    assert len(fleet.report("apply", "--adopt")["orphans"]) == 3
    assert set(fleet.apply("--prune")) == fleet.files_of("shop-deploy")
    assert '"default"' not in (fleet.out / ".kubeconf-state.json").read_text()


def test_an_inventory_that_loses_some_files_keeps_the_rest(fleet, west):
    fleet.inventory["clusters"]["west"] = fleet.cluster
    fleet.apply()
    assert '"default" keeps admin-east.config' in west.run("apply", "--adopt", "--prune").stderr
    del fleet.inventory["clusters"]["west"]
    assert fleet.apply("--prune") == west.apply("--prune") == {}


def test_a_pair_that_another_cluster_refers_to_keeps_its_ca(fleet, west):
    Authority(fleet.folder, "other")
    west.inventory["embed"], west.cluster["server"] = False, "https://west.test"
    fleet.apply()
    west.apply()
    CHANGES["ca"](fleet)
    assert "refer to: admin-west.config" in fleet.refused("--adopt")
