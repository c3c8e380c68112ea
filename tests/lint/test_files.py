"""Findings about whole files and about merging them, and files that must have none."""

import base64
import json

import pytest

OTHER = {"server": "https://127.0.0.1:2"}


def contexts(**references):
    return [{"name": name, "context": context} for name, context in references.items()]


def test_a_broken_file_is_a_finding_and_the_others_are_checked(write, lint, tmp_path):
    (tmp_path / "broken").write_text("users: []\nclusters: [\n")
    (tmp_path / "two").write_text("users: []\n---\nusers: []\n")
    (tmp_path / "folder").mkdir()
    found = lint("broken", "folder", "gone", write("last", context={"user": "b"}), "two")
    assert [(it["file"].removeprefix(f"{tmp_path}/"), it["code"]) for it in found] == [
        ("broken", "parse-error"),
        ("folder", "unreadable-config"),
        ("gone", "skipped-config"),
        ("last", "dangling-user"),
        ("two", "ignored-document"),
    ]
    assert '"user": "b"' in (tmp_path / "last").read_text().splitlines()[found[3]["line"] - 1]
    assert found[4]["line"] == 3


def test_nothing_to_check_is_an_error(codes, tmp_path):
    (tmp_path / "empty").touch()
    assert codes("empty") == ["empty-config"]
    assert codes() == ["empty-config", "skipped-config"]
    assert codes(flags=["--kubeconfig", "gone"]) == ["unreadable-config"]


def test_text_is_one_line_a_finding(kubeconf, write):
    config = write(name="\x1b[2J", user={"exec": {"command": "gone", "installHint": "\x1b[2J"}})
    lines = kubeconf("lint", "--kubeconfig", config, code=3).stdout.splitlines()
    assert len(lines) == 3
    assert all(line.startswith(f"{config}:") and line.isprintable() for line in lines)


def test_a_mistyped_code_is_a_usage_error(kubeconf):
    assert '"unknown-key"' in kubeconf("lint", "--ignore", "unknown-keys", code=2).stderr


def test_a_context_that_gets_another_files_cluster(write, lint, kubectl):
    first = write("first")
    second = write("second", cluster=OTHER, contexts=contexts(b={"cluster": "a", "user": "a"}))
    [found] = lint(first, second)
    assert (found["code"], found["file"]) == ("shadowed-cluster", str(second))
    assert f"{first}:3" in found["message"]
    env = {"KUBECONFIG": f"{first}:{second}"}
    seen = kubectl.json("config", "view", "--minify", "--context", "b", env=env)
    assert seen["clusters"][0]["cluster"]["server"] != OTHER["server"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ""),
        ({"cluster": {"extensions": [{"name": "tool", "extension": {"seen": 1}}]}}, ""),
        ({"cluster": OTHER, "user": {"token": "u"}}, "shadowed-cluster shadowed-user"),
        ({"context": {"namespace": "web"}}, "shadowed-entry"),
        ({"cluster": OTHER, "contexts": []}, "shadowed-entry"),
        ({"clusters": [], "users": [], "contexts": contexts(b={"cluster": "a", "user": "a"})}, ""),
        (
            {"name": "b", "cluster": OTHER, "contexts": contexts(a={"cluster": "b", "user": "b"})},
            "dangling-context shadowed-cluster",
        ),
    ],
)
def test_second_file(write, codes, change, expected):
    assert codes(write("first"), write("second", **change)) == expected.split()


def test_certificates_are_compared_by_contents(write, codes, ca, tmp_path):
    by_path = {"certificate-authority": "ca.crt"}
    embedded = {"certificate-authority-data": base64.b64encode(ca.cert.read_bytes()).decode()}
    first, elsewhere = write("first", cluster=by_path), write("sub/second", cluster=by_path)
    assert codes(first, write("second", cluster=embedded)) == []
    (tmp_path / "sub/ca.crt").write_bytes(ca.cert.read_bytes() * 2)
    assert codes(first, elsewhere) == ["shadowed-cluster"]


