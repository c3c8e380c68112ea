import pytest

from peers.wine import Wine, on_windows


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    with Wine(tmp_path_factory.mktemp("wine")).running() as running:
        yield running


@pytest.fixture
def windows(wine, tmp_path):
    """The Windows build of the command. `kubeconf` stays the Linux one."""
    return wine.program("kubeconf", tmp_path)


@pytest.fixture
def other(wine, tmp_path):
    return wine.program("other", tmp_path)


@pytest.fixture
def batch(wine, tmp_path):
    """Runs the command from a batch file that first sets these variables. "" unsets one."""

    def run(arguments, code=0, **variables):
        lines = ["@echo off", *(f"set {name}={value}" for name, value in variables.items())]
        lines += [f"{on_windows(wine.folder)}\\kubeconf.exe {arguments}", "exit %ERRORLEVEL%"]
        (tmp_path / "run.cmd").write_text("\r\n".join(lines) + "\r\n")
        return wine.program("cmd", tmp_path)("/c", "run.cmd", code=code)

    return run
