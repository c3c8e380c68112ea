"""A target as a kubeconfig, judged by whom kubectl then acts as."""

import base64
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import kubeconf
import pytest

from peers.programs import KUBECONF, Program, unavailable
from peers.proxy import proxy
from peers.scripted import scripted


def jwt(expiry):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, {"exp": expiry}, "signed"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


@pytest.fixture
def elsewhere(kubectl, tmp_path):
    """Runs kubectl with a target's file, in another folder."""
    (tmp_path / "elsewhere").mkdir()

    def run(target, *arguments, **options):
        with target.kubeconfig_file(**options) as path:
            return kubectl(*arguments, env={"KUBECONFIG": path}, cwd=tmp_path / "elsewhere").stdout

    return run


@pytest.fixture
def acts_as(elsewhere):
    def whoami(target, **options):
        review = json.loads(elsewhere(target, "auth", "whoami", "-o", "json", **options))
        assert review["status"]["userInfo"] == target.whoami().to_dict()
        return review["status"]["userInfo"]["username"]

    return whoami


def test_each_kind_of_credential_with_relative_paths(apiserver, config, acts_as, answer, tmp_path):
    for file in (*apiserver.admin, apiserver.ca.cert):
        shutil.copy(file, ".")
    Path("token").write_text(apiserver.TOKEN + "\n")
    answer(token=apiserver.TOKEN)
    Path("login").write_text(f"#!/bin/sh\necho $KUBERNETES_EXEC_INFO > {tmp_path}/info; cat $1")
    Path("login").chmod(0o755)
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./login"}
    plugin |= {"args": [tmp_path / "answer"], "provideClusterInfo": True}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}
    files = {"client-certificate": "admin.crt", "client-key": "admin.key"}
    embedded = {
        f"{k}-data": base64.b64encode(Path(v).read_bytes()).decode() for k, v in files.items()
    }
    for user, name in [
        (files, "admin"),
        (embedded, "admin"),
        ({"token": apiserver.TOKEN}, "token-user"),
        ({"tokenFile": "token"}, "token-user"),
        (files | {"as": "zoë", "as-groups": ["ops"], "as-user-extra": {"a": ["1"]}}, "zoë"),
        ({"exec": plugin}, "token-user"),
    ]:
        config(apiserver.url, user, certificate_authority="ca.crt", extensions=[extension])
        target = kubeconf.load("config").resolve()
        target.whoami()
        Path("info").write_text("")
        assert acts_as(target) == name
    assert json.loads(Path("info").read_text())["spec"]["cluster"]["config"] == {"audience": "lab"}


def test_overrides_are_included_and_other_contexts_are_not(
    apiserver, admin, acts_as, elsewhere, cli
):
    with proxy(apiserver.port, login="me:p@ss") as through:
        overrides = {
            "server": "https://far.invalid",
            "tls_server_name": apiserver.SERVER_NAME,
            "proxy_url": f"http://me:p%40ss@{through.address}",
            "token": apiserver.TOKEN,
            "namespace": "web",
        }
        target = admin.resolve(**overrides)
        # Beside the kubeconfig's certificate, the token would be ignored.
        assert acts_as(target) == "token-user"
    assert elsewhere(target, "config", "view", "-o", "jsonpath={..namespace}") == "web"

    Path("other").write_text("users: [{name: other, user: {token: hunter2}}]")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in overrides.items()]
    flags, env = ["resolve", "-o", "kubeconfig", *flags], {"KUBECONFIG": f"{admin.files[0]}:other"}
    printed = cli(*flags, "--raw", env=env).stdout
    assert printed.encode() == target.to_kubeconfig().to_bytes() and "hunter2" not in printed
    masked = cli(*flags, env=env).stdout + repr(target.to_kubeconfig())
    assert "far.invalid" in masked and apiserver.TOKEN not in masked and "p%40ss" not in masked
    cli(*flags, "--explain", env=env, code=2)


def test_a_provider_block_and_a_token_from_a_pipe(apiserver, target, acts_as):
    block = {"host": apiserver.url, "cluster_ca_certificate": apiserver.ca.cert.read_text()}
    assert acts_as(kubeconf.resolve_provider(block | {"token": apiserver.TOKEN})) == "token-user"
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as pipe:
        pipe.write(apiserver.TOKEN)
        pipe.close()
        piped = target({"tokenFile": f"/dev/fd/{reader}"})
        assert (
            acts_as(piped) == "token-user" and b"tokenFile" not in piped.to_kubeconfig().to_bytes()
        )


