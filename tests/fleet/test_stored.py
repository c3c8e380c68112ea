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

    plan = kubeconf.json("plan", "-", "--out", "out", input="version: 1")

    assert sorted(plan["orphans"]) == written
