"""Which files are ours to replace or delete."""

import json
import os
import shutil

import pytest

from peers.certificates import Authority

STATE = ".kubeconf-state.json"


def files_of(user):
    return {f"{user}-east.config", f"pki/prod__{user}.pem", f"pki/prod__{user}-key.pem"}


def orphans(fleet):
    return {os.path.relpath(path, fleet.out) for path in fleet.report("apply")["orphans"]}


def test_an_absent_service_loses_its_keys_once_nothing_else_uses_them(fleet, embed):
    fleet.services["other"] = {"usernames": [{"name": "shop", "kubeconfig": "other"}]}
    fleet.apply()
    fleet.services["shop"]["ensure"] = "absent"
    changes = fleet.apply()
    assert set(changes) == files_of("shop-deploy") | {"shop-east.config"}
    assert {action for action, _ in changes.values()} == {"delete"}
    fleet.login("other-east.config")
    fleet.services["other"] = {"ensure": "absent"}
    fleet.apply()
    assert fleet.files() == set()


def test_an_orphan_keeps_the_key_that_it_shares_with_an_absent_service(fleet):
    fleet.inventory["embed"] = False
    fleet.services["other"] = {"usernames": [{"name": "shop", "kubeconfig": "other"}]}
    fleet.apply()
    fleet.services["shop"]["ensure"] = "absent"
    del fleet.services["other"]
    fleet.apply()
    fleet.login("other-east.config")


def test_orphans_stay_until_pruned_and_others_files_for_ever(fleet):
    fleet.apply()
    theirs = {"theirs-east.config", "pki/prod__theirs.pem"}
    for file in theirs:
        (fleet.out / file).write_text("theirs")
    fleet.services["theirs"] = {"ensure": "absent", "usernames": [{"name": "theirs"}]}
    fleet.services["shop"]["usernames"].pop()
    assert fleet.apply() == {}
    assert orphans(fleet) == files_of("shop-deploy")
    assert set(fleet.apply("--prune", "--adopt")) == files_of("shop-deploy")
    assert (orphans(fleet), fleet.files()) == (set(), files_of("shop") | theirs)


def test_a_created_ca_that_is_now_named_by_path_is_no_orphan(fleet):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    fleet.issuer["local"] = {"cert": "out/ca/prod.pem", "key": "out/ca/prod-key.pem"}
    assert fleet.apply("--prune") == {}


def test_adopting_keeps_valid_certificates(fleet, embed):
    (fleet.out / "pki").mkdir(parents=True)
    for user, days in (("shop", 300), ("shop-deploy", 2)):
        pair = fleet.ca.client(user, ["deploy", "view"] if "-" in user else ["view"], days=days)
        shutil.copy(pair.cert, fleet.out / f"pki/prod__{user}.pem")
        shutil.copy(pair.key, fleet.out / f"pki/prod__{user}-key.pem")
    (fleet.out / "shop-east.config").write_text("from: puppet")
    assert "--adopt" in fleet.refused()
    changes = fleet.apply("--adopt")
    assert changes["pki/prod__shop.pem"] == ("update", "it is adopted")
    assert "within renew_before" in changes["pki/prod__shop-deploy.pem"][1]
    assert fleet.login("shop-east.config")[1] == (fleet.folder / "shop.key").read_bytes()
    assert fleet.apply() == {}


@pytest.mark.parametrize("keep_pki", [True, False])
def test_adopting_does_not_swap_the_ca_unless_keys_are_rotated(fleet, keep_pki):
    fleet.apply()
    login = fleet.login("shop-east.config")
    (fleet.out / STATE).unlink()
    if not keep_pki:
        shutil.rmtree(fleet.out / "pki")
    fleet.issuer["local"] = {"create": True}
    message = fleet.refused("--adopt")
    assert "trusted by no cluster" in message and "--rotate-keys" in message

    fleet.issuer["local"] = {"cert": "ca.crt", "key": "ca.key"}
    fleet.apply("--adopt")
    assert fleet.login("shop-east.config") == login

    (fleet.out / STATE).unlink()
    Authority(fleet.folder)
    assert "a CA other than" in fleet.refused("--adopt")
    fleet.apply("--adopt", "--rotate-keys")
    assert fleet.login("shop-east.config") != login


def test_adopting_looks_at_certificates_that_a_kubeconfig_refers_to(fleet):
    pair = Authority(fleet.folder, "other").client("shop")
    user = {"client-certificate": "../shop.crt", "client-key": str(pair.key)}
    fleet.out.mkdir()
    (fleet.out / "shop-east.config").write_text(
        json.dumps({"users": [{"name": "a", "user": user}]})
    )
    assert "a CA other than" in fleet.refused("--adopt")


