"""The same edits by kubectl and by kubeconf leave what kubectl reads as the same files."""

import json
import random
import shutil

import pytest

NAMES = ["a", "b", "c", "no", "x y"]
FLAGS = {
    "set-context": ["--cluster=a", "--cluster=b", "--user=a", "--namespace=123", "--namespace="],
    "set-cluster": [
        "--server=https://one",
        "--server=",
        "--tls-server-name=on",
        "--proxy-url=socks5://proxy",
        "--proxy-url=",
        "--insecure-skip-tls-verify",
        "--insecure-skip-tls-verify=false",
        "--certificate-authority=one/pem",
        "--certificate-authority=two/pem",
        "--embed-certs",
    ],
    "set-credentials": [
        "--token=t: #1",
        "--token=",
        "--username=u",
        "--password=010",
        "--client-certificate=one/pem",
        "--client-key=two/pem",
        "--embed-certs",
        "--auth-provider=oidc",
        "--auth-provider=other",
        "--auth-provider-arg=a=1,b=2",
        "--auth-provider-arg=a-",
        "--exec-command=aws",
        "--exec-command=bin/login",
        "--exec-api-version=client.authentication.k8s.io/v1",
        "--exec-api-version=client.authentication.k8s.io/v1beta1",
        '--exec-arg=--one,"two,three"',
        "--exec-arg=four",
        "--exec-env=A=1,2",
        "--exec-env=A-",
        "--exec-interactive-mode=Never",
        "--exec-provide-cluster-info",
    ],
}
PROPERTIES = [
    "current-context",
    "clusters.{}",
    "clusters.{}.tls-server-name",
    "clusters.{}.insecure-skip-tls-verify",
    "clusters.{}.certificate-authority-data",
    "contexts.{}",
    "contexts.{}.user",
    "users.{}.token",
    "users.{}.act-as",
]
START = """\
contexts:
- {{name: a, context: &first {{cluster: a, user: {0}}}}}
- {{name: {0}, context: *first}}
clusters: [{{name: {0}, cluster: {{server: 'https://{0}', tls-server-name: {0}}}}}]
users:
  - name: {0}  # mine
    user:
      exec: {{command: old, args: [x], apiVersion: client.authentication.k8s.io/v1beta1}}
"""
LISTS = [["one/config"], ["one/config", "two/config"], ["gone", "two/config", "one/config"]]


def random_edit(rng):
    others = ["use-context", "rename-context", "delete-context", "set-credentials"]
    command = rng.choice([*FLAGS, *others, "delete-cluster", "delete-user", "set", "unset"])
    if command in ("set", "unset"):
        property = rng.choice(PROPERTIES).format(rng.choice(NAMES))
        return [command, property, *[rng.choice(["a", "true", "YQ=="])] * (command == "set")]
    names = [rng.choice(NAMES) for _ in range(1 + (command == "rename-context"))]
    if command == "set-context" and rng.random() < 0.3:
        names = ["--current"]
    flags = FLAGS.get(command, [])
    return [command, *names, *rng.sample(flags, min(len(flags), rng.randrange(5)))]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("files", [*LISTS, ["gone", "two/new"]], ids=":".join)
def test_random_edits(kubeconf, kubectl, tmp_path, files, seed):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for folder, name in [("one", "b"), ("two", "c")]:
        (ours / folder).mkdir(parents=True)
        (ours / folder / "pem").write_text(folder)
        (ours / folder / "config").write_text(START.format(name))
    shutil.copytree(ours, theirs)

    def view(root, file):
        if (root / file).exists():
            arguments = ["config", "view", "--raw", "-o", "json", "--kubeconfig", root / file]
            return json.loads(kubectl(*arguments).stdout.replace(str(root), ""))

    def env(root):
        return {"KUBECONFIG": ":".join(str(root / file) for file in files)}

    rng = random.Random(f"{files}{seed}")
    for step in range(1, 41):
        edit = random_edit(rng)
        expected = kubectl("config", *edit, env=env(theirs), cwd=theirs, code=None)
        kubeconf(*edit, env=env(ours), cwd=ours, code=expected.returncode)
        if step % 10 == 0:
            for file in files:
                assert view(ours, file) == view(theirs, file), (step, file)


