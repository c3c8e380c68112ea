"""Inventories whose certificates come from a real Vault."""

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID
from kubeconf import VaultSigner

from peers.certificates import Authority
from peers.programs import free_port
from peers.scripted import scripted
from peers.vault import Vault


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with Vault(tmp_path_factory.mktemp("vault"), tls=True).running() as server:
        yield server


@pytest.fixture
def mount(tmp_path):
    return f"pki/{tmp_path.name}"


@pytest.fixture
def settings(fleet, vault, mount):
    """The issuer's `vault`, for an engine of the test's own."""
    vault.mount(mount, fleet.ca)
    del fleet.issuer["local"]
    fleet.issuer["vault"] = vault.issuer(mount=mount)
    return fleet.issuer["vault"]


def failure(fleet, *flags):
    """The one failure of a run that issues nothing, and shows no secret."""
    done = fleet.run("apply", *flags, code=1)
    assert "hunter2" not in done.stdout + done.stderr
    assert done.stderr.count("gave no certificate") == 1, done.stderr
    return done.stderr


def test_the_api_server_accepts_what_an_intermediate_signs(
    fleet, embed, vault, mount, apiserver, whoami
):
    fleet.use(apiserver)
    vault.mount(mount, apiserver.ca.intermediate(f"vault-{embed}"), apiserver.ca)
    fleet.inventory["issuers"]["prod"] = {
        "vault": vault.issuer(mount=mount, ca=str(apiserver.ca.cert))
    }
    fleet.inventory["include_admin"] = True
    fleet.apply()
    assert whoami("shop-deploy-east.config") == ("shop-deploy", {"view", "deploy"})
    assert whoami("admin-east.config") == ("kubernetes-admin", {"system:masters"})
    leaf, _ = x509.load_pem_x509_certificates((fleet.out / "pki/prod__shop.pem").read_bytes())
    usage = leaf.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(usage) == [ExtendedKeyUsageOID.CLIENT_AUTH]


def test_a_role_replaces_the_groups_unless_verbatim(fleet, vault, mount, settings):
    settings["verbatim"] = False
    fleet.inventory["rbac_groups"].pop()
    vault.role(mount, "kube", organization=["system:masters"])
    message = failure(fleet)
    assert '["system:masters"], which are the role\'s' in message and "`verbatim: true`" in message
    assert fleet.files() == set()
    vault.role(mount, "kube", organization=["view"])
    fleet.apply()
    assert fleet.login("shop-east.config")[0].subject.rfc4514_string() == "CN=shop,O=view"


@pytest.mark.parametrize("verbatim", [True, False])
def test_a_shortened_lifetime_is_not_renewed_on_every_run(fleet, vault, mount, settings, verbatim):
    settings["verbatim"], fleet.inventory["rbac_groups"] = verbatim, []
    vault.role(mount, "kube", max_ttl="24h")
    fleet.apply()
    certificate, _ = fleet.login("shop-east.config")
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days == 1
    assert fleet.apply() == {}
    assert {row["state"] for row in fleet.report("status")} == {"valid"}


def test_an_approle_with_only_the_policy_of_the_manual(fleet, vault, mount, settings):
    vault.call("sys/auth/machines", type="approle")
    policy = f'path "{mount}/sign-verbatim/kube" {{ capabilities = ["update"] }}'
    vault.call("sys/policies/acl/kubeconf", policy=policy)
    role = "auth/machines/role/kubeconf"
    vault.call(role, token_policies=["kubeconf"], secret_id_num_uses=1)
    role_id = vault.call(f"{role}/role-id", "GET")["data"]["role_id"]
    secret_id = vault.call(f"{role}/secret-id")["data"]["secret_id"]
    (fleet.folder / "role-id").write_text(f"{role_id}\r\n", encoding="utf-8-sig")
    (fleet.folder / "secret-id").write_text(f"{secret_id}\r\n", encoding="utf-16")
    del settings["token_file"]
    settings |= {"role_id_file": "role-id", "secret_id_file": "secret-id"}
    settings["approle_mount"] = "machines"
    # The secret ID is good for one login, so neither a plan nor an idle run can have made one.
    fleet.apply()
    assert fleet.apply() == {}
    message = failure(fleet, "--rotate-keys")
    assert "check the role ID and the secret ID" in message and secret_id not in message


