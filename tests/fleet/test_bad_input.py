"""Bad input is reported in full, with its place, before anything is written."""

import json
import re

import pytest

from peers.certificates import Authority


def test_every_fault_is_reported_at_once_on_its_line(fleet):
    Authority(fleet.folder, "other")
    Authority(fleet.folder, "old", days=-1)
    (fleet.folder / "bad.yaml").write_text("""\
version: 1
output_dir: out
include_admins: true
user_defaults: {owner: no-such-user}
issuers:
  mixed: {local: {cert: ca.crt, key: other.key}}
  old: {local: {cert: old.crt, key: old.key}}
clusters:
  east: {group: main, server: "https://east.test", domain: a.test, issuer: mixed}
  west: {group: main, server: "https://west.test", domain: a.test, issuer: mixd}
services:
  main:
    shop:
      usernames:
        - {name: ../shop}
        - {name: open, mode: "0644"}
        - {name: decimal, mode: 416}
""")
    message = fleet.kubeconf("apply", "bad.yaml", code=1).stderr
    expected = [
        (3, 'did you mean "include_admin"'),
        (4, 'the owner "no-such-user" is unknown'),
        (6, "key does not match"),
        (7, "expired on"),
        (10, "both have the domain a.test; give each a `domain`"),
        (10, 'did you mean "mixed"'),
        (15, "inside the output folder"),
        (16, "world-readable"),
        (17, "execute bits"),
    ]
    faults = re.findall(r"bad.yaml:(\d+): (.*)", message)
    assert len(faults) == len(expected), message
    for (line, fault), (expected_line, words) in zip(faults, expected, strict=True):
        assert int(line) == expected_line and words in fault, message
    assert not fleet.out.exists()


@pytest.mark.parametrize(
    ("users", "words"),
    [
        ([{"name": "a"}, {"name": "b", "kubeconfig": "a"}], "share the path a-east.config"),
        ([{"name": "a"}, {"name": "a-key"}], "share the path pki/prod__a-key.pem"),
        ([{"name": "admin"}], "share the path admin-east.config"),
        ([{"name": "admin", "kubeconfig": "a"}], "share the user entry name admin-east"),
        ([{"name": "kubernetes-admin"}], "share the path pki/prod__kubernetes-admin.pem"),
        (
            [{"name": "a"}, {"name": "a", "kubeconfig": "b", "token": "hunter2"}],
            "entry name a-east",
        ),
        (
            [
                {"name": "a", "embed": False, "owner": "1"},
                {"name": "a", "embed": False, "owner": "2", "kubeconfig": "b"},
            ],
            "two different owners",
        ),
        ([{"name": "a", "kubeconfig": "/etc/a"}], "inside the output folder"),
        ([{"name": ".kubeconf-new-1"}], "inside the output folder"),
        ([{"name": "a" * 250}], "longer than 255 bytes"),
        ([{"name": "a", "mode": "0620"}], "writing without reading"),
        ([{"name": "a", "mode": "0666"}], "lets others write"),
        ([{"name": "a", "mode": "u=rw"}], "octal"),
        ([{"name": "a", "token": "hunter2", "mode": "0644", "embed": False}], "world-readable"),
        ([{"name": "a", "token": "hunter2", "token_file": "t"}], "more than one kind"),
        (
            [{"name": "a", "client_key": "-----BEGIN hunter2", "client_certificate": "c"}],
            "not a path",
        ),
        ([{"name": "a", "client_certificate": "ca.crt"}], "name both files"),
        ([{"name": "a", "client_certificate": "no.crt", "client_key": "ca.key"}], "no.crt"),
        (
            [{"name": "a", "mode": "644", "exec": {"command": "a", "env": {"A": "hunter2"}}}],
            "plugin",
        ),
        ([{"name": "a", "exec": {"args": []}}], "no command"),
        ([{"name": "a", "node": "n"}], "does not apply"),
        *(
            ([{"name": "a", "token": token}], "variable or template")
            for token in ("${CI_TOKEN}", "$CI_TOKEN", "{{ token }}", "$(cat t)", "%{lookup('t')}")
        ),
        ([{"owner": "0"}], "has no name"),
        *(
            ([{"name": "a", key: None}], f"{key} has no value")
            for key in ("token", "token_file", "exec", "client_certificate", "client_key")
        ),
    ],
)
def test_bad_users(fleet, users, words):
    fleet.inventory["include_admin"] = True
    fleet.services["shop"]["usernames"] = users
    message = fleet.refused()
    assert words in message and "hunter2" not in message
    assert re.search(r"inventory.json:\d+: ", message)


