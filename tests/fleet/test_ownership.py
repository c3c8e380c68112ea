"""Which files are ours to replace or delete."""

import json
import os
import shutil

import pytest

from peers.certificates import Authority

STATE = ".kubeconf-state.json"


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


@pytest.mark.parametrize("file", ["shop-east.config", "pki/prod__shop.pem"])
def test_adopting_looks_at_the_certificate_behind_a_symlink(fleet, file):
    fleet.run("apply", "--out", "old")
    (fleet.out / "pki").mkdir(parents=True)
    (fleet.out / file).symlink_to(fleet.folder / "old" / file)
    fleet.issuer["local"] = {"create": True}
    assert f"issued the certificates in {file}" in fleet.refused("--adopt")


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


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_the_state_files_mode_is_repaired(fleet, mode):
    fleet.apply()
    (fleet.out / STATE).chmod(mode)
    assert fleet.apply() == {STATE: ("update", f"its mode is {mode:04o}, not 0644")}
