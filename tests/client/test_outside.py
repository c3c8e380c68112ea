"""A crate outside the workspace that depends on kubeconf-core by git URL."""

import re
import shutil
import subprocess

import pytest

from peers.certificates import Authority
from peers.programs import BUILD, ROOT, Program


def block(page, language):
    return re.search(rf"```{language}.*?\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]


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
def crate(tmp_path_factory):
    """Built with the workspace's lock file and target folder, so that its dependencies are warm."""
    crate = tmp_path_factory.mktemp("outside")
    programs = crate / "src/bin"
    programs.mkdir(parents=True)
    shutil.copy(ROOT / "kubeconf-core/examples/namespaces.rs", programs / "outside-namespaces.rs")
    (programs / "outside-openshift.rs").write_text(block("openshift.md", "rust"))
    shutil.copy(ROOT / "Cargo.lock", crate)
    (crate / "Cargo.toml").write_text(
        '[package]\nname = "outside"\nedition = "2024"\n[profile.dev]\ndebug = false\n'
        + block("client.md", "toml").replace("URL", publish(BUILD.parent / "tmp/published"))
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
