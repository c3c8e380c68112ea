"""Each way of installing, into a new environment outside the checkout, runs the main job.

All builds use the dev profile and one target folder, which starts with the workspace's compiled
dependencies. Routes that unpack the same files also share the build of our own crates.
"""

import fcntl
import fnmatch
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from peers.programs import BUILD, ROOT, Program, unavailable

VERSION = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
PACKAGES = ["kubeconf-py", "kubeconf-cli"]
LICENCES = {"LICENSE-APACHE", "LICENSE-MIT"}
MATURIN = Path(sys.executable).with_name("maturin")
TARGET = BUILD.parent / "packaging"
BUILD_ENVIRONMENT = {
    "CARGO_TARGET_DIR": str(TARGET),
    "CARGO_INCREMENTAL": "0",
    # A packaged crate lacks the workspace's profile, and would compile every dependency anew.
    "CARGO_PROFILE_DEV_DEBUG": "false",
    "MATURIN_PEP517_ARGS": "--profile dev",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
INVENTORY = """
version: 1
output_dir: out
issuers: {{lab: {{local: {{cert: {server.ca.cert}, key: {server.ca.key}}}}}}}
clusters: {{east: {{group: main, server: "{server.url}", issuer: lab}}}}
services: {{main: {{shop: {{usernames: [{{name: shop}}]}}}}}}
"""
MAIN_JOB = """
import importlib.metadata, sys, urllib.request
import kubeconf, kubeconf_salt.states

assert kubeconf.__file__.startswith(sys.prefix)
assert all(getattr(kubeconf, name) for name in kubeconf.__all__)
package = importlib.metadata.distribution("kubeconf-py")
assert [it.value for it in package.entry_points.select(group="salt.loader")] == ["kubeconf_salt"]
assert all("extra ==" in requirement for requirement in package.requires)

assert kubeconf.plan("inventory.yaml", out="from-python").apply().changes
assert kubeconf.status("inventory.yaml", out="from-python")[0].not_after.tzinfo
with kubeconf.edit("from-python/shop-east.config") as document:
    document.set_context(namespace="web")
target = kubeconf.load("from-python/shop-east.config").resolve()
assert urllib.request.urlopen(target.server + "/api", context=target.ssl_context()).status == 200
print(target.whoami().username, target.namespace, kubeconf.__version__, package.version)
"""


def build(*command, cwd=None, env=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | BUILD_ENVIRONMENT | (env or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def dependencies():
    """Other tests compile into the same folder meanwhile, so the copy holds cargo's lock on it."""
    if not BUILD.exists():
        return
    others = shutil.ignore_patterns("*kubeconf*", "*outside*", "*.o")
    with (BUILD / ".cargo-lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for part in (".fingerprint", "build", "deps"):
            if (BUILD / part).exists() and not (TARGET / "debug" / part).exists():
                shutil.copytree(BUILD / part, TARGET / "debug" / part, ignore=others)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it is now, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("repository")
    listed = build("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: name and os.path.lexists(ROOT / name), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        build("git", *command, cwd=folder)
    # Files in archives have a fixed date, so cargo would take an earlier run's build for theirs.
    build("cargo", "clean", *(f"--package={it}" for it in ["kubeconf-core", *PACKAGES]), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    build("make", "dist", "PROFILE=dev", f"DIST={folder}", cwd=ROOT)
    return sorted(folder.iterdir())


@pytest.fixture
def check_command(apiserver, kubectl, tmp_path):
    (tmp_path / "inventory.yaml").write_text(INVENTORY.format(server=apiserver))

    def check(path):
        command = Program(path, tmp_path)
        assert command("--version").stdout == f"kubeconf {VERSION}\n"
        command("apply", "inventory.yaml")
        review = kubectl.json("--kubeconfig", "out/shop-east.config", "auth", "whoami")
        assert review["status"]["userInfo"]["username"] == "shop"

    return check


@pytest.fixture
def check_pip(check_command, tmp_path):
    def check(*arguments, python=sys.executable, env=None):
        programs = tmp_path / "venv/bin"
        build(python, "-m", "venv", programs.parent)
        build(programs / "pip", "install", "--no-cache-dir", *arguments, cwd=tmp_path, env=env)
        check_command(programs / "kubeconf")
        printed = Program(programs / "python", tmp_path)("-c", MAIN_JOB).stdout
        assert printed.split() == ["shop", "web", VERSION, VERSION]

    return check


@pytest.mark.systems
@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_one_wheel_serves_each_python(wheels, check_pip, version):
    python = ROOT / f".tools/python{version}/bin/python"
    if not python.exists():
        unavailable(f"Python {version} is missing: install micromamba, then run `make tools`")
    check_pip("--no-index", *wheels, python=python)


@pytest.mark.systems
def test_wheels_need_no_newer_glibc_than_their_tag_says(wheels):
    for wheel in wheels:
        assert re.search(r"manylinux2014_\w+", wheel.name) and "manylinux_2_17_" in wheel.name
        archive = zipfile.ZipFile(wheel)
        [binary] = (it for it in map(archive.read, archive.namelist()) if it[:4] == b"\x7fELF")
        needed = re.findall(rb"\0GLIBC_2\.(\d+)", binary)
        assert needed and max(map(int, needed)) <= 17


@pytest.mark.systems
def test_the_program_runs_without_its_wheel(wheels, check_command, tmp_path):
    """As the pages for Puppet and Terraform have it."""
    archive = zipfile.ZipFile(wheels[0])
    [name] = fnmatch.filter(archive.namelist(), "*/scripts/kubeconf")
    program = Path(archive.extract(name, tmp_path))
    program.chmod(0o755)
    check_command(program)


@pytest.mark.systems
def test_wheels_have_the_licences_and_types(wheels):
    cli, library = ({Path(it).name for it in zipfile.ZipFile(w).namelist()} for w in wheels)
    assert cli >= LICENCES and library >= LICENCES | {"py.typed", "_native.pyi"}


def check_licences(archive):
    with tarfile.open(archive) as tar:
        for name in LICENCES:
            top = archive.name.removesuffix(".tar.gz").removesuffix(".crate")
            assert tar.extractfile(f"{top}/{name}").read() == (ROOT / name).read_bytes()


def test_source_distributions(repository, check_pip, tmp_path):
    for package in PACKAGES:
        build(MATURIN, "sdist", "--out", tmp_path / "sdists", cwd=repository / package)
    sdists = sorted((tmp_path / "sdists").iterdir())
    for sdist in sdists:
        check_licences(sdist)
    check_pip(*sdists)


def test_git_urls(repository, check_pip, tmp_path):
    # With an old date on the cloned files, cargo keeps what it built from the source distributions.
    # It still fails if one of the files that it read then is missing.
    hook = tmp_path / "template/hooks/post-checkout"
    hook.parent.mkdir(parents=True)
    hook.write_text("#!/bin/sh\ngit ls-files -z | xargs -0 touch -t 200001010000\n")
    hook.chmod(0o755)
    urls = (f"git+{repository.as_uri()}#subdirectory={package}" for package in PACKAGES)
    check_pip(*urls, env={"GIT_TEMPLATE_DIR": str(tmp_path / "template")})


def test_cargo_install(repository, check_command, tmp_path):
    source = ["--git", repository.as_uri(), "kubeconf-cli"]
    build("cargo", "install", "--debug", "--locked", "--root", tmp_path, *source)
    check_command(tmp_path / "bin/kubeconf")


def test_cargo_package(repository, check_command, tmp_path):
    """Cargo's own check would reuse the core that it unpacked for this version number before."""
    core, cli = crates = ["kubeconf-core", "kubeconf-cli"]
    packages = (f"--package={crate}" for crate in crates)
    build("cargo", "package", "--locked", "--no-verify", *packages, cwd=repository)
    for crate in crates:
        archive = TARGET / f"package/{crate}-{VERSION}.crate"
        check_licences(archive)
        build("tar", "xf", archive, cwd=tmp_path)
    patch = f'patch.crates-io.{core}.path="{tmp_path}/{core}-{VERSION}"'
    build("cargo", "build", "--config", patch, cwd=tmp_path / f"{cli}-{VERSION}")
    check_command(TARGET / "debug/kubeconf")
