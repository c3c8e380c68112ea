"""What a kubeconfig from memory may reach, and where `~` leads."""

import json
import os
import shutil
from pathlib import Path

import kubeconf
import pytest
from kubeconf import _types

from peers.certificates import Authority


@pytest.fixture
def tenant(apiserver, tmp_path):
    """A kubeconfig that asks for a file of the machine that reads it."""
    (tmp_path / "host-token").write_text(apiserver.TOKEN)
    return apiserver.write_config(tmp_path / "tenant", {"token": "x", "tokenFile": "host-token"})


def test_memory_is_untrusted_and_files_are_trusted_unless_the_caller_says(tenant, apiserver):
    in_memory = [tenant.read_bytes(), json.loads(tenant.read_text())]
    untrusted = [(it, {}) for it in in_memory] + [
        (it, {"trusted": False}) for it in (tenant, [tenant])
    ]
    for source, options in untrusted:
        config = kubeconf.load(source, **options)
        for call in (config.resolve, lambda config=config: config.to_yaml(flatten=True)):
            with pytest.raises(kubeconf.InvalidError) as raised:
                call()
            assert [fault.code for fault in raised.value.faults] == ["untrusted"] * 2
            assert "--" not in str(raised.value)
        assert "untrusted-reference" in {
            it.code for it in kubeconf.lint(source, **options).findings
        }
        own = config.resolve(token=apiserver.TOKEN, certificate_authority=apiserver.ca.cert)
        assert own.whoami().username == "token-user"
    for source, options in [(tenant, {})] + [(it, {"trusted": True}) for it in in_memory]:
        assert kubeconf.load(source, **options).resolve().whoami().username == "token-user"
        assert "untrusted-reference" not in {
            it.code for it in kubeconf.lint(source, **options).findings
        }


def test_a_provider_block_is_the_callers_own(tenant):
    assert kubeconf.resolve_provider({"config_path": tenant}).whoami().username == "token-user"
    with pytest.raises(kubeconf.InvalidError):
        kubeconf.resolve_provider({"config_path": tenant}, trusted=False)


def test_a_token_replaces_the_certificate_of_the_file(apiserver):
    target = kubeconf.load(apiserver.admin_config).resolve(token=apiserver.TOKEN)
    assert target.whoami().username == "token-user"


def test_the_typed_keywords_are_the_flags_of_the_command(cli):
    renamed = {"as_user": "as", "as_groups": "as-group", "allow_plugins": "allow-plugin"}
    typed = {renamed.get(it, it.replace("_", "-")) for it in _types.Overrides.__annotations__}
    words = cli("whoami", "-h").stdout.partition("Connection:")[2].replace("[", " ").split()
    flags = {word[2:] for word in words if word.startswith("--")}
    assert flags - typed == {"kubeconfig", "untrusted", "provider-block", "deny-plugins"}
    assert typed - flags == {"token-file"}


@pytest.mark.parametrize("form", [str, Path])
def test_a_tilde_is_the_home_folder_in_every_path(form, inventory, tmp_path):
    home, config = tmp_path / "home", form("~/.kube/config")
    home.mkdir(exist_ok=True)
    authority = kubeconf.Authority.create("lab", lifetime="30d")
    (home / "ca.crt").write_bytes(authority.certificate.pem)
    (home / "ca.key").write_bytes(authority.key)
    ca, key = form("~/ca.crt"), form("~/ca.key")

    kubeconf.Authority(ca, key)
    kubeconf.generate("a.test", into=config, ca_cert=ca, ca_key=key)
    kubeconf.generate("b.test", into=config, exec={"command": form("~/login"), "args": ["~/as-is"]})
    with kubeconf.edit(config) as document:
        document.set_cluster("c", certificate_authority=ca)
    kubeconf.Files([config]).set_credentials("c", client_certificate=ca, client_key=key)
    merged = kubeconf.merge([config], into=form("~/merged")).to_bytes().decode()
    assert merged.count("~/") == 1 and "~/as-is" in merged
    target = kubeconf.load(config).resolve(certificate_authority=ca)
    assert target.to_dict()["certificate-authority"] == str(home / "ca.crt")
    assert "unreadable-config" not in {it.code for it in kubeconf.lint(config).findings}

    kubeconf.plan(inventory, out=form("~/out"), base=form("~")).apply()
    assert kubeconf.written_kubeconfigs(form("~/out"))
    assert kubeconf.kube_env(form("~/out"), "shop", "east")["KUBECONFIG"].startswith(str(home))
    assert os.listdir(tmp_path) == ["home"]


def test_only_the_word_system_means_the_systems_cas(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ca = Authority(tmp_path)
    shutil.copy(ca.cert, "system")
    for trusted, embeds in [("system", False), (Path("system"), True)]:
        options = {"ca_cert": ca.cert, "ca_key": ca.key, "certificate_authority": trusted}
        assert (b"authority-data" in kubeconf.generate("a.test", **options).to_bytes()) == embeds
