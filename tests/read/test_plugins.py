"""Exec plugins, beside kubectl running the same ones."""

import base64
import json
import os
import pty
import signal

import pytest

from peers.programs import eventually

V1, V1BETA1 = (f"client.authentication.k8s.io/{version}" for version in ("v1", "v1beta1"))
RUN = ("resolve", "--raw", "--run-plugin")


def reply(version=V1, **status):
    status = status or {"token": "answered"}
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


@pytest.fixture
def install(tmp_path, write_config):
    """Writes `bin/plugin`, which runs `script` and prints `output`, and a kubeconfig with it."""

    def write(script="", output=None, cluster=None, user=None, **fields):
        fields = {"apiVersion": V1, "command": "bin/plugin", "interactiveMode": "Never"} | fields
        (tmp_path / "reply").write_text(reply(fields["apiVersion"]) if output is None else output)
        program = tmp_path / "bin/plugin"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n: > ran\n{script}\ncat reply\n")
        program.chmod(0o755)
        write_config("config", cluster=cluster, user={"exec": fields} | (user or {}))
        return {"KUBECONFIG": "config", "PATH": f"{program.parent}:/usr/bin:/bin"}

    return write


def take(file):
    text = file.read_text()
    file.unlink()
    return text


@pytest.mark.parametrize("version", [V1, V1BETA1])
@pytest.mark.parametrize("info", ["none", "least", "most", "overridden"])
def test_a_plugin_is_told_what_kubectl_tells_it(
    kubeconf, kubectl, recorder, install, tmp_path, version, info
):
    most = {
        "server": f"{recorder.https[0]}/prefix",
        "tls-server-name": "one.test",
        "proxy-url": recorder.proxy,
        "disable-compression": True,
        "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"a": [1]}}],
    }
    names = ["A", "A", "KUBERNETES_EXEC_INFO"]
    env = install(
        'printf %s "$KUBERNETES_EXEC_INFO" > info; echo "$# $1 $2 $A $B $(pwd) $(cat)" > call',
        cluster=None if info == "least" else most,
        apiVersion=version,
        provideClusterInfo=info != "none",
        args=["$HOME *", ""],
        env=[{"name": name, "value": str(n)} for n, name in enumerate(names)],
    ) | {"A": "parent", "B": "parent"}
    flags = ["--insecure-skip-tls-verify", "-s", recorder.https[1]] * (info == "overridden")
    request, _ = recorder.probe(kubectl, *flags, env=env, input="typed")
    their_info, their_call = take(tmp_path / "info"), take(tmp_path / "call")

    token = kubeconf.json(*RUN, *flags, env=env, input="typed")["token"]
    assert request["authorization"] == f"Bearer {token}" == "Bearer answered"
    our_info = take(tmp_path / "info")
    assert json.loads(our_info) == json.loads(their_info) and our_info.count("\n") == 1
    assert take(tmp_path / "call") == their_call


REPLIES = [
    f"apiVersion: {V1}\nkind: ExecCredential\nstatus:\n  token: zqxj\n",
    json.dumps(json.loads(reply(token="zqxj")), indent="\t").replace("\n", "\r\n") + "\r\n\t\n",
    reply(token="zqxj").replace('"kind": "ExecCredential", ', ""),
    reply(token="zqxj").replace(f'"apiVersion": "{V1}", ', ""),
    reply(token="zqxj").replace("ExecCredential", "Status"),
    reply(token="zqxj").replace("status", "Status"),
    reply(token="zqxj/").replace("/", "\\/"),
    reply(token="zqxj", note="TEXT").replace("TEXT", "\x7f\x85 \u2028 \uffff"),
    reply(V1BETA1, token="zqxj"),
    *(reply(token=token) for token in ("", None, 1, "zqxj\n", ["zqxj"])),
    *(
        reply(token="zqxj", expirationTimestamp=time)
        for time in (
            *("2001-01-01T00:00:00Z", "2101-01-01T00:00:00.123+02:00", "9999-12-31T23:59:59Z"),
            *("0001-01-01T00:00:00Z", "2101-01-01T00:00:00", "2101-01-01", "", None, 4102444800),
        )
    ),
    reply(token="zqxj", clientKeyData="zqxj"),
    reply(clientCertificateData="zqxj", clientKeyData="zqxj"),
    "Logged in.\n" + reply(token="zqxj"),
    reply(token="zqxj") + "\nDone.",
    reply(token="zqxj") * 2,
    reply(token="zqxj")[:-2],
    *("", "zqxj", "{}", "null"),
]