def approle(fleet, vault, mount, settings, rule="", **limits):
    """Has the issuer log in with a role of the test's own, whose policy has `rule`."""
    name = fleet.folder.name.lower()
    vault.call(f"sys/auth/{name}", type="approle")
    policy = f'path "{mount}/sign*" {{ capabilities = ["update"]\n{rule} }}'
    vault.call(f"sys/policies/acl/{name}", policy=policy)
    role = f"auth/{name}/role/kubeconf"
    vault.call(role, token_policies=[name], **limits)
    (fleet.folder / "role-id").write_text(vault.call(f"{role}/role-id", "GET")["data"]["role_id"])
    (fleet.folder / "secret-id").write_text(vault.call(f"{role}/secret-id")["data"]["secret_id"])
    del settings["token_file"]
    settings |= {"role_id_file": "role-id", "secret_id_file": "secret-id", "approle_mount": name}


def test_a_token_of_ten_uses_costs_one_login_for_ten_users(fleet, vault, mount, settings):
    approle(fleet, vault, mount, settings, token_num_uses=10, secret_id_num_uses=7)
    fleet.services["shop"]["usernames"] = [{"name": f"user-{number}"} for number in range(50)]
    assert len(fleet.apply()) == 150
    # Two logins are left, and what they signed is kept.
    assert "and 29 more" in failure(fleet, "--rotate-keys")


def test_denied_names_cost_only_those_users(fleet, vault, mount, settings):
    rule = 'denied_parameters = { "common_name" = ["denied-*"] }'
    approle(fleet, vault, mount, settings, rule, secret_id_num_uses=1)
    settings["verbatim"], fleet.inventory["rbac_groups"] = False, []
    names = [f"{kind}-{number}" for kind in ("denied", "user") for number in range(40)]
    fleet.services["shop"]["usernames"] = [{"name": name} for name in names]
    assert '"denied-0" and 39 more' in failure(fleet)
    assert fleet.files() == {file for name in names[40:] for file in fleet.files_of(name)}


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"token_file": "wrong.token"}, "its policy may update"),
        ({"token_file": "two.token"}, "is not one word"),
        ({"token_file": "missing.token"}, "missing.token"),
        ({"mount": "nowhere"}, "check `url`, `mount`"),
        ({"role": "unknown"}, "check the role"),
        ({"role": "unknown", "verbatim": False}, "check the role"),
        ({"role": "rsa", "verbatim": False}, "key_type=ec"),
        ({"server_ca": "ca.crt"}, "not from a CA that you trust"),
    ],
)
def test_refusals_name_their_remedy(fleet, vault, mount, settings, change, remedy):
    (fleet.folder / "wrong.token").write_text("hunter2")
    (fleet.folder / "two.token").write_text("token: hunter2")
    vault.role(mount, "rsa", key_type="rsa")
    settings |= change
    fleet.run("plan")
    assert remedy in failure(fleet)


def test_another_ca_is_refused_whether_or_not_one_is_named(fleet, vault, mount, settings):
    fleet.apply()
    before = fleet.login("shop-east.config")
    vault.call(f"sys/mounts/{mount}", "DELETE")
    vault.mount(mount, Authority(fleet.folder, "other"))
    assert "it now signs with the CA" in failure(fleet, "--rotate-keys")
    settings["ca"] = "ca.crt"
    assert "is from another CA" in fleet.refused()
    assert fleet.login("shop-east.config") == before
    settings["ca"] = "other.crt"
    fleet.apply()
    assert fleet.login("shop-east.config")[0].issuer.rfc4514_string() == "CN=other"


def test_a_rate_limit_is_waited_for(fleet, vault, mount, settings):
    vault.call("sys/quotas/rate-limit/slow", path=mount, rate=10)
    fleet.services["shop"]["usernames"] = [{"name": f"user-{number}"} for number in range(40)]
    assert len(fleet.apply()) == 120


