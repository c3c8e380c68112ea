"""Completion and the prompt, by pressing keys in an interactive shell on a terminal."""

import pytest

from peers.terminal import PROMPT, terminal_of


@pytest.fixture
def terminal(shell, setup):
    line, env = setup
    with terminal_of(shell, env) as terminal:
        terminal.enter(f"PS1='{PROMPT}'; {line}")
        yield terminal


@pytest.fixture
def completed(terminal):
    for command in ("kube_env", "kubeconf"):
        terminal.enter(f"{command}() {{ printf '%s\\n' \"$@\" > arguments; }}")
    return terminal.completed


def test_commands_and_flags(completed):
    assert completed("kubeconf li\t--expi\t") == ["lint", "--expires-within"]


def test_awkward_names_stay_text(completed, apply, tmp_path):
    names = [
        "shop",
        "z b",
        "b'c",
        'c"d',
        "d$(touch ran)",
        "e*",
        "-f",
        "h!h",
        "i@j=k",
        "lé",
    ]
    apply(*names, "g`touch ran`")
    (tmp_path / "shop").mkdir()
    (tmp_path / "east").touch()
    for name in names:
        assert completed(f"kube_env {name[0]}\tl\t") == [name, "live-1"]
    for keys, name in [("z\\ ", "z b"), ("'z ", "z b"), ('"z ', "z b"), ("i@j", "i@j=k")]:
        assert completed(f"kube_env {keys}\te\t") == [name, "east"]
    # After a backtick, even an escaped one, bash calls no completion function.
    assert completed("kube_env g\t") == ["g`touch ran`"]
    assert completed("kube_env 'd\te\t") == ["d$(touch ran)", "east"]


def test_an_open_shell_follows_each_apply(completed, apply):
    assert completed("kube_env sh\t") == ["sh"]
    apply("shop")
    assert completed("kube_env sh\t") == ["shop"]
    assert completed("kube_env shop east l\t") == ["shop", "east", "l"]
    apply("shop", "web", absent=["shop"])
    assert completed("kube_env sh\t") == ["sh"]
    assert completed("kube_env w\t") == ["web"]


def test_the_prompt_shows_a_name_as_it_is(terminal, apply, shell):
    apply("%n$(touch ran)")
    if shell.path.name == "zsh":
        terminal.enter("setopt prompt_subst")
    terminal.enter("PS1='$(kube_env_prompt)'$PS1")
    assert "[%n$(touch ran)/east] ready> " in terminal.enter("kube_env '%n$(touch ran)' east")
