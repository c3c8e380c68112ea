"""How often a plugin runs."""

import kubeconf
import pytest


@pytest.fixture
def runs(tmp_path, monkeypatch, apiserver, plugin, answer):
    """Makes a user of the API server with a plugin, and gives the count of its runs."""
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    apiserver.write_config(tmp_path / "config", plugin())
    answer(token=apiserver.ADMIN_TOKEN, expirationTimestamp="2999-01-01T00:00:00Z")
    return lambda: len((tmp_path / "runs").read_text().split())


def test_every_use_of_a_target_shares_one_run(runs):
    target = kubeconf.load("config").resolve()
    target.wait()
    assert target.whoami().username == target.whoami().username == "admin"
    target.api_client().close()
    assert target.to_dict(raw=True, run_plugin=True)["token"] and runs() == 1


def test_targets_share_a_reply_through_the_cache(runs):
    def whoami(**overrides):
        assert kubeconf.load("config").resolve(**overrides).whoami().username == "admin"
        return runs()

    assert [whoami(cache_plugin=True), whoami(cache_plugin=True), whoami()] == [1, 1, 2]
    kubeconf.Files("config").set_credentials("lab", cache_plugin=True)
    assert whoami() == 2
    assert kubeconf.clear_credential_cache() == 1
    assert [whoami(), whoami()] == [3, 3]
    kubeconf.Files("config").set_credentials("lab", cache_plugin=False)
    assert whoami() == 4


def test_an_error_has_the_plugins_message(apiserver, plugin, tmp_path):
    apiserver.write_config(tmp_path / "config", plugin("printf 'Log %s.' in >&2; exit 1"))
    with pytest.raises(kubeconf.CredentialError, match="Log in"):
        kubeconf.load("config").resolve().whoami()


@pytest.mark.parametrize("layout", ["{0}{0:.99}", "{0:.99}\n{0}", "{1}{0}", "{1}"])
@pytest.mark.parametrize("part", [0, 1])
def test_a_damaged_block_is_passed_over(cli, kubectl, apiserver, tmp_path, layout, part):
    text, file = apiserver.admin[part].read_text(), tmp_path / "pem"
    file.write_text(layout.format(text, text.replace("\nM", "\n!", 1)))
    user = apiserver.admin.user | {["client-certificate", "client-key"][part]: str(file)}
    flags = ["--kubeconfig", apiserver.write_config(tmp_path / "config", user)]
    code = int("{0}" not in layout)
    kubectl("auth", "whoami", *flags, code=code)
    assert ("damaged" in cli("whoami", *flags, code=code).stderr) == bool(code)
