"""`status` as a monitor: of an inventory, and of anyone's kubeconfigs."""

import base64
import datetime
import json
import os
import re
import time
from pathlib import Path

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from peers.certificates import Authority
from peers.programs import ROOT, Program, free_port

CERTIFICATE, KEY, CONFIG = "pki/prod__shop.pem", "pki/prod__shop-key.pem", "shop-east.config"


def jwt(**claims):
    body = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"eyJhbGciOiJub25lIn0.{body}.hunter2"


def brief(rows):
    return [(Path(row["path"]).name, row["kind"], row["state"]) for row in rows]


def problems(fleet, code=3):
    return brief(fleet.report("status", "--problems", code=code))


def embed_pair(fleet, pair):
    config = fleet.config(CONFIG)
    names = ("client-certificate-data", "client-key-data")
    data = (base64.b64encode(file.read_bytes()).decode() for file in pair)
    config["users"][0]["user"] = dict(zip(names, data, strict=True))
    (fleet.out / CONFIG).write_text(json.dumps(config))


def test_a_sound_folder_has_a_row_for_each_certificate_and_ca(fleet, embed):
    fleet.apply()
    rows = fleet.report("status")
    assert [(row["kind"], row["state"], row["subject"]) for row in rows] == [
        ("certificate", "valid", "shop-deploy"),
        ("certificate", "valid", "shop"),
        ("ca", "valid", "ca"),
    ]
    end = fleet.login("shop-deploy-east.config")[0].not_valid_after_utc
    assert rows[0]["not_after"] == end.strftime("%Y-%m-%dT%H:%M:%SZ")
    table = fleet.run("status")
    assert re.match(rf"{rows[0]['not_after']} +2[78]d +valid", table.stdout.splitlines()[1])
    assert table.stderr == "status: 3 valid\n"
    assert fleet.run("status", "--problems").stdout == ""


def test_the_soonest_come_first_even_when_plan_would_fail(fleet):
    fleet.inventory["embed"] = False
    fleet.apply()
    Authority(fleet.folder, days=-1).key.unlink()
    (fleet.out / CERTIFICATE).unlink()
    assert brief(fleet.report("status", code=3)) == [
        ("ca.key", "key", "missing"),
        ("prod__shop.pem", "certificate", "missing"),
        ("ca.crt", "ca", "expired"),
        ("prod__shop-deploy.pem", "certificate", "damaged"),
    ]


def test_a_kubeconfig_is_judged_by_what_it_holds(fleet):
    fleet.apply()
    file = fleet.out / CONFIG
    good = file.read_text()
    fleet.apply("--rotate-keys")
    file.write_text(good)
    assert problems(fleet, code=0) == [(CONFIG, "certificate", "stale")]
    embed_pair(fleet, fleet.ca.client("shop", days=-1))
    assert problems(fleet) == [(CONFIG, "certificate", "expired")]
    embed_pair(fleet, [fleet.out / CERTIFICATE, fleet.ca.key])
    assert problems(fleet) == [(CONFIG, "key", "damaged")]
    for end in ("apiVersion", "contexts", "users", "    client-certificate-data"):
        file.write_text(good[: good.index(end)])
        assert problems(fleet) == [(CONFIG, "kubeconfig", "damaged")], end
    file.unlink()
    assert problems(fleet) == [(CONFIG, "kubeconfig", "missing")]
    os.mkfifo(file)
    assert problems(fleet) == [(CONFIG, "kubeconfig", "unreadable")]


def test_a_kubeconfig_of_another_user(fleet, embed):
    fleet.apply()
    assert fleet.kubeconf.json("status", "--kubeconfig", "out", "--problems") == []
    (fleet.out / CONFIG).write_text((fleet.out / "shop-deploy-east.config").read_text())
    [row] = fleet.report("status", "--problems", code=3)
    assert brief([row]) == [(CONFIG, "kubeconfig", "damaged")] and "shop-deploy" in row["reason"]


def test_files_that_a_kubeconfig_refers_to(fleet):
    fleet.inventory["embed"] = False
    fleet.apply()
    old = x509.load_pem_x509_certificate((fleet.out / CERTIFICATE).read_bytes())
    start = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=1)
    early = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 1, start, start + datetime.timedelta(days=90)
    ).sign(serialization.load_pem_private_key(fleet.ca.key.read_bytes(), None), hashes.SHA256())
    (fleet.out / CERTIFICATE).write_bytes(early.public_bytes(serialization.Encoding.PEM))
    (fleet.out / KEY).unlink()
    assert problems(fleet) == [
        ("prod__shop-key.pem", "key", "missing"),
        ("prod__shop.pem", "certificate", "not-yet-valid"),
    ]


