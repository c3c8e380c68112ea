"""Loading, resolving and lint give what the command line gives."""

import base64
import json
import pickle
from datetime import timedelta
from pathlib import Path

import kubeconf
import pytest

from peers.programs import ROOT

CASES = sorted((ROOT / "tests/read/cases").iterdir())
SECRET = "hunter2hunter2"


def places(error):
    """What each fault is and where. The wording differs, since only the command names flags."""
    return [(fault.code, list(fault.keys), fault.line) for fault in error.faults]


def places_in(done):
    return [(it["code"], it["keys"], it.get("line")) for it in json.loads(done.stdout)["faults"]]


def compare(cli, folder, monkeypatch):
    case = json.loads((folder / "case.json").read_text())
    listed = ":".join(case["kubeconfig"])
    monkeypatch.chdir(folder)
    monkeypatch.setenv("KUBECONFIG", listed)
    monkeypatch.setenv("PATH", cli.environment()["PATH"])
    flags = (flag.removeprefix("--").partition("=") for flag in case["args"])
    view = {name: value or True for name, _, value in flags}
    load = kubeconf.load
    calls = {
        ("view", "--raw", *case["args"]): lambda: load().to_dict(raw=True, **view),
        ("view",): lambda: load(case["kubeconfig"]).to_dict(),
        ("get-contexts",): lambda: [row.to_dict() for row in load().contexts()],
        ("resolve", "--raw"): lambda: load().resolve().to_dict(raw=True),
        ("resolve", "--explain"): lambda: load().resolve().explain().to_dict(),
        ("lint",): lambda: kubeconf.lint().to_dict(),
    }
    for arguments, call in calls.items():
        done = cli(*arguments, "-o", "json", cwd=folder, env={"KUBECONFIG": listed}, code=None)
        if done.returncode == 1:
            with pytest.raises(kubeconf.Error) as raised:
                call()
            assert places(raised.value) == places_in(done)
        else:
            assert call() == json.loads(done.stdout), (folder, arguments)


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case_gives_what_the_command_line_gives(cli, folder, monkeypatch):
    compare(cli, folder, monkeypatch)


def test_outside_cases_give_what_the_command_line_gives(cli, outside_data, monkeypatch):
    cases = sorted(outside_data.glob("cases/*/case.json"))
    assert cases
    for case in cases:
        compare(cli, case.parent, monkeypatch)


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"context": "a", "cluster": "a", "user": "a", "namespace": "web"}, None),
        ({"server": "https://b.test", "tls_server_name": "c", "token": "t"}, None),
        ({"username": "me", "password": "p", "as_user": None}, "--username me --password p"),
        ({"insecure_skip_tls_verify": True, "disable_compression": True}, None),
        ({key: Path("config") for key in ("certificate_authority", "client_certificate")}, None),
        ({"client_certificate": "config", "client_key": Path("config")}, None),
        ({"request_timeout": timedelta(seconds=90)}, "--request-timeout 90s"),
        ({"request_timeout": 1.5}, "--request-timeout 1.5s"),
        ({"request_timeout": 0}, ""),
        ({"request_timeout": "1m"}, None),
        (
            {"as_user": "u", "as_uid": "1", "as_groups": ("g", "h"), "as_user_extra": {"k": ["v"]}},
            "--as u --as-uid 1 --as-group g --as-group h --as-user-extra k=v",
        ),
    ],
)
def test_keywords_mean_what_flags_mean(cli, config, keywords, flags):
    path = config("https://a.test", {})
    if flags is None:
        flags = " ".join(f"--{key.replace('_', '-')}={value}" for key, value in keywords.items())
    flags = flags.replace("=True", "").split()
    done = cli("resolve", "--raw", "--kubeconfig", path, "-o", "json", *flags, code=None)
    try:
        assert kubeconf.load(path).resolve(**keywords).to_dict(raw=True) == json.loads(done.stdout)
    except kubeconf.InvalidError as error:
        assert places(error) == places_in(done)


