"""Refreshing an oidc id-token, beside kubectl and with an API server that trusts the issuer."""

import base64
import json
import pickle
import re
import signal
import subprocess
import threading
from urllib.parse import urlencode

import kubeconf
import pytest

from peers.apiserver import ApiServer
from peers.certificates import Authority
from peers.issuer import CLIENT, Issuer
from peers.programs import Clock, default_signals, eventually
from peers.scripted import scripted

ENV = {"KUBECONFIG": "first:config"}
RUN = ("resolve", "--run-plugin", "--raw")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder, issuer = tmp_path_factory.mktemp("oidc"), Issuer()
    issuer.ca = Authority(folder, "issuer")
    with scripted(issuer, issuer.ca.server("id")) as server:
        issuer.url = server.url
        flags = {"issuer-url": server.url, "client-id": CLIENT, "ca-file": issuer.ca.cert}
        flags = [f"--oidc-{name}={value}" for name, value in flags.items()]
        with ApiServer(folder).running(*flags, "--oidc-username-prefix=-") as api:
            token = ["--token", issuer.id_token("probe", 3600), "--server", api.url]
            probe = [*token, "--certificate-authority", api.ca.cert, "--kubeconfig=/dev/null"]
            eventually(lambda: not api.kubectl("auth", "whoami", *probe, code=None).returncode, "")
            yield issuer, api


@pytest.fixture
def issuer(servers):
    servers[0].reset()
    return servers[0]


@pytest.fixture
def log_in(tmp_path, servers, issuer):
    """Writes the user to `config`, and the rest to `first`. A setting of None is left out."""

    def write(changes=None, **login):
        settings = issuer.login(**login) | {"idp-certificate-authority": str(issuer.ca.cert)}
        settings = {key: value for key, value in (settings | (changes or {})).items() if value}
        lines = "".join(f"        {key}: {json.dumps(value)}\n" for key, value in settings.items())
        head = "# Mine.\nusers:\n- name: lab\n  user:\n    auth-provider:\n      name: oidc\n"
        (tmp_path / "config").write_text(f"{head}      config:\n{lines}")
        first = json.loads(servers[1].write_config(tmp_path / "first", {}).read_text())
        (tmp_path / "first").write_text(json.dumps(first | {"users": []}))
        return tmp_path / "config"

    return write


def saved(file, key):
    return re.search(f' {key}: "?([^"\n]*)', file.read_text())[1]


def code(cli, *args, **options):
    done = cli(*args, "-ojson", **{"env": ENV, "code": 1} | options)
    assert "zqxj" not in done.stdout + done.stderr
    return json.loads(done.stdout)["faults"][0]["code"]


@pytest.mark.parametrize("style", ["header", "form"])
@pytest.mark.parametrize("case", ["expired", "nearly", "missing", "embedded"])
def test_a_refresh_is_kubectls(cli, kubectl, issuer, log_in, style, case):
    embedded = {"idp-certificate-authority-data": base64.b64encode(issuer.ca.cert.read_bytes())}
    changes = {
        "missing": {"id-token": None},
        "embedded": {key: value.decode() for key, value in embedded.items()}
        | {"idp-certificate-authority": None, "idp-issuer-url": f"{issuer.url}/"},
    }
    issuer.style, seen = style, []
    for whoami in (lambda: kubectl("auth", "whoami", env=ENV), lambda: cli("whoami", env=ENV)):
        file = log_in(changes.get(case), seconds=5 if case == "nearly" else -60)
        before, issuer.grants = file.read_text(), []
        assert "ann" in whoami().stdout and "ann" in whoami().stdout
        assert issuer.accepts(saved(file, "refresh-token"))
        seen.append(
            [
                (it.headers["Authorization"], it.headers["Content-Type"])
                + (re.sub(b"%2F[0-9a-f]{8}", b"", it.body),)
                for it in issuer.grants
            ]
        )
    assert seen[0] == seen[1] and len(seen[0]) == {"header": 1, "form": 2}[style]
    others = [re.sub(".*-token: .*\n", "", text) for text in (before, file.read_text())]
    assert others[0] == others[1]
    assert "ann" in kubectl("auth", "whoami", env=ENV).stdout