def test_tokens(fleet):
    now = int(time.time())
    (fleet.folder / "token").write_text(jwt(sub="filed", exp=now + 3600) + "\r\n", "utf-16")
    fleet.services["shop"]["usernames"] = [
        {"name": "old", "token": jwt(sub="old", exp=now - 60)},
        {"name": "early", "token": jwt(nbf=now + 3600, exp=now + 7200)},
        {"name": "opaque", "token": "hunter2"},
        {"name": "filed", "token_file": "token"},
        {"name": "lost", "token_file": "lost"},
    ]
    fleet.apply()
    assert problems(fleet) == [
        ("lost", "token", "missing"),
        ("old-east.config", "token", "expired"),
        ("token", "token", "expiring"),
        ("early-east.config", "token", "not-yet-valid"),
    ]
    for form in ("text", "json", "prometheus"):
        printed = fleet.run("status", "-o", form, code=3).stdout
        assert "filed" in printed and not re.search("hunter2|eyJ", printed)


def test_a_closed_kubeconfig_hides_no_certificate(fleet):
    fleet.apply()
    (fleet.out / CONFIG).chmod(0)
    # Without these capabilities, modes bind root too.
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    command = [*(bound if os.geteuid() == 0 else []), fleet.kubeconf.path, "status", fleet.save()]
    rows = brief(Program(command[0], fleet.folder).json(*command[1:], code=3))
    assert rows[0] == (CONFIG, "kubeconfig", "unreadable")
    assert ("prod__shop.pem", "certificate", "valid") in rows

    before = next(row for row in fleet.report("status", code=None) if row["subject"] == "shop")
    (fleet.out / CERTIFICATE).chmod(0)
    rows = Program(command[0], fleet.folder).json(*command[1:], code=3)
    after = next(row for row in rows if row["subject"] == "shop")
    assert (after["state"], after["not_after"]) == ("unreadable", before["not_after"])


def test_kubeadms_folder(kubeconf, peer, tmp_path):
    folder = tmp_path / "kubernetes"
    folder.mkdir()
    # Without these settings, kubeadm would look for an address, a runtime and the latest release.
    (folder / "kubeadm.conf").write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
        "localAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
        f"nodeRegistration: {{name: one, criSocket: 'unix://{tmp_path}/none.sock'}}\n---\n"
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
        f"kubernetesVersion: v1.34.3\ncertificatesDir: {folder}/pki\n"
    )
    for phase in (["certs", "ca"], ["kubeconfig", "all", "--kubeconfig-dir", folder]):
        peer("kubeadm")("init", "phase", *phase, "--config", folder / "kubeadm.conf")
    (folder / "notes.txt").write_text("clusters: [")
    rows = kubeconf.json("status", "--kubeconfig", folder)
    subjects = {Path(it["path"]).stem: it["subject"] for it in rows if it["kind"] == "certificate"}
    assert subjects["kubelet"] == "system:node:one" and len(subjects) == 5 and len(rows) == 10

    (folder / "scheduler.conf").write_text("")
    (folder / "k3s.yaml").write_text("current-context: [")
    (tmp_path / "empty").mkdir()
    paths = [f"--kubeconfig={path}" for path in ("gone", folder, "empty", folder / "admin.conf")]
    assert brief(kubeconf.json("status", *paths, "--problems", code=3)) == [
        ("empty", "kubeconfig", "missing"),
        ("gone", "kubeconfig", "missing"),
        ("k3s.yaml", "kubeconfig", "damaged"),
        ("scheduler.conf", "kubeconfig", "damaged"),
    ]


def test_files_with_the_same_names_do_not_hide_each_other(kubeconf, config, tmp_path):
    ca = Authority(tmp_path)
    config("https://a.test", ca.client("new", days=90).user).rename(tmp_path / "first")
    second = config("https://a.test", ca.client("old", days=-1).user)
    flags = ["--kubeconfig", "first", "--kubeconfig", "-"]
    rows = kubeconf.json("status", *flags, input=second.read_text(), code=3)
    assert [(row["subject"], row["state"], row["kubeconfig"]) for row in rows] == [
        ("old", "expired", "standard input"),
        ("new", "valid", str(tmp_path / "first")),
    ]


