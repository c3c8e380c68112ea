"""`status --live`, against a real API server."""

import json
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path

import kubeconf as library
import pytest

from peers.apiserver import ApiServer
from peers.certificates import Authority
from peers.programs import Clock, free_port
from peers.scripted import scripted
from peers.vault import Vault

EXEC = "client.authentication.k8s.io/v1"


def write(path, **contexts):
    """A kubeconfig with a context for each cluster and user."""
    document = {
        "clusters": [{"name": name, "cluster": it[0]} for name, it in contexts.items()],
        "users": [{"name": name, "user": it[1]} for name, it in contexts.items()],
        "contexts": [{"name": it, "context": {"cluster": it, "user": it}} for it in contexts],
    }
    path.write_text(json.dumps(document, default=str))
    return path


def by_context(rows):
    return {row["context"]: row for row in rows if "context" in row}


def plugin(script, mode="IfAvailable"):
    entry = {"apiVersion": EXEC, "command": "sh", "args": ["-c", script], "interactiveMode": mode}
    return {"exec": entry}


def answer(token):
    reply = {"apiVersion": EXEC, "kind": "ExecCredential", "status": {"token": token}}
    return f"echo '{json.dumps(reply)}'"


@pytest.fixture
def lab(apiserver):
    return {"server": apiserver.url, "certificate-authority": apiserver.ca.cert}


def test_which_of_my_contexts_work(kubeconf, apiserver, lab, tmp_path):
    other, token = Authority(tmp_path, "other"), {"token": apiserver.TOKEN}
    expected = {
        "certificate": (lab, apiserver.admin.user, "valid", ""),
        "token": (lab, token, "valid", ""),
        "plugin": (lab, plugin(answer(apiserver.TOKEN)), "valid", ""),
        "revoked": (lab, {"token": "hunter2"}, "rejected", "does not accept your token"),
        "foreign": (lab, other.client("me").user, "rejected", 'issued by "other"'),
        "nobody": (lab, {}, "rejected", "no credentials"),
        "impostor": (lab, token | {"as": "admin"}, "rejected", "cannot impersonate"),
        "logged-out": (lab, plugin("echo log in >&2; exit 1"), "rejected", "log in"),
        "expired": (lab, apiserver.ca.client("old", days=-1).user, "expired", ""),
        "down": ({"server": f"https://127.0.0.1:{free_port()}"}, token, "unreachable", "refused"),
        "rebuilt": (lab | {"certificate-authority": other.cert}, token, "unreachable", "TLS"),
        "prefix": (lab | {"server": f"{apiserver.url}/k8s"}, token, "rejected", "forbidden"),
        "serverless": ({}, token, "damaged", "server"),
    }
    env = {"KUBECONFIG": write(tmp_path / "config", **expected)}
    rows = kubeconf.json("status", "--live", "--timeout=60s", env=env, code=3)
    found = by_context(rows)
    assert {name: row["state"] for name, row in found.items()} == {
        name: case[2] for name, case in expected.items()
    }
    for name, (*_, cause) in expected.items():
        assert cause in found[name].get("reason", ""), name
    assert all(row["kind"] == "ca" for row in rows if "context" not in row)
    assert "hunter2" not in json.dumps(rows)
    said = kubeconf("whoami", "--context=foreign", env=env, code=1).stderr
    assert said == f"error: {found['foreign']['reason']}\n"

    in_python = library.status(kubeconfig=env["KUBECONFIG"], live=True, timeout=60)
    assert [row.to_dict() for row in in_python] == rows
    piped = env["KUBECONFIG"].read_text()
    rows = kubeconf.json("status", "--live", "--timeout=60s", "--kubeconfig=-", input=piped, code=3)
    assert by_context(rows)["revoked"]["state"] == "rejected" and len(rows) == len(in_python)


def test_a_server_that_takes_no_certificates(kubeconf, tmp_path):
    with ApiServer(tmp_path, client_ca=False).running() as server:
        file = server.write_config(tmp_path / "config", server.admin.user)
        rows = kubeconf.json("status", "--live", "--timeout=60s", "--kubeconfig", file, code=3)
    assert by_context(rows)["lab"]["state"] == "rejected"
    assert "does not accept your certificate" in by_context(rows)["lab"]["reason"]


def test_a_plugin_gets_no_terminal_and_is_stopped(kubeconf, apiserver, lab, tmp_path):
    quiet = f"test -t 0 || {answer(apiserver.TOKEN)}"
    file = write(
        tmp_path / "config", quiet=(lab, plugin(quiet)), asks=(lab, plugin("touch ran", "Always"))
    )
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    flags = ["--live", "--timeout=60s", "--kubeconfig", file, "-o", "json"]
    with open(ours), open(theirs) as terminal:
        process = kubeconf.start("status", *flags, stdin=terminal, stdout=subprocess.PIPE)
        found = by_context(json.loads(process.communicate()[0]))
    assert (found["quiet"]["state"], found["asks"]["state"]) == ("valid", "rejected")
    assert not (tmp_path / "ran").exists()

    write(file, waits=(lab, plugin("sleep 600")))
    rows = kubeconf.json("status", "--live", "--timeout=0.1", "--kubeconfig", file, code=3)
    assert "did not finish" in by_context(rows)["waits"]["reason"]


