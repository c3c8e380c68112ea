import json
import os
import re

from peers.certificates import Authority
from peers.pages import GUIDES_SERVER, blocks, examples
from peers.programs import ROOT
from peers.saltcall import LONG_TERM

SECRET = "hunter2hunter2"
# The states that the guide does not show.
OTHER_STATES = """
/srv/ci/config:
  kubeconf.managed:
    - mode: 0640
    - contents:
        clusters: [{name: east, cluster: {{ pillar.logins.east.cluster | json }}}]
        users: [{name: ci, user: {{ pillar.logins.east.user | json }}}]
        contexts: [{name: ci, context: {cluster: east, user: ci}}]
        current-context: ci

retired:
  kubeconf.absent:
    - path: /srv/ops/.kube/config
"""


def files_of_the_manual(folder, apiserver):
    text = (ROOT / "docs/automation.md").read_text().replace(GUIDES_SERVER, apiserver.url)
    titled = [block for block in blocks(text) if block.title]
    pillar = "".join(block.code for block in titled if block.title.startswith("pillar/"))
    states = "".join(block.code for block in titled if block.title.startswith("states/"))
    files = [pillar, states + OTHER_STATES]
    # Salt may run as root, so no path may be left pointing at the real host.
    assert set(re.findall(r"(?<![\w/:])/\w+", "".join(files))) == {"/srv"}
    places = {"/srv/pki": str(apiserver.folder), "/srv": str(folder / "host")}
    return [re.sub("|".join(places), lambda found: places[found[0]], file) for file in files]


def inventory(out, issuer, user="shop"):
    return {
        "version": 1,
        "output_dir": str(out),
        "issuers": {"lab": issuer},
        "clusters": {"east": {"server": "https://east.test", "issuer": "lab"}},
        "services": {"east": {user: {"usernames": [{"name": user}]}}},
    }


def test_a_dry_run_then_changes_then_none(salt, apiserver, kubectl, tmp_path):
    pillar, states = files_of_the_manual(tmp_path, apiserver)
    salt.pillar(pillar)
    host = tmp_path / "host"
    shared = host / "ops/.kube/config"
    shared.parent.mkdir(parents=True)
    shared.write_text(
        f"users:\n- name: mine  # keep\n- name: retired\n  user: {{token: {SECRET}}}\n"
    )
    before = shared.read_text()

    dry = salt.apply(states, "test=True")
    assert [(it["result"], bool(it["changes"])) for it in dry.values()] == [(None, True)] * 5
    assert [path for path in host.rglob("*") if path.is_file()] == [shared]
    assert shared.read_text() == before and os.listdir(host) == ["ops"]

    real = salt.apply(states)
    assert all(it["result"] for it in real.values())
    assert [it["changes"] for it in real.values()] == [it["changes"] for it in dry.values()]
    assert real["east"]["changes"]["user east"] == "create: token"
    assert not re.search(f"{SECRET}|{apiserver.TOKEN}|LS0t|BEGIN", json.dumps([dry, real]))

    again = salt.apply(states)
    assert [(it["result"], it["changes"]) for it in again.values()] == [(True, {})] * 5
    assert "mine  # keep" in shared.read_text() and SECRET not in shared.read_text()
    flags = [f"kubeconfig={host}/ci/config", "live=True", "timeout=60s", "fail_within=1h"]
    tried = [row["state"] for row in salt.call("kubeconf.status", *flags) if "context" in row]
    assert tried == ["unreachable"]  # Salt runs without a network here.
    for path, user, mode in [
        (host / "kubernetes/shop-east.config", "shop", 0o640),
        (host / "ci/config", "token-user", 0o640),
        (host / "backup/config", "backup", 0o600),
        (shared, "token-user", shared.stat().st_mode & 0o777),
    ]:
        review = kubectl.json("--kubeconfig", path, "auth", "whoami")
        assert (review["status"]["userInfo"]["username"], path.stat().st_mode & 0o777) == (
            user,
            mode,
        )