@pytest.mark.parametrize("field", ["client-key", "client-certificate", "tokenFile"])
def test_a_secret_in_place_of_a_path_is_not_shown(kubeconf, config, tmp_path, field):
    pair = Authority(tmp_path).client("a", days=90)
    secret = jwt(sub="a") if field == "tokenFile" else pair.key.read_text()
    file = config("https://a.test", pair.user | {field: secret})
    rows = kubeconf.json("status", "--kubeconfig", file, "--problems", code=3)
    assert [(row["path"], row["state"]) for row in rows] == [(str(file), "damaged")]


def test_promtool_accepts_the_metrics(kubeconf, config, peer, tmp_path):
    old, new = (Authority(tmp_path, days=days).cert.read_text() for days in (100, 200))
    (tmp_path / "cas").write_text(old + new + old)
    pair = Authority(tmp_path).client('a "b" \\ é\n', stem="odd", days=-2)
    file = config("https://a.test", pair.user, certificate_authority="cas")
    flags = ["--kubeconfig", file, "--kubeconfig", 'go"ne\n', "-o", "prometheus"]
    metrics = kubeconf("status", *flags, code=3).stdout
    peer("promtool")("check", "metrics", input=metrics)
    samples = [line.rsplit(" ", 1) for line in metrics.splitlines() if line[0] != "#"]
    assert len(dict(samples)) == len(samples) == 5
    end = x509.load_pem_x509_certificate(pair.cert.read_bytes()).not_valid_after_utc
    start = f'kubeconf_expiry_timestamp_seconds{{path="{pair.cert}",kind="certificate",subject="a '
    assert [int(value) for name, value in samples if name.startswith(start)] == [end.timestamp()]
    assert len([name for name, _ in samples if name.startswith("kubeconf_failure")]) == 2


def test_contents_in_place_of_a_path_are_not_shown(kubeconf, config):
    text = config("https://a.test", {"token": "hunter2"}).read_text()
    for given in (text, base64.b64encode(text.encode()).decode()):
        done = kubeconf("status", "--kubeconfig", given, "-o", "json", code=1)
        assert json.loads(done.stdout)["faults"][0]["code"] == "contents-as-path"
        assert "hunter2" not in done.stdout + done.stderr and given not in done.stdout


def states(rows, kind="certificate"):
    return {row["subject"]: row["state"] for row in rows if row["kind"] == kind}


@pytest.mark.parametrize(
    ("days", "state", "code"), [(12, "valid", 0), (6, "expiring", 0), (5, "overdue", 3)]
)
def test_half_of_the_renewal_window_is_the_limit(fleet, embed, days, state, code):
    # The window is 11 days. Adoption keeps the certificate, and the window is then widened.
    fleet.issuer["renew_before"] = "1d"
    (fleet.out / "pki").mkdir(parents=True)
    pair = fleet.ca.client("shop", ["view"], days=days)
    pair.cert.rename(fleet.out / CERTIFICATE)
    pair.key.rename(fleet.out / KEY)
    fleet.apply("--adopt")
    fleet.issuer["renew_before"] = "11d"
    rows = fleet.report("status", code=code)
    assert states(rows) == {"shop": state, "shop-deploy": "valid"} and len(rows) == 3
    metrics = fleet.run("status", "-o", "prometheus", code=code).stdout
    assert ('state="overdue"} 1' in metrics) == (state == "overdue")


def test_fail_within_holds_for_any_credential(fleet):
    fleet.apply()
    fleet.run("status", "--fail-within=27d")
    rows = fleet.report("status", "--fail-within=29d", code=3)
    assert [row["state"] for row in rows] == ["overdue", "overdue", "valid"]
    rows = fleet.kubeconf.json("status", "--kubeconfig=out", "--fail-within=4000d", code=3)
    assert {row["state"] for row in rows} == {"overdue"} and len(rows) == 4


def test_a_certificate_from_another_ca_of_the_same_name(fleet):
    fleet.apply()
    (fleet.folder / "other").mkdir()
    embed_pair(fleet, Authority(fleet.folder / "other").client("shop", ["view"]))
    [row] = fleet.report("status", "--problems", code=3)
    assert brief([row]) == [(CONFIG, "certificate", "damaged")]
    assert 'not the issuer "prod"' in row["reason"]

    fleet.apply()
    Authority(fleet.folder)
    assert states(fleet.report("status", code=3)) == {"shop": "damaged", "shop-deploy": "damaged"}