def test_every_declared_override_exists_and_no_other(config):
    loaded = kubeconf.load(config("https://a.test", {}))
    for name in kubeconf.Overrides.__annotations__:
        with pytest.raises(TypeError, match=f"argument '{name}'") as raised:
            loaded.resolve(**{name: object()})
        assert "no such" not in str(raised.value)
    with pytest.raises(TypeError, match="'contxt': there is no such"):
        loaded.resolve(contxt="a")
    with pytest.raises(TypeError, match="as_groups"):
        loaded.resolve(as_user="u", as_groups="admins")


def test_every_kind_of_source_loads(config):
    path = config("https://a.test", {"token": SECRET})
    sources = [path, str(path), ["gone", path], path.read_bytes(), json.loads(path.read_text())]
    for source in sources:
        target = kubeconf.load(source).resolve()
        assert (target.server, target.namespace) == ("https://a.test", "default")
        assert target.token == SECRET
    assert kubeconf.load(["gone", path]).files == [Path("gone"), path]
    with pytest.raises(kubeconf.NotFoundError):
        kubeconf.load("gone")


def test_contents_passed_as_str_are_refused_and_not_quoted():
    for text in (f"token: {SECRET}\n", json.dumps({"token": SECRET})):
        for paths in (text, [text]):
            with pytest.raises(kubeconf.InvalidError) as raised:
                kubeconf.load(paths)
            assert raised.value.code == "contents-as-path" and SECRET not in str(raised.value)


def test_only_reading_the_token_runs_the_plugin(config, plugin, answer, tmp_path):
    answer(token=SECRET)
    loaded = kubeconf.load(config("https://a.test", plugin()))
    target = loaded.resolve()
    assert repr(target) and target.to_dict() and target.explain() and target.api_client()
    with pytest.raises(kubeconf.CredentialError, match="may not run"):
        _ = loaded.resolve(allow_plugins=False).token
    assert not (tmp_path / "runs").exists()
    assert target.token == target.token == SECRET
    assert target.to_dict(run_plugin=True)["token"] == "REDACTED"
    assert len((tmp_path / "runs").read_text().split()) == 1


def test_nothing_shows_a_secret(config):
    proxy = {"proxy-url": f"http://me:{SECRET}@proxy.test"}
    path = config("https://a.test", {"token": SECRET}, **proxy)
    loaded = kubeconf.load(path)
    target, document = loaded.resolve(), kubeconf.Document(path)
    document.set_credentials("a", token=SECRET + "2")
    shown = [loaded, loaded.to_dict(), loaded.to_yaml(), target, target.to_dict(), target.explain()]
    shown += [kubeconf.lint(path), document, document.to_dict(), document.diff(), document.outcome]
    assert SECRET not in "".join(f"{it!r} {it}" for it in shown)


def test_errors_have_their_file_and_line_and_can_be_pickled(tmp_path):
    path = tmp_path / "bad"
    path.write_text(f"users:\n- name: a\n  user: [{SECRET}]\n")
    with pytest.raises(kubeconf.ParseError) as raised:
        kubeconf.load(path)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.file, error.line) == (kubeconf.ParseError, path, 3)
    assert error.faults == raised.value.faults and SECRET not in repr([error, error.faults])


def test_provider_block_and_deployer_variables(cli, tmp_path):
    block = {"host": "a.test:6443", "insecure": True, "token": SECRET}
    (tmp_path / "block").write_text(json.dumps(block))
    expected = cli.json("resolve", "--raw", "--provider-block", "block", "-n", "web")
    for source in (block, "block"):
        target = kubeconf.resolve_provider(source, namespace="web")
        assert target.to_dict(raw=True) == expected
    assert target.deployer_env()[0] == {"name": "KUBERNETES_MASTER", "value": "https://a.test:6443"}
    assert "export OPENSHIFT_INSECURE='true'" in target.deployer_script()
    with pytest.raises(kubeconf.ParseError, match='did you mean "host"') as raised:
        kubeconf.resolve_provider({"hots": "a.test"})
    assert raised.value.line is None


def test_lint_findings(cli, tmp_path):
    (tmp_path / "c").write_text("current-context: gone\ncontexts: [{name: a}]")
    (tmp_path / "c").chmod(0o600)
    findings = kubeconf.lint("c", expires_within=timedelta(days=60)).findings
    finding = findings[0]
    assert (finding.file, finding.line, finding.severity) == (tmp_path / "c", 1, "error")
    assert list(map(str, findings)) == cli("lint", "--kubeconfig", "c", code=3).stdout.splitlines()
    assert kubeconf.lint("c", ignore=[finding.code]).findings == findings[1:]
    with pytest.raises(AttributeError):
        finding.line = 2


