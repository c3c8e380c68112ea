"""Finding and reading kubeconfigs on Windows, by the rules in client-go's source."""

import json

import pytest

from peers.programs import ROOT
from peers.wine import on_windows

pytestmark = pytest.mark.systems
CASES = sorted((ROOT / "tests/read/cases").iterdir())


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_case_reads_as_on_linux(windows, kubeconf, folder):
    """The Linux build is held to what kubectl prints."""
    case = json.loads((folder / "case.json").read_text())
    view = ["view", "--raw", "-o", "json", *case["args"]]
    linux = kubeconf(*view, cwd=folder, env={"KUBECONFIG": ":".join(case["kubeconfig"])}, code=None)
    listed = {"KUBECONFIG": ";".join(case["kubeconfig"])}
    done = windows(*view, cwd=folder, env=listed, code=linux.returncode)
    assert done.stdout.replace("Z:\\\\", "/").replace("\\\\", "/") == linux.stdout
    assert done.stderr.replace("Z:\\", "/").replace("\\", "/") == linux.stderr


def test_kubeconfig_is_split_at_semicolons(windows, tmp_path):
    first = on_windows(write(tmp_path / "a;b/config", "contexts: [{name: a}]"))
    second = on_windows(write(tmp_path / "naïve name", "contexts: [{name: b}]"))
    listed = {"KUBECONFIG": f'"{first}";;Z:\\gone;{second}'}
    assert windows("get-contexts", "-o", "name", env=listed).stdout == "a\nb\n"
    done = windows("resolve", env={"KUBECONFIG": f"{second}:{second}"}, code=1)
    assert "with a semicolon" in done.stderr


@pytest.mark.parametrize(
    ("with_config", "existing", "chosen"),
    [
        (["home", "drive", "profile"], [], "home"),
        (["drive", "profile"], ["home"], "drive"),
        (["profile"], ["home", "drive"], "profile"),
        ([], ["home", "drive", "profile"], "home"),
        ([], ["drive", "profile"], "profile"),
        ([], ["drive"], "drive"),
        ([], [], "home"),
    ],
)
def test_the_home_folder(batch, tmp_path, with_config, existing, chosen):
    users = tmp_path / "users"
    for name in with_config:
        write(users / name / ".kube/config", "")
    for name in existing:
        (users / name).mkdir(parents=True)
    home, drive, profile = (on_windows(users / name) for name in ("home", "drive", "profile"))
    batch("set-context new", HOME=home, HOMEDRIVE="Z:", HOMEPATH=drive[2:], USERPROFILE=profile)
    assert [it.parts[-3] for it in users.glob("*/.kube/config") if it.read_text()] == [chosen]


@pytest.fixture
def share(wine, tmp_path):
    """The test's folder as a network share, which Wine serves from the disk."""
    server = wine.prefix / "dosdevices/unc/files"
    server.mkdir(parents=True, exist_ok=True)
    (server / tmp_path.name).symlink_to(tmp_path)
    return f"\\\\files\\{tmp_path.name}"


def test_paths_in_a_kubeconfig(windows, share, tmp_path):
    token = write(tmp_path / "kube/secrets/token", "hunter2")
    relative = ["secrets\\token", "secrets/token", "..\\kube\\secrets\\token", "\\secrets\\token"]
    absolute = [on_windows(token), f"z:{token}", f"{share}\\kube\\secrets\\token"]
    for folder in (on_windows(tmp_path), share):
        for path in relative + absolute:
            user = {"name": "u", "user": {"tokenFile": path}}
            write(tmp_path / "kube/config", json.dumps({"users": [user]}))
            query = {"config_path": f"{folder}\\kube\\config", "config_context_auth_info": "u"}
            query = json.dumps(query | {"host": "https://east.test"})
            done = windows("resolve", "--external", "--raw", input=query)
            assert json.loads(done.stdout)["token"] == "hunter2", (folder, path)


def test_an_edit_on_a_share(windows, share, tmp_path):
    config = write(tmp_path / "kube/config", "contexts: [{name: old}]\n")
    windows("rename-context", "old", "new", "--kubeconfig", f"{share}\\kube\\config")
    assert config.read_text() == "contexts: [{name: new}]\n"
    assert list(config.parent.iterdir()) == [config]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("home", "name a file in that folder"), ('"config"', "quotes"), ("a;b", "list of paths")],
)
def test_a_wrong_path_is_explained(windows, path, cause):
    assert cause in windows("view", "--kubeconfig", path, code=1).stderr


def test_lint_reads_the_access_list(windows, config):
    file = config("https://east.test", {"token": "hunter2hunter2"})
    for mode, expected in [(0o600, set()), (0o666, {"exposed-secret", "world-writable"})]:
        file.chmod(mode)
        done = windows("lint", "config", "-o", "json", code=None)
        found = {it["code"] for it in json.loads(done.stdout)["findings"]}
        assert found & {"exposed-secret", "world-writable"} == expected
    assert "access list" in done.stdout and "chmod" not in done.stdout


@pytest.mark.parametrize(
    "command",
    [
        "apply inventory.yaml",
        "plan inventory.yaml",
        "status inventory.yaml",
        "kube-env --dir out a b",
    ],
)
def test_what_needs_unix_says_so(windows, tmp_path, command):
    write(tmp_path / "inventory.yaml", (ROOT / "kubeconf-cli/examples/inventory.yaml").read_text())
    done = windows(*command.split(), code=1)
    assert done.stderr.count("cannot be used on Windows") == 1
    assert sorted(it.name for it in tmp_path.iterdir()) == ["home", "inventory.yaml"]