def test_an_expired_ca_beside_its_successor(fleet):
    old = Authority(fleet.folder, "old", days=-1).cert.read_text()
    (fleet.folder / "cas").write_text(old + fleet.ca.cert.read_text())
    fleet.cluster["ca"] = "cas"
    fleet.apply()
    for source in ([fleet.save()], ["--kubeconfig", fleet.out / CONFIG]):
        rows = fleet.kubeconf.json("status", *source, "--fail-within=1d")
        assert states(rows, "ca") == {"old": "stale", "ca": "valid"}
        assert 'subject="old"' not in fleet.kubeconf("status", *source, "-o", "prometheus").stdout
    (fleet.folder / "cas").write_text(old)
    assert problems(fleet) == [("cas", "ca", "expired")]


@pytest.mark.parametrize(("age", "is_expiring"), [(60, False), (3000, True)])
def test_a_short_life_is_not_all_notice(kubeconf, config, age, is_expiring):
    issued = int(time.time()) - age
    file = config("https://a.test", {"token": jwt(sub="ci", iat=issued, exp=issued + 3600)})
    file.chmod(0o600)
    [row] = kubeconf.json("status", "--kubeconfig", file)
    assert row["state"] == ("expiring" if is_expiring else "valid")
    assert ("token-expiring" in kubeconf("lint", file).stdout) == is_expiring


def test_what_the_issuers_sign_in_with(fleet, config):
    fleet.apply()
    file = config("https://a.test", fleet.ca.client("signer", days=-1).user)
    document = json.loads(file.read_text())
    document["users"].append({"name": "other", "user": {"token": jwt(sub="other", exp=1)}})
    file.write_text(json.dumps(document))
    vault = {"url": "https://vault.test", "role": "a", "token_file": "vault-token"}
    fleet.inventory["issuers"] |= {
        "api": {"kubernetes": {"kubeconfig": "config"}},
        "gone": {"service_account": {"kubeconfig": "gone"}},
        "vault": {"vault": vault},
    }
    lacking = [("gone", "kubeconfig", "missing"), ("vault-token", "token", "missing")]
    assert problems(fleet) == [*lacking, ("signer.crt", "certificate", "expired")]
    (fleet.folder / "vault-token").write_text("hvs.hunter2")
    rows = fleet.report("status", code=3)
    assert brief(rows)[-1] == ("vault-token", "token", "valid")
    assert 'the issuer "vault"' in rows[-1]["reason"] and "hunter2" not in json.dumps(rows)


def test_your_own_kubeconfig_is_merged(kubeconf, config, tmp_path):
    assert brief(kubeconf.json("status", code=3)) == [("config", "kubeconfig", "missing")]
    file = config("https://a.test", Authority(tmp_path).client("me").user)
    (tmp_path / "pointer").write_text("current-context: a")
    [row] = kubeconf.json("status", env={"KUBECONFIG": "gone:pointer:config"})
    assert (row["subject"], row["state"], row["kubeconfig"]) == ("me", "valid", str(file))


def test_its_own_failure_is_a_series(fleet, peer):
    fleet.inventory["clusterz"] = {}
    for inventory in (fleet.save(), "gone.yaml"):
        done = fleet.kubeconf("status", inventory, "-o", "prometheus", code=1)
        peer("promtool")("check", "metrics", input=done.stdout)
        assert done.stdout.splitlines()[-1].startswith("kubeconf_failure{")
        assert done.stderr.startswith("error: ") and inventory in done.stdout