@pytest.mark.parametrize("output", REPLIES)
def test_replies_are_taken_as_kubectl_takes_them(kubeconf, kubectl, recorder, install, output):
    env = install(output=output)
    request, _ = recorder.probe(kubectl, env=env)
    if request:
        assert f"Bearer {kubeconf.json(*RUN, env=env)['token']}" == request["authorization"]
    else:
        message = kubeconf(*RUN, env=env, code=1).stderr
        assert "bin/plugin" in message and "zqxj" not in message


def test_a_reply_may_hold_a_certificate(kubeconf, kubectl, recorder, install):
    certificate, key = (file.read_text() for file in recorder.authority.client("answered"))
    env = install(output=reply(token="too", clientCertificateData=certificate, clientKeyData=key))
    request, _ = recorder.probe(kubectl, env=env)
    assert (request["certificate"], request["authorization"]) == ("answered", "Bearer too")
    settings = kubeconf.json(*RUN, env=env)
    assert base64.b64decode(settings["client-certificate-data"]).decode() == certificate
    assert (base64.b64decode(settings["client-key-data"]).decode(), settings["token"]) == (
        key,
        "too",
    )
    masked = kubeconf.json("resolve", "--run-plugin", env=env)
    assert (masked["client-key-data"], masked["token"]) == ("DATA+OMITTED", "REDACTED")


@pytest.mark.parametrize(
    ("mode", "has_terminal", "seen"),
    [
        ("Never", True, "false"),
        ("IfAvailable", True, "true terminal"),
        ("IfAvailable", False, "false"),
        ("Always", True, "true terminal"),
        ("Always", False, None),
    ],
)
def test_interactive_modes(
    kubeconf, kubectl, recorder, install, tmp_path, mode, has_terminal, seen
):
    script = """echo $(echo "$KUBERNETES_EXEC_INFO" | grep -oE 'true|false') > seen
        if test -t 0; then echo terminal >> seen; fi"""
    controller, terminal = pty.openpty()
    options = {"env": install(script, interactiveMode=mode)}
    options |= {"input": None, "stdin": terminal} if has_terminal else {}
    for succeeded in (
        lambda: recorder.probe(kubectl, **options)[0] is not None,
        lambda: kubeconf(*RUN, code=None, **options).returncode == 0,
    ):
        assert succeeded() == (seen is not None) == (tmp_path / "seen").exists()
        assert seen is None or take(tmp_path / "seen").split() == seen.split()
    os.close(controller)
    os.close(terminal)


def test_reading_runs_no_plugin(kubeconf, install, tmp_path):
    env = install()
    for command in ("view --flatten", "get-contexts", "resolve --raw", "resolve --explain"):
        kubeconf(*command.split(), env=env)
    kubeconf(*RUN, "--token=flag", env=env)
    kubeconf(*RUN, "--server=http://host", env=env)
    assert not (tmp_path / "ran").exists()


def test_a_failure_shows_the_messages_of_the_plugin(kubeconf, install):
    message = kubeconf(*RUN, env=install("cat reply; echo Log in. >&2; exit 7"), code=1).stderr
    assert message.startswith("Log in.\n") and "exit status: 7" in message
    assert "answered" not in message


