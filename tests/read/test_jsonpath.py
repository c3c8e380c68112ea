"""`view -o jsonpath`, beside kubectl's."""

import json

import pytest

CONFIG = """\
current-context: a
extensions:
- name: tool
  extension: {a.b/c: 1, f: 1.5, l: [1, 2, 3], s: "<é>&", z: null, lists: [[1], [], [2]]}
clusters:
- {name: a, cluster: {server: https://a, certificate-authority-data: Y2E=}}
- {name: "b)]}", cluster: {server: https://b, insecure-skip-tls-verify: true}}
contexts:
- {name: a, context: {cluster: a, user: u, namespace: web}}
- {name: arn:aws:eks:r:1:cluster/shop, context: {cluster: "b)]}", user: v}}
users:
- {name: u, user: {token: hunter2}}
- {name: v, user: {exec: {command: c, args: [--secret, hunter3], apiVersion: v}}}
"""
TOOL = ".extensions[0].extension"
WORKING = [
    "plain } text",
    "{.current-context}{ .kind }{$.kind}{@.kind}{.gone}{.gone.too[0]}{.}",
    "{}",
    "{.clusters[0].cluster.certificate-authority-data}",
    "{.users[1].user}|{.users[1].user.exec.env}|{.users[1].user.exec.env[0]}",
    "{.users[*].name}|{.users[-1].name}|{.users[].name}|{.users[1,0].name}|{.contexts.name}",
    "{.contexts[*].context['cluster', 'user']}|{.contexts[0]['context.user']}|{['kind']}",
    "{..server}|{.contexts..name}|{.users[0].user.*}|{..['namespace']}",
    f"{{{TOOL}}}|{{{TOOL}.a\\.b/c}}|{{{TOOL}['a\\.b/c']}}|{{{TOOL}.s}}|{{{TOOL}.z}}|{{{TOOL}.f}}",
    "|".join(f"{{{TOOL}.l[{it}]}}" for it in ["1:", ":2", "-2:", ":-1", "::2", "1:1", "5:5", "-3"]),
    "|".join(f"{{{TOOL}.l[?(@{it}2.0)]}}" for it in ["<", "<=", ">", ">=", "==", "!="]),
    '{.contexts[?(@.name == "arn:aws:eks:r:1:cluster/shop")].context.user}',
    "{.clusters[?(@.name=='b)]}')].cluster.server}|{.users[?(@.name>'u')].name}",
    '{.contexts[?(@.context.namespace!="x")].name}|{.contexts[?(@.context.namespace)].name}',
    "{.contexts[?(@.name==@.context.cluster)].name}|{.contexts[?(@.name==$.current-context)]}",
    "{.clusters[?(@.cluster.insecure-skip-tls-verify==true)].name}",
    '{.users[?(@.user.exec.args[0]=="--secret")].name}|{.clusters[?(@..server=="https://a")].name}',
    "{.users[?(@.user.exec.provideClusterInfo==true)].name}|{.users[?(@['name']=='u')].name}",
    "{.users[?(@['name','gone']=='u')].name}|{.users[?(@.user..exec..command=='c')].name}",
    '{range .contexts[*]}{.name}{"\\t"}{.context.namespace}{$.kind}{"\\n"}{end}after',
    "{range .users[*]}[{range .user.exec.args[*]}<{@}>{end}]{end}",
    "{range .gone[*]}a{end}b",
    "{1}{-2}{1.5}{true}{'a\\'b'}{\"\\033[1m\\x41\\u00e9\\\"}\"}",
]
FAILING = [
    "",
    "{.kind",
    "{kind}",
    "{end}",
    '{"a}',
    '{"\\q"}',
    "{.users[2]}",
    "{.users[-3]}",
    "{.users[0:3]}",
    "{.users[1:0]}",
    "{.users[::0]}",
    "{.users[name]}",
    '{.users[0]["name"]}',
    "{.users[0][*]}",
    "{.kind[0]}",
    "{.users[0][?(@.a)]}",
    "{.users[?(@.name==1)]}",
    "{.users[?(@.name==u)]}",
    '{.users[?(@.name="u")]}',
    '{.users[?(@.name=~"u")]}',
    '{.users[?(@.name=="u" && @.user)]}',
    '{.users[?(@.user.exec.args[*]=="x")]}',
]