def test_every_one_of_many_dangling_references_is_reported(write, codes):
    many = range(3000)
    config = write(
        users=[{"name": f"user-{n}", "user": {"token": "t"}} for n in many],
        contexts=contexts(**{f"c{n}": {"cluster": "a", "user": f"admin-{n}"} for n in many}),
        **{"current-context": ""},
    )
    assert codes(config) == ["dangling-user"] * len(many)


def test_kubeadm_files_are_clean(peer, codes, tmp_path):
    kubeadm, pki = peer("kubeadm"), tmp_path / "pki"
    version = json.loads(kubeadm("version", "-o", "json").stdout)["clientVersion"]["gitVersion"]
    common = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    documents = [
        common
        | {"kind": "InitConfiguration", "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}},
        common
        | {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": version,
            "certificatesDir": str(pki),
        },
    ]
    (tmp_path / "init.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    kubeadm("init", "phase", "certs", "ca", "--config", "init.yaml")
    kubeadm("init", "phase", "kubeconfig", "all", "--config", "init.yaml", "--kubeconfig-dir", ".")
    files = list(tmp_path.glob("*.conf"))
    assert len(files) >= 4
    assert codes(*files) == []


def test_k3s_and_kind_shapes_are_clean(write, codes, ca):
    me = ca.client("system:admin", ["system:masters"], days=365, stem="me")
    pems = [me.cert.read_bytes() + ca.cert.read_bytes(), me.key.read_bytes(), ca.cert.read_bytes()]
    cert, key, authority = (base64.b64encode(pem).decode() for pem in pems)
    user = {"client-certificate-data": cert, "client-key-data": key}
    top = {"apiVersion": "v1", "kind": "Config", "preferences": {}}
    cluster = {"certificate-authority-data": authority}
    assert codes(write(name="default", cluster=cluster, user=user, **top)) == []


@pytest.mark.parametrize(
    "plugin",
    [
        {
            "command": "aws",
            "args": ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", "token"],
            "env": [{"name": "AWS_PROFILE", "value": "prod"}],
        },
        {
            "command": "gke-gcloud-auth-plugin",
            "args": ["--use_application_default_credentials"],
            "installHint": "Install it",
            "provideClusterInfo": True,
        },
    ],
)
def test_cloud_files_hold_no_secret(write, codes, tmp_path, plugin):
    (tmp_path / plugin["command"]).touch(0o755)
    user = {"exec": plugin | {"apiVersion": "client.authentication.k8s.io/v1beta1"}}
    config = write(name="arn:aws:eks:eu-west-1:1:cluster/prod", user=user, mode=0o644)
    assert codes(config, env={"PATH": tmp_path}) == []


@pytest.mark.parametrize("embed", [True, False])
def test_what_apply_writes_for_a_group_is_clean(kubeconf, codes, tmp_path, embed):
    inventory = {
        "version": 1,
        "include_admin": True,
        "embed": embed,
        "user_defaults": {"mode": "0640"},
        "issuers": {"ca": {"local": {"create": True}}},
        "clusters": {
            "east": {"group": "g", "server": OTHER["server"], "issuer": "ca", "aliases": ["live"]}
        },
        "services": {"g": {"shop": {"usernames": [{"name": "shop"}, {"name": "shop-deploy"}]}}},
    }
    (tmp_path / "inventory.yaml").write_text(json.dumps(inventory))
    kubeconf("apply", "inventory.yaml", "--out", "out")
    files = list(tmp_path.glob("out/*.config"))
    assert len(files) == 6
    assert codes(*files) == []


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("HTTPS://A.test:443/", ""),
        ("https://a.test:6443", "shadowed-cluster"),
        ("https://a.test/A", "shadowed-cluster"),
        ("https://me:pw@a.test", "shadowed-cluster unused-setting"),
    ],
)
def test_servers_are_compared_by_meaning(write, codes, server, expected):
    first = write("first", cluster={"server": "https://a.test"})
    found = codes(write("second", cluster={"server": server}), first)
    assert set(found) == set(expected.split())


