"""A script for `kubectl config` prints the same and leaves the same files with kubeconf."""

import json
import shlex
import shutil

import pytest

FIRST = """\
current-context: a
preferences: {colors: true}
clusters:
- name: a
  cluster: {server: https://a, certificate-authority: ca, extensions: [{name: x, extension: {}}]}
contexts:
- {name: a, context: {cluster: a, user: u, namespace: web}}
- {name: 10.0.0.1, context: {cluster: a.b.c, user: é}}
users:
- name: u
  user:
    {token: t, as: me, as-groups: [g], as-user-extra: {k: [v]}, auth-provider: {name: oidc}}
- {name: u.v, user: {exec: {command: c, args: [x], apiVersion: v}}}
"""
SECOND = """\
current-context: b
clusters: [{name: a.b.c, cluster: {server: https://b}}, {name: a, cluster: {server: https://c}}]
contexts: [{name: b, context: {cluster: a.b.c, user: w}}]
users: [{name: w, user: {password: p}}]
"""
GLOBAL = (
    "--as=a --as-group b --as-group=c --as-uid 1 --cache-dir cache --certificate-authority=ca "
    "--client-certificate c --client-key k --cluster a.b.c --context=b --disable-compression "
    "--insecure-skip-tls-verify=false --log-flush-frequency=1s --match-server-version -n x "
    "--namespace=y --password -p --profile none --profile-output p --request-timeout=1s -shost "
    "--server host --tls-server-name t --token=t --user w --username n -v0 -v=0 --v 0 "
    "--vmodule=a=1 --warnings-as-errors"
)
SCRIPTS = {
    "set": """
        config set clusters.x.y.z.server https://new
        config set clusters.server.server true
        config set clusters.a.b.c.tls-server-name 1.10
        config set clusters.a.b.c.insecure-skip-tls-verify T
        config set clusters.a.disable-compression 1
        config set clusters.a.proxy-url socks5://proxy
        config set clusters.a.certificate-authority-data Y2E=
        config set clusters.new.certificate-authority ./sub/../ca
        config set users.w.client-key-data --set-raw-bytes -- '-----BEGIN x'
        config set users.w.client-certificate-data Y2E= --set-raw-bytes=false
        config set users.w.token abc --set-raw-bytes=true
        config set users.u.v.tokenFile /token
        config set users.u.act-as no
        config set users.u.act-as-uid 007
        config set users.n.username 'a: b'
        config set users.n.password '#'
        config set users.n.client-key k
        config set users.n.client-certificate c
        config set contexts.10.0.0.1.namespace 0
        config set contexts.arn:aws:eks:r:1:cluster/shop.cluster a
        config set contexts.b.user u
        config set current-context later
        config set preferences.colors false
        config set apiVersion v1
    """,
    "refused": """
        config set clusters.a.server.server x
        config set clusters.a x
        config set clusters x
        config set clusters.a.server ''
        config set clusters.a.disable-compression yes
        config set clusters.a.certificate-authority-data cadata
        config set users.u.as x
        config set users.u.act-as-groups x
        config set users.u.exec.command x
        config set users.u.auth-provider.config.k x
        config set preferences x
        config set other x
        config unset clusters.gone.server
        config unset users.u.v.exec.args
        config unset other
        config unset ''
        config delete-cluster gone
        config delete-user gone
        config set-context a --current
        config set-context --current=false
    """,
    "unset": """
        config unset users.u.v.exec
        config unset users.u.auth-provider
        config unset users.u.as
        config unset users.u.act-as-groups
        config unset users.u.act-as-user-extra
        config unset users.u.token
        config unset users.w.password
        config unset clusters.a.extensions
        config unset clusters.a.b.c.server
        config unset contexts.a.namespace
        config unset contexts.10.0.0.1
        config unset contexts.gone
        config unset current-context
        config current-context
        config unset current-context
        config current-context
        config unset preferences.colors
    """,
    "whole": """
        config unset clusters
        config get-clusters
        config unset users
        config get-users
        config unset contexts
        config get-contexts
        config unset preferences
    """,
    "entries": """
        config set-context z
        config set-context z --user=u
        config set-context --current=true --namespace=web
        config set-context --current --namespace=other
        config set-context --current=false y
        config set-cluster z --server=https://z
        config set-credentials z --token=z
        config rename-context z 'x "y"'
        config use 'x "y"'
        config delete-context 'x "y"'
        config delete-cluster z --kubeconfig first
        config delete-user u.v
    """,
    "reading": f"""
        config get-contexts
        config get-contexts --no-headers
        config get-contexts --no-headers=true a
        config get-contexts -o name
        config get-contexts --output=
        config get-users
        config get-clusters --kubeconfig first
        config view --merge=false --kubeconfig second --raw -o JSON
        config view --merge=true --show-managed-fields --minify --raw --context=b -o json
        config current-context {GLOBAL}
        {GLOBAL} config get-contexts
        config {GLOBAL} get-users
        {GLOBAL} config view --minify -o jsonpath={{.contexts}}
    """,
    "flags": f"""
        config use-context b {GLOBAL}
        {GLOBAL} config unset users.u
        config delete-context a {GLOBAL}
        config set-context --current --context a --server x --namespace web
        config set-cluster a --cluster b --user w --disable-compression -n x
        config set-credentials w --user u --as other --insecure-skip-tls-verify -s x
    """,
}