@pytest.mark.parametrize(
    ("status", "remedy"), [(307, "redirects are not followed"), (503, "is unsealed")]
)
def test_the_namespace_is_sent_and_the_token_goes_nowhere_else(fleet, status, remedy):
    (fleet.folder / "token").write_text("hunter2")
    with (
        scripted(lambda _: (200, {})) as other,
        scripted(lambda _: (status, {"errors": []}, {"Location": other.url})) as server,
    ):
        settings = {"url": server.url, "role": "kube", "token_file": "token", "namespace": "a/b"}
        fleet.inventory["issuers"]["prod"] = {"vault": settings}
        assert remedy in failure(fleet)
    request = server.requests[0]
    assert (request.path, request.headers["X-Vault-Namespace"]) == ("/v1/pki/sign/kube", "a/b")
    assert b"PRIVATE" not in request.body and other.requests == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "http://vault.test:8200"}, "plain http only on loopback"),
        ({"role": None}, "`role` is missing"),
        ({"role": "../../sys/seal"}, "`role` is missing, or is not a name"),
        ({"mount": "pki?x=1"}, "`mount`"),
        ({"token_file": None}, "one way to log in"),
        ({"role_id_file": "id"}, "one way to log in"),
        ({"token_file": None, "role_id_file": "id"}, "has no secret_id_file"),
        ({"token_file": "hvs.hunter2hunter2hunter2xyz"}, "seems to hold the secret itself"),
    ],
)
def test_bad_settings_are_found_by_a_plan(fleet, change, cause):
    settings = {"url": f"http://127.0.0.1:{free_port()}", "role": "kube", "token_file": "token"}
    fleet.inventory["issuers"]["prod"] = {"vault": settings | change}
    message = fleet.run("plan", code=1).stderr
    assert cause in message and "hunter2" not in message


def test_the_python_class(fleet, settings):
    identity = VaultSigner(**settings).issue("ci", ["deploy"], lifetime="1h")
    assert (
        x509.load_pem_x509_certificate(identity.chain).subject.rfc4514_string() == "CN=ci,O=deploy"
    )
    with pytest.raises(TypeError, match="either token_file"):
        VaultSigner(**settings, role_id_file="id").issue("ci", lifetime="1h")


@pytest.mark.parametrize("keys", [["token_file"], ["role_id_file", "secret_id_file"]])
def test_a_secret_that_the_server_quotes_is_masked_even_where_the_text_is_cut(fleet, keys):
    secret = "hunter2" * 9
    (fleet.folder / "secret").write_text(secret)
    with scripted(lambda _: (403, {"errors": [f"{secret} {'x' * 200} {secret}"]})) as server:
        settings = {"url": server.url, "role": "kube"} | dict.fromkeys(keys, "secret")
        fleet.inventory["issuers"]["prod"] = {"vault": settings}
        assert failure(fleet).count("REDACTED") == 2


def test_a_long_name_need_not_pass_for_a_host(fleet, settings):
    user = "system:node:" + "n" * 52
    identity = VaultSigner(**settings).issue(user, lifetime="1h")
    assert x509.load_pem_x509_certificate(identity.chain).subject.rfc4514_string() == f"CN={user}"


def test_a_ca_that_ends_too_soon_is_named_as_the_cause(fleet, vault, mount, settings):
    vault.call(f"sys/mounts/{mount}", "DELETE")
    vault.mount(mount, Authority(fleet.folder, "ending", days=2))
    assert "leaf_not_after_behavior=truncate" in failure(fleet)
    vault.call(
        f"{mount}/issuer/default", leaf_not_after_behavior="truncate", usage="issuing-certificates"
    )
    assert fleet.apply()


@pytest.mark.parametrize("trusted", ["old", "new"])
def test_ca_chooses_among_the_roots_of_a_cross_signed_ca(fleet, vault, mount, settings, trusted):
    roots = {name: Authority(fleet.folder, name) for name in ("old", "new")}
    middle = Authority(fleet.folder, "middle")
    signed = {name: root.cross_sign(middle) for name, root in roots.items()}
    vault.call(f"sys/mounts/{mount}", "DELETE")
    vault.call(f"sys/mounts/{mount}", type="pki")
    bundles = [middle.key.read_text() + signed["old"], signed["new"]]
    bundles += [root.cert.read_text() for root in roots.values()]
    imports = [vault.call(f"{mount}/issuers/import/bundle", pem_bundle=it) for it in bundles]
    chain = [it["data"]["imported_issuers"][0] for it in imports]
    vault.call(f"{mount}/issuer/{chain[0]}", manual_chain=chain, usage="issuing-certificates")
    vault.role(mount, "kube", issuer_ref=chain[0])
    settings["ca"] = f"{trusted}.crt"
    fleet.apply()
    assert (fleet.out / "pki/prod__shop.pem").read_text().endswith(signed[trusted])


def test_a_login_that_needs_a_second_factor_says_so(fleet):
    (fleet.folder / "secret").write_text("hunter2")
    reply = {"auth": {"client_token": "", "mfa_requirement": {"mfa_request_id": "1"}}}
    with scripted(lambda _: (200, reply)) as server:
        login = dict.fromkeys(["role_id_file", "secret_id_file"], "secret")
        fleet.inventory["issuers"]["prod"] = {"vault": {"url": server.url, "role": "kube"} | login}
        assert "second factor" in failure(fleet)