def test_what_changes_no_request_shadows_nothing(write, codes, ca, tmp_path):
    (tmp_path / "loose.crt").write_text(f"Ours\n{ca.cert.read_text()}\n", newline="\r\n")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "true"}
    first = write("first", {"certificate-authority": "ca.crt"}, {"exec": plugin})
    plugin |= {"args": [], "env": [], "installHint": "Fetch it"}
    second = write("second", {"certificate-authority": "loose.crt"}, {"exec": plugin})
    assert codes(first, second) == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"current-context": "gone"}, "dangling-context"),
        ({"context": {"user": "gone"}}, "dangling-user"),
        ({"user": {"tokenFile": "gone"}, "contexts": []}, "missing-file"),
    ],
)
def test_a_hidden_fault_is_a_warning(write, lint, change, code):
    sound, faulty = write("sound"), write("faulty", **change)
    assert {it["code"]: it["severity"] for it in lint(sound, faulty)}[code] == "warning"
    assert {it["code"]: it["severity"] for it in lint(faulty, sound)}[code] == "error"


def test_a_file_that_is_listed_twice_is_checked_once(write, codes):
    write("h", context={"user": "gone"})
    assert codes("h", "./h", "gone", "./gone") == ["dangling-user", "skipped-config"]


SOUND = """\
kind: Config
preferences: {}
clusters:
- name: a
  cluster:
    server: https://127.0.0.1:1
contexts:
- name: a
  context:
    cluster: a
    user: a
users:
- name: a
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: "true"
"""


@pytest.fixture
def save(tmp_path):
    def save(text, mode=0o600):
        (tmp_path / "config").write_text(text)
        (tmp_path / "config").chmod(mode)
        return "config"

    return save


def test_files_joined_with_cat(save, lint, kubeconf):
    config = save(SOUND + SOUND.replace(": a\n", ": b\n"))
    found = lint(config)
    assert [(it["code"], it["line"]) for it in found] == [("repeated-key", n) for n in (3, 7, 12)]
    lost = 'the key "users" is set again at line 29'
    assert lost in found[2]["message"]
    assert f"config:12: {lost}" in kubeconf("merge", config).stderr


def test_overriding_a_merged_key_repeats_nothing(save, codes):
    assert codes(save(SOUND.replace("    user: a", "    <<: {user: b}\n    user: a"))) == []


@pytest.mark.parametrize(
    ("after", "line", "remedy"),
    [
        ("    user: a\n", "  namespace: web", "indent it under `context:`"),
        ('"true"\n', "  token: t", "indent it under `user:`"),
        (":1\n", "  proxy-url: http://p", "indent it under `cluster:`"),
        ('"true"\n', "    args: []", "indent it under `exec:`"),
        ('"true"\n', "      as: me", "indent it less"),
        ("    user: a\n", "    name: b", "indent it less"),
        ("    user: a\n", "  nmae: b", 'did you mean "name"?'),
    ],
)
def test_a_misindented_key(save, lint, after, line, remedy):
    [found] = lint(save(SOUND.replace(after, f"{after}{line}\n")))
    assert found["remedy"].startswith(remedy)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("    token: hunter2\n  - [", "exposed-secret parse-error"),
        ("---\nusers: [{user: {token: hunter2}}]", "exposed-secret ignored-document"),
        ("    token: hunter2\n    token: ''", "exposed-secret repeated-key"),
        ("extensions: [{name: e, extension: {api-token: hunter2}}]", "exposed-secret"),
        ("    # token: hunter2", "exposed-secret"),
        ("    # token: ask for one\n    token: ''  # none", ""),
        ("  - [", "parse-error"),
    ],
)
def test_secrets_that_kubectl_does_not_read(save, codes, rest, expected):
    assert codes(save(SOUND + rest, 0o644)) == expected.split()
    assert codes(save(SOUND + rest, 0o666)) == [*expected.split(), "world-writable"]
