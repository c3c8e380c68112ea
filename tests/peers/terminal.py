"""An interactive shell on a terminal, for pressing keys in."""

import contextlib
import fcntl
import os
import pty
import select
import termios

from peers.programs import eventually

PROMPT = "ready> "
FLAGS = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


class Terminal:
    def __init__(self, keyboard, folder):
        self.keyboard, self.folder = keyboard, folder

    def enter(self, keys):
        """Types a line, and returns what the screen shows up to the next prompt."""
        os.write(self.keyboard, f"{keys}; echo done'4'2\n".encode())
        screen = bytearray()

        def is_back():
            while select.select([self.keyboard], [], [], 0)[0]:
                screen.extend(os.read(self.keyboard, 65536))
            return PROMPT.encode() in screen.partition(b"done42")[2]

        eventually(is_back, f"the prompt after {keys!r}", seconds=30)
        return screen.decode()

    def completed(self, keys):
        """The arguments that a command gets once the tabs in `keys` have done their work."""
        self.enter(keys)
        return (self.folder / "arguments").read_text().splitlines()


@contextlib.contextmanager
def terminal_of(shell, env):
    """The first line that is entered must set the prompt to PROMPT."""
    keyboard, device = pty.openpty()
    termios.tcsetwinsize(device, (50, 500))
    env = env | {"TERM": "dumb", "LC_ALL": "C.UTF-8"}
    options = {"stdin": device, "stdout": device, "stderr": device, "start_new_session": True}
    options["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    process = shell.start(*FLAGS[shell.path.name], "-i", env=env, **options)
    try:
        yield Terminal(keyboard, shell.folder)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(device)