def test_bad_input_fails_its_state_and_writes_nothing(salt, tmp_path):
    salt.pillar(
        f"login: {{user: {{token: {SECRET}}}}}\nfleet: {{version: 1, clustres: {{}}}}\nword: a"
    )
    masked = "{{ salt['pillar.get']('login:user', unmask=False) | json }}"
    if salt.program == LONG_TERM:
        # That release masks no pillar data.
        masked = "{token: '**********'}"
    out, text = tmp_path / "out", "users: [{name: a, user: {token: '**********'}}]"
    states = f"""
entry: {{kubeconf.present: [path: {out}, user: {masked} ]}}
file: {{kubeconf.managed: [name: {out}, contents: {{users: [{{name: a, user: {masked} }}]}}]}}
text: {{kubeconf.managed: [name: {out}, contents: "{text}"]}}
generated: {{kubeconf.generated: [name: {out}, domain: a.test, token: '**********']}}
typo: {{kubeconf.applied: [pillar: fleet, out: {out}]}}
missing: {{kubeconf.applied: [pillar: flet]}}
option: {{kubeconf.generated: [name: {out}, domain: a.test, tokn: {SECRET}]}}
empty: {{kubeconf.managed: [name: {out}, contents: {{{{ salt['pillar.get']('logn') | json }}}} ]}}
number: {{kubeconf.present: [path: {out}, user: {{username: a, password: 007123}}]}}
string: {{kubeconf.present: [path: {out}, pillar: word]}}
argument: {{kubeconf.absent: [path: {out}, casade: true]}}
public: {{kubeconf.generated: [name: {out}, domain: a.test, token: {SECRET}, mode: 0644]}}
out: {{kubeconf.generated: [domain: a.test, token: {SECRET}]}}
relative: {{kubeconf.generated: [name: {out}, domain: a.test, token_file: token]}}
folder: {{kubeconf.applied: [pillar: fleet, out: out/a]}}
"""
    results = salt.apply(states, code=2)
    causes = dict.fromkeys(["entry", "file", "text", "generated"], "is a masked pillar value")
    causes |= {"typo": '"clusters"?', "missing": "no key 'flet'", "option": '"token"?'}
    causes |= {"empty": "no cluster", "number": "put it in quotes", "string": "hold a mapping"}
    causes |= {"argument": "takes no casade", "public": "world-readable"}
    causes |= dict.fromkeys(["out", "relative", "folder"], "not an absolute path")
    for name, cause in causes.items():
        assert results[name]["result"] is False and cause in results[name]["comment"], name
    assert not out.exists() and not re.search(f"{SECRET}|Traceback", json.dumps(results))


def test_files_in_unusual_states(salt, tmp_path):
    ca, late, broken = Authority(tmp_path), tmp_path / "late.crt", tmp_path / "broken"
    broken.write_text("users: [")
    broken.chmod(0o640)
    issuer = {"local": {"cert": str(late), "key": str(ca.key)}}
    salt.pillar(json.dumps({"fleet": inventory(tmp_path / "out", issuer)}))
    states = f"""
ca: {{file.managed: [name: {late}, source: {ca.cert}]}}
~/config:
  kubeconf.generated: [domain: a.test, ca_cert: {late}, ca_key: {ca.key}, require: [file: ca],
    onlyif: ['true'], cwd: {tmp_path}, timeout: 60]
fleet: {{kubeconf.applied: [pillar: fleet, require: [file: ca], onlyif: ['true'], timeout: 60]}}
broken: {{kubeconf.managed: [name: {broken}, contents: "users: [{{name: a, user: {{token: t}}}}]"]}}
dry: {{kubeconf.generated: [name: {tmp_path}/dry, domain: a.test, token: t, test: true]}}
gone: {{kubeconf.absent: [path: {tmp_path}/gone/config]}}
"""
    assert [it["result"] for it in salt.apply(states, "test=True").values()] == [None] * 5 + [True]
    assert [it["result"] for it in salt.apply(states).values()] == [True] * 4 + [None, True]
    assert "admin-a.test" in (tmp_path / "home/config").read_text()
    assert "token: t" in broken.read_text() and broken.stat().st_mode & 0o777 == 0o640
    assert not any((tmp_path / name).exists() for name in ("~", "dry", "gone"))


