"""A change is tried against the cluster before it replaces a kubeconfig that works."""

import json
import sys
import time
from pathlib import Path

import pytest

from peers.certificates import Authority
from peers.programs import PYTHON_SOURCE, Program, find, free_port
from peers.proxy import proxy
from peers.scripted import scripted

CONFIG, SHOP = "shop-east.config", ("shop", {"view"})
OTHER_CA = {"cert": "ca.crt", "key": "ca.key"}
REVIEW = 201, {"status": {"userInfo": {"username": "someone"}}}


def dead_address():
    return f"https://127.0.0.1:{free_port()}"


def switch_issuer(fleet):
    fleet.inventory["issuers"]["next"] = {"local": OTHER_CA}
    fleet.cluster["issuer"] = "next"


# Each has the words for its change, and for the server's answer.
MISTAKES = {
    "server": (lambda it: it.cluster.update(server=dead_address()), "server https", "refused"),
    "fragment": (lambda it: it.cluster.update(server=it.cluster["server"] + "/#/a"), "server", ""),
    "ca": (lambda it: it.cluster.update(ca="ca.crt"), "trust in the CA", "not from a CA"),
    "name": (lambda it: it.cluster.update(tls_server_name="a.test"), "→ a.test", "TLS failed"),
    "proxy": (lambda it: it.cluster.update(proxy_url=dead_address()), "proxy-url", "refused"),
    "issuer's ca": (lambda it: it.issuer.update(local=OTHER_CA), '"prod"', "does not accept"),
    "issuer": (switch_issuer, 'changed issuer, "next"', "does not accept"),
}


