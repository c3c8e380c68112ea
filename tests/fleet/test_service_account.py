"""Tokens from a real API server that takes no client certificates, and grants a day at most."""

import base64
import json
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

from peers.apiserver import ApiServer
from peers.programs import eventually, free_port
from peers.scripted import scripted

TOKEN = "pki/prod__default__shop.token"
GROUPS = {"system:serviceaccounts", "system:serviceaccounts:default"}


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    server = ApiServer(tmp_path_factory.mktemp("managed"), client_ca=False)
    with server.running("--service-account-max-token-expiration=24h"):
        yield server


@pytest.fixture(autouse=True)
def settings(fleet, managed):
    del fleet.issuer["local"]
    settings = {"kubeconfig": str(managed.admin_config), "create": True, "timeout": "60s"}
    fleet.issuer["service_account"] = settings
    fleet.cluster["server"], fleet.offline = managed.url, False
    fleet.services["shop"]["namespace"] = "default"
    return settings


def claims(fleet, file=TOKEN):
    return json.loads(base64.urlsafe_b64decode((fleet.out / file).read_text().split(".")[1] + "=="))


def test_a_token_is_accepted_kept_and_never_shown(fleet, embed, whoami):
    shown = fleet.run("plan", "--diff").stdout
    assert fleet.apply()[TOKEN][0] == "create"
    assert whoami("shop-east.config") == ("system:serviceaccount:default:shop", GROUPS)
    token = (fleet.out / TOKEN).read_text()
    by_path = {"tokenFile": str(fleet.out / TOKEN)}
    assert fleet.user("shop-east.config") == ({"token": token} if embed else by_path)
    assert len(fleet.files()) == 4 and fleet.mode(TOKEN) == 0o600
    assert claims(fleet)["exp"] - claims(fleet)["iat"] == 86400

    fleet.inventory["rbac_groups"][0]["add"].append("audit")
    assert fleet.apply() == {}
    rows = fleet.report("status")
    assert {row["state"] for row in rows} == {"valid"}
    assert [row["kind"] for row in rows] == ["token", "token", "ca", "kubeconfig"]
    shown += json.dumps(rows) + fleet.run("plan", "--diff", "--rotate-keys").stdout
    shown += json.dumps(fleet.report("plan", "--diff", "--rotate-keys"))
    shown += (fleet.out / ".kubeconf-state.json").read_text()
    assert not any(part in shown for part in token.split("."))


def test_what_renews_a_token(fleet, embed, settings, whoami):
    def renewed(*flags):
        old = claims(fleet)["jti"]
        changes = fleet.apply(*flags)
        assert claims(fleet)["jti"] != old and ("shop-east.config" in changes) == embed
        return changes

    fleet.apply()
    changes = renewed("--rotate-key=shop")
    assert changes[TOKEN] == ("renew", "a new token was asked for") and len(changes) == 1 + embed
    assert "the old token of" in fleet.run("plan", "--rotate-key", "shop").stderr
    fleet.services["shop"]["usernames"][0]["lifetime"] = "2h"
    assert renewed()[TOKEN][1] == "the requested lifetime changed"
    assert claims(fleet)["exp"] - claims(fleet)["iat"] == 7200
    settings["audiences"] = [fleet.cluster["server"], "vault"]
    renewed()
    assert claims(fleet)["aud"] == settings["audiences"]

    (fleet.out / TOKEN).write_text("cut short")
    rows = fleet.report("status", code=None)
    assert ("token", "damaged") in [(row["kind"], row["state"]) for row in rows]
    assert fleet.apply()[TOKEN][1] == "the token is not the one that was last issued"
    assert whoami("shop-east.config")[0] == "system:serviceaccount:default:shop"


def test_renewal_goes_by_the_expiry_that_was_granted(fleet):
    fleet.apply()
    path = fleet.out / ".kubeconf-state.json"
    state = json.loads(path.read_text())
    record = state["inventories"]["default"]["certificates"][TOKEN]
    for age, reason in [(7, None), (9, "expires within renew_before"), (25, "has expired")]:
        for key, hours in [("issued", -age), ("not_after", 24 - age)]:
            record[key] = time.strftime("%FT%TZ", time.gmtime(time.time() + hours * 3600))
        path.write_text(json.dumps(state))
        reasons = {Path(it["path"]).name: it["reason"] for it in fleet.report("plan")["changes"]}
        assert reasons.get(Path(TOKEN).name) == (reason and f"the token {reason}")


