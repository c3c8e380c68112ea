"""Merging a cluster again, with the real API server as the judge of who each context is."""

import base64
import json

import pytest

from peers.certificates import Authority

ENV = {"KUBECONFIG": "config"}


@pytest.fixture
def k3s(apiserver, tmp_path):
    """Writes a file as k3s does, with everything embedded and named `default`."""

    def write(user, server=apiserver.url, ca=apiserver.ca):
        def embedded(path):
            return base64.b64encode(path.read_bytes()).decode()

        if isinstance(user, str):
            user = {"token": user}
        else:
            user = {
                "client-certificate-data": embedded(user.cert),
                "client-key-data": embedded(user.key),
            }
        cluster = {"server": server, "certificate-authority-data": embedded(ca.cert)}
        config = {
            "clusters": [{"name": "default", "cluster": cluster}],
            "users": [{"name": "default", "user": user}],
            "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
            "current-context": "default",
        }
        (tmp_path / "k3s.yaml").write_text(json.dumps(config))
        return "k3s.yaml"

    return write


@pytest.fixture
def merge(kubeconf):
    return lambda *arguments, **options: kubeconf("merge", "--into=config", *arguments, **options)


@pytest.fixture
def whoami(kubectl):
    """Who the server takes each context for."""

    def ask(context):
        reply = kubectl.json("auth", "whoami", "--context", context, env=ENV)
        return reply["status"]["userInfo"]["username"]

    def every(*names):
        names = names or kubectl("config", "get-contexts", "-oname", env=ENV).stdout.split()
        return {name: ask(name) for name in names}

    return every


def test_a_renewed_certificate_replaces_the_expired_one(
    apiserver, kubeconf, kubectl, k3s, merge, whoami
):
    merge(k3s(apiserver.ca.client("merged-ada", ["view"], days=-1)))
    kubeconf("rename-context", "default", "home", env=ENV)
    kubectl("auth", "whoami", env=ENV, input="", code=1)
    merge(k3s(apiserver.ca.client("merged-ada", ["view"])))
    assert whoami() == {"home": "merged-ada"}

    stronger = apiserver.ca.client("merged-root", ["system:masters"], days=60)
    told = merge(k3s(stronger)).stderr
    assert 'beside "home", as it signs in as someone else' in told and "--overwrite" not in told
    assert whoami() == {"home": "merged-ada", "default": "merged-root"}
    merge("k3s.yaml", "--overwrite", "--name=home")
    assert whoami("home") == {"home": "merged-root"}


def test_a_token_that_may_be_a_renewal_gets_advice_and_a_chosen_name_no_comment(k3s, merge):
    assert "renamed" not in merge(k3s("old"), "--name=west").stderr
    assert '--overwrite --name "west"' in merge(k3s("new")).stderr
    assert '"default" is renamed to' in merge(k3s("newer")).stderr


def test_a_renewed_token_replaces_its_own_accounts(apiserver, k3s, merge, whoami, tmp_path):
    def token(account, duration):
        flags = ["--namespace=merged", f"--duration={duration}"]
        return apiserver.kubectl("create", "token", account, *flags).stdout.strip()

    apiserver.kubectl("create", "namespace", "merged")
    for account in "ab":
        apiserver.kubectl("create", "serviceaccount", account, "--namespace=merged")
        merge(k3s(token(account, "1h")))
    renewed = token("b", "2h")
    merge(k3s(renewed))
    assert renewed in (tmp_path / "config").read_text()
    assert whoami() == {
        "default": "system:serviceaccount:merged:a",
        "default-127.0.0.1": "system:serviceaccount:merged:b",
    }


def test_overwrite_refreshes_the_second_cluster_and_spares_the_first(
    apiserver, k3s, merge, whoami, tmp_path
):
    first, stale = Authority(tmp_path, "first"), Authority(tmp_path, "stale")
    merge(k3s(first.client("admin"), "https://first.test", first))
    before = (tmp_path / "config").read_text().splitlines()
    assert "--name" in merge(k3s(apiserver.TOKEN), "--overwrite", code=1).stderr
    merge(k3s(stale.client("admin"), ca=stale))
    merge(k3s(apiserver.TOKEN), "--overwrite")
    assert whoami("default-127.0.0.1") == {"default-127.0.0.1": "token-user"}
    assert set(before) <= set((tmp_path / "config").read_text().splitlines())


