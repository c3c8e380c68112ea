"""The library itself, through kubeconf-core/tests/driver."""

import contextlib
import json
import subprocess

from peers.certificates import Pair
from peers.programs import BUILD, Program


@contextlib.contextmanager
def driver(folder, env=None):
    """Gives a function that makes one call, such as `call("issue", user="ci", groups=[])`."""
    program = Program(BUILD / "examples/test-driver", folder)
    with program.start(
        env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def call(name, /, **arguments):
            print(json.dumps({name: arguments}, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield call
        finally:
            process.kill()


def save(issued, folder, stem="issued"):
    """Write the certificate and key that a call returned."""
    assert "error" not in issued, issued["error"]
    pair = Pair(folder / f"{stem}.crt", folder / f"{stem}.key")
    pair.cert.write_text(issued["cert"])
    pair.key.write_text(issued["key"])
    return pair