@pytest.mark.parametrize("loses_state", [False, True])
def test_the_tokens_of_an_absent_service_are_deleted(fleet, loses_state):
    fleet.apply()
    fleet.services["shop"]["ensure"] = "absent"
    if loses_state:
        (fleet.out / ".kubeconf-state.json").unlink()
    assert fleet.apply(*["--adopt"] * loses_state)[TOKEN][0] == "delete"
    assert fleet.files() == set()


def test_one_name_in_two_namespaces_is_two_accounts(fleet, whoami):
    user = {"name": "shop", "kubeconfig": "public"}
    fleet.services["other"] = {"namespace": "kube-public", "usernames": [user]}
    assert "two identities would share the user entry" in fleet.refused()
    del fleet.services["shop"]
    fleet.apply()
    assert whoami("public-east.config")[0] == "system:serviceaccount:kube-public:shop"


def test_a_cluster_moves_from_certificates_to_tokens(fleet, embed, managed, whoami):
    fleet.cluster["ca"] = str(managed.ca.cert)
    fleet.inventory["issuers"]["prod"] = {"local": {"cert": "ca.crt", "key": "ca.key"}}
    fleet.apply()
    fleet.inventory["issuers"]["prod"] = fleet.issuer
    assert fleet.apply("--prune")["pki/prod__shop-key.pem"][0] == "delete"
    assert whoami("shop-east.config")[0] == "system:serviceaccount:default:shop"


def test_refusals_name_their_remedy_and_hold_up_nobody_else(fleet, managed, settings):
    fleet.apply()
    fleet.services["new"] = {"namespace": "default", "usernames": [{"name": "uncreated"}]}
    settings["create"] = False
    old = claims(fleet)["jti"]
    message = fleet.run("apply", "--rotate-keys", code=1).stderr
    assert 'gave no token for "system:serviceaccount:default:uncreated"' in message
    assert "`create: true`" in message and claims(fleet)["jti"] != old

    fleet.services["new"]["namespace"], settings["create"] = "nowhere", True
    assert "create the namespace" in fleet.refused()
    weak = managed.write_config(fleet.folder / "weak", {"token": managed.TOKEN})
    settings["kubeconfig"] = str(weak)
    assert "create serviceaccounts/token" in fleet.refused()


