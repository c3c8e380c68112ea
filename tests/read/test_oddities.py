"""Differences from kubectl that are too rare for docs/reference/differences.md to list."""

import pytest

CONFIG = """
clusters: [{name: a, cluster: {server: "https://a.test"}}]
contexts: [{name: a, context: {cluster: a, user: u}}]
current-context: a
users:
- name: u
  user: {as: me, as-groups: [g], extensions: [{name: e, extension: {big: 1234567}}]}
"""
FAILS = None


@pytest.fixture
def both(kubeconf, kubectl, tmp_path):
    """What kubeconf and kubectl print for a `config` command, each on a fresh file."""

    def run(program, arguments):
        (tmp_path / "config").write_text(CONFIG)
        done = program("config", *arguments, "--kubeconfig=config", code=None)
        return done.stdout if done.returncode == 0 else FAILS

    return lambda *arguments: (run(kubeconf, arguments), run(kubectl, arguments))


@pytest.mark.parametrize(
    ("output", "ours", "theirs"),
    [
        ("jsonpath={..big}", "1234567", "1.234567e+06"),
        ("jsonpath={.users[ 0 ].name}", "u", FAILS),
        ('jsonpath={.users[?(@.user.as-groups[5]=="g")].name}', "", FAILS),
        ("jsonpath={.users[?(@.user.as-groups[5])].name}", "", "u"),
        ("jsonpath={.kind..}", FAILS, "Config"),
        ("go-template={{$x = 1}}{{.kind}}", "Config", FAILS),
        ('go-template={{print"a""b"}}', "ab", FAILS),
    ],
)
def test_templates(both, output, ours, theirs):
    assert both("view", "--raw", "-o", output) == (ours, theirs)


def test_a_repeated_context_is_listed_once(both):
    assert both("get-contexts", "a", "a", "-o", "name") == ("a\n", "a\na\n")


def test_a_very_long_cell_does_not_widen_its_column(kubeconf, tmp_path):
    (tmp_path / "config").write_text(f"contexts: [{{name: {'a' * 300}, context: {{cluster: c}}}}]")
    header, row = kubeconf("get-contexts", "--kubeconfig=config").stdout.splitlines()
    assert len(header) < 300 and row.split() == ["a" * 300, "c"]


def test_a_timeout_in_an_unusual_form_is_refused(kubeconf):
    for timeout in (".5s", "-1s"):
        assert "not a timeout" in kubeconf("resolve", f"--request-timeout={timeout}", code=2).stderr


def test_an_absolute_plugin_path_is_cleaned(kubeconf, tmp_path):
    kubeconf("set-credentials", "u", "--exec-command=/opt/old/../login", "--kubeconfig=config")
    assert "command: /opt/login\n" in (tmp_path / "config").read_text()


def test_a_preference_goes_to_the_first_file_that_exists(kubeconf, tmp_path):
    (tmp_path / "config").write_text(CONFIG)
    kubeconf("set", "preferences.colors", "true", env={"KUBECONFIG": "gone:config"})
    assert "colors: true" in (tmp_path / "config").read_text()
    assert not (tmp_path / "gone").exists()


def test_the_old_name_of_the_default_file_is_ignored(kubeconf):
    folder = kubeconf.home / ".kube"
    folder.mkdir()
    (folder / ".kubeconfig").write_text(CONFIG)
    assert kubeconf("get-contexts", "-o", "name").stdout == ""
    assert not (folder / "config").exists()
