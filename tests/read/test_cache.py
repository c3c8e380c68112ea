"""The credential cache, through its command, kubectl and the library."""

import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess
import time
from datetime import datetime, timedelta, timezone

import pytest

from peers.programs import KUBECONF, Program, eventually, find
from peers.tofu import Tofu

V1 = "client.authentication.k8s.io/v1"
RUN = ("resolve", "--raw", "--run-plugin")


def request(server="https://a.test", interactive=False):
    spec = {"interactive": interactive, "cluster": {"server": server}}
    return {"KUBERNETES_EXEC_INFO": json.dumps({"apiVersion": V1, "spec": spec})}


class Plugin:
    """`bin/signin`, whose token is the number of its runs unless `token` says otherwise."""

    def __init__(self, kubeconf):
        self.kubeconf, self.folder = kubeconf, kubeconf.folder
        self.path, self._log = self.folder / "bin/signin", self.folder / "log"
        self.cache = kubeconf.home / ".cache/kubeconf-credentials"
        self.env = {"PATH": f"{self.path.parent}:{KUBECONF.parent}:/usr/bin:/bin"}
        self.path.parent.mkdir()
        self._log.touch()
        self.write()

    def write(self, before=":", seconds=900, token="$n", after=":"):
        end = seconds and (datetime.now(timezone.utc) + timedelta(seconds=seconds)).isoformat()
        status = {"token": "%s", "expirationTimestamp": end}
        reply = json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": status})
        count = f"echo >> {self._log}; n=$(wc -l < {self._log})"
        self.path.write_text(f"#!/bin/sh\n{count}\n{before}\nprintf '{reply}' {token}\n{after}\n")
        self.path.chmod(0o755)

    def entry(self, **fields):
        return {
            "exec": {"apiVersion": V1, "command": "signin", "interactiveMode": "Never"} | fields
        }

    def token(self, *args, command="signin", flags=(), env=None, **options):
        env = self.env | request() | (env or {})
        done = self.kubeconf("credential", *flags, "--", command, *args, env=env, **options)
        return json.loads(done.stdout)["status"]["token"]

    def start(self, *flags, **options):
        options = {"env": self.env | request(), "stdout": subprocess.PIPE} | options
        return self.kubeconf.start("credential", *flags, "--", "signin", **options)

    @property
    def runs(self):
        return len(self._log.read_text())

    @property
    def files(self):
        return list(self.cache.glob("*"))


@pytest.fixture
def plugin(kubeconf):
    return Plugin(kubeconf)


def test_a_reply_is_private_and_can_be_forgotten(kubeconf, plugin, tmp_path):
    runtime = {"XDG_RUNTIME_DIR": tmp_path / "run"}
    tokens = [plugin.token(env=env, umask=0) for env in ({}, {}, runtime, runtime)]
    assert tokens == ["1", "1", "2", "2"]
    for folder in (plugin.cache, tmp_path / "run/kubeconf-credentials"):
        assert [it.stat().st_mode & 0o777 for it in (folder, *folder.iterdir())] == [0o700, 0o600]
    assert "2" in kubeconf("credential", "--clear", env=runtime).stderr
    assert [plugin.token(), plugin.token(env=runtime)] == ["3", "4"]
    for arguments in ([], ["signin"], ["--clear", "--", "signin"]):
        kubeconf("credential", *arguments, code=2)