@pytest.mark.parametrize("end", ["exit 7", "exit 0", "sleep 600"])
def test_a_fault_has_the_last_words_of_the_plugin(kubeconf, install, end):
    script = f"""seq 99999 >&2; echo "$1 $2 $A $MY_TOKEN password=zqxj5" > /dev/stderr
        echo Log in. >&2; {end}"""
    given = {"args": ["--code=zqxj1", "zqxj2"], "env": [{"name": "A", "value": "zqxj3"}]}
    env = install(script, **given) | {"MY_TOKEN": "zqxj4"}
    flags = ["-ojson", *["--plugin-timeout=3s"] * ("sleep" in end)]
    done = kubeconf(*RUN, *flags, env=env, code=1, start_new_session=True)
    [fault] = json.loads(done.stdout)["faults"]
    assert fault["code"] == "plugin-failed" and fault["message"].endswith("Log in.")
    assert "zqxj" not in done.stdout and done.stderr.startswith("1\n2\n")


def test_a_child_of_the_plugin_may_keep_its_streams_and_write_on(kubeconf, install, tmp_path):
    os.mkfifo(tmp_path / "hold")
    env = install("(cat hold; echo late; echo late >&2; : > survived) &")
    assert kubeconf.json(*RUN, env=env)["token"] == "answered"
    (tmp_path / "hold").write_text("")
    eventually((tmp_path / "survived").exists, "the child to go on")


@pytest.mark.parametrize(
    ("script", "mode", "fields", "cause"),
    [
        ("#!/bin/sh\r\n", 0o755, {}, "Windows line ending"),
        ("#!/no/python\n", 0o755, {}, "interpreter"),
        ("cat reply\n", 0o755, {}, "without a #! line"),
        ("#!/bin/sh\n", 0o644, {"command": "plugin"}, "bin is not executable"),
        ("", 0o755, {"command": "~/bin/plugin"}, "no shell expands"),
        ("", 0o755, {"command": "a", "env": [{"name": "PATH", "value": "/a"}]}, "its own env"),
        (f"#!/bin/sh\necho '{reply(V1BETA1)}'", 0o755, {}, f"but in {V1BETA1}"),
        (f"#!/bin/sh\necho '{reply(V1 + 'alpha1')}'", 0o755, {}, "upgrade the plugin"),
    ],
)
def test_a_fault_names_its_cause(kubeconf, install, tmp_path, script, mode, fields, cause):
    env = install(**fields)
    (tmp_path / "bin/plugin").write_text(script)
    (tmp_path / "bin/plugin").chmod(mode)
    assert cause in kubeconf(*RUN, env=env, code=1).stderr


def test_a_host_may_ignore_sigchld(kubeconf, install):
    options = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    assert kubeconf.json(*RUN, env=install(), **options)["token"] == "answered"
    done = kubeconf(*RUN, "-ojson", env=install("echo Log in. >&2; exit 1"), code=1, **options)
    assert "Log in." in done.stdout


@pytest.mark.parametrize(("command", "is_shown"), [("absent", True), ("./absent", False)])
def test_the_install_hint(kubeconf, kubectl, recorder, install, command, is_shown):
    env = install(command=command, installHint="Fetch it.\x1b[2J")
    for message in (kubeconf(*RUN, env=env, code=1).stderr, recorder.probe(kubectl, env=env)[1]):
        assert ("Fetch it." in message) == is_shown and "\x1b" not in message


@pytest.mark.parametrize("folder", ["bin", "./bin"])
def test_a_relative_folder_in_path_does_not_count(
    kubeconf, kubectl, recorder, install, tmp_path, folder
):
    env = install(command="plugin") | {"PATH": f"{folder}:/usr/bin:/bin"}
    assert recorder.probe(kubectl, env=env)[0] is None
    assert "relative folder" in kubeconf(*RUN, env=env, code=1).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("script", ["sleep 600", "exec >&-; sleep 600", "sleep 600 & wait"])
def test_a_slow_plugin_is_stopped_with_its_children(kubeconf, install, script):
    # A child that survived would hold stderr open, and this call would time out.
    options = {"env": install(script), "code": 1, "start_new_session": True}
    assert "did not finish within" in kubeconf(*RUN, "--plugin-timeout=0.3s", **options).stderr


def test_endless_output_is_refused(kubeconf, install):
    assert "larger than the limit" in kubeconf(*RUN, env=install("exec yes"), code=1).stderr


def allowing(*entries, key="command"):
    allowlist = [{key: entry} for entry in entries]
    return {"credentialPluginPolicy": "Allowlist", "credentialPluginAllowlist": allowlist}


