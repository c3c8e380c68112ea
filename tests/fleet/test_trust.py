"""What the files trust, and who signs for them, change only when the inventory says so."""

import base64
import json
import shutil

import pytest
import yaml

from peers.apiserver import ApiServer
from peers.certificates import Authority
from peers.cfssl import Cfssl
from peers.controllers import csr_signer

CONFIG, SHOP = "shop-east.config", ("shop", {"view"})


def suggested_line(message):
    return yaml.safe_load(message.rsplit("the line ", 1)[1])


def trusted(fleet):
    cluster = fleet.config(CONFIG)["clusters"][0]["cluster"]
    return base64.b64decode(cluster.get("certificate-authority-data", ""))


@pytest.fixture(scope="module")
def two_client_cas(tmp_path_factory):
    """A server that takes the client certificates of `next_ca` too."""
    folder = tmp_path_factory.mktemp("two-cas")
    server = ApiServer(folder)
    server.next_ca = Authority(folder, "next")
    both = folder / "both.crt"
    both.write_bytes(server.ca.cert.read_bytes() + server.next_ca.cert.read_bytes())
    with server.running(f"--client-ca-file={both}"):
        yield server


def test_a_new_issuer_is_refused_until_the_servers_ca_is_written_down(
    fleet, embed, two_client_cas, whoami
):
    server = two_client_cas
    fleet.use(server)
    del fleet.cluster["ca"]
    fleet.inventory["include_admin"] = True
    fleet.apply()
    local = {"cert": str(server.next_ca.cert), "key": str(server.next_ca.key)}
    fleet.inventory["issuers"]["next"] = {"local": local}
    fleet.cluster["issuer"] = "next"

    fleet.refused("--adopt", "--rotate-keys", "--prune")
    (fault,) = fleet.report("plan", code=1)["faults"]
    assert (fault["code"], fault["keys"]) == ("trust-change", ["clusters", "east"])
    line = suggested_line(fleet.refused())
    assert line == {"ca": str(server.ca.cert)}

    fleet.cluster |= line
    fleet.apply("--prune")
    assert fleet.login(CONFIG)[0].issuer.rfc4514_string() == "CN=next"
    assert whoami(CONFIG) == SHOP and whoami("admin-east.config")[0] == "kubernetes-admin"


def test_a_ca_that_was_replaced_in_place_is_suggested_as_pem(fleet):
    fleet.apply()
    old = trusted(fleet)
    Authority(fleet.folder)
    fleet.cluster |= suggested_line(fleet.refused())
    fleet.apply()
    assert trusted(fleet) == old == fleet.cluster["ca"].encode()


def test_a_ca_that_only_moved_or_was_extended_is_no_change(fleet, embed):
    fleet.apply()
    fleet.issuer["local"]["cert"] = str(fleet.ca.cert.rename(fleet.folder / "moved.crt"))
    assert {action for action, _ in fleet.apply().values()} <= {"update"}
    Authority(fleet.folder, key=fleet.ca._key, days=5000).cert.rename(fleet.folder / "moved.crt")
    assert fleet.apply()["pki/prod__shop.pem"][0] == "renew"


@pytest.mark.parametrize("ca", ["system", "other.crt"])
def test_losing_the_ca_line_is_refused(fleet, embed, ca):
    Authority(fleet.folder, "other")
    fleet.cluster["ca"] = ca
    fleet.apply()
    del fleet.cluster["ca"]
    fleet.cluster |= suggested_line(fleet.refused())
    assert fleet.apply() == {}


def test_a_ca_that_was_edited_into_a_file_is_repaired(fleet):
    fleet.apply()
    path, other = fleet.out / CONFIG, Authority(fleet.folder, "other").cert.read_bytes()
    written = path.read_bytes()
    path.write_bytes(written.replace(base64.b64encode(trusted(fleet)), base64.b64encode(other)))
    assert list(fleet.apply()) == [CONFIG] and path.read_bytes() == written


def test_adopting_does_not_change_what_a_file_trusts(fleet):
    other = Authority(fleet.folder, "other").cert
    cluster = {"server": fleet.cluster["server"], "certificate-authority": str(other)}
    theirs = {
        "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        "current-context": "a",
    }
    fleet.out.mkdir()
    (fleet.out / CONFIG).write_text(json.dumps(theirs))
    assert suggested_line(fleet.refused("--adopt")) == {"ca": str(other)}


def test_ca_takes_a_list_of_files_and_pem(fleet, embed, apiserver, whoami):
    fleet.use(apiserver)
    fleet.inventory["issuers"]["later"] = {"local": {"create": True}}
    expired, pem = Authority(fleet.folder, "old", days=-1).cert, apiserver.ca.cert.read_text()
    with_key = apiserver.ca.key.read_text() + pem.replace("\n", "\r\n")
    fleet.cluster["ca"] = [
        "old.crt",
        with_key,
        "out/ca/later.pem",
        base64.b64encode(pem.encode()).decode(),
    ]
    fleet.apply()
    assert whoami(CONFIG) == SHOP
    created = (fleet.out / "ca/later.pem").read_text()
    assert trusted(fleet).decode() == expired.read_text() + pem + created