@pytest.mark.parametrize(
    ("part", "settings", "words"),
    [
        ("inventory", {"version": 2}, "only inventories of version 1"),
        ("inventory", {"output_dir": None}, "--out"),
        ("inventory", {"user_defaults": {"groups": ["view"]}}, "a rule of `rbac_groups`"),
        ("inventory", {"rbac_groups": [{"users": ["*"]}]}, "both `users` and `add`"),
        ("inventory", {"rbac_groups": [{"add": ["view"]}]}, "both `users` and `add`"),
        ("cluster", {"proxy_url": "ftp://proxy.test"}, "http or https or socks5"),
        ("cluster", {"server": "http://east.test"}, "scheme https"),
        ("cluster", {"server": "east.test:6443"}, "scheme https"),
        ("cluster", {"server": "https://east.test:99999"}, "port that is not a number"),
        ("cluster", {"server": "https://east.test:64a3/"}, "port that is not a number"),
        ("cluster", {"server": "https://[::1]:0"}, "port that is not a number"),
        ("cluster", {"server": "https://east test"}, "has a host, login or path"),
        ("cluster", {"proxy_url": "http://me:pw@proxy.test:x"}, "port that is not a number"),
        ("cluster", {"ca": []}, "list of CAs is empty"),
        ("cluster", {"ca": ["system", "ca.crt"]}, "`system` can only be the whole"),
        ("cluster", {"ca": ["ca.crt", "no.crt"]}, "no.crt"),
        ("cluster", {"ca": "-----BEGIN CERTIFICATE-----\nAAAA"}, "damaged"),
        ("issuer", {"lifetime": 30}, "write 30d for days"),
        ("issuer", {"lifetime": "672"}, "672h for hours"),
        ("cluster", {"domain": "East Coast"}, "not a domain"),
        ("cluster", {"issuer": None}, "has no issuer"),
        ("cluster", {"aliases": ["east"]}, 'is already called "east"'),
        ("cluster", {"aliases": ["../x"]}, "inside the output folder"),
        ("cluster", {"ca": "ca.key"}, "it holds a private key"),
        ("cluster", {"components": {"kubelet": {}}}, "add `node: NAME`"),
        ("cluster", {"components": {"kube-proxy": {}}}, '"kube-proxy" is unknown'),
        ("cluster", {"components": {"admin": {"mode": "0640"}}}, "for the caller alone"),
        ("issuer", {"lifetime": "1h", "renew_before": "2h"}, "less than lifetime"),
        ("issuer", {"lifetime": "soon"}, "not a length of time"),
        ("issuer", {"local": {"create": True, "key": "ca.key"}}, "which CA"),
        ("issuer", {"local": None}, "must have one signer"),
        ("issuer", {"local": None, "cfssl": {"url": "https://pki.test"}}, "auth_key_file"),
        (
            "issuer",
            {"local": None, "cfssl": {"url": "http://pki.test", "auth_key_file": "k"}},
            "loopback",
        ),
    ],
)
def test_bad_settings(fleet, part, settings, words):
    getattr(fleet, part).update(settings)
    assert words in fleet.run("plan", code=1).stderr


@pytest.mark.parametrize(
    ("domain", "words"), [("other", "the path x-staging-east.config"), ("staging-east", "name")]
)
def test_names_that_collide_across_clusters(fleet, domain, words):
    name = "staging-east" if domain == "other" else "other"
    fleet.inventory["clusters"][name] = fleet.cluster | {"domain": domain}
    fleet.services["shop"]["usernames"] = [{"name": "x"}, {"name": "x-staging"}]
    assert re.search(f"two identities would share .*{words}", fleet.refused())