@pytest.mark.parametrize("command", ["plugin", "bin/plugin"])
@pytest.mark.parametrize(
    ("kuberc", "runs"),
    [
        ({}, True),
        ({"credentialPluginPolicy": "AllowAll"}, True),
        ({"credentialPluginPolicy": "DenyAll"}, False),
        ({"credentialPluginPolicy": "allowall"}, False),
        ({"credentialPluginPolicy": "Allowlist"}, False),
        (allowing("other", "plugin"), True),
        (allowing("plugin", key="name"), True),
        (allowing("FOLDER/bin/plugin"), True),
        (allowing("FOLDER/bin/../bin/plugin"), False),
        (allowing("FOLDER/bin/*"), False),
        (allowing("other"), False),
        (
            allowing() | {"credentialPluginAllowlist": [{"name": "plugin", "command": "plugin"}]},
            True,
        ),
        (allowing() | {"credentialPluginAllowlist": [{"name": "sh", "command": "plugin"}]}, False),
        (allowing("plugin", ""), False),
        (allowing(), False),
        (allowing("plugin") | {"credentialPluginPolicy": ""}, False),
    ],
)
def test_the_policy_in_kuberc(kubeconf, install, tmp_path, command, kuberc, runs):
    env = install(command=command)
    kuberc = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference"} | kuberc
    (kubeconf.home / ".kube").mkdir()
    (kubeconf.home / ".kube/kuberc").write_text(json.dumps(kuberc).replace("FOLDER", str(tmp_path)))
    kubeconf(*RUN, env=env, code=0 if runs else 1)
    assert (tmp_path / "ran").exists() == runs
    kubeconf(*RUN, env=env | {"KUBERC": "off"})
    kubeconf(*RUN, "--allow-plugin=plugin", env=env)


PREFERENCE = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n"
PASSED_OVER = [
    "",
    "# A comment.\n",
    PREFERENCE.replace("v1beta1", "v9"),
    PREFERENCE.replace("Preference", "Other"),
    "[unclosed\n",
]


@pytest.mark.parametrize("first", [*PASSED_OVER, PREFERENCE, PREFERENCE.replace("beta", "alpha")])
def test_the_document_of_kuberc_that_counts(kubeconf, kubectl, install, first):
    # An alias shows which document kubectl takes, also in versions that have no policy.
    alias = "aliases: [{name: second, command: options}]\n"
    text = f"{first}--- # Next.\n{PREFERENCE}{alias}credentialPluginPolicy: DenyAll\n---\n"
    kuberc, env = kubeconf.home / ".kube/kuberc", install()
    kuberc.parent.mkdir()
    kuberc.write_text(text)
    second_counts = kubectl("second", env=env, code=None).returncode == 0
    assert second_counts == (first in PASSED_OVER)
    kubeconf(*RUN, env=env, code=int(second_counts))
    kuberc.write_text(text.replace("DenyAll", "AllowAll"))
    kubeconf(*RUN, env=env)


def test_a_kuberc_with_no_sound_document_allows_nothing(kubeconf, install, tmp_path):
    (tmp_path / "kuberc").write_text(f"a: b\n---\n{PREFERENCE}credentialPluginAllowlist: 1\n")
    assert "kuberc:5:" in kubeconf(*RUN, env=install() | {"KUBERC": "kuberc"}, code=1).stderr


def test_the_policy_of_the_caller(kubeconf, install, tmp_path):
    # The entry's own PATH must not decide what an allowed name means.
    env = install(command="plugin", env=[{"name": "PATH", "value": str(tmp_path / "bin")}])
    for flag in ("--deny-plugins", "--allow-plugin=other"):
        assert "may not run" in kubeconf(*RUN, flag, env=env, code=1).stderr
    kubeconf(*RUN, env=env | {"KUBERC": "gone"}, code=1)
    kubeconf(*RUN, "--allow-plugin=plugin", env=env | {"PATH": "/usr/bin:/bin"}, code=1)
    assert not (tmp_path / "ran").exists()