def test_every_case_is_editable(kubeconf, kubectl, outside_data, tmp_path):
    cases = sorted(path.parent for path in outside_data.glob("cases/*/expected.json"))
    assert cases
    for case in cases:
        folder = shutil.copytree(case, tmp_path / case.name)
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o700)
        files = json.loads((folder / "case.json").read_text())["kubeconfig"]
        place = {"env": {"KUBECONFIG": ":".join(files)}, "cwd": folder}
        before = kubectl.json("config", "view", "--raw", **place)
        for item in before["contexts"] or []:
            kubeconf("rename-context", item["name"], f"{item['name']}-new", **place)
        for item in before["users"] or []:
            kubeconf("set-credentials", item["name"], "--token=new", **place)
        for item in before["clusters"] or []:
            kubeconf("set-cluster", item["name"], "--server=https://new", **place)
        kubeconf("set-context", "added", **place)
        after = kubectl.json("config", "view", "--raw", **place)
        assert {item["user"]["token"] for item in after["users"] or []} <= {"new"}
        assert {item["cluster"]["server"] for item in after["clusters"] or []} <= {"https://new"}
        names = {f"{item['name']}-new" for item in before["contexts"] or []}
        assert {item["name"] for item in after["contexts"]} >= names | {"added"}


def test_paths_that_kubectl_garbles(kubeconf, kubectl, config):
    """kubectl makes the working directory of an empty path, and a bare name of a plugin's."""
    start = "users: [{name: a, user: {client-key: key}}]"
    edit = ["set-credentials", "a", "--client-key=", f"--exec-command={config.parent}/login"]

    def result(tool, *command):
        config.write_text(start)
        tool(*command, *edit, "--kubeconfig", config, cwd=config.parent)
        user = kubectl.json("config", "view", "--kubeconfig", config)["users"][0]["user"]
        return user.get("client-key"), user["exec"]["command"]

    assert result(kubectl, "config") == (".", "login")
    assert result(kubeconf) == (None, "./login")


@pytest.mark.parametrize("value", ['{"a":1,"b":2}', '"a', '"a"b', '"{""a"":1,2}",,""', "a,"])
def test_quotes_in_arguments(kubeconf, kubectl, tmp_path, value):
    edit = ["set-credentials", "a", "--exec-command=x", f"--exec-arg={value}", "--kubeconfig"]
    files = [tmp_path / "theirs", tmp_path / "ours"]
    for file in files:
        file.touch()
    kubeconf(*edit, files[1], code=kubectl("config", *edit, files[0], code=None).returncode)
    theirs, ours = (kubectl.json("config", "view", "--kubeconfig", file) for file in files)
    assert ours == theirs


@pytest.mark.parametrize(
    "edit",
    [
        "set-cluster a --server=https://new",
        "set-cluster a --server=https://new --insecure-skip-tls-verify",
        "set-cluster a --proxy-url=http://proxy",
        "set-cluster a --certificate-authority=../pem",
        "set-cluster a --certificate-authority=../../kube/../kube/pem",
        "set-credentials a --client-key=../pem --exec-command=../bin/login",
        "set-credentials a --exec-command=old/../bin/login",
    ],
)
def test_insecure_clusters_and_paths_that_step_back(kubeconf, kubectl, config, tmp_path, edit):
    (tmp_path / "work/passing").mkdir(parents=True)

    def result(tool):
        config.write_text("clusters: [{name: a, cluster: {insecure-skip-tls-verify: true}}]")
        tool("config", *edit.split(), "--kubeconfig", config, cwd=tmp_path / "work/passing")
        return kubectl.json("config", "view", "--kubeconfig", config)

    assert result(kubeconf) == result(kubectl)