@pytest.fixture
def both(kubeconf, kubectl, tmp_path):
    """The exit code and output of each, where kubectl's output on failure counts for nothing."""
    (tmp_path / "config").write_text(CONFIG)

    def both(*flags):
        arguments = ["config", "view", "--raw", "--kubeconfig=config", *flags]
        ours, theirs = kubeconf(*arguments, code=None), kubectl(*arguments, code=None)
        assert "hunter" not in ours.stderr
        expected = "" if theirs.returncode else theirs.stdout
        return (ours.returncode, ours.stdout), (theirs.returncode, expected)

    return both


@pytest.mark.parametrize("form", ["jsonpath", "jsonpath-as-json"])
@pytest.mark.parametrize("template", WORKING)
def test_templates(both, form, template):
    ours, theirs = both("-o", f"{form}={template}")
    assert ours == theirs
    assert ours[0] == 0


@pytest.mark.parametrize("template", FAILING)
def test_mistakes(both, template):
    assert both("-o", f"jsonpath={template}") == ((1, ""), (1, ""))


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ("{.gone}", 1),
        ("{.contexts[*].context.namespace}", 0),
        ('{.contexts[?(@.context.namespace=="web")].name}', 1),
        ('{.contexts[?(@.name=="gone")].name}', 0),
    ],
)
def test_required_keys(both, template, code):
    ours, theirs = both(f"-o=jsonpath={template}", "--allow-missing-template-keys=false")
    assert (ours, ours[0]) == (theirs, code)


def test_other_ways_to_give_a_template(both, kubeconf, tmp_path):
    (tmp_path / "template").write_text("{.kind}\n")
    for flags in [
        ["-ojsonpath-file=template"],
        ["--output=jsonpath-file", "--template", "template"],
        ["-o", "jsonpath", "--template={.kind}\n", "--allow-missing-template-keys"],
    ]:
        assert both(*flags) == ((0, "Config\n"),) * 2
    (tmp_path / "template").write_text("{.kind}", encoding="utf-16")
    assert kubeconf("view", "-ojsonpath-file=template").stdout == "Config"
    assert both("-ojsonpath={.kind}", "--template={.apiVersion}") == ((1, ""),) * 2


def test_a_kubeconfig_that_is_named_as_the_template_is_not_printed(kubeconf, tmp_path):
    (tmp_path / "mistake").write_text("preferences: {}\nusers:\n- user:\n    token: hunter2\n")
    done = kubeconf("view", "-ojsonpath-file=mistake", code=1)
    assert "a secret and no path" in done.stderr and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (f"{{{TOOL}.lists[*][*]}}", ((0, "1 2"), (0, "1"))),
        ("{.users..[1].name}", ((0, "v"), (1, ""))),
        ("{.users[0].name.*}", ((0, ""), (0, "117"))),
        ("{range .users[*]}{.name}", ((0, "uv"), (0, "uv"))),
        ('{.kind "x"}', ((1, ""), (0, "x"))),
    ],
)
def test_odd_templates(both, template, expected):
    assert both(f"-ojsonpath={template}") == expected


def test_values_are_masked_as_in_a_view(kubeconf, tmp_path):
    (tmp_path / "config").write_text(CONFIG.replace("web", '"\\e[2J"'))

    def view(output):
        return kubeconf("view", "--kubeconfig=config", "-o", output).stdout

    assert json.loads(view("jsonpath={.clusters}")) == json.loads(view("json"))["clusters"]
    assert view("jsonpath={..token}") == "REDACTED"
    assert view('jsonpath={.users[?(@.user.token=="hunter2")].name}') == ""
    assert view('jsonpath={"\\033[1m"}{..namespace}') == "\x1b[1m\\u{1b}[2J"