@pytest.fixture
def folders(tmp_path):
    ours = tmp_path / "ours"
    ours.mkdir()
    (ours / "first").write_text(FIRST)
    (ours / "second").write_text(SECOND)
    return ours, shutil.copytree(ours, tmp_path / "theirs")


def run(program, folder, line):
    env = {"KUBECONFIG": f"{folder}/first:{folder}/second"}
    done = program(*shlex.split(line), env=env, cwd=folder, code=None)
    return done.returncode, done.stdout.replace(str(folder), "")


@pytest.mark.parametrize("name", SCRIPTS)
def test_scripts(kubeconf, kubectl, folders, name):
    ours, theirs = folders
    for line in SCRIPTS[name].strip().splitlines():
        expected = run(kubectl, theirs, line)
        assert run(kubeconf, ours, line) == expected, line
        assert name == "unset" or (expected[0] != 0) == (name == "refused"), line
    for file in ("first", "second"):
        view = f"config view --raw -o json --kubeconfig {file}"
        assert run(kubectl, ours, view) == run(kubectl, theirs, view)


def test_departures(kubeconf, kubectl, folders):
    def both(line):
        return run(kubeconf, folders[0], line), run(kubectl, folders[1], line)

    assert both("config delete-user w") == (
        (0, "deleted user w from /second\n"),
        (0, "deleted user w from /first\n"),
    )
    for folder in folders:
        (folder / "first").write_text(
            "extensions: [{name: x, extension: {}}]\ncontexts: [{name: a.cluster.local}]"
        )
    for line, codes in [
        ("config set contexts.a.cluster.local.user u", [0, 1]),
        ("config set users..token t", [1, 0]),
        ("config get-users surplus", [2, 0]),
        ("config view --merge=false", [2, 1]),
        ("config unset extensions", [0, 0]),
    ]:
        assert [code for code, _ in both(line)] == codes, line
    assert ["extensions" in json.loads(it) for _, it in both("config view -o json")] == [
        False,
        True,
    ]


def test_several_names_and_what_they_leave(kubeconf, folders):
    place = {"env": {"KUBECONFIG": "first:second"}, "cwd": folders[0]}
    done = kubeconf("delete-user", "u", "w", "--kubeconfig=first", code=1, **place)
    assert (done.stdout, (folders[0] / "first").read_text()) == ("", FIRST)
    assert 'refers to the user "w"' in kubeconf("delete-user", "u", "w", **place).stderr
    kubeconf("delete-context", "10.0.0.1", "b", "--cascade", **place)
    assert kubeconf.json("get-clusters", **place) == [{"name": "a"}]
    assert kubeconf("get-users", "--no-headers", **place).stdout == "u.v\n"
    assert "no effect" in kubeconf("set-credentials", "u.v", "--as=admin", **place).stderr
    assert 'the field "token"' in kubeconf("unset", "users.u.v.tokn", **place).stderr
    assert "second now gives" in kubeconf("unset", "current-context", **place).stderr


@pytest.mark.parametrize("typed", ["shop3", "shpo3"])
def test_the_end_of_an_arn_is_suggested(kubeconf, config, typed):
    names = [f"arn:aws:eks:eu-west-1:111122223333:cluster/{it}" for it in ("shop3", "web", "db")]
    config.write_text(json.dumps({"contexts": [{"name": name} for name in names]}))
    done = kubeconf("use-context", typed, "--kubeconfig", config, code=1)
    assert f'did you mean "{names[0]}"' in done.stderr


def test_a_global_flag_without_its_value_is_named(kubeconf):
    assert "'--context'" in kubeconf("get-users", "--context", code=2).stderr


def test_help_lists_every_command_of_kubectl_in_a_group(kubeconf, kubectl):
    def commands(section):
        return {line.split()[0] for line in section.splitlines()[1:]}

    def sections(text):
        return {it.split(":")[0]: it for it in text.split("\n\n")}

    theirs = commands(sections(kubectl("config", "--help").stdout)["Available Commands"])
    ours = sections(kubeconf("config", "--help").stdout)
    assert commands(ours["Read"]) | commands(ours["Edit"]) == theirs | {"merge", "generate"}
    assert "apply" in commands(ours["Fleets"])
    assert "Fleets:" in kubeconf(code=2).stderr
    assert "Fleets:" not in kubeconf("view", "--help").stdout
