"""`whoami` and `wait`."""

import base64
import json
import subprocess

import pytest

from peers.apiserver import ApiServer
from peers.certificates import Authority
from peers.programs import eventually, free_port
from peers.scripted import scripted


@pytest.fixture(params=[["whoami"], ["wait", "--timeout=0"]], ids=["whoami", "wait"])
def failure(request, kubeconf):
    """The error of either command."""
    return lambda config, *flags: (
        kubeconf(*request.param, "--kubeconfig", config, *flags, code=1).stderr
    )


def test_whoami_says_what_kubectl_says(kubeconf, kubectl, real, apiserver):
    for user, flags in [
        (apiserver.ca.client("who", ["view", "deploy"]).user, []),
        ({}, ["--token", apiserver.TOKEN]),
        (apiserver.admin.user, ["--as", "zoë", "--as-group", "a"]),
    ]:
        flags = ["--kubeconfig", real(user), *flags]
        theirs = kubectl.json("auth", "whoami", *flags)["status"]["userInfo"]
        assert kubeconf.json("whoami", *flags) == theirs
        assert kubeconf("whoami", *flags).stdout == kubectl("auth", "whoami", *flags).stdout


def test_name_lookup(failure, config):
    # DNS cannot carry a label this long, so the lookup fails without a query.
    host = f"{'x' * 64}.invalid"
    for scheme in ("http", "https"):
        error = failure(config(f"{scheme}://{host}", insecure_skip_tls_verify=True))
        assert "name lookup failed" in error


def test_connection(failure, config):
    assert "connection failed: refused" in failure(config(f"http://127.0.0.1:{free_port()}"))
    with scripted(lambda _: None) as server:
        error = failure(config(server.url), "--request-timeout=200ms")
    assert "connection failed: no answer within 200" in error


def test_tls(failure, real, config, ca):
    error = failure(real(certificate_authority=ca.cert))
    assert "TLS failed: the server's certificate is not from a CA that you trust" in error
    error = failure(real(tls_server_name="other.test"))
    assert 'not valid for name "other.test"' in error and "api.test" in error
    with scripted(None, ca.server(days=-1)) as expired, scripted(None) as plain:
        error = failure(config(expired.url, certificate_authority=ca.cert))
        assert "TLS failed: the server's certificate expired on 20" in error
        with_tls = config(plain.url.replace("http", "https"), certificate_authority=ca.cert)
        assert "TLS failed: the server does not speak TLS" in failure(with_tls)


def test_authentication(failure, real, apiserver, plugin, tmp_path):
    claims = base64.urlsafe_b64encode(b'{"exp": 1000000000}').decode().rstrip("=")
    for user, cause in [
        (apiserver.ca.client("late", days=-1).user, "your certificate expired on 20"),
        (apiserver.ca.server("not-a-client").user, "your certificate's usages lack client"),
        (
            Authority(tmp_path, "foreign").client("ci").user,
            'the server does not accept your certificate for "ci", issued by "foreign"',
        ),
        ({"token": "hunter2"}, "the server does not accept your token"),
        ({"token": f"hunter2.{claims}.x"}, "your token expired on 2001-09-09T01:46:40Z"),
        (plugin.user("exit 7"), "the "),
    ]:
        error = failure(real(user))
        assert f"authentication failed: {cause}" in error
        assert "hunter2" not in error
    assert "exit status: 7" in error


def test_whoami_without_credentials(kubeconf, real):
    error = kubeconf("whoami", "--kubeconfig", real(), code=1).stderr
    assert "authentication failed: you sent no credentials" in error


def test_a_server_that_is_not_kubernetes(failure, config):
    with scripted(lambda _: (200, "<html>It works</html>")) as server:
        assert "check that the URL is that of an API server" in failure(config(server.url))


def test_readiness_names_the_failing_checks(kubeconf, config):
    body = (
        "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed\nreadyz check failed"
    )
    with scripted(lambda _: (500, body)) as server:
        done = kubeconf("wait", "--kubeconfig", config(server.url), "--timeout=2s", code=1)
    cause = "readiness failed: the server's own checks fail: etcd, informer-sync"
    assert done.stderr.splitlines() == [
        f"waiting for {server.url}: {cause}",
        f"error: {server.url} is not ready after 2s: {cause}",
    ]