def test_inventories_share_a_folder_only_under_names_of_their_own(salt, tmp_path):
    out, issuer = tmp_path / "out", {"local": {"create": True}}
    salt.pillar(json.dumps({"a": inventory(out, issuer, "a")}))
    (tmp_path / "b.yaml").write_text(json.dumps(inventory("out", issuer, "b")))
    states = f"""
a: {{kubeconf.applied: [pillar: a, prune: true]}}
b: {{kubeconf.applied: [name: {tmp_path}/b.yaml, prune: true]}}
"""
    results = salt.apply(states, code=2).values()
    assert all("its own `name`" in it["comment"] for it in results) and not out.exists()
    (tmp_path / "b.yaml").write_text(json.dumps(inventory("out", issuer, "b") | {"name": "b"}))
    salt.apply(states)
    assert sorted(file.name for file in out.glob("*.config")) == ["a-east.config", "b-east.config"]


def test_a_state_reacts_only_when_its_own_file_changes(salt, tmp_path):
    out, log = tmp_path / "out", tmp_path / "restarts"
    fleet = inventory(out, {"local": {"create": True}})
    fleet["services"]["east"]["b"] = {"usernames": [{"name": "b"}]}
    salt.pillar(json.dumps({"fleet": fleet}))
    example = next(it for it in examples("automation.md", "yaml") if "kubeconf.watched" in it)
    example = example.replace("/srv/kubernetes", str(out))
    # No real service is restarted: this state has the same requisite.
    example = example.replace("service.running:", f"cmd.wait:\n    - name: echo >> {log}")

    def restarts(*args, more="aggregate: true", code=0):
        log.write_text("")
        states = f"fleet: {{kubeconf.applied: [pillar: fleet, {more}]}}\n{example}"
        results = salt.apply(states, *args, code=code)
        return len(log.read_text()), list(results[f"{out}/shop-east.config"]["changes"])

    own = [f"{out}/shop-east.config"]
    assert restarts() == (1, own)
    assert restarts(more="rotate_key: b") == (0, [])
    assert restarts("test=True", more="rotate_key: [shop]") == (0, own)
    del fleet["services"]["east"]["b"]
    salt.pillar(json.dumps({"fleet": fleet}))
    assert restarts(more="rotate_key: shop, prune: true, max_delete: 0", code=2) == (1, own)
    assert restarts(more="order: last", code=2) == (0, [])


def test_dry_runs_limits_and_monitoring_through_the_module(salt, tmp_path):
    out = tmp_path / "out"
    fleet = inventory(out, {"local": {"create": True}})
    salt.pillar(json.dumps({"fleet": fleet, "empty": fleet | {"services": None}}))
    planned = salt.call("kubeconf.apply", "pillar=fleet", "test=True")
    assert planned["changes"] and not out.exists()
    assert salt.call("kubeconf.apply", "pillar=fleet") == planned
    state = "a: {kubeconf.applied: [pillar: empty, prune: true]}"
    for args in (["test=True"], []):
        comment = salt.apply(state, *args, code=2)["a"]["comment"]
        assert "`max_delete`" in comment and "--" not in comment
    assert 'subject="shop"' in salt.call("kubeconf.metrics", f"kubeconfig=[{out}]")
    salt.call("kubeconf.apply", "pillar=empty", "prune=True", "max_delete=1")
    assert 'kind="status"' in salt.call("kubeconf.metrics", f"{out}/gone.yaml")
    rows = salt.call("kubeconf.status", "pillar=fleet", "problems=True")
    assert [(it["kind"], it["state"]) for it in rows] == [
        ("certificate", "missing"),
        ("kubeconfig", "missing"),
    ]