def test_processes_spend_a_refresh_token_once(cli, issuer, log_in):
    log_in()
    callers = [cli.start("whoami", env=ENV, stdout=subprocess.DEVNULL) for _ in range(8)]
    assert [caller.wait() for caller in callers] == [0] * 8 and len(issuer.grants) == 1


def test_a_target_reads_the_file_again(cli, issuer, log_in, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", ENV["KUBECONFIG"])
    file = log_in()
    one, two, three = (kubeconf.load().resolve() for _ in range(3))
    assert "token" not in cli.json("resolve", "--raw", env=ENV) and not issuer.grants
    assert one.whoami().username == two.whoami().username == "ann"
    assert cli.json(*RUN, env=ENV)["token"] == saved(file, "id-token") and len(issuer.grants) == 1
    log_in(user="bob", seconds=3600)
    with pytest.raises(kubeconf.Error) as raised:
        three.whoami()
    assert raised.value.faults[0].code == "changed-meanwhile"


def test_nothing_is_spent_unless_it_can_be_saved(cli, issuer, log_in, tmp_path):
    file = log_in({"idp-certificate-authority": None})
    assert code(cli, *RUN, "--untrusted", "--certificate-authority", issuer.ca.cert) == "expired"
    assert code(cli, *RUN) == "tls-failed"
    log_in()
    piped = {"input": cli("view", "--raw", env=ENV).stdout}
    assert code(cli, *RUN, "--kubeconfig=-", **piped) == "expired"
    assert code(cli, *RUN, "--kubeconfig=/dev/stdin", **piped) == "expired"
    query = json.dumps({"config_paths": json.dumps(["first", "config"])})
    assert "--run-plugin" in cli("resolve", "--external", input=query, code=1).stderr
    file.chmod(0o400)
    assert code(cli, *RUN) == "permission-denied" and not issuer.grants


@pytest.mark.parametrize("style", ["header", "form"])
def test_a_refusal_gives_the_issuers_reason(cli, issuer, log_in, style):
    issuer.style, file = style, log_in({"refresh-token": "zqxj-spent"})
    before = file.read_text()
    assert code(cli, "whoami") == "expired" and file.read_text() == before
    assert "invalid_grant" in cli("whoami", env=ENV, code=1).stderr


def test_other_answers(cli, issuer, log_in):
    file = log_in()
    issuer.alter = lambda tokens: (200, tokens | {"id_token": None})
    assert code(cli, "whoami") == "unusable-credential"
    kept = saved(file, "refresh-token")
    assert issuer.accepts(kept)
    issuer.alter = lambda tokens: (200, urlencode(tokens | {"refresh_token": ""}))
    assert "ann" in cli("whoami", env=ENV).stdout and saved(file, "refresh-token") == kept


def test_discovery_may_be_redirected_but_not_to_http(cli, issuer, log_in):
    moved = {"Location": f"{issuer.url}/.well-known/openid-configuration"}
    with scripted(lambda _: (302, "", moved), issuer.ca.server("other")) as other:
        log_in({"idp-issuer-url": other.url})
        cli(*RUN, env=ENV)
        with scripted(issuer) as plain:
            other.answer = lambda _: (200, {"token_endpoint": f"{plain.url}/token?a=b"})
            log_in({"idp-issuer-url": other.url})
            assert code(cli, *RUN) == "request-refused" and not plain.requests


def test_a_change_during_the_refresh_is_kept(cli, issuer, log_in):
    file = log_in()

    def write_without_a_lock(tokens):
        file.write_text(file.read_text() + "# Later.\n")
        return 200, tokens

    issuer.alter = write_without_a_lock
    cli("whoami", env=ENV)
    assert issuer.accepts(saved(file, "refresh-token")) and "# Later." in file.read_text()


def test_tokens_that_could_not_be_saved_are_saved_next_time(issuer, log_in, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", ENV["KUBECONFIG"])
    file = log_in()
    target = kubeconf.load().resolve()
    issuer.alter = lambda tokens: file.chmod(0o400) or (200, tokens)
    with pytest.raises(kubeconf.Error):
        target.whoami()
    file.chmod(0o600)
    assert target.whoami().username == "ann" and len(issuer.grants) == 1
    assert issuer.accepts(saved(file, "refresh-token"))


@pytest.mark.parametrize("command", [["whoami"], RUN])
def test_a_signal_waits_until_the_new_tokens_are_saved(cli, issuer, log_in, command):
    file, answer = log_in(), threading.Event()
    issuer.alter = lambda tokens: answer.wait() and (200, tokens)
    process = cli.start(*command, env=ENV, preexec_fn=default_signals)
    eventually(lambda: issuer.grants, "the grant")
    process.send_signal(signal.SIGINT)
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
    finally:
        answer.set()
    assert process.wait() == -signal.SIGINT and issuer.accepts(saved(file, "refresh-token"))


@pytest.mark.parametrize("how", ["cancelled", "interrupted"])
def test_python_saves_the_refresh_of_a_request_that_it_gave_up(python, issuer, log_in, how):
    file, answer = log_in(), threading.Event()
    issuer.alter = lambda tokens: answer.wait() and (200, tokens)
    cancelled = """
        import asyncio, sys
        async def main():
            async with kubeconf.load().resolve().async_httpx_client() as http:
                request = asyncio.ensure_future(http.get("/api"))
                await asyncio.to_thread(sys.stdin.read)
                request.cancel()
        asyncio.run(main())
        print(flush=True)
    """
    interrupted = """
        import os, signal, sys, threading
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        ask = lambda: sys.stdin.read() or os.kill(os.getpid(), signal.SIGUSR1)
        threading.Thread(target=ask).start()
        try:
            kubeconf.load().resolve().httpx_client().get("/api")
        except KeyboardInterrupt:
            print(flush=True)
    """
    source = python.arguments(cancelled if how == "cancelled" else interrupted)
    with python.start(*source, env=ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: issuer.grants, "the grant")
            process.stdin.close()
            assert process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
        finally:
            answer.set()
    assert process.returncode == 0 and issuer.accepts(saved(file, "refresh-token"))
    assert list(file.parent.glob("*.lock")) == []


def test_an_unpickled_target_saves_its_refresh_and_an_export_spends_none(issuer, log_in, kubectl):
    file = log_in(seconds=-60)
    target = pickle.loads(pickle.dumps(kubeconf.load(["first", file]).resolve()))
    with target.kubeconfig_file() as path:
        assert "ann" in kubectl("auth", "whoami", "--kubeconfig", path).stdout
        assert "refresh" not in path.read_text()
    assert len(issuer.grants) == 1 and issuer.accepts(saved(file, "refresh-token"))


@pytest.mark.parametrize("is_in_time", [True, False])
def test_a_slow_grant_is_waited_for_three_minutes(cli, issuer, log_in, tmp_path, is_in_time):
    file, clock, answer = log_in(), Clock(tmp_path), threading.Event()
    issuer.alter = lambda tokens: answer.wait() and (200, tokens)
    with cli.start(*RUN, env=ENV | clock.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: issuer.grants, "the grant")
            clock.set("+120" if is_in_time else "+181")
            if is_in_time:
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.5)
            else:
                assert "no answer within" in process.communicate(timeout=60)[1]
        finally:
            answer.set()
    assert (process.returncode == 0) == is_in_time
    assert issuer.accepts(saved(file, "refresh-token")) == is_in_time


@pytest.mark.parametrize("bobs", [{}, {"id-token": None}])
def test_a_target_keeps_to_its_first_subject(issuer, log_in, monkeypatch, bobs):
    monkeypatch.setenv("KUBECONFIG", ENV["KUBECONFIG"])
    log_in({"id-token": None})
    target = kubeconf.load().resolve()
    # This token is at its end at once, so the next request reads the file again.
    issuer.alter = lambda tokens: (200, tokens | {"id_token": issuer.id_token("ann", 10)})
    target.to_kubeconfig()
    issuer.reset()
    for same in (target, pickle.loads(pickle.dumps(target))):
        file = log_in(bobs, user="bob", seconds=3600)
        with pytest.raises(kubeconf.Error) as raised:
            same.whoami()
        assert raised.value.faults[0].code == "changed-meanwhile"
        assert issuer.accepts(saved(file, "refresh-token"))
    log_in()
    assert target.whoami().username == "ann"


def test_a_new_token_that_looks_expired_points_at_the_clock(cli, issuer, log_in):
    issuer.alter = lambda tokens: (200, tokens | {"id_token": issuer.id_token("ann", -600)})
    file = log_in()
    assert "check that clock" in cli(*RUN, env=ENV, code=1).stderr
    assert issuer.accepts(saved(file, "refresh-token"))