def test_successes_must_come_in_a_row(kubeconf, config):
    statuses = [403, 500, 200, 200, 401, 200, 503, 200, 200, 200]
    with scripted(lambda _: (statuses.pop(0), "ok")) as server:
        flags = ["--kubeconfig", config(server.url), "--count=3", "--interval=10ms"]
        assert kubeconf.json("wait", *flags)["checks"] == 10
    assert statuses == []


def test_wait_pauses_as_long_as_it_is_asked_to(kubeconf, config):
    statuses = [429, 200]
    with scripted(lambda _: (statuses.pop(0), "ok", {"Retry-After": 1})) as server:
        kubeconf("wait", "--kubeconfig", config(server.url), "--interval=1ms")
    assert server.requests[1].time - server.requests[0].time >= 1


def add_nodes(apiserver, numbers, is_ready):
    status = {"conditions": [{"type": "Ready", "status": str(is_ready)}]}
    node = {"apiVersion": "v1", "kind": "Node", "status": status}
    nodes = [node | {"metadata": {"name": f"wait-{number:03}"}} for number in numbers]
    apiserver.kubectl("create", "--validate=false", "-f-", input="\n".join(map(json.dumps, nodes)))


@pytest.fixture
def with_nodes(apiserver):
    yield apiserver
    apiserver.kubectl("delete", "--raw", "/api/v1/nodes")


def test_ready_nodes(kubeconf, with_nodes):
    add_nodes(with_nodes, range(251), False)
    add_nodes(with_nodes, [251, 252], True)
    wait = ["wait", "--kubeconfig", with_nodes.admin_config, "--timeout=0"]
    assert kubeconf(*wait, "--nodes=2").stdout == f"{with_nodes.url} is ready\n"
    error = kubeconf(*wait, "--nodes=3", code=1).stderr
    assert "readiness failed: 2 of 253 nodes are ready" in error
    assert "forbidden" in kubeconf(*wait, "--nodes=1", "--as=nobody", code=1).stderr


@pytest.mark.parametrize("verbs", ["list,watch", "list"])
def test_nodes_are_watched_if_that_is_allowed(verbs, kubeconf, with_nodes):
    name = f"nodes-{len(verbs)}"
    with_nodes.kubectl("create", "clusterrole", name, f"--verb={verbs}", "--resource=nodes")
    with_nodes.kubectl(
        "create", "clusterrolebinding", name, f"--clusterrole={name}", f"--user={name}"
    )
    flags = ["--kubeconfig", with_nodes.admin_config, f"--as={name}", "--nodes=2", "-ojson"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    eventually(
        lambda: "0 of 0" in kubeconf("wait", *flags, "--timeout=0", code=1).stderr, "the role"
    )
    with kubeconf.start("wait", *flags, "--timeout=100s", **pipes) as waiting:
        for count, change in [
            ("0 of 0", lambda: add_nodes(with_nodes, [1], True)),
            ("1 of 1", lambda: with_nodes.kubectl("delete", "node", "wait-001")),
            ("0 of 0", lambda: add_nodes(with_nodes, [1, 2], True)),
        ]:
            assert any(count in line for line in waiting.stderr)
            change()
        checks = json.load(waiting.stdout)["checks"]
    assert (checks == 2) == ("watch" in verbs)


def test_lists_of_nodes_back_off_without_a_watch(kubeconf, config):
    def answer(request):
        return (403, "") if "watch" in request.path else (200, {"items": []})

    with scripted(answer) as server:
        flags = ["--kubeconfig", config(server.url), "--interval=1ms", "--timeout=3s"]
        kubeconf("wait", *flags, "--nodes=1", code=1)
    assert 1 <= sum("limit" in request.path for request in server.requests) <= 4


def test_wait_outlasts_the_start_of_a_real_server(kubeconf, tmp_path):
    server = ApiServer(tmp_path)
    flags = ["--kubeconfig", server.admin_config]
    with kubeconf.start("wait", *flags, stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert "connection failed: refused" in waiting.stderr.readline()
            with server.running():
                assert waiting.wait(timeout=60) == 0
        finally:
            waiting.kill()


def test_wait_runs_a_plugin_once_and_does_not_outlast_it(kubeconf, real, plugin, apiserver):
    config = real(plugin.answer(token=apiserver.TOKEN).user())
    kubeconf("wait", "--kubeconfig", config, "--count=3", "--interval=10ms")
    assert len(plugin.runs) == 1
    error = kubeconf(
        "wait", "--kubeconfig", real(plugin.user("exec sleep 600")), "--timeout=1", code=1
    ).stderr
    assert "authentication failed: the credential plugin has not answered" in error