def test_a_signer_that_changes_its_ca_replaces_nothing_until_it_is_named(
    fleet, embed, two_client_cas, whoami
):
    server = two_client_cas
    fleet.use(server)
    cfssl = Cfssl(fleet.folder, server.ca)
    del fleet.issuer["local"]
    fleet.issuer["cfssl"] = {"url": cfssl.url, "auth_key_file": "cfssl.key"}
    with cfssl.serve():
        fleet.apply()
    login, files = fleet.login(CONFIG), fleet.files()

    cfssl.ca = server.next_ca
    fleet.issuer["lifetime"] = "600h"
    fleet.services["till"] = {"usernames": [{"name": "till"}]}
    with cfssl.serve():
        (failure,) = fleet.report("apply", code=1)["failures"]
        assert (failure["code"], failure["keys"]) == ("trust-change", ["issuers", "prod"])
        assert '"next"' in failure["message"] and '"ca"' in failure["message"]
        assert (fleet.login(CONFIG), fleet.files(), whoami(CONFIG)) == (login, files, SHOP)

        fleet.issuer["cfssl"]["ca"] = server.ca.cert.read_text()
        assert "another CA" in fleet.run("apply", code=1).stderr
        fleet.issuer["cfssl"]["ca"] = [str(server.ca.cert), server.next_ca.cert.read_text()]
        fleet.apply()
    assert fleet.login(CONFIG)[0].issuer.rfc4514_string() == "CN=next" and whoami(CONFIG) == SHOP


def test_a_signers_new_ca_may_have_the_old_ones_name_and_no_key_identifier(fleet):
    (fleet.folder / "next").mkdir()
    cfssl = Cfssl(fleet.folder, fleet.ca)
    del fleet.issuer["local"]
    fleet.issuer["cfssl"] = {"url": cfssl.url, "auth_key_file": "cfssl.key"}
    with cfssl.serve():
        fleet.apply()
        assert CONFIG in fleet.apply("--rotate-keys")
    login, cfssl.ca = fleet.login(CONFIG), Authority(fleet.folder / "next")
    with cfssl.serve():
        (failure,) = fleet.report("apply", "--rotate-keys", code=1)["failures"]
    assert failure["code"] == "trust-change" and fleet.login(CONFIG) == login


def test_a_kubernetes_issuer_lends_the_ca_of_its_kubeconfig(fleet, embed, apiserver, whoami):
    signer = fleet.folder / "signer.config"
    shutil.copy(apiserver.admin_config, signer)
    fleet.inventory["issuers"]["prod"] = {
        "kubernetes": {"kubeconfig": signer.name, "approve": True}
    }
    fleet.cluster["server"] = f"{apiserver.url}/"
    fleet.inventory["clusters"]["west"] = fleet.cluster | {
        "server": "https://west.test",
        "ca": "system",
    }
    with csr_signer(apiserver):
        fleet.apply()
    assert whoami(CONFIG) == SHOP

    # Files that trust the system's CAs at another address go on doing so.
    del fleet.inventory["clusters"]["west"]["ca"]
    assert fleet.apply() == {}

    # Files from before the kubeconfig was consulted trust the system's CAs, and are mended.
    fleet.cluster["ca"] = "system"
    fleet.apply()
    del fleet.cluster["ca"]
    assert set(fleet.apply()) == {CONFIG, "shop-deploy-east.config"} and whoami(CONFIG) == SHOP
    assert list(fleet.config("shop-west.config")["clusters"][0]["cluster"]) == ["server"]

    # Neither losing the signer's kubeconfig nor editing it changes what the files trust.
    signer.unlink()
    assert fleet.apply() == {}
    apiserver.write_config(
        signer, apiserver.admin.user, **{"certificate-authority": str(fleet.ca.cert)}
    )
    fleet.cluster |= suggested_line(fleet.refused())
    assert fleet.apply() == {}


def test_a_new_cluster_at_another_address_than_its_issuers_needs_ca(
    fleet, embed, apiserver, whoami
):
    signer = {"kubeconfig": str(apiserver.admin_config), "approve": True}
    fleet.inventory["issuers"]["prod"] = {"kubernetes": signer}
    fleet.cluster["server"] = f"https://localhost:{apiserver.port}"
    message = fleet.refused()
    assert apiserver.url in message and "`ca: system`" in message
    fleet.cluster |= suggested_line(message)
    with csr_signer(apiserver):
        fleet.apply()
    assert whoami(CONFIG) == SHOP
