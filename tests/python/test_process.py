"""Imports, threads, signals, forks and kills."""

import fcntl
import json
import os
import signal
import subprocess
import threading

import kubeconf
import pytest

from peers.certificates import Authority
from peers.programs import ROOT, eventually
from peers.scripted import scripted

REQUESTS = [
    "httpx_client().get('/')",
    "api_client().rest_client.request('GET', kubeconf.load('config').resolve().server)",
]


def test_reading_a_kubeconfig_imports_almost_nothing(python, config):
    config("https://a.test", {"token": "t"})
    code = """
import os, sys
before = set(sys.modules)
import kubeconf
assert kubeconf.load("config").resolve().token == "t"
print(*sorted(set(sys.modules) - before))
"""
    imported = python("-S", "-c", code).stdout.split()
    assert imported == ["__future__", "kubeconf", "kubeconf._loading", "kubeconf._native"]


def test_everything_public_is_there_and_documented():
    # A Literal has neither a name nor a docstring of its own.
    for name in set(kubeconf.__all__) - {"FaultCode"}:
        public = getattr(kubeconf, name)
        assert public.__name__ == name and public.__doc__
        for key, member in vars(public).items():
            assert key.startswith("_") or member is None or member.__doc__, (name, key)


def has_ended(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


def interrupt(python, code, is_waiting):
    """Sends Ctrl-C, from another of its threads, to `code` once it waits."""
    watcher = """
import os, signal, sys, threading
ask = lambda: sys.stdin.readline() and os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=ask, daemon=True).start()
"""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with python.start(*python.arguments(watcher + code), **pipes) as process:
        try:
            eventually(lambda: process.poll() is not None or is_waiting(), "the call to wait")
            errors = process.communicate("now\n", timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT and "kubeconf." not in errors.splitlines()[-1], (
        errors
    )


@pytest.mark.parametrize("call", ["token", "whoami()", "wait()", "ssl_context()", *REQUESTS])
def test_ctrl_c_stops_a_plugin(python, config, plugin, call, tmp_path):
    runs = tmp_path / "runs"
    with scripted(lambda _: None, tls=Authority(tmp_path).server()) as server:
        config(server.url, plugin("exec sleep 600"), **{"certificate-authority": "ca.crt"})
        code = f"kubeconf.load('config').resolve().{call}"
        interrupt(python, code, lambda: runs.exists() and runs.read_text())
    if call in REQUESTS:
        # Such a request is cancelled without waiting for its plugin's end.
        eventually(lambda: has_ended(int(runs.read_text())), "the plugin to end")
    assert has_ended(int(runs.read_text()))


@pytest.mark.parametrize("call", ["whoami()", "wait()", *REQUESTS])
def test_ctrl_c_stops_a_request(python, config, call):
    with scripted(lambda _: None) as server:
        config(server.url, {})
        code = f"kubeconf.load('config').resolve(request_timeout=600).{call}"
        interrupt(python, code, lambda: server.requests)


@pytest.mark.parametrize("call", ["issue", "apply"])
def test_ctrl_c_stops_a_remote_signer(python, call, tmp_path):
    (tmp_path / "key").write_text("00")
    with scripted(lambda _: None) as server:
        signer = {"url": server.url, "auth_key_file": "key"}
        inventory = {
            "version": 1,
            "output_dir": "out",
            "include_admin": True,
            "issuers": {"corp": {"cfssl": signer | {"timeout": "10m"}}},
            "clusters": {"east": {"server": "https://a.test", "issuer": "corp"}},
        }
        code = {
            "issue": f"kubeconf.CfsslSigner(**{signer}, timeout=99).issue('ci', [], lifetime='1h')",
            "apply": f"kubeconf.plan({inventory}).apply()",
        }
        interrupt(python, code[call], lambda: server.requests)


def test_ctrl_c_inside_an_edit_leaves_no_lock(python, tmp_path):
    code = "with kubeconf.edit('kube/c') as it: it.set_context('a'); __import__('time').sleep(600)"
    interrupt(python, code, (tmp_path / "kube/c.lock").is_symlink)
    assert not (tmp_path / "kube").exists()


@pytest.mark.parametrize(
    "call",
    [
        "kubeconf.plan('inventory')",
        "kubeconf.edit('config', lock_timeout=600).__enter__()",
        "kubeconf.Files('config', lock_timeout=600).set_context('a')",
    ],
)
def test_ctrl_c_stops_a_wait_for_a_lock(python, inventory, call, tmp_path):
    inventory["services"]["main"]["shop"]["usernames"] = [{"name": f"u{n}"} for n in range(300)]
    (tmp_path / "inventory").write_text(json.dumps(inventory, default=str))
    kubeconf.plan("inventory").apply()
    with open("out/.kubeconf-lock") as lock, kubeconf.edit("config"):
        fcntl.flock(lock, fcntl.LOCK_EX)
        code = f"threading.Timer(1, os.mkdir, ['waits']).start(); {call}"
        interrupt(python, code, (tmp_path / "waits").exists)
    assert not list(tmp_path.glob("*config*"))


@pytest.mark.skipif(
    not os.path.isdir("/proc/self/task"), reason="threads are listed on Linux alone"
)
def test_a_call_that_is_interrupted_leaves_no_thread(python, config, plugin, tmp_path):
    with scripted(lambda _: None, tls=Authority(tmp_path).server()) as server:
        user = plugin("kill -USR1 $PPID; exec sleep 600")
        config(server.url, user, **{"certificate-authority": "ca.crt"})
        python.run("""
            import contextlib, os, signal, time
            signal.signal(signal.SIGUSR1, signal.default_int_handler)
            with contextlib.suppress(KeyboardInterrupt):
                kubeconf.load("config").resolve().wait()
            # A thread that has been joined is still listed for a moment.
            while len(os.listdir("/proc/self/task")) > 1:
                time.sleep(0.01)
        """)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="this reads Linux's /proc")
def test_clients_share_one_thread_open_no_port_and_patch_nothing_before_a_stream(python, apiserver):
    python.run(f"""
        import kubernetes, os, socket, stat, websocket
        target = kubeconf.load("{apiserver.admin_config}").resolve()
        assert len(os.listdir("/proc/self/task")) == 1
        apis = [kubernetes.client.CoreV1Api(target.api_client()) for _ in range(3)]
        assert all(api.list_namespace().items for api in apis)
        assert kubernetes.stream.ws_client.WebSocket is websocket.WebSocket
        names = [open(f"{{it.path}}/comm").read() for it in os.scandir("/proc/self/task")]
        assert names.count("kubeconf\\n") == 1, names
        for entry in list(os.scandir("/dev/fd")):
            if os.path.exists(entry) and stat.S_ISSOCK(entry.stat().st_mode):
                with socket.socket(fileno=os.dup(int(entry.name))) as each:
                    assert not each.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
    """)


def test_a_watch_outlives_the_child_of_a_fork(python, apiserver):
    python.run(f"""
        import os, sys
        http = kubeconf.load("{apiserver.admin_config}").resolve().httpx_client()
        path = "/api/v1/namespaces/default/configmaps"
        query = "watch=1&resourceVersion=0&fieldSelector=metadata.name=forked"
        with http.stream("GET", path + "?" + query) as watch:
            if not os.fork():
                assert http.get("/readyz").is_success
                sys.exit()
            assert os.wait()[1] == 0
            http.post(path, json={{"metadata": {{"name": "forked"}}}}).raise_for_status()
            assert "ADDED" in next(watch.iter_lines())
    """)


def test_a_plugin_ends_when_python_is_killed(python, config, plugin):
    config("https://a.test", plugin("kill $PPID; sleep 600"))
    # This returns only when nothing holds the output's pipes.
    code = "kubeconf.load('config').resolve().token"
    python.run(code, code=-signal.SIGTERM, start_new_session=True)


def test_a_world_readable_file_becomes_private_for_its_first_secret(tmp_path):
    (tmp_path / "shared").touch()
    (tmp_path / "shared").chmod(0o644)
    options = {"server": "https://a.test", "token": "t", "into": "shared"}
    [warning] = kubeconf.generate("a.test", **options).outcome.warnings
    assert "0600" in warning and (tmp_path / "shared").stat().st_mode & 0o777 == 0o600


def test_threads_share_one_run_of_a_plugin(config, plugin, answer, tmp_path):
    answer(token="t")
    user = plugin("until [ -e go ]; do sleep 0.01; done")
    target, tokens = kubeconf.load(config("https://a.test", user)).resolve(), []
    threads = [threading.Thread(target=lambda: tokens.append(target.token)) for _ in range(4)]
    for thread in threads:
        thread.start()
    eventually((tmp_path / "runs").exists, "the plugin")
    (tmp_path / "go").touch()
    for thread in threads:
        thread.join()
    assert tokens == ["t"] * 4 and len((tmp_path / "runs").read_text().split()) == 1


def test_everything_works_on_both_sides_of_a_fork(python, apiserver):
    python.run(f"""
        import kubernetes, os, sys
        target = kubeconf.load("{apiserver.admin_config}").resolve()
        api = kubernetes.client.CoreV1Api(target.api_client())
        def work(out):
            report = kubeconf.plan("{ROOT}/kubeconf-cli/examples/inventory.yaml", out=out).apply()
            assert report.changes and target.whoami().username == "admin"
            assert all(api.list_namespace().items for _ in range(10))
        work("before")
        with kubeconf.edit("config") as document:
            child = os.fork()
            work(f"after-{{child}}")
            if not child:
                sys.exit()
            assert os.wait()[1] == 0 and os.path.islink("config.lock")
    """)


def test_a_process_that_holds_a_plugins_pipes_costs_nothing(python, config, plugin, answer):
    # The plugin's child holds them here, as the child of a fork by another thread may.
    answer(token="t")
    config("https://a.test", plugin("until [ -e go ]; do sleep 0.1; done &"))
    python.run("""
        import os, time
        held = lambda: [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]
        before = held()
        try:
            assert [kubeconf.load("config").resolve().token for _ in range(2)] == ["t", "t"]
            while held() != before:
                time.sleep(0.02)
        finally:
            open("go", "w")
    """)


def test_the_child_of_a_fork_cannot_finish_an_edit(python):
    python.run("""
        import os
        try:
            with kubeconf.edit("new/config") as document:
                document.set_context("a")
                if os.fork():
                    assert os.wait()[1] == 7 << 8 and not os.path.exists("new/config")
                    assert os.path.islink("new/config.lock")
        except kubeconf.LockedError:
            os._exit(7)
        assert os.listdir("new") == ["config"]
    """)


def test_no_key_reaches_the_disk(python, apiserver, tmp_path):
    flat = kubeconf.load(apiserver.admin_config).to_yaml(flatten=True)
    code = """
        import kubernetes, os, sys
        def no_writing(event, arguments):
            if event == "open" and isinstance(arguments[0], (str, bytes)):
                assert not arguments[2] & (os.O_WRONLY | os.O_RDWR), arguments
        sys.dont_write_bytecode = True
        sys.addaudithook(no_writing)
        target = kubeconf.load(sys.stdin.buffer.read()).resolve()
        client, context = target.api_client(), target.ssl_context()
        assert kubernetes.client.CoreV1Api(client).list_namespace().items
        os.kill(os.getpid(), 9)
    """
    python.run(code, input=flat, env={"TMPDIR": tmp_path}, code=-signal.SIGKILL)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
