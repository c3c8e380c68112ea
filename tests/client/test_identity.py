"""Whom a real API server takes the caller for, beside what kubectl would have sent."""

import json

import pytest


def write(path, name, server, ca, user):
    """A file as cluster installers write it: every one calls its user `admin`."""
    config = {
        "clusters": [{"name": name, "cluster": {"server": server, "certificate-authority": ca}}],
        "users": [{"name": "admin", "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": "admin"}}],
    }
    path.write_text(json.dumps(config, indent=1, default=str))


@pytest.fixture
def who(kubeconf, kubectl):
    """The username that the server reports to each program; None where kubeconf refuses."""

    def ask(*flags, **options):
        ours = kubeconf("whoami", "-o", "json", *flags, code=None, **options)
        theirs = kubectl.json("auth", "whoami", *flags, **options)["status"]["userInfo"]
        return json.loads(ours.stdout).get("username"), theirs["username"]

    return ask


def test_the_admin_of_another_file_is_not_sent_to_this_server(kubeconf, who, apiserver, tmp_path):
    ca, own = apiserver.ca.cert, apiserver.ca.client("dev-admin").user
    write(tmp_path / "prod", "prod", "https://prod.invalid", ca, {"token": apiserver.TOKEN})
    write(tmp_path / "dev", "dev", apiserver.url, ca, own)
    listed = {"env": {"KUBECONFIG": "prod:dev"}}
    assert who("--context=dev", **listed) == (None, "token-user")
    [fault] = kubeconf.json("whoami", "--context=dev", code=1, **listed)["faults"]
    assert fault["code"] == "shadowed-entry" and "--user" in fault["remedy"]
    assert who("--context=dev", "--user=admin", **listed) == ("token-user",) * 2
    assert who("--context=dev", env={"KUBECONFIG": "dev:prod"}) == ("dev-admin",) * 2

    overlay = {"users": [{"name": "admin", "user": {"token": apiserver.TOKEN}}]}
    (tmp_path / "overlay").write_text(json.dumps(overlay))
    assert who("--context=dev", env={"KUBECONFIG": "overlay:dev"}) == ("token-user",) * 2


def test_a_token_replaces_the_certificate_of_the_file(kubeconf, who, apiserver, tmp_path):
    admin, token = f"--kubeconfig={apiserver.admin_config}", f"--token={apiserver.TOKEN}"
    assert who(admin, token) == ("token-user", "admin")
    assert who(admin, "--token=wrong") == (None, "admin")
    pair = [f"--{flag}={path}" for flag, path in apiserver.admin.user.items()]
    assert who(admin, token, *pair) == ("admin", "admin")

    block = {"config_path": str(apiserver.admin_config), "token": apiserver.TOKEN}
    answer = kubeconf.json("whoami", "--provider-block=-", input=json.dumps(block))
    assert answer["username"] == "token-user"


def test_lint_names_the_credential_that_the_server_takes(kubeconf, who, real, apiserver):
    config = f"--kubeconfig={real(apiserver.admin.user | {'token': apiserver.TOKEN})}"
    assert who(config) == ("admin", "admin")
    findings = kubeconf.json("lint", config, code=None)["findings"]
    [finding] = [it for it in findings if it["code"] == "unused-setting"]
    assert "the certificate wins" in finding["message"]


def test_impersonating_a_viewer_gives_no_group_of_the_file(kubeconf, kubectl, real, apiserver):
    config = real(apiserver.admin.user | {"as": "root", "as-groups": ["system:masters"]})
    flags = [f"--kubeconfig={config}", "--as=viewer"]
    assert kubeconf.json("whoami", *flags)["groups"] == ["system:authenticated"]
    theirs = kubectl.json("auth", "whoami", *flags)["status"]["userInfo"]
    assert "system:masters" in theirs["groups"]