@pytest.mark.parametrize(("mistake", "change", "answer"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_held_on_every_run_until_it_is_undone(
    fleet, embed, apiserver, whoami, mistake, change, answer
):
    fleet.use(apiserver)
    fleet.apply()
    sound = json.loads(json.dumps(fleet.inventory))
    mistake(fleet)
    (check,) = fleet.report("plan")["checks"]
    assert check.startswith('2 kubeconfigs of the cluster "east": ') and change in check
    assert "checks" not in fleet.report("plan", "--offline")

    for flags in (["--prune"], ["--adopt", "--rotate-keys", "--quiet"], [])[:: 2 if embed else 1]:
        before = fleet.contents()
        (failure,) = fleet.report("apply", *flags, code=1)["failures"]
        assert (failure["code"], failure["keys"]) == ("would-lock-out", ["clusters", "east"])
        assert all(words in failure["message"] for words in (CONFIG, change, answer))
        assert "--offline" in failure["remedy"]
        assert "--rotate-keys" in flags or fleet.contents() == before
        assert whoami(CONFIG) == SHOP

    fleet.inventory = sound
    assert all("pki/" in file for file in fleet.apply())
    assert fleet.orphans() == set() and whoami(CONFIG) == SHOP


def test_the_rest_goes_ahead_and_held_files_are_renewed_and_repaired(fleet, apiserver, whoami):
    fleet.use(apiserver)
    fleet.inventory["embed"] = False
    west = fleet.inventory["clusters"]["west"] = dict(fleet.cluster)
    fleet.apply()
    old = fleet.login(CONFIG)[0]
    fleet.cluster["server"] = dead_address()
    west["server"] = f"https://localhost:{apiserver.port}"
    fleet.issuer["lifetime"] = "600h"
    (fleet.out / CONFIG).chmod(0o644)

    done = fleet.run("apply", code=1)

    assert "warning" not in done.stderr
    assert fleet.config("shop-west.config")["clusters"][0]["cluster"]["server"] == west["server"]
    assert fleet.login(CONFIG)[0] != old and fleet.mode(CONFIG) == 0o600
    assert whoami(CONFIG) == whoami("shop-west.config") == SHOP


def test_a_spoiled_file_does_not_speak_for_the_others(fleet, apiserver, whoami):
    fleet.use(apiserver)
    fleet.inventory["embed"] = False
    fleet.apply()
    for user, other in [("shop", "shop-deploy"), ("shop-deploy", "shop")]:
        (fleet.out / f"pki/prod__{user}-key.pem").write_text("damaged")
        fleet.cluster["server"] = dead_address()
        fleet.run("apply", code=1)
        assert whoami(f"{other}-east.config")[0] == other


@pytest.mark.parametrize("setting", ["proxy_url", "ca"])
def test_a_file_made_with_one_mistake_does_not_let_the_next_through(
    fleet, apiserver, whoami, setting
):
    # The words for a change hide a password, and name only the first CA.
    first, second = (str(Authority(fleet.folder, name).cert) for name in ("first", "second"))
    fleet.use(apiserver)
    with proxy(apiserver.port, login="me:right") as started:
        address = started.address
        right, *typos = {
            "proxy_url": [f"http://me:{word}@{address}" for word in ("right", "rihgt", "rigth")],
            "ca": [["ca.crt", ca] for ca in (fleet.cluster["ca"], first, second)],
        }[setting]
        fleet.cluster[setting] = right
        fleet.apply()
        fleet.cluster[setting] = typos[0]
        fleet.services["shop"]["usernames"].append({"name": "new", "lifetime": "700h"})
        fleet.run("apply", code=1)
        fleet.cluster[setting] = typos[1]
        assert CONFIG in fleet.run("apply", code=1).stderr
        assert whoami(CONFIG) == SHOP


@pytest.mark.parametrize("other_ca", ["ca", "other"], ids=["same-name", "other-name"])
def test_a_certificate_from_a_signers_other_ca_does_not_speak_for_the_rest(
    fleet, embed, apiserver, whoami, other_ca
):
    def sign_with(ca, days):
        sign = f'"{find("openssl")}" x509 -req -CA {ca.cert} -CAkey {ca.key} -days {days}'
        (fleet.folder / "sign").write_text(sign)

    fleet.use(apiserver)
    other = Authority(fleet.folder, other_ca)
    command = {"command": "/bin/sh", "args": ["sign"], "ca": [fleet.cluster["ca"], str(other.cert)]}
    fleet.inventory["issuers"]["prod"] = {"command": command}
    sign_with(apiserver.ca, 27)
    fleet.apply()
    sign_with(other, 28)
    fleet.services["shop"]["usernames"].append({"name": "new"})
    fleet.apply()
    fleet.cluster["server"] = dead_address()
    assert CONFIG in fleet.run("apply", code=1).stderr
    assert whoami(CONFIG) == SHOP


def test_a_change_goes_ahead_offline_or_if_nothing_works(fleet, apiserver, whoami):
    fleet.use(apiserver)
    fleet.apply()
    fleet.cluster["server"] = dead_address()
    assert "warning" not in fleet.run("apply", "--offline").stderr
    fleet.cluster["server"] = dead_address()
    assert "was not checked" in fleet.run("apply").stderr
    assert fleet.config(CONFIG)["clusters"][0]["cluster"]["server"] == fleet.cluster["server"]
    fleet.cluster["server"] = apiserver.url
    assert "warning" not in fleet.run("apply").stderr and whoami(CONFIG) == SHOP


def test_only_a_change_asks_and_once_for_all_its_files(fleet):
    fleet.offline = False
    fleet.services["shop"]["usernames"] = [{"name": f"u{n}", "embed": n > 9} for n in range(40)]
    tls = fleet.ca.server()
    with scripted(lambda _: REVIEW, tls) as old, scripted(lambda _: REVIEW, tls) as new:
        fleet.cluster |= {"server": old.url, "ca": "ca.crt"}
        fleet.apply()
        fleet.apply("--rotate-keys")
        fleet.issuer["lifetime"] = "600h"
        fleet.services["shop"]["namespace"] = "web"
        fleet.services["shop"]["usernames"][0]["embed"] = True
        fleet.services["till"] = {"usernames": [{"name": "till"}]}
        fleet.apply()
        fleet.inventory["issuers"] = {"renamed": fleet.issuer}
        fleet.cluster["issuer"] = "renamed"
        fleet.apply("--prune")
        fleet.cluster["server"] = new.url
        assert 'check  41 kubeconfigs of the cluster "east": server' in fleet.run("plan").stdout
        assert old.requests == new.requests == []
        fleet.apply()
        assert (len(old.requests), len(new.requests)) == (1, 1)


def test_a_silent_server_is_given_up_on(fleet):
    fleet.offline = False
    tls = fleet.ca.server()
    with scripted(lambda _: REVIEW, tls) as old, scripted(lambda _: None, tls) as silent:
        fleet.cluster["server"] = old.url
        fleet.apply()
        fleet.cluster["server"] = silent.url
        assert "no answer within 5" in fleet.held()


def test_what_there_is_no_time_to_try_waits_for_the_next_run(fleet):
    def slowly(_):
        time.sleep(1)
        return REVIEW

    fleet.offline = False
    users = [{"name": f"u{n}", "token": "old"} for n in range(120)]
    fleet.services["shop"]["usernames"] = users
    with scripted(slowly, fleet.ca.server()) as server:
        fleet.cluster["server"] = server.url
        fleet.apply()
        for user in users:
            user["token"] = f"new-{user['name']}"
        failures = fleet.report("apply", code=1)["failures"]

        # A server is asked 32 at a time, so five seconds allow five rounds of the eight.
        tokens = [fleet.user(file)["token"] for file in fleet.files()]
        tried = {request.headers["Authorization"].split()[1] for request in server.requests}
        assert set(tokens) <= tried and tokens.count("old") == len(failures) >= 120 - 5 * 16
        assert all("no time was left" in failure["message"] for failure in failures)
        server.answer = lambda _: REVIEW
        assert len(fleet.apply()) == len(failures)


def test_credentials_that_are_not_issued(fleet, apiserver, whoami):
    fleet.use(apiserver)
    token = {"name": "shop", "token": apiserver.TOKEN}
    plugin = {"name": "person", "exec": {"command": "/usr/bin/touch", "args": ["ran"]}}
    fleet.services["shop"]["usernames"] = [token, plugin]
    fleet.apply()
    token["token"] = "hunter2"
    message = fleet.held()
    assert "does not accept your token" in message
    assert "hunter2" not in message and apiserver.TOKEN not in message

    token["token"], fleet.cluster["ca"] = apiserver.TOKEN, "ca.crt"
    assert "person-east.config" in fleet.held()
    fleet.cluster["ca"] = [str(apiserver.ca.cert), "ca.crt"]
    assert "not checked" not in fleet.run("apply").stderr and whoami(CONFIG)[0] == "token-user"
    fleet.cluster["server"] += "/typo"
    assert "person-east.config" in fleet.held()

    fleet.services["shop"]["usernames"] = [plugin]
    fleet.cluster["server"] = dead_address()
    assert "person-east.config" in fleet.held()
    fleet.cluster["server"] = f"https://localhost:{apiserver.port}"
    assert "no plugin is run" in fleet.run("apply").stderr
    assert not (fleet.folder / "ran").exists()


def test_a_revoked_token_does_not_speak_for_the_others(fleet, apiserver, whoami):
    fleet.use(apiserver)
    tokens = {"a": "revoked", "b": "revoked", "shop": apiserver.TOKEN}
    fleet.services["shop"]["usernames"] = [{"name": name, "token": tokens[name]} for name in tokens]
    fleet.apply()
    fleet.cluster["server"] += "/typo"
    assert "a change is not made" in fleet.held()
    fleet.cluster["server"] = f"https://localhost:{apiserver.port}"
    assert "not checked" not in fleet.run("apply").stderr and whoami(CONFIG)[0] == "token-user"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_ca_file_that_kubectl_cannot_read_is_copied(fleet, apiserver, whoami, encoding):
    fleet.use(apiserver)
    (fleet.folder / "saved.crt").write_text(apiserver.ca.cert.read_text(), encoding)
    fleet.cluster["ca"] = "saved.crt"
    fleet.apply()
    fleet.inventory["embed"] = False
    fleet.apply()
    assert whoami(CONFIG) == SHOP


@pytest.mark.parametrize("signer", ["local", "command"])
def test_a_ca_that_keeps_its_key_under_another_root(fleet, embed, apiserver, whoami, signer):
    fleet.use(apiserver)
    middle = apiserver.ca.intermediate(f"middle-{signer}-{embed}")
    fleet.issuer["local"] = {"cert": str(middle.cert), "key": str(middle.key)}
    if signer == "command":
        script = '"$0" x509 -req -CA "$1" -CAkey "$2" && cat "$1"'
        args = ["-c", script, str(find("openssl")), *fleet.issuer.pop("local").values()]
        fleet.issuer["command"] = {"command": "/bin/sh", "args": args}
    fleet.apply()
    middle.cert.write_text(fleet.ca.cross_sign(middle))
    fleet.issuer["lifetime"] = "600h"
    assert "does not accept" in fleet.held()
    assert whoami(CONFIG) == SHOP


def test_a_copied_certificate_is_a_renewal_only_if_it_can_serve(fleet, apiserver, whoami):
    def copy(pair):
        user = {"name": "shop", "client_certificate": str(pair.cert), "client_key": str(pair.key)}
        fleet.services["shop"]["usernames"] = [user]

    fleet.use(apiserver)
    copy(apiserver.ca.client("shop", ["view"], stem="copied"))
    fleet.apply()
    copy(apiserver.ca.client("shop", ["view"], stem="copied", days=60))
    assert "checks" not in fleet.report("apply")
    expired = apiserver.ca.client("shop", ["view"], stem="copied", days=-1)
    for wrong in (expired, apiserver.ca.server("shop-server")):
        copy(wrong)
        assert "a change is not made" in fleet.held()
    assert whoami(CONFIG) == SHOP


def test_a_file_that_others_can_edit_gets_no_other_file_sent(fleet, apiserver):
    fleet.use(apiserver)
    fleet.apply()
    (fleet.folder / "private").write_text("hunter2")
    with scripted(lambda _: REVIEW, apiserver.ca.server("other")) as server:
        edited = {"tokenFile": str(fleet.folder / "private")}
        apiserver.write_config(fleet.out / CONFIG, edited, server=server.url).chmod(0o660)
        assert CONFIG in fleet.apply()
        assert [request.headers["Authorization"] for request in server.requests] == [None]


def test_python_holds_a_change_unless_it_is_offline(fleet, apiserver):
    fleet.use(apiserver)
    fleet.apply()
    fleet.cluster["server"] = dead_address()
    code = f"""
import kubeconf
plan = kubeconf.plan({fleet.save()!r})
try:
    plan.apply()
except kubeconf.ApplyError as error:
    print(len(plan.checks), error.faults[0].code, len(error.report.changes))
print(len(kubeconf.plan({fleet.save()!r}, offline=True).apply().changes))
"""
    python = Program(Path(sys.executable), fleet.folder)
    printed = python("-c", code, env={"PYTHONPATH": PYTHON_SOURCE}).stdout
    assert printed.split() == ["1", "would-lock-out", "0", "2"]


@pytest.mark.parametrize("name", ["prod", "renamed"])
def test_a_new_ca_replaces_nothing_in_the_run_that_makes_it(fleet, embed, name):
    fleet.cluster["ca"] = "system"
    fleet.apply()
    fleet.inventory["issuers"] = {name: {"local": {"create": True}}}
    fleet.cluster["issuer"] = name
    plan = fleet.report("plan", code=1)
    assert {Path(change["path"]).parent.name for change in plan["changes"]} == {"ca"}

    message = fleet.held("--prune", "--adopt", "--rotate-keys")

    assert f"add {fleet.out}/ca/{name}.pem to the API servers'" in message.split("error:")[1]
    fleet.apply()
    assert fleet.login(CONFIG)[0].issuer.rfc4514_string() == f"CN={name}"


@pytest.mark.parametrize("has_pki", [True, False])
def test_a_new_ca_replaces_nothing_that_is_adopted(fleet, has_pki):
    fleet.cluster["ca"] = "system"
    fleet.apply()
    (fleet.out / ".kubeconf-state.json").unlink()
    for file in [] if has_pki else list((fleet.out / "pki").iterdir()):
        file.unlink()
    fleet.issuer["local"] = {"create": True}

    message = fleet.held("--adopt", "--rotate-keys").split("error:")[1]

    assert "name the CA that issued them" in message and f"add {fleet.out}/ca/prod.pem" in message
    assert "apply again with --adopt and" in message and "rotate" in message
    fleet.apply("--adopt", "--rotate-keys")
    assert fleet.login(CONFIG)[0].issuer.rfc4514_string() == "CN=prod"


def copy_for_staging(fleet):
    staging = Authority(fleet.folder, "staging")
    fleet.issuer["local"] = {"cert": str(staging.cert), "key": str(staging.key)}
    fleet.cluster |= {"server": "https://staging.test", "ca": str(staging.cert)}


def test_another_server_with_another_ca_is_another_cluster(fleet, embed):
    fleet.cluster["ca"] = "ca.crt"
    fleet.apply()
    fleet.cluster["server"] = "https://moved.test"
    fleet.apply()
    Authority(fleet.folder, "next")
    fleet.cluster |= {"server": "https://again.test", "ca": ["next.crt", "ca.crt"]}
    fleet.apply()
    fleet.cluster["ca"] = "next.crt"
    fleet.apply()

    copy_for_staging(fleet)
    message = fleet.refused("--rotate-keys", "--prune")
    assert "another cluster" in message and "its own `output_dir`" in message
    for file in fleet.out.glob("*.config"):
        file.write_text(f"# Edited.\n{file.read_text()}")
    assert fleet.refused() == message
    assert CONFIG in fleet.apply("--adopt")


@pytest.mark.parametrize("issuer", ["prod", "staging"])
def test_with_the_systems_cas_the_issuer_tells_clusters_apart(fleet, embed, issuer):
    fleet.cluster["ca"] = "system"
    fleet.apply()
    fleet.cluster["server"] = "https://moved.test"
    fleet.apply()

    copy_for_staging(fleet)
    fleet.inventory["issuers"] = {issuer: fleet.issuer}
    fleet.cluster |= {"ca": "system", "issuer": issuer}
    assert "its own `output_dir`" in fleet.refused()
    assert CONFIG in fleet.apply("--adopt")


def test_a_certificate_that_another_cluster_refers_to_keeps_its_ca(fleet):
    fleet.inventory["embed"], fleet.cluster["ca"] = False, "ca.crt"
    fleet.apply()
    copy_for_staging(fleet)
    fleet.inventory["clusters"] = {"staging": fleet.cluster}
    for flags in ([], ["--adopt", "--rotate-keys"], ["--prune"]):
        assert f"refer to: shop-deploy-east.config, {CONFIG}" in fleet.refused(*flags)
    assert fleet.apply("--prune", "--max-delete=2")[CONFIG][0] == "delete"


def test_quiet_prints_only_changes_and_failures(fleet):
    assert CONFIG in fleet.run("apply", "--quiet").stdout
    fleet.services["shop"]["usernames"].pop()
    for flags in ([], ["-o", "json"]):
        done = fleet.run("apply", "--quiet", *flags)
        assert (done.stdout, done.stderr) == ("", "")
    assert "error" in fleet.run("apply", "--quiet", "--prune", "--max-delete=0", code=1).stderr
