"""Inventories whose certificates come from real remote signers."""

import json
import shutil

import pytest
from cryptography import x509

from peers.certificates import Authority
from peers.cfssl import Cfssl
from peers.controllers import csr_signer


def use_cfssl(issuer, cfssl, **settings):
    issuer.pop("local", None)
    issuer["cfssl"] = {
        "url": cfssl.url,
        "label": cfssl.LABEL,
        "auth_key_file": "cfssl.key",
    } | settings


@pytest.mark.parametrize("program", ["serve", "multirootca"])
def test_the_api_server_accepts_what_cfssl_signs(fleet, embed, apiserver, whoami, program):
    fleet.use(apiserver)
    cfssl = Cfssl(fleet.folder, apiserver.ca, expiry="72h")
    use_cfssl(fleet.issuer, cfssl)
    with getattr(cfssl, program)():
        fleet.apply()
        _, key = fleet.login("shop-east.config")
        fleet.inventory["rbac_groups"][0]["add"].append("audit")
        fleet.apply()
    assert (fleet.login("shop-east.config")[1] != key) == embed
    assert whoami("shop-deploy-east.config") == ("shop-deploy", {"view", "audit", "deploy"})
    # The signer is gone, and it granted less than renew_before.
    assert fleet.apply() == {}
    assert {row["state"] for row in fleet.report("status")} == {"valid", "retired"}


def test_mutual_tls_and_a_profile(fleet):
    cfssl = Cfssl(fleet.folder, fleet.ca, tls=fleet.ca.server())
    fleet.ca.client("host")
    tls = {"server_ca": "ca.crt", "client_certificate": "host.crt", "client_key": "host.key"}
    use_cfssl(fleet.issuer, cfssl, profile="short", ca="ca.crt", **tls)
    with cfssl.serve(mutual_tls_ca=fleet.ca.cert):
        fleet.apply()
        certificate, _ = fleet.login("shop-east.config")
        length = certificate.not_valid_after_utc - certificate.not_valid_before_utc
        assert length.total_seconds() == 3600

        fleet.issuer["cfssl"]["ca"] = str(Authority(fleet.folder, "other").cert)
        assert "another CA" in fleet.refused()


def test_when_a_signer_is_down_its_files_stay_and_the_rest_go_ahead(fleet, embed):
    fleet.cluster["ca"] = "ca.crt"
    fleet.inventory["issuers"]["corp"] = {"local": {"create": True}}
    fleet.inventory["clusters"]["west"] = fleet.cluster | {"issuer": "corp"}
    fleet.apply()
    east, west = fleet.login("shop-east.config"), fleet.login("shop-west.config")

    # The old issuer's files have left the inventory, but west's kubeconfigs still need them.
    cfssl = Cfssl(fleet.folder, fleet.ca)
    use_cfssl(fleet.inventory["issuers"].setdefault("remote", {}), cfssl)
    del fleet.inventory["issuers"]["corp"]
    fleet.inventory["clusters"]["west"]["issuer"] = "remote"
    fleet.issuer["lifetime"] = "100h"
    done = fleet.run("apply", "--prune", code=1)
    assert done.stderr.count('the issuer "remote" gave no certificate for "shop" and 1 more') == 1
    assert fleet.login("shop-west.config") == west and "pki/corp__shop.pem" in fleet.files()
    assert fleet.login("shop-east.config") != east
    assert fleet.report("apply", code=1)["failures"][0]["kind"] in ("signer", "connection")

    with cfssl.serve():
        changes = fleet.apply("--prune")
    assert changes["pki/corp__shop.pem"][0] == "delete" and "pki/prod__shop.pem" not in changes


def test_a_failed_run_prunes_nothing_and_still_repairs_modes(fleet, embed):
    fleet.cluster["ca"] = "ca.crt"
    fleet.apply()
    fleet.services["shop"]["usernames"].pop()
    use_cfssl(fleet.issuer, Cfssl(fleet.folder, fleet.ca))
    before = {file: (fleet.out / file).read_bytes() for file in fleet.files()}
    for file in fleet.files_of("shop"):
        (fleet.out / file).chmod(0o644)
    report = fleet.report("apply", "--prune", code=1)
    assert [it["reason"] for it in report["changes"]] == ["its mode is 0644, not 0600"] * 3
    assert {file: (fleet.out / file).read_bytes() for file in fleet.files()} == before
    assert {fleet.mode(file) for file in before} == {0o600}

    # The kubeconfig that stays may embed a key, though its successor will not.
    fleet.inventory |= {"embed": False, "user_defaults": {"mode": "0644"}}
    fleet.run("apply", code=1)
    assert fleet.mode("shop-east.config") == 0o640


def test_an_adopted_certificate_is_not_replaced_by_another_cas(fleet):
    cfssl = Cfssl(fleet.folder, fleet.ca)
    use_cfssl(fleet.issuer, cfssl)
    fleet.services["shop"]["usernames"].pop()
    pair = Authority(fleet.folder, "other").client("shop", ["view"], days=2)
    (fleet.out / "pki").mkdir(parents=True)
    shutil.copy(pair.cert, fleet.out / "pki/prod__shop.pem")
    shutil.copy(pair.key, fleet.out / "pki/prod__shop-key.pem")
    with cfssl.serve():
        assert "adopted certificate" in fleet.run("apply", "--adopt", code=1).stderr
        assert (fleet.out / "pki/prod__shop.pem").read_bytes() == pair.cert.read_bytes()
        fleet.apply("--adopt", "--rotate-keys")


def test_hiera_labels_choose_the_ca(fleet):
    hiera = """
        kubernetes::clusters:
          main:
            east: {master: east.test, pki_intermediate_base: corp}
            west: {master: west.test, pki_intermediate_base: lab}
        profile::kubernetes::deployment_server::services: {main: {a: {usernames: [{name: a}]}}}
    """
    cfssl, lab = Cfssl(fleet.folder, fleet.ca), Authority(fleet.folder, "lab")
    imported = fleet.kubeconf("import", "hiera", "-", "--cfssl", cfssl.url, input=hiera)
    assert not imported.stderr
    with cfssl.multirootca(lab=lab):
        fleet.kubeconf("apply", "-", "--out", "out", input=imported.stdout)
    for file, ca in (("a-east.config", fleet.ca), ("a-west.config", lab)):
        issuer = x509.load_pem_x509_certificate(ca.cert.read_bytes())
        fleet.login(file)[0].verify_directly_issued_by(issuer)


def test_the_api_server_accepts_what_its_csr_api_signs(fleet, apiserver, whoami):
    fleet.use(apiserver)
    del fleet.issuer["local"]
    fleet.issuer["kubernetes"] = {"kubeconfig": str(apiserver.admin_config), "approve": True}
    with csr_signer(apiserver):
        fleet.apply()
    assert whoami("shop-deploy-east.config") == ("shop-deploy", {"view", "deploy"})
    assert fleet.apply() == {}


def test_requests_do_not_follow_the_current_context_to_another_cluster(fleet, apiserver):
    config = json.loads(apiserver.admin_config.read_text())
    config["clusters"].append({"name": "other", "cluster": {"server": fleet.cluster["server"]}})
    (fleet.folder / "many").write_text(json.dumps(config))
    del fleet.issuer["local"]
    fleet.issuer["kubernetes"] = {"kubeconfig": "many", "approve": True}
    fleet.cluster["ca"] = "system"
    assert "name the cluster's `context`" in fleet.run("apply", code=1).stderr
    assert fleet.files() == set()