def test_lint_checks_each_argument_on_its_own(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(f"users: [{{name: me, user: {{tokenFile: {name}.gone}}}}]")
    assert (kubeconf.lint("a", "b").errors, kubeconf.lint(["a", "b"]).errors) == (2, 1)


def test_base64_where_a_path_belongs_is_not_quoted(monkeypatch):
    encoded = base64.b64encode(b"apiVersion: v1\nusers: [{user: {token: zqxj}}]").decode()
    monkeypatch.setenv("KUBECONFIG", encoded)
    for call in (kubeconf.load, lambda: kubeconf.load(encoded), lambda: kubeconf.merge(encoded)):
        with pytest.raises(kubeconf.Error) as raised:
            call()
        assert raised.value.code == "contents-as-path"
        assert encoded[20:40] not in repr(raised.value) + repr(raised.value.faults)


def test_sources_are_named_as_keywords_and_faults_print_as_errors_do():
    target = kubeconf.load(b"").resolve(server="https://a.test", as_user="me", as_groups=["ops"])
    sources = {it.key: it.source for it in target.explain().settings}
    assert (sources["as"], sources["as-groups"]) == ("`as_user`", "`as_groups`")
    assert "--" not in str(target.explain())
    Path("a\x1b[2J").write_text("current-context: no")
    for source in ("a\x1b[2J", b"current-context: no", "gone"):
        with pytest.raises(kubeconf.Error) as raised:
            kubeconf.load(source)
        assert str(raised.value.faults[0]) == str(raised.value) and "\x1b" not in str(raised.value)


def test_a_raw_view_gives_each_context_its_own_user():
    for name in ("east", "west"):
        Path(name).write_text(f"""
clusters: [{{name: {name}, cluster: {{server: "https://{name}.test"}}}}]
users: [{{name: admin, user: {{token: {name}}}}}]
contexts: [{{name: {name}, context: {{cluster: {name}, user: admin}}}}]
""")
    loaded = kubeconf.load(["east", "west"])
    for view in (loaded.to_dict(raw=True), loaded.to_yaml(flatten=True).encode()):
        for name in ("east", "west"):
            assert kubeconf.load(view).resolve(context=name).token == name


def test_none_is_not_the_usual_files(config, monkeypatch):
    path = config("https://a.test", {"token": SECRET})
    monkeypatch.setenv("KUBECONFIG", str(path))

    def edited(*path, **options):
        with kubeconf.edit(*path, **options) as document:
            return document.to_dict()["current-context"]

    for call in (kubeconf.load, kubeconf.lint, kubeconf.Files, edited):
        with pytest.raises(TypeError, match="is None"):
            call(None)
        with pytest.raises(TypeError, match="either"):
            call(path, optional_path=path)
    with pytest.raises(TypeError, match="is None"):
        kubeconf.lint(path, None)
    assert kubeconf.load(optional_path=None).files == kubeconf.load().files == [path]
    assert kubeconf.load(optional_path="config").files == [Path("config")]
    assert edited() == edited(optional_path=None) == "a"


@pytest.mark.parametrize("keyword", ["token", "as_user", "user", "username", "client_certificate"])
def test_an_empty_identity_is_an_error(config, keyword):
    loaded = kubeconf.load(config("https://a.test", {"token": SECRET}))
    with pytest.raises(kubeconf.InvalidError, match=f"`{keyword}` is empty"):
        loaded.resolve(**{keyword: ""})
    assert loaded.resolve(context="", namespace="").token == SECRET


def test_contents_from_another_folder_keep_their_files(tmp_path):
    for folder in ("theirs", "ours"):
        (tmp_path / folder).mkdir()
    Path("theirs/config").write_text("users: [{name: a, user: {tokenFile: token}}]")
    with kubeconf.edit("ours/config") as document:
        document.ensure_contents("theirs/config")
    [user] = kubeconf.load("ours/config").to_dict(raw=True)["users"]
    assert user["user"] == {"tokenFile": str(tmp_path / "theirs/token")}
