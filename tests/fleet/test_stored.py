"""Inventories and state files of every format version still open, whole."""

import shutil
from pathlib import Path

import pytest

VERSIONS = sorted(Path(__file__).with_name("stored").iterdir())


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