def test_likely_mistakes_draw_warnings(fleet):
    fleet.inventory["services"]["retired"] = {"old": {"usernames": []}}
    fleet.inventory["rbac_groups"].append({"users": ["*_deploy", "shop", "shpo"], "add": ["x"]})
    fleet.issuer["lifetime"] = 8760
    fleet.services["shop"]["namespace"] = "Store Front"
    warnings = [it for it in fleet.run("plan").stderr.splitlines() if it.startswith("warning")]
    expected = ["8760 seconds", '"Store Front"', '"*_deploy" in', '"shpo" in', 'group "retired"']
    for warning, words in zip(warnings, expected, strict=True):
        assert words in warning


@pytest.mark.parametrize(
    ("group", "words"),
    [("mian", 'did you mean "main"'), ("web", 'the group "main"'), (None, 'the group "main"')],
)
def test_a_cluster_group_that_would_stop_renewals(fleet, group, words):
    fleet.apply()
    fleet.cluster["group"] = group
    assert words in fleet.refused()
    fleet.run("plan", "--check", code=1)
    fleet.inventory["services"][group or "east"] = {}
    assert len(fleet.orphans()) == 6


def test_a_cluster_group_is_a_mistake_beside_a_similar_one_in_use(fleet):
    west = fleet.inventory["clusters"]["main-2"] = fleet.cluster | {"group": "mian"}
    assert 'did you mean "main"' in fleet.refused()
    west["group"] = "lab"
    assert 'no group "lab"' in fleet.run("plan").stderr
    del west["group"]
    assert "warning" not in fleet.run("plan").stderr


def test_faults_have_codes_and_keys_even_on_one_line(fleet):
    fleet.cluster |= {"server": "https://east.test:x", "ca": ["ca.crt", "no.crt"]}
    fleet.services["shop"]["usernames"] += [{"name": "a", "owner": "nobody-here"}, {"mode": 600}]
    report = fleet.kubeconf.json("plan", "-", input=json.dumps(fleet.inventory), code=1)
    users = ("services", "main", "shop", "usernames")
    assert {(fault["code"], *fault["keys"]) for fault in report["faults"]} == {
        ("invalid-value", "clusters", "east", "server"),
        ("file-not-found", "clusters", "east", "ca", 1),
        ("invalid-value", *users, 2, "owner"),
        ("missing-key", *users, 3),
    }


def test_a_renewal_window_in_seconds_and_an_expired_certificate_draw_warnings(fleet):
    fleet.ca.client("old", days=-1)
    fleet.issuer["renew_before"] = 264
    user = {"name": "old", "client_certificate": "old.crt", "client_key": "old.key"}
    fleet.services["shop"]["usernames"] = [user]
    message = fleet.run("plan").stderr
    assert "only 264 seconds" in message
    assert 'old.crt: the embedded certificate "old" expired on' in message


def test_a_bad_lifetime_is_one_fault(fleet):
    fleet.issuer |= {"lifetime": "1y", "renew_before": "60d"}
    message = fleet.refused()
    assert "not a length of time" in message and "renew_before" not in message


def test_a_proxys_password_is_a_secret_too(fleet):
    fleet.inventory |= {"embed": False, "user_defaults": {"mode": "0644"}}
    fleet.cluster["proxy_url"] = "http://me:hunter2@proxy.test:3128"
    message = fleet.refused()
    assert "world-readable" in message and "hunter2" not in message


def test_an_inventory_that_expands_past_the_limit(fleet):
    fleet.cluster["aliases"] = [f"a{number}" for number in range(1000)]
    fleet.services["shop"]["usernames"] = [{"name": f"u{number}"} for number in range(1000)]
    assert "more than 500000 kubeconfigs" in fleet.refused()


def test_a_no_break_space_above_a_comment_is_named(kubeconf):
    inventory = "# Ours.\nversion:\N{NO-BREAK SPACE}1\n# Where to.\noutput_dir: out\n"
    assert ":2: there is a no-break space" in kubeconf("plan", "-", input=inventory, code=1).stderr