def test_logins_that_the_api_server_has_no_use_for(fake, elsewhere):
    def sent(server, target):
        elsewhere(target, "get", "--raw=/x")
        assert target.headers() == [("authorization", server.requests[-1].headers["Authorization"])]
        return target.to_kubeconfig().to_bytes()

    settings = {"id-token": jwt(4e9), "refresh-token": "hunter2", "client-id": "me"}
    oidc = {"name": "oidc", "config": settings | {"idp-issuer-url": "https://idp.invalid"}}
    for user in ({"username": "me", "password": "p:@ss"}, {"auth-provider": oidc}):
        with fake(lambda _: (200, ""), user) as (server, target):
            assert b"hunter2" not in sent(server, target)
    with scripted(lambda _: (200, "")) as server:
        url = server.url.replace("//", "//me:p%40ss@")
        sent(server, kubeconf.load(b"").resolve(server=url))


def test_a_pod_keeps_its_rotating_token(apiserver, kubectl, tmp_path):
    unshare = Program("unshare", tmp_path)
    if subprocess.run(["sh", "-c", "unshare -rm true"], capture_output=True).returncode:
        unavailable("a pod's files need a mount namespace")
    whoami = f"{kubectl.path} --kubeconfig {tmp_path}/out auth whoami -o jsonpath={{..username}}"
    script = f"""
        mount -t tmpfs none /var/run
        mkdir -p /var/run/secrets/kubernetes.io/serviceaccount
        cd /var/run/secrets/kubernetes.io/serviceaccount
        cp {shlex.quote(str(apiserver.ca.cert))} ca.crt; echo {apiserver.TOKEN} > token
        echo web > namespace
        KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={apiserver.port} \
            {KUBECONF} resolve --raw -o kubeconfig > {tmp_path}/out
        {whoami}; echo; echo {apiserver.ADMIN_TOKEN} > token; {whoami}
    """
    assert unshare("-rm", "sh", "-ec", script).stdout.split() == ["token-user", "admin"]
    assert kubeconf.load("out").contexts()[0].namespace == "web"


def test_what_may_not_run_does_not_become_runnable(apiserver, config, plugin, cli, tmp_path):
    path = config(apiserver.url, plugin(), certificate_authority=apiserver.ca.cert)
    preference = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference"}
    Path("kuberc").write_text(json.dumps(preference | {"credentialPluginPolicy": "DenyAll"}))
    for flags, env in [
        (["--deny-plugins"], {}),
        (["--allow-plugin=aws"], {}),
        (["--untrusted"], {}),
        ([], {"KUBERC": "kuberc"}),
    ]:
        done = cli(
            "resolve", "--raw", "-okubeconfig", "--kubeconfig", path, *flags, env=env, code=1
        )
        assert done.stdout == "" and "plugin" in done.stderr
    denied = kubeconf.load(path).resolve(allow_plugins=False)
    for export in (denied.to_kubeconfig, denied.kubeconfig_file().__enter__):
        with pytest.raises(kubeconf.CredentialError):
            export()
    # The overrides displace all that was local, and none of it may come back.
    overrides = {"token": "mine", "insecure_skip_tls_verify": True}
    exported = kubeconf.load(path, trusted=False).resolve(**overrides).to_kubeconfig()
    assert exported.to_dict(raw=True)["users"][0]["user"] == {"token": "mine"}
    assert kubeconf.load(exported.to_bytes()).resolve().token == "mine"
    assert not (tmp_path / "runs").exists()


def test_a_plugins_answer_can_take_its_place(
    apiserver, target, plugin, answer, acts_as, cli, tmp_path
):
    cert, key = (path.read_text() for path in apiserver.admin)
    answer(clientCertificateData=cert, clientKeyData=key)
    resolved = target(plugin())
    assert acts_as(resolved, run_plugin=True) == "admin"
    assert len((tmp_path / "runs").read_text().split()) == 1
    printed = cli("resolve", "--raw", "-okubeconfig", "--run-plugin", "--kubeconfig=c").stdout
    assert printed.encode() == resolved.to_kubeconfig(run_plugin=True).to_bytes()
    assert len((tmp_path / "runs").read_text().split()) == 2


def test_the_file_is_private_and_removed_by_its_maker_alone(python, config, tmp_path):
    config("https://a.test", {"token": "t"})
    (tmp_path / "runtime").mkdir()
    code = """
        import contextlib, os, sys
        os.umask(0)
        target = kubeconf.load("config").resolve()
        with contextlib.suppress(KeyError), target.kubeconfig_file() as path:
            if not os.fork():
                sys.exit()
            os.wait()
            modes = (f"{it.stat().st_mode & 0o777:o}" for it in (path, path.parent))
            print(path.parent.parent.name, *modes)
            raise KeyError
    """
    done = python.run(code, env={"XDG_RUNTIME_DIR": tmp_path / "runtime"})
    assert done.stdout == "runtime 600 700\n" and os.listdir("runtime") == []


def test_a_runtime_folder_that_is_gone_is_passed_over(config, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "gone"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with kubeconf.load(config("https://api.test")).resolve().kubeconfig_file() as path:
        assert path.parent.parent == tmp_path
