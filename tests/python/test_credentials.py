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
