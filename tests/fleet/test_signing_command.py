"""Inventories whose certificates come from a program."""

import os
from pathlib import Path

import pytest
from cryptography import x509
from kubeconf import CommandSigner

from peers.certificates import Authority
from peers.programs import eventually, find

SIGN = '"$OPENSSL" x509 -req -CA ca.crt -CAkey ca.key -days $((KUBECONF_LIFETIME / 86400))'


@pytest.fixture
def use(fleet):
    """Makes a shell script the issuer."""

    def use(script, **settings):
        (fleet.folder / "sign").write_text(f"#!/bin/sh\n{script}\n")
        (fleet.folder / "sign").chmod(0o755)
        env = {"OPENSSL": str(find("openssl")), "PIN": "hunter2"}
        command = {"command": "./sign", "env": env, "timeout": "120s"} | settings
        fleet.inventory["issuers"]["prod"] = {"command": command}
        return command

    return use


def test_the_api_server_accepts_what_openssl_signs(fleet, embed, use, apiserver, whoami):
    fleet.use(apiserver)
    ca = apiserver.ca.intermediate(f"command-{embed}")
    script = '"$OPENSSL" x509 -req -CA "$1" -CAkey "$2" && cat "$1" "$3"'
    use(script, args=[str(it) for it in (ca.cert, ca.key, apiserver.ca.cert)])
    fleet.apply()
    assert whoami("shop-deploy-east.config") == ("shop-deploy", {"view", "deploy"})
    assert (fleet.out / "pki/prod__shop.pem").read_text().count("BEGIN") == 2


def test_a_stored_certificate_that_go_cannot_parse_is_replaced(fleet, embed, peer):
    pair = fleet.ca.client("shop", ["view"])
    (fleet.out / "pki").mkdir(parents=True)
    (fleet.out / "pki/prod__shop-key.pem").write_text(pair.key.read_text())
    flags = "-in shop.crt -CA ca.crt -CAkey ca.key -set_serial -5 -out out/pki/prod__shop.pem"
    peer("openssl")("x509", *flags.split())
    assert fleet.apply("--adopt")["pki/prod__shop.pem"] == ("renew", "the certificate is damaged")
    fleet.run("status")


def test_what_the_program_is_given_and_when_it_runs(fleet, use):
    log = 'printf "%s|" "$KUBECONF_GROUPS" "$KUBECONF_LIFETIME" "$@" >> "$KUBECONF_USER.log"'
    settings = use(f"{log}\n{SIGN}", args=["$(touch here); *", "", 7])
    inventory = fleet.folder / fleet.save()
    fleet.run("plan")
    assert list(fleet.folder.glob("*.log")) == []
    fleet.kubeconf("apply", inventory, cwd=fleet.kubeconf.home)
    settings["env"]["PIN"] = "another"
    assert fleet.apply() == {}
    assert (fleet.folder / "shop-deploy.log").read_text() == (
        "view\ndeploy|2419200|$(touch here); *||7|"
    )
    settings["args"] = ["other-profile"]
    assert fleet.apply()["pki/prod__shop.pem"] == ("renew", "the issuer changed")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('echo "wrong PIN $PIN" >&2; exit 3', "failed (exit status: 3): wrong PIN REDACTED"),
        ("true", "printed no certificate"),
        ('echo "$PIN"', "is unreadable"),
        (f"{SIGN} -subj /CN=root", 'is for "root"'),
        ("cat ca.crt", "is for another key"),
        (f"{SIGN}; exit 1", "failed (exit status: 1)"),
        (SIGN.replace("ca.", "other."), "is from another CA"),
        (f"{SIGN} -set_serial -5", "has a negative serial number"),
        (f"{SIGN.replace('ca.', 'twin/ca.')} -sha224", "algorithm that Kubernetes refuses"),
    ],
)
def test_a_bad_answer_is_refused(fleet, use, script, cause):
    Authority(fleet.folder, "other")
    (fleet.folder / "twin").mkdir()
    Authority(fleet.folder / "twin")
    use(script, ca="ca.crt")
    done = fleet.run("apply", code=1)
    assert cause in done.stderr and "hunter2" not in done.stdout + done.stderr
    assert fleet.files() == set()


def test_one_refusal_holds_up_no_other_user(fleet, use):
    use(f'[ "$KUBECONF_USER" = shop ] && {SIGN}')
    fleet.run("apply", code=1)
    assert fleet.files() == fleet.files_of("shop")


def test_a_program_that_hangs_is_stopped_and_not_run_for_everyone(fleet, use):
    use("echo $$ >> pids; exec sleep 600", timeout="3s")
    fleet.services["shop"]["usernames"] = [{"name": f"user-{number}"} for number in range(40)]
    assert "and 39 more: the command" in fleet.run("apply", code=1).stderr
    pids = (fleet.folder / "pids").read_text().split()
    assert len(pids) <= 4
    eventually(lambda: not any(Path("/proc", pid).exists() for pid in pids), "the programs' end")


@pytest.mark.parametrize("command", ["sign --pin hunter2", "./sign --pin hunter2", os.devnull])
def test_a_program_that_is_not_found(fleet, use, command):
    use(SIGN, command=command)
    message = fleet.run("apply", code=1).stderr
    assert "put its arguments in `args`" in message and "hunter2" not in message


@pytest.mark.parametrize(
    ("change", "cause"), [({"command": None}, "names no program"), ({"env": {"A=B": "c"}}, "name")]
)
def test_bad_settings_are_found_by_a_plan(fleet, use, change, cause):
    use(SIGN, **change)
    assert cause in fleet.run("plan", code=1).stderr


def test_the_python_class(fleet):
    env = {"OPENSSL": str(find("openssl")), "PIN": "hunter2"}
    signer = CommandSigner("sh", ["-c", f'cd "$0" && {SIGN}', str(fleet.folder)], env=env)
    chain = signer.issue("ci", ["deploy"], lifetime="24h").chain
    assert x509.load_pem_x509_certificate(chain).subject.rfc4514_string() == "CN=ci,O=deploy"
    assert "hunter2" not in repr(signer)


def test_an_error_shows_no_secret_that_the_program_was_given(fleet, use):
    script = 'echo "cannot sign with $2, $3, $VAULT_TOKEN and $4. Token: session expired" >&2'
    use(f"{script}; exit 1", args=["--pin", "4711", "--code=zqxj1", "ca.key"])
    said = fleet.run("apply", env={"VAULT_TOKEN": "zqxj2"}, code=1).stderr
    assert "with REDACTED, --code=REDACTED, REDACTED and ca.key. Token: session expired" in said
