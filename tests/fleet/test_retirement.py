"""What `ensure: absent` and --prune delete, and what they must not."""

import shutil

import pytest

CA = {"ca/prod.pem", "ca/prod-key.pem"}


def test_an_absent_service_loses_its_keys_once_nothing_else_uses_them(fleet, embed):
    fleet.services["other"] = {"usernames": [{"name": "shop", "kubeconfig": "other"}]}
    fleet.apply()
    fleet.services["shop"]["ensure"] = "absent"
    changes = fleet.apply()
    assert set(changes) == fleet.files_of("shop-deploy") | {"shop-east.config"}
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
    assert fleet.orphans() == fleet.files_of("shop-deploy")
    assert set(fleet.apply("--prune", "--adopt")) == fleet.files_of("shop-deploy")
    assert (fleet.orphans(), fleet.files()) == (set(), fleet.files_of("shop") | theirs)


def test_a_file_that_is_wanted_under_another_case_is_not_pruned(fleet):
    fleet.services["shop"]["usernames"][0]["kubeconfig"] = "Shop"
    fleet.apply()
    # Two names of one file are what a file system that ignores case shows.
    (fleet.out / "shop-east.config").hardlink_to(fleet.out / "Shop-east.config")
    fleet.services["shop"]["usernames"][0]["kubeconfig"] = "shop"
    changes = fleet.report("plan", "--adopt", "--prune")["changes"]
    assert [it["action"] for it in changes if it["path"].endswith(".config")] == ["update"]


def test_a_created_ca_is_never_deleted(fleet):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    fleet.inventory = {"version": 1, "output_dir": "out"}
    fleet.apply("--prune", "--max-delete=2")
    assert (fleet.orphans(), fleet.files()) == (set(), CA)


def test_a_lost_ca_is_remembered_while_its_issuer_is_away(fleet):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    shutil.rmtree(fleet.out / "ca")
    fleet.kubeconf("apply", "-", "--out", "out", "--prune", "--max-delete=2", input="version: 1")
    assert "is missing" in fleet.refused()


@pytest.mark.parametrize("folder", ["out", "link"])
@pytest.mark.parametrize("signer", ["kubernetes", "cfssl"])
def test_files_that_a_signer_needs_are_not_pruned(fleet, folder, signer):
    fleet.inventory["embed"] = False
    fleet.apply()
    (fleet.folder / "link").symlink_to("out")
    settings = {
        "kubernetes": {"kubeconfig": f"{folder}/shop-deploy-east.config"},
        "cfssl": {
            "url": "https://pki.test",
            "auth_key_file": "key",
            "client_certificate": f"{folder}/pki/prod__shop-deploy.pem",
            "client_key": f"{folder}/pki/prod__shop-deploy-key.pem",
        },
    }
    fleet.inventory["issuers"]["unused"] = {signer: settings[signer]}
    fleet.services["shop"]["usernames"].pop()
    assert set(fleet.apply("--prune")) == (
        {"shop-deploy-east.config"} if signer == "cfssl" else set()
    )


@pytest.mark.parametrize("file", ["shop-east.config", "pki/prod__shop-key.pem"])
@pytest.mark.parametrize("absent", [True, False], ids=["absent", "pruned"])
@pytest.mark.parametrize("edit", ["theirs", "# a note\n{}"], ids=["replaced", "edited"])
def test_a_changed_file_is_reported_and_no_longer_ours(fleet, file, absent, edit):
    fleet.apply()
    service, path = fleet.services.pop("shop"), fleet.out / file
    if absent:
        fleet.services["shop"] = {"ensure": "absent"}
    path.write_text(edit.format(path.read_text()))
    for _ in range(2):
        done = fleet.run("apply", "--prune", "--max-delete=2")
        assert f"{path} has left the inventory, but" in done.stderr
        assert fleet.files() == {file}
    fleet.services["shop"] = service
    assert f"kubeconf did not write {file}" in fleet.refused()
    fleet.apply("--adopt")
    assert "warning" not in fleet.run("apply").stderr


