"""Windows programs under Wine, with a scratch prefix and no network but loopback."""

import contextlib
from pathlib import PureWindowsPath

from peers.programs import BUILD, ROOT, Program, eventually, find, has_no_network, unavailable

KUBECONF_EXE = BUILD.parent / "systems/x86_64-pc-windows-gnu/debug/kubeconf.exe"


def on_windows(path):
    """What a Windows program calls a Unix path."""
    return str(PureWindowsPath("Z:", path))


class Wine:
    """A Windows machine, whose programs `kubeconf.exe` and `other.exe` are in `folder`."""

    def __init__(self, folder):
        if not has_no_network() or not KUBECONF_EXE.exists():
            unavailable("Wine needs the Windows build, and no network: run `make test-windows`")
        self.folder, self.prefix = folder, folder / "prefix"
        self.environment = {
            "WINEPREFIX": self.prefix,
            "WINEDEBUG": "-all",
            # These would offer downloads, and write to the desktop's menus.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "LC_ALL": "C.UTF-8",
        }

    @contextlib.contextmanager
    def running(self):
        gcc, sources = Program(find("x86_64-w64-mingw32-gcc"), self.folder), ROOT / "tests/windows"
        gcc("-shared", "-o", "bcryptprimitives.dll", sources / "bcryptprimitives.c")
        gcc("-o", "other.exe", sources / "other.c")
        # The standard library's debugging symbols would be mapped at every start.
        strip = Program(find("x86_64-w64-mingw32-strip"), self.folder)
        strip("-o", "kubeconf.exe", KUBECONF_EXE)
        self.prefix.mkdir()
        # Wine's services stop with its last program. Started anew, they would hold a test's pipes.
        with self.program("other", self.folder).serving("hang") as keeper:
            try:
                log = self.folder / "wine.log"
                eventually(
                    lambda: keeper.poll() is not None or "hanging" in log.read_text(), "Wine"
                )
                assert keeper.poll() is None, log.read_text()
                yield self
            finally:
                Program(find("wineserver"), self.folder)("--kill", env=self.environment, code=None)

    def program(self, name, folder):
        return WindowsProgram(self, name if name == "cmd" else self.folder / f"{name}.exe", folder)


class WindowsProgram(Program):
    """A `Program` that Wine runs. Wine sets the variables of the home folders and PATH itself."""

    def __init__(self, wine, program, folder):
        super().__init__(find("wine"), folder)
        self._wine, self._program = wine, program

    def environment(self, extra=None):
        return super().environment(self._wine.environment | (extra or {}))

    def __call__(self, *args, **options):
        return super().__call__(self._program, *args, **options)

    def start(self, *args, **options):
        return super().start(self._program, *args, **options)