def test_the_alert_rules(fleet, peer):
    """The series are those that `status` prints."""
    rules, hour = ROOT / "kubeconf-cli/examples/alerts.yaml", 3600
    peer("promtool")("check", "rules", rules)
    names = [rule["alert"] for rule in yaml.safe_load(rules.read_text())["groups"][0]["rules"]]
    fleet.apply()
    now = int(time.time())

    def case(firing, later=0, written=hour, step=0):
        """promtool's clock starts at 0, and is read an hour on. `later` ages each credential."""
        printed = fleet.run("status", "-o", "prometheus", code=None).stdout.splitlines()
        series = dict(line.rsplit(" ", 1) for line in printed if line[0] != "#")
        for name in series:
            if name.startswith("kubeconf_expiry"):
                series[name] = int(series[name]) - now - later + hour
        if written is not None:
            series['node_textfile_mtime_seconds{file="/var/lib/node/kubeconf.prom"}'] = written
        assert set(firing) <= set(names)
        return {
            "input_series": [{"series": it, "values": f"{series[it]}+{step}x60"} for it in series],
            "promql_expr_test": [
                {
                    "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "1h",
                    "exp_samples": [
                        {"labels": f'{{alertname="{it}"}}', "value": 1} for it in firing
                    ],
                }
            ],
            "interval": "1m",
        }

    cases = [
        case([]),
        case(["KubeconfStatusStale"], written=-60),
        case(["KubeconfStatusAbsent"], written=None),
        case(["KubeconfCredentialExpiring"], later=671 * hour),
        case([], later=671 * hour, step=1),
        case(["KubeconfCredentialExpiring", "KubeconfCaExpiring"], later=3640 * 24 * hour),
    ]
    (fleet.out / CONFIG).unlink()
    cases.append(case(["KubeconfFailure"]))
    fleet.inventory["clusterz"] = {}
    cases.append(case(["KubeconfFailure"]))
    (fleet.folder / "cases").write_text(yaml.dump({"rule_files": [str(rules)], "tests": cases}))
    peer("promtool")("test", "rules", "cases")


def test_what_go_cannot_parse(kubeconf, kubectl, config, peer, tmp_path):
    """Go refuses a negative serial number, which OpenSSL writes and reads."""
    ca = Authority(tmp_path)
    pair, url = ca.client("me"), f"https://127.0.0.1:{free_port()}"
    for name in ("ca", "me"):
        flags = f"-in {name}.crt -CA ca.crt -CAkey ca.key -set_serial -5 -out odd-{name}.crt"
        peer("openssl")("x509", *flags.split())
    (tmp_path / "both").write_text((tmp_path / "odd-ca.crt").read_text() + ca.cert.read_text())
    for certificate, cas, kind, state, finding, code in [
        ("odd-me.crt", "ca.crt", "certificate", "damaged", "invalid-pem", 3),
        ("me.crt", "odd-ca.crt", "ca", "damaged", "invalid-pem", 3),
        ("me.crt", "both", "ca", "stale", "skipped-ca", 0),
    ]:
        user = pair.user | {"client-certificate": certificate}
        file = config(url, user, certificate_authority=cas)
        pair.key.chmod(0o600)
        said = kubectl("--kubeconfig", file, "get", "--raw=/", code=1).stderr
        assert bool(re.search("negative serial|unable to load root", said)) == (code == 3), said
        [row] = kubeconf.json("status", "--kubeconfig", file, "--problems", code=code)
        assert (row["kind"], row["state"]) == (kind, state)
        assert code == 0 or "negative serial" in row["reason"]
        findings = kubeconf.json("lint", file, code=code)["findings"]
        assert [it["code"] for it in findings] == [finding]


def test_what_is_retired_is_listed_until_it_expires(fleet):
    def retired(*flags):
        rows = [row for row in fleet.report("status", *flags) if row["state"] == "retired"]
        return {(row["subject"], *sorted(row["groups"])): row["not_after"] for row in rows}

    fleet.issuer["lifetime"] = "10d"
    fleet.apply()
    ends = {row["subject"]: row["not_after"] for row in fleet.report("status")}
    fleet.issuer["lifetime"] = "28d"
    fleet.inventory["rbac_groups"].pop()
    fleet.apply("--rotate-key=shop")
    expected = {("shop", "view"): ends["shop"]}
    expected["shop-deploy", "deploy", "view"] = ends["shop-deploy"]
    assert retired() == retired("--fail-within=20d") == expected
    assert problems(fleet, code=0) == []
    assert fleet.run("status", "-o", "prometheus").stdout.count('subject="shop"') == 1

    file = fleet.out / ".kubeconf-state.json"
    state = json.loads(file.read_text())
    for record in state["inventories"]["default"]["retired"]:
        record["not_after"] = "2020-01-01T00:00:00Z"
    file.write_text(json.dumps(state))
    assert retired() == {}


def test_an_inventorys_kubeconfig_needs_its_current_context(fleet, kubectl):
    fleet.apply()
    kubectl("--kubeconfig", fleet.out / "shop-east.config", "config", "unset", "current-context")
    [row] = fleet.report("status", "--problems", code=3)
    assert (row["state"], row["reason"]) == ("damaged", "it has no current context")