def test_files_that_were_only_copied_or_opened_up_are_still_ours(fleet):
    fleet.services["shop"]["usernames"].append({"name": "bot", "token": "hunter2"})
    fleet.apply()
    shutil.copytree(fleet.out.rename(fleet.folder / "backup"), fleet.out)
    for file in fleet.files():
        (fleet.out / file).chmod(0o644)
    fleet.services["shop"]["ensure"] = "absent"
    fleet.apply()
    assert fleet.files() == set()


def test_a_service_is_absent_though_its_group_is_renamed(fleet):
    fleet.apply()
    fleet.cluster["group"] = "renamed"
    fleet.inventory["services"] = {"renamed": {"shop": {"ensure": "absent"}}}
    fleet.apply()
    assert fleet.files() == set()


def test_a_service_that_is_absent_from_another_group_is_only_orphaned(fleet):
    fleet.apply()
    fleet.inventory["services"] = {"other": {"shop": {"ensure": "absent"}}}
    assert fleet.apply() == {}


def test_an_absent_service_loses_the_keys_of_its_earlier_issuers(fleet):
    for name in ("prod", "second", "third"):
        fleet.inventory["issuers"], fleet.cluster["issuer"] = {name: fleet.issuer}, name
        fleet.apply()
    fleet.services["shop"]["ensure"] = "absent"
    fleet.apply()
    assert fleet.files() == set()


@pytest.mark.parametrize("services", [None, {"main": {"till": {"usernames": [{"name": "a"}]}}}])
def test_an_empty_or_a_second_inventory_prunes_nothing_and_does_the_rest(fleet, services):
    fleet.apply()
    before = fleet.files()
    fleet.inventory["services"] = services
    for command in ("plan", "apply", "apply"):
        report = fleet.report(command, "--prune", code=1)
        assert [fault["code"] for fault in report["failures"]] == ["too-many-deletions"]
        assert len(report["orphans"]) == 6
    added = fleet.files_of("a") if services else set()
    assert fleet.files() == before | added
    assert "--max-delete 2" in fleet.refused("--prune", "--max-delete=1")
    fleet.apply("--prune", "--max-delete=2")
    assert fleet.files() == added


@pytest.mark.parametrize("lists_users", [True, False])
def test_an_absent_service_is_retired_after_the_state_was_lost(fleet, embed, lists_users):
    fleet.services["shop"]["namespace"] = "storefront"
    fleet.services["till"] = {"usernames": [{"name": "till"}]}
    fleet.apply()
    (fleet.out / ".kubeconf-state.json").unlink()
    fleet.services["shop"] = {"ensure": "absent"} | (fleet.services["shop"] if lists_users else {})
    message = fleet.run("apply", "--adopt", "--prune").stderr
    # Only a copy in a kubeconfig shows that a key is the one that kubeconf wrote.
    keys = {it for user in ("shop", "shop-deploy") for it in fleet.files_of(user) if "pki" in it}
    left = set() if embed else keys
    assert fleet.files() == fleet.files_of("till") | left
    assert {file for file in keys if file in message} == left
    assert fleet.apply("--prune") == {}


def test_what_cannot_be_traced_after_the_state_was_lost_is_named(fleet):
    fleet.inventory["name"] = "one-of-several"
    fleet.services["theirs"] = {"usernames": [{"name": "theirs"}]}
    fleet.services["stub"] = {"usernames": [{"name": "stub"}]}
    fleet.apply()
    (fleet.out / ".kubeconf-state.json").unlink()
    with open(fleet.out / "shop-east.config", "a") as edited:
        edited.write("# a note\n")
    del fleet.services["theirs"]
    fleet.services["shop"]["ensure"] = "absent"
    fleet.services["stub"] = {"ensure": "absent"}
    message = fleet.run("apply", "--adopt", "--prune").stderr
    assert fleet.files() == fleet.files_of("shop") | fleet.files_of("theirs")
    assert all(file in message for file in [*fleet.files_of("shop"), "theirs-east.config"])