def test_what_may_change_the_identity_changes_the_key(plugin, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        shutil.copy(plugin.path, tmp_path / folder)
    calls = [([], {}), (["x", "y"], {}), (["xy"], {}), (["x", "y", ""], {})]
    calls += [([], {"env": it}) for it in ({"A": "1"}, {"A": "2"}, {"A": ""}, request("https://b"))]
    for folder in (tmp_path / "a", tmp_path / "b"):
        calls += [([], {"cwd": folder}), ([], {"cwd": folder, "command": "./signin"})]
    for _ in range(2):
        tokens = [int(plugin.token(*args, **options)) for args, options in calls]
        assert tokens == list(range(1, len(calls) + 1))
    shell = {"PWD": tmp_path / "a", "OLDPWD": "/", "SHLVL": 3, "_": "/bin/helm", "COLUMNS": 80}
    hooks = {"ATUIN_HISTORY_ID": "a", "STARSHIP_SESSION_KEY": "b", "__MISE_SESSION": "c"}
    assert plugin.token(env=shell | hooks | request(interactive=True)) == "1"
    plugin.write("export AWS_PROFILE=other")
    assert int(plugin.token()) == len(calls) + 1


def test_a_variable_can_be_ignored(plugin):
    tokens = [plugin.token(flags=["--ignore-env", "A"], env={"A": value}) for value in "xy"]
    assert [*tokens, plugin.token()] == ["1", "1", "2"]


LOGINS = [
    *(
        (f"home/{file}", {})
        for file in [
            ".aws/config",
            ".aws/credentials",
            ".aws/sso/cache/a.json",
            ".boto",
            ".config/gcloud/active_config",
            ".config/gcloud/configurations/config_default",
            ".config/gcloud/application_default_credentials.json",
            ".kube/gke_gcloud_auth_plugin_cache",
            ".azure/azureProfile.json",
            ".azure/msal_token_cache.json",
            ".kube/cache/kubelogin/auth.json",
            ".tsh/current-profile",
            ".tsh/proxy.test.yaml",
            ".tsh/keys/proxy.test/ann.crt",
        ]
    ),
    ("home/moved", {"env": {"AWS_SHARED_CREDENTIALS_FILE": "~/moved"}}),
    ("moved", {"env": {"AWS_CONFIG_FILE": "moved"}}),
    ("moved.cfg", {"env": {"BOTO_CONFIG": "moved.cfg"}}),
    ("moved/active_config", {"env": {"CLOUDSDK_CONFIG": "moved"}}),
    ("moved/azureProfile.json", {"env": {"AZURE_CONFIG_DIR": "moved"}}),
    ("moved/current-profile", {"env": {"TELEPORT_HOME": "moved"}}),
    ("moved/auth.json", {"args": ["--cache-dir", "moved"]}),
    (".env", {"flags": ["--watch", ".env"]}),
    ("home/mine/deep/file", {"flags": ["--watch=~/mine"]}),
]


@pytest.mark.parametrize(("file", "given"), LOGINS, ids=[file for file, _ in LOGINS])
def test_another_login_gets_another_reply(plugin, tmp_path, file, given):
    options = {key: value for key, value in given.items() if key != "args"}
    file = tmp_path / file
    file.parent.mkdir(parents=True, exist_ok=True)
    tokens = [plugin.token(*given.get("args", []), **options)]
    for login in ("prod", "prod", "test"):
        file.write_text(login)
        os.utime(file, (0, 0))
        tokens.append(plugin.token(*given.get("args", []), **options))
    assert tokens == ["1", "2", "2", "3"]


def test_the_library_heeds_the_wrappers_flags(kubeconf, plugin, write_config, tmp_path):
    flags = ["--watch", "login", "--ignore-env=A"]
    write_config(user=plugin.entry(command="kubeconf", args=["credential", *flags, "--", "signin"]))
    kubeconf("set-credentials", "u", "--exec-arg=get-token", "--cache-plugin", env=plugin.env)
    shown = kubeconf.json("view")["users"][0]["user"]["exec"]
    assert shown["command"] == str(KUBECONF)
    assert shown["args"] == ["credential", *flags, "--", "signin", "get-token"]
    tokens = []
    for number, login in enumerate(["prod", "prod", "test"]):
        (tmp_path / "login").write_text(login)
        tokens.append(kubeconf.json(*RUN, env=plugin.env | {"A": number})["token"])
    assert tokens == ["1", "1", "2"]


@pytest.mark.parametrize(
    ("script", "tokens"),
    [
        ("echo same > ~/.aws/credentials", "1111"),
        ("mkdir -p ~/.config/gcloud/logs; echo $n > ~/.config/gcloud/logs/$n", "1111"),
        ("echo refreshed > ~/.aws/credentials", "1222"),
        ("echo $n > ~/.aws/credentials", "1222"),
    ],
)
def test_a_plugin_that_writes_its_own_files_gets_hits(kubeconf, plugin, script, tokens):
    (kubeconf.home / ".aws").mkdir()
    (kubeconf.home / ".aws/credentials").write_text("same\n")
    plugin.write(script)
    assert "".join(plugin.token() for _ in range(4)) == tokens


def test_a_switch_during_the_run_is_not_missed(plugin, tmp_path):
    (tmp_path / "login").write_text("prod")
    plugin.write("who=$(cat login); : > read; until test -e go; do sleep 0.02; done", token="$who")
    first = plugin.start("--watch=login")
    eventually((tmp_path / "read").exists, "the run")
    (tmp_path / "login").write_text("test")
    (tmp_path / "go").touch()
    assert b'"prod"' in first.communicate()[0]
    assert plugin.token(flags=["--watch=login"]) == "test"


def test_a_relative_path_that_leads_nowhere_turns_the_cache_off(kubeconf, plugin):
    done = kubeconf("credential", "--watch=login", "--", "signin", env=plugin.env)
    assert "no such file to watch" in done.stderr and '"1"' in done.stdout and not plugin.files


def test_too_much_to_watch_turns_the_cache_off(kubeconf, plugin, tmp_path):
    (tmp_path / "large").touch()
    os.truncate(tmp_path / "large", 33 << 20)
    done = kubeconf("credential", "--watch=large", "--", "signin", env=plugin.env)
    assert "nothing is cached" in done.stderr and '"1"' in done.stdout and not plugin.files


def test_no_reply_is_kept_for_more_than_a_quarter_of_an_hour(plugin):
    plugin.write(seconds=86400)
    plugin.token()
    assert plugin.files[0].stat().st_mtime <= time.time() + 900


@pytest.mark.parametrize(
    ("how", "code"),
    [
        ({"seconds": None}, 0),
        ({"seconds": -1}, 0),
        ({"seconds": 9}, 0),
        ({"after": "echo more"}, 0),
        ({"after": "echo Log in. >&2; exit 7"}, 7),
    ],
)
def test_what_is_passed_on_but_not_kept(kubeconf, plugin, how, code):
    plugin.write(**how)
    for run in "12":
        done = kubeconf("credential", "--", "signin", env=plugin.env, code=code)
        assert f'"token": "{run}"' in done.stdout and not plugin.files
        if how.get("seconds") == -1:
            assert "check this machine's clock" in done.stderr
        else:
            assert done.stderr == ("Log in.\n" if code else "")


def test_a_reply_is_deleted_once_it_has_ended(plugin):
    lasting = shutil.copy(plugin.path, plugin.folder / "lasting")
    plugin.token(command=lasting)
    [file] = plugin.files
    plugin.write(seconds=13)
    plugin.token()
    time.sleep(3)
    assert plugin.token(command=lasting) == "1" and plugin.files == [file]
    assert plugin.token() == "3"


def wait_behind_a_run(plugin, count):
    """Starts a caller, and `count` more that wait for its run. Then lets that end."""
    callers = [plugin.start()]
    eventually(lambda: plugin.runs, "the first run")
    callers += [plugin.start(stderr=subprocess.PIPE) for _ in range(count)]
    said = [caller.stderr.readline() for caller in callers[1:]]
    (plugin.folder / "go").touch()
    outputs = [caller.communicate(timeout=120)[0] for caller in callers]
    assert all(b"waiting" in line for line in said)
    return [json.loads(output)["status"]["token"] for output in outputs]


def test_a_reply_that_is_not_kept_reaches_all_who_waited(plugin):
    plugin.write("until test -e go; do sleep 0.02; done", seconds=None)
    assert wait_behind_a_run(plugin, 5) == ["1"] * 6 and not plugin.files
    assert plugin.token() == "2"


def test_those_who_waited_for_a_failure_run_side_by_side(plugin):
    # No later run ends until all have begun.
    all_begun = "test $n = 1 || until test $(wc -l < log) = 4; do sleep 0.02; done"
    plugin.write(f"until test -e go; do sleep 0.02; done; {all_begun}", after="exit 1")
    wait_behind_a_run(plugin, 3)
    assert plugin.runs == 4 and not plugin.files


def test_callers_share_one_run_and_outlive_a_killed_one(plugin, tmp_path):
    plugin.write("until test -e go; do sleep 0.02; done")
    first = plugin.start()
    eventually(lambda: plugin.runs, "the first run")
    others = [plugin.start() for _ in range(6)]
    first.kill()
    first.communicate()
    eventually(lambda: plugin.runs == 2, "the second run")
    (tmp_path / "go").touch()
    assert [json.loads(it.communicate()[0])["status"]["token"] for it in others] == ["2"] * 6


def test_a_prompt_passes_through(plugin):
    plugin.write("test -t 0 && echo Code: >&2 && read code", token="$code")
    controller, terminal = pty.openpty()
    process = plugin.start(stdin=terminal, stderr=subprocess.PIPE)
    assert process.stderr.readline() == b"Code:\n"
    os.write(controller, b"1234\n")
    assert b'"1234"' in process.communicate()[0] and plugin.token() == "1234"
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize("flaw", ["cut", "readable", "symlink", "link", "moved", "owner"])
def test_a_doubtful_file_is_not_believed(plugin, tmp_path, flaw):
    plugin.token("other")
    [other] = plugin.files
    plugin.token()
    [file] = set(plugin.files) - {other}
    copy = shutil.copy(file, tmp_path / "copy")
    before = copy.read_bytes()
    if flaw == "owner" and os.geteuid():
        pytest.skip("only root can give a file away")
    {
        "cut": lambda: os.truncate(file, len(before) - 1),
        "readable": lambda: file.chmod(0o644),
        "symlink": lambda: file.unlink() or file.symlink_to(copy),
        "link": lambda: file.unlink() or os.link(copy, file),
        "moved": lambda: other.replace(file),
        "owner": lambda: os.chown(file, 1234, 1234),
    }[flaw]()
    assert [plugin.token(), plugin.token()] == ["3", "3"] and copy.read_bytes() == before


@pytest.mark.parametrize("flaw", ["symlink", "owner", "home"])
def test_a_doubtful_folder_is_not_used(kubeconf, plugin, tmp_path, flaw):
    if flaw != "symlink" and os.geteuid():
        pytest.skip("only root can give a folder away")
    plugin.cache.mkdir(parents=True)
    if flaw == "symlink":
        plugin.cache.symlink_to(plugin.cache.rename(tmp_path / "elsewhere"))
    else:
        os.chown(plugin.cache if flaw == "owner" else plugin.cache.parent, 1234, 1234)
    assert "nothing is cached" in kubeconf("credential", "--", "signin", env=plugin.env).stderr
    assert plugin.token() == "2" and not plugin.files


def test_the_wrapper_is_no_way_around_the_policy(kubeconf, plugin, write_config, tmp_path):
    plugin.token()
    (kubeconf.home / ".kube").mkdir()
    allowed = {"credentialPluginAllowlist": [{"command": "kubeconf"}]}
    policy = json.dumps({"credentialPluginPolicy": "Allowlist"} | allowed)
    (kubeconf.home / ".kube/kuberc").write_text(policy)
    done = kubeconf("credential", "--", "signin", env=plugin.env | request(), code=1)
    assert "allowlist" in done.stderr and not done.stdout
    wrapped = {"args": ["credential", "--", "signin"]}
    write_config(user=plugin.entry(command="kubeconf", **wrapped))
    kubeconf(*RUN, env=plugin.env, code=1)
    assert plugin.runs == 1
    kubeconf(*RUN, "--allow-plugin=signin", env=plugin.env)
    # The library never starts the wrapper, wherever that is.
    write_config(user=plugin.entry(command=str(tmp_path / "kubeconf"), **wrapped))
    kubeconf(*RUN, "--allow-plugin=signin", env=plugin.env)
    kubeconf(*RUN, "--allow-plugin", tmp_path / "kubeconf", env=plugin.env, code=1)


def test_the_wrapper_survives_an_upgrade_and_a_bare_path(
    kubeconf, kubectl, recorder, plugin, write_config, tmp_path
):
    link, version = tmp_path / "bin/kubeconf", tmp_path / "1.0"
    version.symlink_to(KUBECONF.parent)
    link.symlink_to(version / "kubeconf")
    for program, env in [(kubeconf, {"PATH": link.parent}), (Program(link, tmp_path), {})]:
        write_config(user=plugin.entry(command=str(plugin.path)))
        program("set-credentials", "u", "--cache-plugin", env=env)
        assert kubeconf.json("view")["users"][0]["user"]["exec"]["command"] == str(link)
    link.unlink()
    link.symlink_to(version.rename(tmp_path / "2.0") / "kubeconf")
    assert recorder.probe(kubectl)[0]["authorization"] == "Bearer 1"


@pytest.mark.parametrize("command", ["signin", "./bin/signin", "FOLDER/bin/signin"])
def test_wrapping_and_unwrapping(
    kubeconf, kubectl, recorder, plugin, write_config, tmp_path, command
):
    command, args = command.replace("FOLDER", str(tmp_path)), ["get-token", "--password", "zqxj"]
    file = write_config("config", user=plugin.entry(command=command, args=args))
    before = json.loads(file.read_text())
    env = plugin.env | {"KUBECONFIG": file, "KUBERNETES_MASTER": recorder.http[1]}
    options = {"env": env, "cwd": kubeconf.home}
    for _ in range(2):
        kubeconf("set-credentials", "u", "--cache-plugin", **options)
        assert recorder.probe(kubectl, **options)[0]["authorization"] == "Bearer 1"
        assert kubeconf.json(*RUN, **options)["token"] == "1"
    shown = kubeconf.json("view", **options)["users"][0]["user"]["exec"]
    assert shown["command"] == str(KUBECONF) and shown["args"][2].endswith("signin")
    assert shown["args"][:2] + shown["args"][3:] == ["credential", "--", *args[:2], "REDACTED"]
    kubeconf("set-credentials", "u", "--exec-arg=other", **options)
    assert recorder.probe(kubectl, **options)[0]["authorization"] == "Bearer 2"
    kubeconf("set-credentials", "u", "--exec-arg", ",".join(args), **options)
    kubeconf("set-credentials", "u", "--cache-plugin=false", **options)
    assert json.loads(file.read_text()) == before


def test_wrapping_keeps_the_user_working(kubeconf, kubectl, recorder, plugin, write_config):
    for user in ({"token": "a"}, plugin.entry(env=[{"name": "PATH", "value": "/opt"}])):
        before = write_config(user=user).read_text()
        kubeconf("set-credentials", "u", "--cache-plugin", code=1)
        assert (kubeconf.home / ".kube/config").read_text() == before
    write_config(user=plugin.entry())
    env = {"PATH": f"{plugin.path.parent}:/usr/bin:/bin"}
    kubeconf("set-credentials", "u", "--cache-plugin", env=env)
    assert recorder.probe(kubectl, env=env)[0]["authorization"] == "Bearer 1"
    assert "missing-plugin" not in kubeconf("lint", env=env, code=None).stdout
    assert "missing-plugin" in kubeconf("lint", code=3).stdout


def test_the_library_caches_only_when_asked(kubeconf, recorder, plugin, write_config):
    write_config(user=plugin.entry(provideClusterInfo=True))
    token = lambda *flags: kubeconf.json(*RUN, *flags, env=plugin.env)["token"]  # noqa: E731
    assert token() == "1" and not plugin.cache.exists()
    assert [token("--cache-plugin"), token("--cache-plugin"), token()] == ["2", "2", "3"]
    assert token("--cache-plugin", "--server", recorder.https[1]) == "4"
    kubeconf(*RUN, "--cache-plugin", "--deny-plugins", env=plugin.env, code=1)


@pytest.mark.parametrize("client", ["kubectl", "kubeconf"])
def test_a_refused_token_is_not_handed_out_again(kubeconf, kubectl, apiserver, plugin, client):
    apiserver.write_config(kubeconf.folder / "config", plugin.entry())
    options = {"env": plugin.env | {"KUBECONFIG": "config"}}
    kubeconf("set-credentials", "lab", "--cache-plugin", **options)
    plugin.write(token=f"$(test $n = 1 && echo revoked || echo {apiserver.TOKEN})")
    assert kubeconf.json(*RUN, **options)["token"] == "revoked"
    program, *whoami = {"kubectl": [kubectl, "auth", "whoami"], "kubeconf": [kubeconf, "whoami"]}[
        client
    ]
    program(*whoami, code=1, **options)
    for _ in range(3):
        assert "token-user" in program(*whoami, **options).stdout
    assert plugin.runs == 2


def test_terraform_runs_the_plugin_once(plugin, tmp_path):
    tofu = Tofu(tmp_path)
    program = ["sh", "-c", f"kubeconf credential -- {plugin.path} > /dev/null && echo {{}}"]
    tofu.init(f'data "external" "signin" {{\n  program = {json.dumps(program)}\n}}\n')
    for _ in range(4):
        tofu.apply()
    assert plugin.runs == 1


def test_nothing_is_kept_where_a_new_file_is_not_private(plugin, tmp_path):
    # The command stops where it would set the mode, and the test opens the file to others.
    flags = ["-o", "trace", "--inject=fchmod:retval=0:signal=STOP"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    command = [KUBECONF, "credential", "--", "signin"]
    process = Program(find("strace"), tmp_path).start(*flags, *command, env=plugin.env, **pipes)

    def has_ended():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGCONT)
        return process.poll() is not None

    try:
        eventually(lambda: plugin.files, "the new file")
        plugin.files[0].chmod(0o644)
    finally:
        eventually(has_ended, "the command to end")
    output, said = process.communicate()
    assert b'"token": "1"' in output and b"nothing is cached" in said and not plugin.files


def test_unread_messages_do_not_hold_the_lock(kubeconf, plugin, write_config):
    plugin.write("head -c 4000000 /dev/zero >&2")
    write_config(user=plugin.entry())
    options = {"env": plugin.env, "stderr": subprocess.PIPE, "start_new_session": True}
    process = kubeconf.start(*RUN, "--cache-plugin", "--plugin-timeout=3s", **options)
    try:
        eventually(lambda: plugin.runs, "the run")
        eventually(lambda: not plugin.files, "the lock to go")
    finally:
        said = process.communicate()[1]
    assert process.returncode == 1 and b"did not finish" in said