def test_the_execution_module(salt, kubeconf, tmp_path):
    pool = {"enabled": True, "cluster_domain": "a.test", "apiserver": {"host": "10.0.0.1"}}
    login = {"cluster": {"server": "https://a.test"}, "user": {"token": SECRET}, "current": True}
    salt.pillar(json.dumps({"kubernetes": {"pool": pool}, "login": login}))
    path, merged = tmp_path / "config", tmp_path / "merged"

    assert salt.call("kubeconf.import_pillar") == kubeconf.json(
        "import", "pillar", "pillar/data.sls"
    )
    assert len(salt.call("kubeconf.ensure_present", path, "a", "pillar=login")["changes"]) == 4
    assert salt.call("kubeconf.merge", merged, f"[{path}]", "mode=0640")["changes"]
    salt.call("kubeconf.merge", merged, f"[{path}]", "name=lab", "server=https://lab.test")
    assert "lab.test" in kubeconf("resolve", "--kubeconfig", merged, "--context=lab").stdout
    assert SECRET in merged.read_text() and merged.stat().st_mode & 0o777 == 0o640
    tenant = '[{"users": [{"name": "tenant", "user": {"tokenFile": "/run/token"}}]}]'
    refused = salt.run("kubeconf.merge", merged, tenant, code=1)
    assert "untrusted" in refused.stdout + refused.stderr and "tenant" not in merged.read_text()
    assert salt.call("kubeconf.merge", merged, tenant, "trusted=True")["changes"]
    expected = kubeconf.json("resolve", "--kubeconfig", path, "-n", "web")
    assert salt.call("kubeconf.resolve", path, "namespace=web") == expected
    failure = salt.run("kubeconf.view", tmp_path / "gone", code=1).stderr
    assert "cannot read" in failure and "Traceback" not in failure


def test_a_mapping_is_untrusted_unless_the_caller_says(salt, config, tmp_path):
    (tmp_path / "token").write_text(SECRET)
    file = config("https://east.test", {"tokenFile": str(tmp_path / "token")})
    for arguments in ([file.read_text()], [file, "trusted=False"]):
        done = salt.run("kubeconf.resolve", *arguments, code=1)
        assert "an untrusted kubeconfig may not" in done.stdout + done.stderr
    assert salt.call("kubeconf.resolve", file.read_text(), "trusted=True")["token"] == "REDACTED"


def test_a_missing_value_does_not_mean_the_minions_own_login(salt, config, tmp_path):
    (tmp_path / "home/.kube").mkdir()
    config("https://east.test", {"token": SECRET}).rename(tmp_path / "home/.kube/config")
    assert salt.call("kubeconf.resolve")["server"] == "https://east.test"
    for argument, cause in [
        ("paths=None", "is None"),
        ("paths=[]", "has no path"),
        ("token=''", "`token` is empty"),
    ]:
        done = salt.run("kubeconf.resolve", argument, code=1)
        assert cause in done.stdout + done.stderr


def test_lint_checks_each_argument_on_its_own(salt, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(f"users: [{{name: me, user: {{tokenFile: {name}.gone}}}}]")
    assert salt.call("kubeconf.lint", tmp_path / "a", tmp_path / "b")["errors"] == 2


def test_a_world_readable_file_becomes_private_for_its_first_secret(salt, tmp_path):
    path = tmp_path / "shared"
    path.touch()
    path.chmod(0o644)
    arguments = [{"path": str(path)}, {"user": {"token": SECRET}}]
    states = json.dumps({"ci": {"kubeconf.present": arguments}})
    for flags, mode in [(["test=True"], 0o644), ([], 0o600)]:
        [warning] = salt.apply(states, *flags)["ci"]["warnings"]
        assert "0600" in warning and path.stat().st_mode & 0o777 == mode