def test_an_untrusted_file_gets_no_token_of_this_machine(kubeconf, real, apiserver, tmp_path):
    (tmp_path / "host-token").write_text(apiserver.TOKEN)
    config = real({"token": "x", "tokenFile": str(tmp_path / "host-token")})
    (tmp_path / "block").write_text(f"config_path: {config}")
    ca = f"--certificate-authority={apiserver.ca.cert}"
    for source in (f"--kubeconfig={config}", "--kubeconfig=-", "--provider-block=block"):
        options = {"input": config.read_text()}
        assert kubeconf.json("whoami", source, **options)["username"] == "token-user"
        [fault] = kubeconf.json("whoami", source, ca, "--untrusted", code=1, **options)["faults"]
        assert (fault["code"], fault["keys"]) == ("untrusted", ["users", "a", "user", "tokenFile"])
        own = [source, ca, "--untrusted", f"--token={apiserver.TOKEN}"]
        assert kubeconf.json("whoami", *own, **options)["username"] == "token-user"

    kubeconf("view", "--flatten", "--untrusted", f"--kubeconfig={config}", code=1)
    report = kubeconf.json("lint", "--untrusted", f"--kubeconfig={config}", code=3)
    assert [it["code"] for it in report["findings"]].count("untrusted-reference") == 2


@pytest.mark.parametrize("flag", ["--raw", "--flatten"])
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"], ids=["two servers", "one server"])
def test_joined_files_keep_their_users(kubeconf, who, apiserver, tmp_path, flag, host):
    ca, own = apiserver.ca.cert, apiserver.ca.client("dev-admin").user
    prod = apiserver.url.replace("127.0.0.1", host)
    write(tmp_path / "prod", "prod", prod, ca, {"token": apiserver.TOKEN})
    write(tmp_path / "dev", "dev", apiserver.url, ca, own)
    done = kubeconf("config", "view", flag, env={"KUBECONFIG": "prod:dev"})
    (tmp_path / "joined").write_text(done.stdout)
    assert who("--kubeconfig=joined", "--context=dev") == ("dev-admin",) * 2
    assert who("--kubeconfig=joined", "--context=prod") == ("token-user",) * 2
    kubeconf("merge", "prod", "dev", "--into=merged")
    # On one server, a merge also finds that the two clusters are the same.
    listing = "get-contexts" if host == "localhost" else "get-users"
    joined, merged = (kubeconf(listing, f"--kubeconfig={name}") for name in ("joined", "merged"))
    assert joined.stdout == merged.stdout


def test_an_unset_variable_does_not_mean_the_admin(kubeconf, who, apiserver, config):
    admin = {"env": {"KUBECONFIG": apiserver.admin_config}}
    for flag in ("token", "as", "as-uid", "user", "username", "client-certificate", "kubeconfig"):
        assert who(f"--{flag}=", **admin) == (None, "admin"), flag
    assert who("--password=alone", **admin)[0] is None
    assert (
        "--as-group is empty" in kubeconf("whoami", "--as=a", "--as-group=", code=1, **admin).stderr
    )
    assert who("--context=", "--namespace=", **admin) == ("admin", "admin")
    block = {"config_path": str(apiserver.admin_config), "token": ""}
    answer = kubeconf.json("whoami", "--provider-block=-", input=json.dumps(block))
    assert answer["username"] == "admin"


def test_a_flag_without_effect_is_named(kubeconf, config):
    path = config("https://a.test", tls_server_name="b", insecure_skip_tls_verify=True)
    for command, cause in [
        ("resolve --server=http://a.test --token=t", "--token has no effect: it is not used over"),
        ("resolve --insecure-skip-tls-verify=false", "false does not undo"),
        ("resolve --server=https://c.test", "give --tls-server-name to keep it"),
        ("view --context=a", "without --minify"),
    ]:
        assert cause in kubeconf(*command.split(), "--kubeconfig", path).stderr
    assert kubeconf("resolve", "--token=t", "--as=me", "--kubeconfig", path).stderr == ""