def test_no_placeholder_stands_where_kubectl_prints_a_value(kubeconf, kubectl, tmp_path):
    env = "env: [{name: AWS_PROFILE, value: prod}, {name: PIN, value: hunter4}], zone: unknown"
    (tmp_path / "config").write_text(CONFIG.replace("command: c", f"command: c, {env}"))
    view = ["config", "view", "--kubeconfig=config"]
    for path in ["..env[0]", "..token", "..certificate-authority-data", "..args[0]", "..zone"]:
        flag = (
            f"-ojsonpath={{.users[1].user.exec{path[1:]}}}"
            if "[" in path
            else f"-ojsonpath={{{path}}}"
        )
        assert kubeconf(*view, flag).stdout == kubectl(*view, flag).stdout
    for template in [
        "{.users[1].user.exec.args[1]}",
        "{.users[1].user.exec.env[*].value}",
        '{.users[1].user.exec.env[?(@.value=="hunter4")].name}',
        "{.users[1].user.exec.env}",
        f"{{{TOOL}.s}}",
    ]:
        flag = f"-ojsonpath={template}"
        done = kubeconf(*view, flag, code=1)
        assert done.stdout == "" and "--raw" in done.stderr and "hunter" not in done.stderr
        assert kubeconf(*view, flag, "--raw").stdout == kubectl(*view, flag).stdout


@pytest.mark.parametrize(
    ("flags", "mode"),
    [
        (["--raw", "-ojsonpath={..token}"], 0o600),
        (["--raw", "-ojsonpath={..args[1]}"], 0o600),
        (["--raw", "-ojsonpath={..certificate-authority-data} {..server}"], 0o644),
        (["-ojsonpath={..token}"], 0o644),
    ],
)
def test_a_file_that_gets_a_secret_becomes_private(kubeconf, tmp_path, flags, mode):
    (tmp_path / "config").write_text(CONFIG)
    with open(tmp_path / "saved", "w") as saved:
        (tmp_path / "saved").chmod(0o644)
        assert kubeconf.start("view", "--kubeconfig=config", *flags, stdout=saved).wait() == 0
    assert (tmp_path / "saved").stat().st_mode & 0o777 == mode


@pytest.mark.parametrize(
    ("template", "cause"),
    [("{range @}" * 5000, "too deeply"), ("{range .lists" + "[0,0,0]" * 50 + "}", "too many")],
    ids=["ranges", "unions"],
)
def test_a_template_without_measure_is_refused(kubeconf, tmp_path, template, cause):
    nested = "[" * 60 + "]" * 60
    (tmp_path / "config").write_text(f"extensions: [{{name: a, extension: {{lists: {nested}}}}}]")
    output = f"-ojsonpath={{range {TOOL}}}{template}"
    assert cause in kubeconf("view", "--kubeconfig=config", output, code=1).stderr


def test_every_case(kubeconf, kubectl, outside_data):
    template = (
        '-ojsonpath={.current-context}{"\\n"}{.clusters[*].cluster.server}{"\\n"}'
        "{range .contexts[*]}{.name}={.context['cluster','user','namespace']};{end}"
        "{range .users[*]}{.user.token}{.user.client-key-data}{.user.exec.args}{end}"
    )
    cases = sorted(path.parent for path in outside_data.glob("cases/*/expected.json"))
    assert cases
    for case in cases:
        files = json.loads((case / "case.json").read_text())["kubeconfig"]
        place = {"env": {"KUBECONFIG": ":".join(files)}, "cwd": case}
        for command in (["view", "--raw", template], ["get-contexts"], ["get-users"]):
            ours, theirs = (it("config", *command, **place).stdout for it in (kubeconf, kubectl))
            assert ours == theirs, (case.name, command)