def test_a_name_and_a_real_address(apiserver, k3s, merge, whoami):
    flags = ["--name=lab", "--server", apiserver.url]
    merge(k3s(apiserver.admin, "https://inside.test"), *flags)
    assert (
        "--overwrite" in merge(k3s(apiserver.TOKEN, "https://inside.test"), *flags, code=1).stderr
    )
    assert whoami() == {"lab": "admin"}
    merge("k3s.yaml", *flags, "--overwrite")
    assert whoami() == {"lab": "token-user"}


def test_an_older_certificate_is_left_out(apiserver, k3s, merge, whoami, tmp_path):
    merge(k3s(apiserver.ca.client("merged-eve")))
    before = (tmp_path / "config").read_text()
    expired = k3s(apiserver.ca.client("merged-eve", days=-1))
    for flags in ([], ["--overwrite"], ["--overwrite", "--name=default"]):
        warning = merge(expired, *flags).stderr
        assert "is newer" in warning and "overwrite" not in warning
    assert (tmp_path / "config").read_text() == before and whoami() == {"default": "merged-eve"}


def test_a_context_that_was_renamed_away_keeps_its_user(apiserver, kubeconf, k3s, merge, whoami):
    merge(k3s(apiserver.TOKEN), "--name=lab")
    kubeconf("rename-context", "lab", "old", env=ENV)
    merge(k3s(apiserver.ADMIN_TOKEN), "--name=lab", "--overwrite")
    assert whoami() == {"old": "token-user", "lab": "admin"}


def test_a_plugin_keeps_its_cache_and_account(apiserver, kubeconf, merge, whoami, tmp_path):
    version = "client.authentication.k8s.io/v1beta1"
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}})
    (tmp_path / "login").write_text(
        f"#!/bin/sh\nprintf '{reply}' ${{ACCOUNT:-{apiserver.ADMIN_TOKEN}}}"
    )
    (tmp_path / "login").chmod(0o755)

    def source(*args, **cluster):
        plugin = {"apiVersion": version, "command": "./login", "args": args}
        return apiserver.write_config(tmp_path / "source", {"exec": plugin}, **cluster)

    merge(source("get-token"))
    additions = ["--cache-plugin", f"--exec-env=ACCOUNT={apiserver.TOKEN}"]
    kubeconf("set-credentials", "lab", *additions, env=ENV)
    for flags in ([], ["--overwrite"], ["--name=lab"], ["--name=lab", "--overwrite"]):
        assert merge("source", *flags).stdout == "Nothing changed.\n"
    for flags, word in ([], "json"), (["--name=lab"], "yaml"):
        merge(source("get-token", word), "--overwrite", *flags)
        [user] = kubeconf.json("view", "--raw", env=ENV)["users"]
        args = user["user"]["exec"]["args"]
        assert (args[0], args[-1]) == ("credential", word) and whoami() == {"lab": "token-user"}
    moved = f"https://localhost:{apiserver.port}"
    merge(source("get-token", server=moved), "--overwrite", "--name=lab")
    assert moved in kubeconf("view", env=ENV).stdout and whoami() == {"lab": "token-user"}


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--overwrite", "--name=default"]])
def test_a_masked_view_replaces_nothing(apiserver, kubectl, k3s, merge, whoami, flags):
    merge(k3s(apiserver.TOKEN))
    masked = kubectl("config", "view", env=ENV).stdout
    message = merge("-", *flags, input=masked, code=1).stderr
    assert all(f"{key} holds the placeholder" in message for key in ("token", "authority-data"))
    assert whoami() == {"default": "token-user"}


@pytest.mark.parametrize("text", ["", "# nothing\n", "{}", '{"message": "Not Found"}'])
def test_an_empty_source_is_an_error(apiserver, k3s, merge, tmp_path, text):
    assert "standard input" in merge(k3s(apiserver.TOKEN), "-", input=text, code=1).stderr
    assert not (tmp_path / "config").exists()