def test_adopting_keeps_the_chain_that_a_kubeconfig_used(fleet):
    pair = fleet.ca.client("shop", ["view"])
    (fleet.out / "pki").mkdir(parents=True)
    chained = pair.cert.read_bytes() + fleet.ca.cert.read_bytes()
    shutil.copy(pair.cert, fleet.out / "pki/prod__shop.pem")
    shutil.copy(pair.key, fleet.out / "pki/prod__shop-key.pem")
    (fleet.out / "pki/prod__shop.chained.pem").write_bytes(chained)
    user = {"client-certificate": "pki/prod__shop.chained.pem", "client-key": str(pair.key)}
    (fleet.out / "shop-east.config").write_text(
        json.dumps({"users": [{"name": "a", "user": user}]})
    )
    fleet.apply("--adopt")
    assert (fleet.out / "pki/prod__shop.pem").read_bytes() == chained


def test_named_inventories_share_a_folder_and_a_created_ca(fleet):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    fleet.inventory["name"] = "second"
    assert 'the inventory named "default" wrote' in fleet.refused()
    fleet.services["shop"]["usernames"] = [{"name": "till"}]
    assert set(fleet.apply("--prune")) == files_of("till")
    fleet.inventory |= {"issuers": {}, "clusters": {}, "services": {}}
    assert set(fleet.apply("--prune")) == files_of("till")
    del fleet.inventory["name"]
    assert "ca/prod-key.pem" in fleet.apply("--prune")
    assert fleet.files() == set()


@pytest.mark.parametrize("file", ["shop-east.config", "pki/prod__shop-key.pem"])
def test_a_symlink_in_place_of_a_file_is_replaced_and_not_followed(fleet, file):
    victim = fleet.folder / "victim"
    victim.write_text("untouched")
    victim.chmod(0o644)
    (fleet.out / "pki").mkdir(parents=True)
    (fleet.out / file).symlink_to(victim)
    assert "did not write" in fleet.refused()
    for flags in (["--adopt"], []):
        (fleet.out / file).unlink()
        (fleet.out / file).symlink_to(victim)
        assert file in fleet.apply(*flags)
        assert not (fleet.out / file).is_symlink()
    assert (victim.read_text(), victim.stat().st_mode & 0o777) == ("untouched", 0o644)


@pytest.mark.parametrize("name", ["pki", "ca", STATE, ".kubeconf-lock"])
def test_other_symlinks_are_refused(fleet, name):
    fleet.out.mkdir()
    (fleet.out / name).symlink_to(fleet.kubeconf.home / ("" if "." not in name else "file"))
    assert "symlink" in fleet.refused("--adopt")
    assert list(fleet.kubeconf.home.iterdir()) == []


def test_a_pipe_is_replaced_and_a_folder_is_refused(fleet):
    fleet.apply()
    path = fleet.out / "shop-east.config"
    path.unlink()
    os.mkfifo(path)
    assert list(fleet.apply()) == [path.name]
    path.unlink()
    path.mkdir()
    assert "a folder in place of shop-east.config" in fleet.refused()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda text: text.replace('"shop-east.config"', '"../ca.key"'), "damaged"),
        (lambda text: '{"version": 2}', "later release"),
    ],
)
def test_a_state_file_that_cannot_be_trusted(fleet, edit, words):
    fleet.apply()
    (fleet.out / STATE).write_text(edit((fleet.out / STATE).read_text()))
    assert words in fleet.refused("--prune")


def test_a_state_file_of_version_1_is_understood(fleet):
    (fleet.out / "pki").mkdir(parents=True)
    for file in files_of("old"):
        (fleet.out / file).write_text("")
    (fleet.out / STATE).write_text("""{"version": 1, "inventories": {"default": {
        "authorities": {"ca/gone.pem": {"complete": true}},
        "certificates": {"pki/prod__old.pem": {
            "certificate": "a", "key": "b", "issuer": "c",
            "lifetime": 2419200, "issued": "2027-01-01T00:00:00Z"}},
        "kubeconfigs": {"old-east.config": {
            "stem": "old", "cluster": "east", "namespace": "old",
            "service": ["main", "old"], "certificate": "pki/prod__old.pem"}}}}}""")
    fleet.services["old"] = {"ensure": "absent"}
    deleted = {file for file, (action, _) in fleet.apply().items() if action == "delete"}
    assert deleted == files_of("old")
