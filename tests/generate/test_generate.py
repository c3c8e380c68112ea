"""`generate`, with kubectl and the real API server as judges."""

import base64
import datetime
import json

import pytest
from cryptography import x509

from peers.certificates import Authority


def issuing(ca):
    return ["--ca-cert", ca.cert, "--ca-key", ca.cert.with_suffix(".key")]


def test_an_issued_certificate_beside_the_systems_cas(kubeconf, kubectl, apiserver, tmp_path):
    command = ["generate", "a.test", "--server", apiserver.url, *issuing(apiserver.ca)]
    kubeconf(*command, "--into", "config")
    for _ in ("embedded", "insecure"):
        kubeconf(*command, "--into", "config", "--certificate-authority", "system")
        view = kubectl.json("--kubeconfig", "config", "config", "view")
        assert view["clusters"][0]["cluster"] == {"server": apiserver.url}
        trust = {"KUBECONFIG": "config", "SSL_CERT_FILE": apiserver.ca.cert}
        assert (
            kubectl.json("auth", "whoami", env=trust)["status"]["userInfo"]["username"] == "admin"
        )
        kubectl("config", "set-cluster", "a.test", "--insecure-skip-tls-verify", env=trust)
    (tmp_path / "system").write_text(apiserver.ca.cert.read_text())
    assert "authority-data" in kubeconf(*command, "--certificate-authority", "./system").stdout


def test_an_oidc_issuers_ca_as_text(kubeconf, tmp_path):
    ca = Authority(tmp_path)

    def options(**trust):
        oidc = {"issuer_url": "https://id.test", "client_id": "k8s", **trust}
        return json.dumps({"domain": "a.test", "oidc": oidc})

    command = "generate", "--options", "-"
    file = {"certificate_authority": str(ca.cert)}
    text = {"certificate_authority_pem": ca.key.read_text() + ca.cert.read_text()}
    made = kubeconf(*command, input=options(**text)).stdout
    assert f"--certificate-authority-data={base64.b64encode(ca.cert.read_bytes()).decode()}" in made
    assert made == kubeconf(*command, input=options(**file)).stdout
    for bad in (file | text, {"certificate_authority_pem": "ca.crt"}):
        (fault,) = kubeconf.json(*command, input=options(**bad), code=1)["faults"]
        assert fault["keys"] == ["oidc", "certificate_authority_pem"]