def test_a_namespace_whose_webhook_is_down_costs_only_its_users(fleet, managed, kubectl):
    hook = {
        "name": "broken.example.org",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}"},
        "rules": [{"operations": ["*"], "apiGroups": [""], "apiVersions": ["v1"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "broken"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    hook["rules"][0]["resources"] = ["serviceaccounts", "serviceaccounts/token"]
    hooks = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "broken"}}
    hooks |= {"kind": "ValidatingWebhookConfiguration", "webhooks": [hook]}
    admin = ["--kubeconfig", managed.admin_config]
    kubectl(*admin, "create", "namespace", "broken")
    kubectl(*admin, "create", "--validate=false", "-f", "-", input=json.dumps(hooks))
    attempt = [*admin, "create", "sa", "a", "-n", "broken", "--dry-run=server"]
    eventually(lambda: kubectl(*attempt, code=None).returncode, "the webhook")

    fleet.services["broken"] = {"usernames": [{"name": f"user-{number}"} for number in range(100)]}
    message = fleet.run("apply", code=1).stderr
    assert "and 99 more" in message and "failed calling webhook" in message
    assert {"shop-east.config", "shop-deploy-east.config"} <= fleet.files()


def test_a_token_cannot_have_groups(fleet):
    fleet.services["shop"]["usernames"][0]["groups"] = ["audit"]
    (fault,) = fleet.report("apply", code=1)["faults"]
    assert fault["keys"] == ["services", "main", "shop", "usernames", 0, "groups"]
    assert "a token cannot have `groups`" in fault["message"]


def test_tokens_do_not_follow_the_current_context_to_another_cluster(fleet, managed, settings):
    config = json.loads(managed.admin_config.read_text())
    other = {"server": f"https://127.0.0.1:{free_port()}"}
    config["clusters"].append({"name": "other", "cluster": other})
    config["contexts"].append({"name": "other", "context": {"cluster": "other", "user": "lab"}})
    (fleet.folder / "many").write_text(json.dumps(config))
    settings["kubeconfig"], fleet.cluster["ca"] = "many", str(managed.ca.cert)
    fleet.apply()
    (fleet.folder / "many").write_text(json.dumps(config | {"current-context": "other"}))
    assert "name the cluster's `context`" in fleet.held("--rotate-keys")
    settings["context"] = "lab"
    assert TOKEN in fleet.apply()


def test_a_plan_asks_nobody_and_a_wrong_token_is_refused(fleet, config, settings):
    body = base64.urlsafe_b64encode(b'{"sub": "root", "exp": 9999999999}').decode().rstrip("=")
    with scripted(lambda _: (201, {"status": {"token": f"e30.{body}.hunter2"}})) as server:
        settings["kubeconfig"] = str(config(server.url))
        fleet.run("plan")
        assert server.requests == []
        message = fleet.run("apply", code=1).stderr
    assert "is for another user" in message and "hunter2" not in message


def test_what_cannot_have_a_token(fleet):
    fleet.inventory["include_admin"] = True
    fleet.cluster["components"] = {"proxy": {}}
    fleet.inventory["clusters"]["west"] = {"server": "https://west.test", "issuer": "prod"}
    fleet.inventory["services"]["west"] = {}
    fleet.services["shop"]["usernames"].append({"name": "Zoë"})
    message = fleet.refused()
    for cause in ["`include_admin: false`", "serve a component", "on one cluster only", '"Zoë"']:
        assert cause in message


def test_a_managed_cluster_in_hiera_data(fleet, managed, settings, whoami):
    cluster = {"master": "127.0.0.1", "master_port": managed.port, "pki_intermediate_base": "prod"}
    cluster |= {"ca": str(managed.ca.cert), "include_admin": False}
    data = {
        "kubernetes::clusters": {"main": {"east": cluster}},
        "profile::kubernetes::deployment_server::include_admin": True,
        "profile::kubernetes::deployment_server::services": {"main": fleet.services},
        "kubeconf::deployment_server::issuers": {"prod": {"service_account": settings}},
    }
    (fleet.folder / "hiera.json").write_text(json.dumps(data))
    imported = yaml.safe_load(fleet.kubeconf("import", "hiera", "hiera.json").stdout)
    fleet.inventory = imported | {"output_dir": "out"}
    assert len(fleet.apply()) == 4
    assert whoami("shop-east.config")[0] == "system:serviceaccount:default:shop"


def test_a_token_is_not_sent_to_another_cluster(fleet, embed, managed, apiserver, whoami):
    fleet.cluster |= {"server": apiserver.url, "ca": str(apiserver.ca.cert)}
    assert "would be sent a token that is not its own" in fleet.refused("--offline", "--adopt")
    fleet.cluster["server"] = f"https://localhost:{managed.port}"
    del fleet.cluster["ca"]
    assert "its CA as `ca`" in fleet.refused()
    fleet.cluster["ca"] = str(managed.ca.cert)
    fleet.apply()
    assert whoami("shop-east.config")[0] == "system:serviceaccount:default:shop"


def test_the_tokens_of_a_rebuilt_cluster_are_renewed(fleet, settings, whoami):
    fleet.services["shop"]["usernames"][0]["embed"] = False
    folder, url = fleet.folder / "cluster", None
    for is_rebuilt in (False, True):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        server = ApiServer(folder, client_ca=False)
        if is_rebuilt:
            server.url, server.port = url, int(url.rsplit(":", 1)[1])
            server.write_config(server.admin_config, {"token": server.ADMIN_TOKEN})
        url, settings["kubeconfig"] = server.url, str(server.admin_config)
        fleet.cluster |= {"server": url, "ca": str(server.ca.cert)}
        with server.running():
            changes = fleet.apply()
            assert not is_rebuilt or changes[TOKEN] == ("renew", "the cluster's CA changed")
            for user in ("shop", "shop-deploy"):
                assert whoami(f"{user}-east.config")[0].endswith(f":{user}")


def test_a_state_that_does_not_record_the_clusters_ca(fleet, managed):
    fleet.cluster["ca"] = str(managed.ca.cert)
    fleet.apply()
    path = fleet.out / ".kubeconf-state.json"
    older, count = re.subn(r',"cluster_ca":"[^"]*"', "", path.read_text())
    path.write_text(older)
    assert count == 2 and fleet.report("plan")["changes"] == []
    fleet.cluster["ca"] = [str(managed.ca.cert), "ca.crt"]
    assert fleet.apply()[TOKEN] == ("renew", "the cluster's CA changed")
