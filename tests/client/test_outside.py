"""A crate outside the workspace that depends on kubeconf-core by git URL."""

import json
import re
import shutil
import subprocess

import pytest

from peers.certificates import Authority
from peers.pages import GUIDES_SERVER, blocks, examples
from peers.programs import BUILD, ROOT, Program


def block(page, language):
    found = blocks((ROOT / "docs" / page).read_text())
    return next(block.code for block in found if block.language == language)


def publish(repository):
    """Commit the files as they are now. The same files give the same commit, so cargo reuses it."""
    shutil.rmtree(repository, ignore_errors=True)
    shutil.copytree(ROOT / "kubeconf-core", repository / "kubeconf-core")
    manifest = (ROOT / "Cargo.toml").read_text()
    manifest = re.sub(r"members = \[.*?\]", 'members = ["kubeconf-core"]', manifest, flags=re.S)
    (repository / "Cargo.toml").write_text(manifest)
    identity = {"NAME": "test", "EMAIL": "test@example.org", "DATE": "2020-01-01T00:00:00Z"}
    env = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in identity.items()
    }
    git = Program(shutil.which("git"), repository)
    for command in (["init"], ["add", "."], ["commit", "-m", "Add the files"]):
        git(*command, env=env)
    return repository.as_uri()


@pytest.fixture(scope="module", autouse=True)
def crate(tmp_path_factory, apiserver):
    """Built with the workspace's lock file and target folder, so that its dependencies are warm."""
    crate = tmp_path_factory.mktemp("outside")
    programs = crate / "src/bin"
    programs.mkdir(parents=True)
    shutil.copy(ROOT / "kubeconf-core/examples/namespaces.rs", programs / "outside-namespaces.rs")
    shutil.copy(ROOT / "tests/client/openshift_controller.rs", programs / "outside-openshift.rs")
    names = ("discovery", "plugin", "controller", "contexts", "tenant", "building")
    for name, code in zip(names, examples("rust.md", "rust"), strict=True):
        (programs / f"outside-{name}.rs").write_text(code.replace(GUIDES_SERVER, apiserver.url))
    shutil.copy(ROOT / "Cargo.lock", crate)
    (crate / "Cargo.toml").write_text(
        '[package]\nname = "outside"\nedition = "2024"\n[profile.dev]\ndebug = false\n'
        + block("rust.md", "toml").replace("URL", publish(BUILD.parent / "tmp/published"))
    )
    subprocess.run(["cargo", "build", "--target-dir", BUILD.parent], cwd=crate, check=True)


def test_the_example(apiserver, tmp_path):
    listed = Program(BUILD / "outside-namespaces", tmp_path)(
        env={"KUBECONFIG": apiserver.admin_config}
    )
    assert "kube-system" in listed.stdout.split()


def test_the_openshift_recipe(apiserver, tmp_path):
    shutil.copy(apiserver.admin_config, tmp_path)
    shutil.copy(apiserver.ca.cert, tmp_path)
    signer = Authority(tmp_path, "signer")
    version, *names, bundle = Program(BUILD / "outside-openshift", tmp_path)().stdout.split("\n", 5)
    assert version.startswith("v1.")
    assert names == [
        "KUBERNETES_MASTER",
        "OPENSHIFT_MASTER",
        "BEARER_TOKEN_FILE",
        "OPENSHIFT_CA_DATA",
    ]
    assert bundle == apiserver.ca.cert.read_text() + signer.cert.read_text()


def test_a_kubectl_plugin(apiserver, kubectl, tmp_path):
    (tmp_path / "kubectl-maps").symlink_to(BUILD / "outside-plugin")
    flags = ["--kubeconfig", apiserver.admin_config, "-n", "kube-system"]
    done = kubectl("maps", *flags, env={"PATH": tmp_path})
    assert "extension-apiserver-authentication" in done.stdout.split()


def test_every_context_at_once(apiserver, tmp_path):
    config = json.loads(apiserver.admin_config.read_text())
    config["contexts"] += [
        {"name": "again", "context": {"cluster": "lab", "user": "lab"}},
        {"name": "broken", "context": {"cluster": "gone"}},
    ]
    (tmp_path / "config").write_text(json.dumps(config))
    done = Program(BUILD / "outside-contexts", tmp_path)(env={"KUBECONFIG": "config"})
    assert sorted(re.findall(r"(\w+): v1\.", done.stdout)) == ["again", "lab"]
    assert done.stderr.startswith("broken: ") and '"gone"' in done.stderr


def test_a_controller_across_a_rotation(apiserver, tmp_path):
    pair = apiserver.ca.client("before-rotation")
    env = {"KUBECONFIG": apiserver.write_config(tmp_path / "config", pair.user)}
    program = Program(BUILD / "outside-controller", tmp_path)
    with program.start(env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "before-rotation" in process.stdout.readline()
            for new, old in zip(apiserver.admin, pair, strict=True):
                shutil.copy(new, old)
            assert any("reconciling" in process.stdout.readline() for _ in range(60))
        finally:
            process.kill()


def test_a_tenants_secret(apiserver, kubeconf, tmp_path):
    def run(user):
        apiserver.write_config(tmp_path / "tenant", user)
        text = kubeconf("view", "--flatten", "--kubeconfig", "tenant").stdout
        apiserver.kubectl("delete", "secret", "tenant", "--ignore-not-found")
        apiserver.kubectl("create", "secret", "generic", "tenant", f"--from-literal=value={text}")
        program = Program(BUILD / "outside-tenant", tmp_path)
        return program(env={"KUBECONFIG": apiserver.admin_config}).stdout

    (tmp_path / "token").write_text(apiserver.TOKEN)
    assert run({"token": apiserver.TOKEN}) == "signed in as token-user\n"
    assert run({"tokenFile": "token"}).startswith("refused: ")


def test_building_a_kubeconfig(apiserver, kubectl, tmp_path):
    shutil.copy(apiserver.ca.cert, tmp_path)
    Program(BUILD / "outside-building", tmp_path)(env={"CI_TOKEN": apiserver.TOKEN})
    assert "token-user" in kubectl("--kubeconfig", "config", "auth", "whoami").stdout
    assert (tmp_path / "config").stat().st_mode & 0o777 == 0o600


def test_discovery(apiserver, tmp_path):
    done = Program(BUILD / "outside-discovery", tmp_path)(
        env={"KUBECONFIG": apiserver.admin_config}
    )
    assert {"v1 Pod", "apps/v1 Deployment"} <= set(done.stdout.splitlines())
