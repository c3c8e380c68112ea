"""Retries, timeouts and rotations, through the command, Rust and each Python client alike."""

import base64
import contextlib
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kubeconf
import kubernetes
import pytest

from peers.certificates import Authority, Pair
from peers.programs import BUILD, KUBECONF, Clock, Program
from peers.python_clients import KINDS, connecting, forget_defaults
from peers.scripted import scripted

JSON = {"Content-Type": "application/json"}
ME = (201, {"metadata": {}, "status": {"userInfo": {"username": "me"}}}, JSON)
DEFAULTS = [f"default {kind}" for kind in KINDS if "httpx" not in kind]
# A test that runs under a `Clock` hands it on to the programs that it starts.
CLOCK = {name: os.environ[name] for name in os.environ if name.startswith(("FAKETIME", "LD_PRE"))}


@contextlib.contextmanager
def command(folder, file, timeout):
    def ask():
        flags = ["--kubeconfig", file, *([f"--request-timeout={timeout}s"] if timeout else [])]
        done = Program(KUBECONF, folder)("whoami", *flags, env=CLOCK, code=None)
        return done.stderr or done.stdout.split()[3]

    yield ask


@contextlib.contextmanager
def rust(folder, file, timeout):
    def ask():
        print(file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    example, arguments = Program(BUILD / "examples/identity", folder), [timeout] if timeout else []
    with example.start(*arguments, env={"KUBECONFIG": file} | CLOCK, **pipes) as process:
        yield ask


@contextlib.contextmanager
def python(kind, file, timeout):
    def ask():
        try:
            return client.review()["username"]
        except Exception as error:
            return f"error: {error} {error.__cause__}"

    target = kubeconf.load(file).resolve(**{"request_timeout": timeout} if timeout else {})
    with connecting(kind) as connect:
        client = connect(target)
        yield ask
    forget_defaults()


def open_client(kind, folder, file, timeout=None):
    """A context with a function that gives the user's name, or else the text of an error."""
    if kind in ("command", "Rust"):
        return {"command": command, "Rust": rust}[kind](folder, file, timeout)
    return python(kind, file, timeout)


@pytest.fixture(params=["command", "Rust", *KINDS, *DEFAULTS])
def client(request, tmp_path):
    with contextlib.ExitStack() as clients:
        yield lambda *how: clients.enter_context(open_client(request.param, tmp_path, *how))


@pytest.fixture
def serve(tmp_path, config):
    """Gives a scripted server, and a kubeconfig for it."""
    ca = Authority(tmp_path)

    @contextlib.contextmanager
    def serve(script):
        with scripted(script, tls=ca.server()) as server:
            yield server, config(server.url, {"token": "t"}, certificate_authority=ca.cert)

    return serve


def test_a_post_is_sent_again_when_the_server_asks(client, serve):
    answers = [(429, "", {"Retry-After": "0"}), (503, "", {"Retry-After": "0"}), ME]
    with serve(lambda _: answers.pop(0)) as (server, file):
        assert client(file)() == "me"
    assert len(server.requests) == 3 and len({it.body for it in server.requests}) == 1


@pytest.mark.parametrize(("headers", "attempts"), [({"Retry-After": "0"}, 11), ({}, 1)])
def test_retries_end(client, serve, headers, attempts):
    with serve(lambda _: (429, "", headers)) as (server, file):
        assert "429" in client(file)()
    assert len(server.requests) == attempts


def test_no_pause_runs_past_the_timeout(client, serve):
    with serve(lambda _: (429, "", {"Retry-After": "3600"})) as (server, file):
        assert "429" in client(file, 60)()
    assert len(server.requests) == 1


def test_a_post_is_not_sent_again_after_a_lost_connection(client, serve):
    def hangs_up(_):
        raise ConnectionError

    with serve(hangs_up) as (server, file):
        assert "connection failed" in client(file)()
    assert len(server.requests) == 1


def test_the_timeout_covers_the_handshake_and_the_answer(client, serve, config):
    with serve(lambda _: None) as (_, file):
        assert "no answer within" in client(file, 0.2)()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        file = config(
            f"https://127.0.0.1:{silent.getsockname()[1]}", certificate_authority="ca.crt"
        )
        assert "no answer within" in client(file, 0.2)()


def test_the_timeout_does_not_cover_a_plugin(client, apiserver, plugin, answer, tmp_path):
    answer(token=apiserver.TOKEN)
    user = plugin("sleep 0.5; touch finished")
    client(apiserver.write_config(tmp_path / "config", user), 0.1)()
    assert (tmp_path / "finished").exists()


def print_every_clients_answer(file):
    def ask(kind):
        with open_client(kind, Path.cwd(), file) as ask:
            return ask()

    def stream():
        api = kubernetes.client.CoreV1Api(kubeconf.load(file).resolve().api_client())
        kubernetes.stream.stream(api.connect_get_namespaced_pod_exec, "x", "default")

    with ThreadPoolExecutor(9) as threads:
        streamed = threads.submit(stream)
        for answer in [*threads.map(ask, ["command", "Rust", *KINDS]), streamed.exception()]:
            print(repr(str(answer)))


def test_a_stalled_handshake_ends_without_a_timeout(config, tmp_path):
    """The limit is 30 seconds, so all clients wait at once, in a process with a fast clock."""
    modules = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    env = Clock(tmp_path, "+0 x15").env | {"PYTHONPATH": modules}
    script = "import sys, test_alike; test_alike.print_every_clients_answer(sys.argv[1])"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        file = config(url, certificate_authority=Authority(tmp_path).cert)
        done = Program(sys.executable, tmp_path)("-c", script, file, env=env)
    errors = done.stdout.splitlines()
    assert len(errors) == len(KINDS) + 3
    assert [error for error in errors if "no answer within 30.0s" not in error] == []


def test_renewed_certificate_and_token_files(client, apiserver, tmp_path):
    old, new = (apiserver.ca.client(name) for name in ("alike-old", "alike-new"))
    files = Pair(*(shutil.copy(file, tmp_path) for file in old))
    ask = client(apiserver.write_config(tmp_path / "certificate", files.user))
    assert ask() == "alike-old"
    for source, file in zip(new, files, strict=True):
        shutil.copy(source, file)
    assert ask() == "alike-new"

    (tmp_path / "token").write_text("stale")
    ask = client(apiserver.write_config(tmp_path / "config", {"tokenFile": "token"}))
    assert "does not accept your token" in ask()
    (tmp_path / "token").write_text(apiserver.TOKEN)
    assert ask() == "token-user"


def test_a_renewed_kubeconfig(client, apiserver, tmp_path):
    def write(days):
        pair = apiserver.ca.client("alike-embedded", days=days)
        data = [base64.b64encode(file.read_bytes()).decode() for file in pair]
        user = dict(zip(["client-certificate-data", "client-key-data"], data, strict=True))
        return apiserver.write_config(tmp_path / "config", user)

    ask = client(write(days=-1))
    assert "expired" in ask()
    write(days=1)
    assert ask() == "alike-embedded"


def test_a_renewed_ca_file(client, apiserver, tmp_path):
    ca = Authority(tmp_path).cert
    cluster = {"certificate-authority": str(ca)}
    ask = client(apiserver.write_config(tmp_path / "config", apiserver.admin.user, **cluster))
    assert "not from a CA that you trust" in ask()
    shutil.copy(apiserver.ca.cert, ca)
    assert ask() == "admin"


def test_a_plugin_runs_again_after_a_401(client, apiserver, plugin, answer, tmp_path):
    ask = client(apiserver.write_config(tmp_path / "config", plugin()))
    answer(token="revoked")
    assert "does not accept your token" in ask()
    answer(token=apiserver.TOKEN)
    assert ask() == "token-user"
