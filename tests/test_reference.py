"""The examples in docs/reference/ that are parts of a file, each tried in a whole one."""

import json

import yaml

from peers.certificates import Authority
from peers.pages import examples

VAULT, COMMAND = examples("reference/issuers.md", "yaml")
KUBERC, WRAPPER = examples("reference/credentials.md", "yaml")
FLEET = """
version: 1
output_dir: out
clusters: {east: {server: "https://east.test", issuer: corp, ca: system}}
services: {east: {shop: {usernames: [{name: shop}]}}}
"""
API_VERSION = "client.authentication.k8s.io/v1"


def test_the_vault_issuer_is_planned_without_vault(kubeconf):
    changes = kubeconf.json("plan", "-", input=FLEET + VAULT)["changes"]
    assert any(change["path"].endswith("/corp__shop.pem") for change in changes)


def test_the_command_issuer_signs(kubeconf, tmp_path):
    Authority(tmp_path)
    kubeconf("apply", "-", "--offline", input=FLEET + COMMAND)
    [row] = kubeconf.json("status", "--kubeconfig=out")
    assert (row["subject"], row["state"]) == ("shop", "valid")


def test_the_allowlist_and_the_wrapper(kubeconf, config, tmp_path):
    status = {"token": "fresh", "expirationTimestamp": "2999-01-01T00:00:00Z"}
    reply = json.dumps({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status})
    (tmp_path / "corp-login").write_text(f"#!/bin/sh\necho '{reply}'\n")
    (tmp_path / "corp-login").chmod(0o755)
    plugin = {"apiVersion": API_VERSION, "command": "kubeconf", "interactiveMode": "Never"}
    file = config("https://east.test", {"exec": plugin | yaml.safe_load(WRAPPER)})
    env = {"KUBECONFIG": file, "PATH": f"{tmp_path}:{kubeconf.path.parent}"}
    assert kubeconf.json("resolve", "--run-plugin", "--raw", env=env)["token"] == "fresh"

    (tmp_path / "kuberc").write_text(KUBERC)
    refused = kubeconf("resolve", "--run-plugin", env=env | {"KUBERC": "kuberc"}, code=1)
    assert "not on the plugin allowlist" in refused.stderr