@pytest.fixture
def plugin(apiserver, tmp_path):
    """Stands where krew puts kubelogin, and records its arguments."""
    reply = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": apiserver.TOKEN},
    }
    path = tmp_path / "kubectl-oidc_login"
    path.write_text(f"#!/bin/sh\necho \"$@\" > arguments\necho '{json.dumps(reply)}'\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("kind", ["issued", "files", "paths", "token", "file", "exec", "oidc"])
def test_each_credential_logs_in(kubeconf, kubectl, apiserver, plugin, tmp_path, kind):
    (tmp_path / "token").write_text(apiserver.TOKEN)
    files = ["--client-certificate", apiserver.admin.cert, "--client-key", apiserver.admin.key]
    oidc = [
        "--oidc-issuer-url=https://id.test",
        "--oidc-client-id=k8s",
        "--oidc-scope=email,groups",
    ]
    flags, user, groups = {
        "issued": ([*issuing(apiserver.ca), "--user=me", "--group=a", "--group=b"], "me", "a b"),
        "files": (files, "admin", "system:masters"),
        "paths": ([*files, "--no-embed"], "admin", "system:masters"),
        "token": (["--token-from=-"], "token-user", "view"),
        "file": (["--token-file=token"], "token-user", "view"),
        "exec": ([f"--exec-command=./{plugin.name}"], "token-user", "view"),
        "oidc": ([*oidc, "--oidc-ca", apiserver.ca.cert], "token-user", "view"),
    }[kind]
    cluster = ["lab.test", "--server", apiserver.url, "--certificate-authority", apiserver.ca.cert]
    printed = kubeconf("generate", *cluster, *flags, input=apiserver.TOKEN + "\n").stdout
    kubeconf("generate", *cluster, *flags, "--into=kube/config", input=apiserver.TOKEN)
    (tmp_path / "kube/printed").write_text(printed)
    for file in ["kube/config", "kube/printed"]:
        env = {"KUBECONFIG": file, "PATH": f"{tmp_path}:{kubectl.path.parent}"}
        seen = kubectl.json("auth", "whoami", env=env)["status"]["userInfo"]
        assert seen["username"] == user
        assert set(seen["groups"]) == {*groups.split(), "system:authenticated"}
    if kind == "oidc":
        assert (tmp_path / "arguments").read_text().split()[:5] == [
            "get-token",
            *oidc[:2],
            "--oidc-extra-scope=email",
            "--oidc-extra-scope=groups",
        ]


def test_again_refreshes_its_entries_and_keeps_the_rest(kubeconf, kubectl, tmp_path):
    config, env = tmp_path / "config", {"KUBECONFIG": "config"}
    east = ["generate", "east", *issuing(Authority(tmp_path)), "--into=config"]
    kubeconf(*east)
    kubeconf("set-context", "east", "-n", "web", env=env)
    kubeconf("set-cluster", "east", "--proxy-url=http://proxy", env=env)
    kubeconf("generate", "west", "--token-from=-", "--into=config", "--use-context", input="t")
    config.write_text("# mine\n" + config.read_text())
    before = config.read_text().splitlines()

    assert kubeconf.json(*east, "--renew-before=1h")["changes"] == []
    assert kubeconf.json(*east, "--renew-before=1h", "--group=new", "--dry-run")["changes"]
    kubeconf(*east)
    after = config.read_text().splitlines()
    changed = [old.split()[0] for old, new in zip(before, after, strict=True) if old != new]
    assert changed == ["client-certificate-data:", "client-key-data:"]
    view = kubectl.json("config", "view", "--raw", env=env)
    assert view["current-context"] == "west"
    pem = base64.b64decode(view["users"][0]["user"]["client-certificate-data"])
    certificate = x509.load_pem_x509_certificate(pem)
    lifetime = certificate.not_valid_after_utc - certificate.not_valid_before_utc
    assert lifetime == datetime.timedelta(hours=18, minutes=5)


def test_two_clusters_never_share_an_admin(kubeconf, tmp_path):
    one, two = (issuing(Authority(tmp_path, name)) for name in ["one", "two"])
    kubeconf("generate", "eu-prod", *one, "--into=config")
    kubeconf("generate", "eu-prod", *one, "--server=https://internal", "--into=config")
    for other in [["eu-prod"], ["prod", "--user=admin-eu"]]:
        assert "--overwrite" in kubeconf("generate", *other, *two, "--into=config", code=1).stderr
    kubeconf("generate", "eu-prod", *two, "--into=config", "--overwrite")


def test_a_context_keeps_the_login_that_it_was_given(kubeconf, kubectl, apiserver):
    env = {"KUBECONFIG": "config"}
    admin = ["generate", "lab", "--server", apiserver.url, *issuing(apiserver.ca), "--into=config"]

    def whoami(*flags):
        return kubectl.json("auth", "whoami", *flags, env=env)["status"]["userInfo"]["username"]

    kubeconf(*admin)
    kubeconf("set-credentials", "me", "--token", apiserver.TOKEN, env=env)
    for flag in ["--use-context", "--overwrite"]:
        kubeconf("set-context", "lab", "--user=me", env=env)
        assert kubeconf.json(*admin)["context"] == "admin-lab"
        assert (whoami(), whoami("--context=admin-lab")) == ("token-user", "admin")
        assert kubeconf.json(*admin, flag)["context"] == "lab"
        assert whoami() == "admin"
    assert kubectl("config", "get-contexts", "-oname", env=env).stdout == "admin-lab\nlab\n"


def test_options_on_standard_input(kubeconf, tmp_path):
    options = {"domain": "east", "user": "ci", "token": "hunter2"}
    printed = kubeconf("generate", "--options=-", input=json.dumps(options)).stdout
    saved = kubeconf.json("generate", "--options=-", input=json.dumps(options | {"into": "config"}))
    assert (tmp_path / "config").read_text() == printed
    assert saved["user"] == "ci-east"
    masked = kubeconf("generate", "--options=-", "--dry-run", input=json.dumps(options)).stdout
    assert "hunter2" not in masked + str(saved)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("domain: east", "no credentials"),
        ("{domain: east, token: hunter2, token_file: t}", "more than one"),
        ("{domain: East, token: hunter2}", "not a domain"),
        ("{domain: east, tokn: hunter2}", '"token"'),
        ("{domain: east, token: hunter2, server: 'http://east'}", "https"),
        ("{domain: east, token: hunter2, groups: [view]}", "certificate that is issued"),
        ("{domain: east, ca_cert: gone, ca_key: gone}", "cannot read gone"),
        ("{domain: east, exec: {args: [hunter2]}}", "command"),
    ],
)
def test_bad_options_write_nothing(kubeconf, tmp_path, options, cause):
    done = kubeconf("generate", "--options=-", "--into=config", input=options, code=1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "config").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--token-file=-----BEGIN hunter2"], "token_file is not a path"),
        (["--exec-command=login", "--exec-api-version=v1"], "api_version is unknown"),
    ],
)
def test_an_unusable_login_is_refused(kubeconf, flags, message):
    error = kubeconf("generate", "east.example.org", *flags, code=1).stderr
    assert message in error
    assert "hunter2" not in error


