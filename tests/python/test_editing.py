import json
import os
import pwd
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import kubeconf
import pytest

from peers.certificates import Authority

TEXT = """\
# mine
clusters:
- name: a
  cluster: {server: 'https://a.test'}
users:
- name: a
  user: {token: hunter2}
contexts:
- name: old  # production
  context: {cluster: a, user: a}
current-context: old
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "kube").mkdir()
    (tmp_path / "kube/config").write_text(TEXT)
    return tmp_path / "kube/config"


def test_an_edit_holds_the_lock_and_changes_nothing_else(path):
    with kubeconf.edit(path) as document:
        document.rename_context("old", "new")
        with pytest.raises(kubeconf.LockedError), kubeconf.edit(path, lock_timeout=0.01):
            pass
        assert path.read_text() == TEXT
    assert path.read_text() == TEXT.replace("old", "new")
    assert os.listdir(path.parent) == ["config"]
    assert (document.outcome.changes[0].old_name, document.outcome.changes[0].path) == ("old", path)
    with pytest.raises(ValueError, match="over"):
        document.use_context("new")


def test_an_exception_or_a_dry_run_writes_nothing(path):
    with pytest.raises(kubeconf.NotFoundError), kubeconf.edit(path) as document:
        document.rename_context("old", "new")
        document.use_context("gone")
    assert document.outcome.changes == ()
    with kubeconf.edit(path, dry_run=True) as document:
        document.delete_context("old", cascade=True)
    assert "-- name: old" in document.outcome.diff and "current" in document.outcome.warnings[0]
    assert path.read_text() == TEXT and os.listdir(path.parent) == ["config"]


def test_commands_write_what_the_command_line_writes(cli, path, tmp_path):
    ca = Authority(tmp_path)
    theirs = path.with_name("theirs")
    theirs.write_text(TEXT)
    for command in (
        "set-cluster b --server https://b.test --certificate-authority ca.crt --embed-certs",
        "set-credentials b --client-certificate ca.crt --client-key ca.key",
        "set-credentials c --exec-command login --exec-arg x --exec-env A=1 --exec-api-version v",
        "set-context b --cluster b --user b",
        "use-context b",
        "set-context --current --namespace web",
        "delete-context old --cascade",
    ):
        cli(*command.split(), "--kubeconfig", theirs)
    ours = path.with_name("ours")
    ours.write_text(TEXT)
    with kubeconf.edit(path) as document:
        for it in (document, kubeconf.Files([ours])):
            it.set_cluster("b", server="https://b.test", certificate_authority=ca.cert.read_bytes())
            it.set_credentials("b", client_certificate="ca.crt", client_key=ca.key)
            it.set_credentials(
                "c",
                exec_command="login",
                exec_args=["x"],
                exec_env={"A": "1"},
                exec_api_version="v",
            )
            it.set_context("b", cluster="b", user="b")
            it.use_context("b")
            it.set_context(namespace="web")
            it.delete_context("old", cascade=True)
    assert ours.read_text() == theirs.read_text()
    assert kubeconf.load(path).to_dict(raw=True) == kubeconf.load(theirs).to_dict(raw=True)


def test_clusters_and_users_are_renamed_and_deleted():
    document = kubeconf.Document(TEXT.encode())
    document.rename_cluster("a", "b")
    document.rename_user("a", "c")
    assert document.to_dict()["contexts"][0]["context"] == {"cluster": "b", "user": "c"}
    document.delete_cluster("b")
    document.delete_user("c")
    assert b"a.test" not in document.to_bytes() and b"hunter2" not in document.to_bytes()


def test_properties_and_deletes_in_several_files(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("current-context: a  # mine\nusers: [{name: a}, {name: b}]\n")
    second.write_text("clusters: [{name: x.y}, {name: z}]\nusers: [{name: c}]\n")
    files = kubeconf.Files([first, second])
    files.set("clusters.x.y.insecure-skip-tls-verify", True)
    files.set("clusters.x.y.certificate-authority-data", b"ca")
    [change] = files.set("users.c.client-key-data", "a2V5").changes
    assert (change.path, change.fields) == (second, ("client-key-data",))
    assert len(files.delete_user("a", "b").changes) == 2
    files.delete_cluster("z")
    files.unset("current-context")
    assert first.read_text() == 'current-context: ""  # mine\nusers: []\n'
    document = kubeconf.Document(second)
    [cluster] = document.to_dict(raw=True)["clusters"]
    expected = {"insecure-skip-tls-verify": True, "certificate-authority-data": "Y2E="}
    assert cluster["cluster"] == expected | {"server": ""}
    document.unset("users.c")
    assert b"a2V5" not in document.to_bytes()
    with pytest.raises(kubeconf.Error) as caught:
        document.set("users.c.tokn", "hunter2")
    assert "hunter2" not in str(caught.value)


def test_merge_gives_what_the_command_line_gives(cli, path, tmp_path):
    other = tmp_path / "other"
    other.write_text(TEXT.replace("a.test", "b.test").replace("hunter2", "other"))
    assert kubeconf.merge([path, other]).to_bytes().decode() == cli("merge", path, other).stdout
    expected = cli.json("merge", other, "--into", path, "--dry-run")
    assert kubeconf.merge([other], into=path, dry_run=True).outcome.to_dict() == expected
    renames = kubeconf.merge([other.read_bytes()], into=path).outcome.renames
    assert kubeconf.load(path).resolve(context=renames[-1].name).token == "other"
    source = other.read_bytes().replace(b"other", b"third")
    kubeconf.merge(source, into=path, name="lab", server="https://lab.test")
    target = kubeconf.load(path).resolve(context="lab")
    assert (target.server, target.token) == ("https://lab.test", "third")


def test_an_edit_warns_only_of_what_it_leaves_unusable():
    document = kubeconf.Document()
    document.set_context("a", cluster="a")
    assert len(document.outcome.warnings) == 1
    document.set_cluster("a", server="https://a.test")
    assert not document.outcome.warnings


def test_a_generated_kubeconfig_is_accepted_and_kept_until_it_is_due(apiserver, path):
    options = {"server": apiserver.url, "ca_cert": apiserver.ca.cert, "ca_key": apiserver.ca.key}
    options |= {"groups": ["ops"], "lifetime": timedelta(hours=2), "renew_before": 600}
    document = kubeconf.generate("lab.test", **options)
    assert "ops" in kubeconf.load(document.to_bytes()).resolve().whoami().groups
    assert len(kubeconf.generate("lab.test", into=path, **options).outcome.changes) == 3
    assert kubeconf.generate("lab.test", into=path, **options).outcome.changes == ()


def test_entries_are_made_present_and_absent(path):
    entries = {
        "cluster": {"server": "https://b.test"},
        "user": {"token": "1234\n"},
        "current": True,
    }
    with kubeconf.edit(path) as document:
        document.ensure_present("b", **entries)
        document.set_context("b", namespace="web")
    with kubeconf.edit(path) as document:
        document.ensure_present("b", **entries)
    assert document.outcome.changes == () and kubeconf.load(path).resolve().token == "1234"
    with kubeconf.edit(path) as document:
        document.ensure_absent("b")
        document.ensure_absent("a")
        document.use_context("old")
    assert path.read_text() == TEXT and len(document.outcome.warnings) == 2


def test_text_in_a_mapping_stays_as_it_is():
    arguments = ["no", "0640", "a\x7f\x85\u2028\n\N{SHIP}", "", "~"]
    document = kubeconf.generate("a.test", exec={"command": "login", "args": arguments})
    target = kubeconf.load(document.to_bytes(), trusted=True).resolve()
    assert target.to_dict(raw=True)["exec"]["args"] == arguments


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"token": "**********"}, "user.token is a masked pillar value"),
        ({"client-key-data": b"**********"}, "masked"),
        ({"tokn": "x"}, 'user: the key "tokn" is unknown; did you mean "token"'),
        ({"token": "Sensitive [value redacted]"}, "Puppet's mask"),
        ({"token": None}, "user.token: token is empty"),
        ({"client-key-data": ""}, "client-key-data is empty"),
        ({"token": "a\nb"}, "line break"),
        ({"token": 10**30}, "user.token is not text; put it in quotes"),
        ({"username": "a", "password": 7123}, "put it in quotes"),
        ({"client-key": "-----BEGIN hunter2"}, "client-key is not a path"),
        ({"token": "REDACTED"}, "placeholder"),
    ],
)
def test_bad_entries_are_refused(user, message):
    with pytest.raises(kubeconf.Error, match=message):
        kubeconf.Document().ensure_present("a", user=user)
    with pytest.raises(kubeconf.Error, match=message.split(":")[-1]):
        kubeconf.Document().ensure_contents({"users": [{"name": "a", "user": user}]})


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "no cluster, user or context"),
        ({}, "no cluster, user or context"),
        (b"cluster: [{name: a}]", 'did you mean "clusters"'),
        (b"users:\n- name: a\n  user:\n", "line 3: user is empty"),
        (b"users: [{name: a, user: {token: '**********'}}]", "masked"),
    ],
)
def test_contents_that_would_erase_credentials_are_refused(contents, message):
    document = kubeconf.Document(TEXT.encode())
    with pytest.raises(kubeconf.Error, match=message):
        document.ensure_contents(contents)
    assert document.to_bytes().decode() == TEXT


@pytest.mark.parametrize("mask", ["**********", "Sensitive [value redacted]"])
def test_a_mask_in_text_is_refused(inventory, mask):
    with pytest.raises(kubeconf.InvalidError, match="mask"):
        kubeconf.merge(f"users: [{{name: a, user: {{token: '{mask}'}}}}]".encode())
    for login in [{"token": mask}, {"exec": {"command": "a", "env": {"A": mask}}}]:
        inventory["services"]["main"]["shop"]["usernames"] = [{"name": "a", **login}]
        with pytest.raises(kubeconf.InvalidError, match="mask"):
            kubeconf.plan(json.dumps(inventory, default=str).encode())


def test_contents_are_never_taken_for_a_path(tmp_path):
    document, key = kubeconf.Document(), Authority(tmp_path).key.read_text()
    for change in [
        lambda: document.set_credentials("a", client_key=key),
        lambda: document.set_cluster("a", certificate_authority=key),
        lambda: document.generate("a.test", ca_cert="ca.crt", ca_key=key.encode()),
    ]:
        with pytest.raises(kubeconf.InvalidError, match="is not a path") as raised:
            change()
        assert "BEGIN" not in repr(raised.value)
    assert document.to_bytes() == b""


def test_a_token_loses_its_final_line_break_and_has_no_other():
    document = kubeconf.Document()
    document.set_credentials("a", token="hunter2\n")
    assert document.to_dict(raw=True)["users"][0]["user"] == {"token": "hunter2"}
    with pytest.raises(kubeconf.InvalidError, match="line break"):
        document.set_credentials("a", token="a\nb")


def test_text_that_is_not_unicode_is_refused_without_its_secrets(path):
    for call in [
        lambda: kubeconf.generate("a.test", token="hunter2", namespace="\udcff"),
        lambda: kubeconf.load(path).resolve(token="hunter2\udcff"),
    ]:
        with pytest.raises((kubeconf.Error, ValueError), match="not Unicode") as raised:
            call()
        assert "hunter2" not in repr([raised.value, raised.value.__context__])


def test_arguments_in_their_other_forms(path, tmp_path):
    ca = Authority(tmp_path)
    assert kubeconf.generate("a.test", ca_cert=ca.cert, ca_key=ca.key, lifetime=3600.0).to_bytes()
    assert kubeconf.merge(str(path)).to_bytes() == kubeconf.merge([path]).to_bytes()
    path.chmod(0o644)
    codes = [
        {it.code for it in kubeconf.lint(path, ignore=it).findings} for it in ([], "exposed-secret")
    ]
    assert codes[0] - codes[1] == {"exposed-secret"}
    with pytest.raises(TypeError, match="no `into`"):
        kubeconf.Document().generate("a.test", token="t", into=path)
    with pytest.raises(kubeconf.ParseError, match="^users must be a list"):
        kubeconf.load({"users": 3})


def test_only_an_edit_that_writes_leaves_a_new_folder(tmp_path):
    path = tmp_path / "a/b/config"
    with kubeconf.edit(path) as document:
        document.ensure_absent("a")
    assert not (tmp_path / "a").exists()

    def edit(number):
        with kubeconf.edit(path) as document:
            if number > 150:
                document.set_context(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(161)))
    assert len(kubeconf.load(path).contexts()) == 10


def test_everyone_may_read_a_file_only_if_it_has_no_secret(path):
    path.chmod(0o600)
    with pytest.raises(kubeconf.InvalidError, match="world-r"), kubeconf.edit(path, mode="0644"):
        pass
    assert path.stat().st_mode & 0o777 == 0o600
    with kubeconf.edit(path, mode="0644") as document:
        document.ensure_present("a", user={"tokenFile": "token"})
    assert path.stat().st_mode & 0o777 == 0o644


def test_the_mode_is_set_even_if_it_is_read_only(path):
    for name, mode in [("old", "0400"), ("new", "0400"), ("new", "0640")]:
        with kubeconf.edit(path, mode=mode) as document:
            document.ensure_contents(TEXT.replace("old", name).encode())
        assert (path.stat().st_mode & 0o777, path.read_text().count(name)) == (int(mode, 8), 2)
    assert [(it.kind, it.fields) for it in document.outcome.changes] == [("file", ("mode",))]


def test_another_kind_of_file_is_not_repaired_through_a_symlink(path):
    path.write_text("root:x:0:0\n")
    (link := path.with_name("link")).symlink_to(path)
    with pytest.raises(kubeconf.FileError, match="symlink"), kubeconf.edit(link, repair=True) as it:
        it.set_context("mine")
    assert path.read_text() == "root:x:0:0\n"
    with kubeconf.edit(path, repair=True) as document:
        document.set_context("mine")
    assert "mine" in path.read_text()


def test_ownership_is_not_given_through_a_symlink(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    with pytest.raises(kubeconf.FileError, match="symlink"), kubeconf.edit(link, mode="0640"):
        pass
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_the_owner_is_set(path):
    with kubeconf.edit(path, owner="nobody", group=12345):
        pass
    assert (path.stat().st_uid, path.stat().st_gid) == (pwd.getpwnam("nobody").pw_uid, 12345)
    with pytest.raises(kubeconf.InvalidError), kubeconf.edit(path, owner="no-such-user"):
        pass


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
@pytest.mark.parametrize("name", ["config", "new", "folder/new"])
def test_ownership_is_not_given_through_another_accounts_link_to_a_folder(path, tmp_path, name):
    def give(folder):
        with kubeconf.edit(tmp_path / folder / name, owner="nobody") as document:
            document.set_context("mine")

    (tmp_path / "theirs").symlink_to(path.parent)
    os.lchown(tmp_path / "theirs", 12345, -1)
    (tmp_path / "indirect").symlink_to("theirs")
    for folder in ["theirs", "indirect"]:
        with pytest.raises(kubeconf.FileError, match="theirs is another account's symlink"):
            give(folder)
    assert (os.listdir(path.parent), path.read_text(), path.owner()) == (["config"], TEXT, "root")
    os.lchown(tmp_path / "theirs", 0, -1)
    give("indirect")
    assert (path.parent / name).owner() == "nobody"


def test_a_merge_does_not_make_an_untrusted_source_trusted(cli, tmp_path):
    tenant = {"users": [{"name": "tenant", "user": {"tokenFile": "/run/token"}}]}
    source, target, text = tmp_path / "tenant", tmp_path / "mine", json.dumps(tenant)
    source.write_text(text)
    for sources, options in [(tenant, {}), (text.encode(), {}), (source, {"trusted": False})]:
        with pytest.raises(kubeconf.InvalidError) as raised:
            kubeconf.merge([sources], into=target, **options)
        assert [fault.code for fault in raised.value.faults] == ["untrusted"]
    for argument, name in [(source, source), ("-", "standard input")]:
        refused = cli("merge", "--untrusted", argument, "--into", target, input=text, code=1)
        assert f'{name}:1: user "tenant": tokenFile' in refused.stderr
    assert not target.exists()
    assert b"/run/token" in kubeconf.merge([tenant], trusted=True).to_bytes()
    cli("merge", "-", "--into", target, input=text)
    assert "/run/token" in target.read_text()


@pytest.mark.parametrize("listed", ["", "gone:first:second", "gone:last"])
def test_an_edit_without_a_path_changes_the_file_that_kubectl_would(listed, kubectl, monkeypatch):
    for name in ("first", "second"):
        Path(name).touch()
    monkeypatch.setenv("KUBECONFIG", listed)
    with kubeconf.edit() as document:
        document.set_context("ours")
    [change] = [it for it in document.outcome.changes if it.name == "ours"]
    written = change.path.read_text()
    if "last" in listed:
        change.path.unlink()
    kubectl("config", "set-context", "theirs", env={"KUBECONFIG": listed})
    assert "ours" in written and "theirs" in change.path.read_text()