def test_a_silent_server_is_asked_in_one_round(kubeconf, tmp_path):
    ca = Authority(tmp_path)
    with scripted(lambda _: None, tls=ca.server()) as server:
        cluster = {"server": server.url, "certificate-authority": ca.cert}
        file = write(tmp_path / "c", **{f"c{n}": (cluster, {"token": f"t{n}"}) for n in range(99)})
        rows = kubeconf.json("status", "--live", "--timeout=1s", "--kubeconfig", file, code=3)
    assert [row["state"] for row in by_context(rows).values()] == ["unreachable"] * 99
    assert len(server.requests) <= 32


@pytest.mark.parametrize(
    ("review", "discovery", "state"),
    [
        ((404, {}), (200, {"kind": "APIVersions"}), "valid"),
        ((403, {}), (200, {"kind": "APIVersions"}), "valid"),
        ((404, {}), (403, {}), "rejected"),
        ((201, {"status": {"userInfo": {"username": "system:anonymous"}}}), None, "rejected"),
        ((200, "<html>"), (200, "<html>"), "unreachable"),
        ((503, {}), None, "unreachable"),
    ],
)
def test_other_servers_and_one_request_for_equal_contexts(
    kubeconf, tmp_path, review, discovery, state
):
    ca = Authority(tmp_path)
    with scripted(lambda it: discovery if it.path == "/api" else review, tls=ca.server()) as server:
        context = ({"server": server.url, "certificate-authority": ca.cert}, {"token": "t"})
        file = write(tmp_path / "config", a=context, b=context)
        rows = kubeconf.json("status", "--live", "--timeout=60s", "--kubeconfig", file, code=None)
    assert [row["state"] for row in by_context(rows).values()] == [state] * 2
    paths = [request.path for request in server.requests]
    assert len(paths) == len(set(paths))


def test_an_inventory_whose_issuer_the_cluster_does_not_trust(fleet, apiserver, embed):
    own = dict(fleet.issuer)
    fleet.use(apiserver)
    fleet.inventory["issuers"]["other"] = own
    fleet.inventory["clusters"]["west"] = fleet.cluster | {"group": "west", "issuer": "other"}
    fleet.inventory["services"]["west"] = {"web": {"usernames": [{"name": "web"}]}}
    fleet.apply()
    assert {row["state"] for row in fleet.report("status")} == {"valid"}
    rows = fleet.report("status", "--live", "--timeout=60s", "--problems", code=3)
    assert {(row["subject"], row["state"]) for row in rows} == {("web", "rejected")}
    assert {Path(row.get("kubeconfig", row["path"])).name for row in rows} == {
        "other__web.pem",
        "web-west.config",
    }
    metrics = library.metrics(fleet.folder / fleet.save(), live=True, timeout=60)
    assert metrics.count('state="rejected"} 1') == 2

    del fleet.inventory["services"]["west"]
    assert fleet.report("status", "--live", "--timeout=60s") == fleet.report("status")


def test_pythons_metrics_report_their_own_failure(tmp_path):
    assert 'kind="status"' in library.metrics(tmp_path / "gone.yaml").splitlines()[-1]


@pytest.mark.parametrize("given", [{"inventory": None}, {"kubeconfig": None}, {"kubeconfig": ""}])
def test_a_failed_lookup_is_not_the_users_own_kubeconfig(given):
    with pytest.raises(TypeError, match="not an empty one"):
        library.status(**given)


def test_vault_is_asked_about_its_token(fleet):
    def row(**options):
        rows = fleet.report("status", "--live", "--timeout=60s", **options)
        assert "hvs." not in json.dumps(rows)
        return next(row for row in rows if row["path"] == str(vault.token_file))

    vault = Vault(fleet.folder)
    fleet.inventory["issuers"]["vault"] = {"vault": vault.issuer()}
    fleet.inventory["services"] = {}
    fleet.apply()
    with vault.running():
        token = vault.call("auth/token/create", ttl="1h", policies=["default"])["auth"]
        vault.token_file.write_text(token["client_token"])
        end = datetime.fromisoformat(row()["not_after"].replace("Z", "+00:00"))
        assert timedelta(minutes=30) < end - datetime.now(timezone.utc) <= timedelta(hours=1)
        fleet.run("status", "--live", "--timeout=60s", "--fail-within=2h", code=3)
        assert row()["state"] == "valid"
        assert row(env=Clock(fleet.folder, "+50m").env)["state"] == "expiring"
        vault.call("auth/token/revoke", token=token["client_token"])
        assert row(code=3)["state"] == "rejected"
    assert row(code=3)["state"] == "unreachable"