def test_a_missing_kubelogin_is_named(kubeconf, kubectl):
    oidc = ["--oidc-issuer-url=https://id.test", "--oidc-client-id=a"]
    kubeconf("generate", "a.test", *oidc, "--into=config")
    env = {"PATH": kubectl.path.parent}
    done = kubeconf("resolve", "--run-plugin", "--kubeconfig=config", env=env, code=1)
    assert "kubectl krew install oidc-login" in done.stderr


def test_groups_are_split_at_commas(kubeconf, kubectl, apiserver):
    command = ["generate", "a.test", "--server", apiserver.url, *issuing(apiserver.ca)]
    kubeconf(*command, "--group=dev,ops", '--group="one,group"', "--into=config")
    groups = kubectl.json("auth", "whoami", "--kubeconfig=config")["status"]["userInfo"]["groups"]
    assert set(groups) == {"dev", "ops", "one,group", "system:authenticated"}


def test_a_lifetime_needs_a_unit_as_in_an_inventory(kubeconf, tmp_path):
    command = ["generate", "a.test", *issuing(Authority(tmp_path)), "--into=config"]
    assert "write 30d for days" in kubeconf(*command, "--lifetime=30", code=1).stderr
    assert not (tmp_path / "config").exists()
    for flag in ("--lifetime=7200", "--renew-before=6"):
        [warning] = [it for it in kubeconf.json(*command, flag)["warnings"] if "no unit" in it]
        assert flag.split("=")[0] in warning
    for lifetime in ("30s", "86400"):
        assert "no unit" not in kubeconf(*command, "--lifetime", lifetime).stderr


@pytest.mark.parametrize("groups", ["dev, ops", ""])
def test_a_slip_in_the_groups_is_an_error(kubeconf, tmp_path, groups):
    done = kubeconf("generate", "a.test", *issuing(Authority(tmp_path)), "--group", groups, code=1)
    assert ("with a space" if groups else "is empty") in done.stderr


def test_a_plugin_keeps_the_variables_that_were_added(kubeconf, tmp_path):
    other_ca = ["--certificate-authority", Authority(tmp_path).cert]
    command = ["generate", "a.test", "--exec-command=aws", "--kubeconfig=config"]
    kubeconf(*command)
    kubeconf("set-credentials", "admin-a.test", "--exec-env=AWS_PROFILE=dev", command[-1])
    assert kubeconf(*command).stdout == "Nothing changed.\n"
    assert kubeconf(*command, "--overwrite").stdout == "Nothing changed.\n"
    kubeconf(*command, "--overwrite", "--server=https://b.test", *other_ca)
    assert "AWS_PROFILE" not in kubeconf("view", command[-1]).stdout


def test_a_lookup_gives_a_host_without_a_placeholder(kubeconf):
    command = ["generate", "a.test", "--into=config"]
    kubeconf(*command, "--server=https://me:hunter2@a.test", "--exec-command=aws")
    assert json.loads(kubeconf(*command, "--lookup").stdout)["host"] == "https://a.test"
