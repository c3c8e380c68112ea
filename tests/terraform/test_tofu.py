"""The data source and the module, under real `tofu apply`."""

import base64
import json
import shutil
import socket
import ssl
import urllib.request

import pytest
import yaml

from peers.certificates import Authority
from peers.pages import GUIDES_SERVER, examples
from peers.programs import KUBECONF, ROOT
from peers.tofu import Tofu

MODULE_EXAMPLE, DATA_EXAMPLE = examples("automation.md", "hcl")
MODULE = """
variable "clusters" {}
variable "settings" {}
module "access" {
  for_each     = var.clusters
  source       = "./kubeconf-cli/terraform"
  cluster_name = each.key
  options      = each.value
  kubeconfig   = var.settings.kubeconfig
  command      = var.settings.command
  wait         = { timeout = var.settings.timeout }
  always       = false
}
"""


@pytest.fixture
def tofu(tmp_path):
    return Tofu(tmp_path)


def test_formatting(tofu):
    tofu("fmt", "-check", "-diff", ROOT / "kubeconf-cli/terraform")
    for example in (DATA_EXAMPLE, MODULE_EXAMPLE):
        assert tofu("fmt", "-", input=example).stdout == example


def test_the_data_source(tofu, apiserver, tmp_path):
    (tofu.home / ".kube").mkdir()
    shutil.copy(apiserver.admin_config, tofu.home / ".kube/config")
    tofu.init(DATA_EXAMPLE)
    tofu.apply()
    assert tofu.output("host") == apiserver.url and "PRIVATE KEY" not in tofu.state()

    everything = 'output "all" { value = data.external.cluster.result }'
    tofu.init(DATA_EXAMPLE.replace('"--external"', '"--external", "--raw"') + everything)
    tofu.apply()
    result = tofu.output("all")
    tls = ssl.create_default_context(cadata=result["cluster_ca_certificate"])
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    (tmp_path / "pair").write_text(result["client_certificate"] + result["client_key"])
    tls.load_cert_chain(tmp_path / "pair")
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    with urllib.request.build_opener(*handlers).open(result["host"] + "/api/v1/namespaces") as it:
        assert json.load(it)["kind"] == "NamespaceList"

    tofu.init(DATA_EXAMPLE.replace("config_paths", "config_pths"))
    assert 'did you mean "config_paths"' in tofu.apply(code=1)


def test_the_module_writes_credentials_and_waits(tofu, apiserver, kubectl, tmp_path):
    for file in (apiserver.ca.cert, apiserver.ca.key):
        shutil.copy(file, tmp_path)
    config = tofu.home / ".kube/config"
    tofu.init(MODULE_EXAMPLE.replace(GUIDES_SERVER, apiserver.url))
    tofu("plan")
    assert not config.exists()
    assert f"{apiserver.url} is ready" in tofu.apply()
    assert tofu.output("host") == apiserver.url and "PRIVATE KEY" not in tofu.state()
    assert "system:masters" in kubectl.json("auth", "whoami")["status"]["userInfo"]["groups"]

    config.unlink()
    tofu.apply()
    assert kubectl("config", "current-context").stdout == "east.example.org\n"


def test_tokens_and_odd_text_stay_data(tofu, apiserver, kubectl, tmp_path):
    wrapper = tmp_path / "odd $(touch ran) 'kubeconf'"
    wrapper.write_text(f'#!/bin/sh\n(echo "$@"; env) >> commands\nexec "{KUBECONF}" "$@"\n')
    wrapper.chmod(0o755)
    config = tmp_path / "-a `touch ran`; $(touch ran) \"b' %s\\n"
    settings = {"kubeconfig": config.name, "command": str(wrapper), "timeout": "2m"}
    options = {"server": apiserver.url, "certificate_authority_pem": apiserver.ca.cert.read_text()}
    clusters = dict.fromkeys(["a.test", "b.test"], options | {"token": apiserver.TOKEN})
    tofu.init(MODULE)
    log = tofu.apply(clusters=clusters, settings=settings)
    assert apiserver.TOKEN not in log + tofu.state() + (tmp_path / "commands").read_text()
    assert not (tmp_path / "ran").exists()
    for name in clusters:
        review = kubectl.json("--kubeconfig", config, "--context", name, "auth", "whoami")
        assert review["status"]["userInfo"]["username"] == "token-user"
    assert "No changes" in tofu.apply(clusters=clusters, settings=settings)


def test_the_outputs_are_the_files_and_a_missing_file_is_written_again(tofu, tmp_path):
    config, ca = tmp_path / "config", Authority(tmp_path).cert
    options = {"server": "https://a.test", "token": "t", "certificate_authority": str(ca)}
    variables = {
        "clusters": {"a.test": options | {"embed": False}},
        "settings": {"kubeconfig": "config", "command": "kubeconf"},
    }
    without_waiting = MODULE.replace("timeout = var.settings.timeout", "enabled = false")
    tofu.init(without_waiting + 'output "all" { value = module.access["a.test"] }')
    tofu.apply(**variables)
    written = config.read_text()
    config.write_text(written.replace("token: t", "token: t\n    as: bob"))
    env = {"KUBE_HOST": "https://other.test", "KUBE_CTX_AUTH_INFO": "other"}
    assert "No changes" in tofu("apply", "-auto-approve", env=env).stdout
    assert tofu.output("all") == {
        "config_path": str(config),
        "config_context": "a.test",
        "host": "https://a.test",
        "cluster_ca_certificate": ca.read_text(),
    }

    config.unlink()
    tofu.apply(**variables)
    assert config.read_text() == written and "No changes" in tofu.apply(**variables)
    config.unlink()
    assert "1 destroyed" in tofu("destroy", "-auto-approve").stdout


@pytest.mark.parametrize(("margin", "days"), [({}, -1), ({"renew_before": "10d"}, 9)])
def test_a_certificate_that_is_due_is_renewed(tofu, tmp_path, margin, days):
    config, ca = tmp_path / "config", Authority(tmp_path)
    options = {"ca_cert": "ca.crt", "ca_key": "ca.key", "user": "ada", "lifetime": "30d"}
    variables = {
        "clusters": {"a.test": options | margin | {"server": "https://a.test"}},
        "settings": {"kubeconfig": "config", "command": "kubeconf"},
    }
    tofu.init(MODULE.replace("timeout = var.settings.timeout", "enabled = false"))
    tofu.apply(**variables)
    assert "No changes" in tofu.apply(**variables)

    aged = yaml.safe_load(config.read_text())
    pair = [base64.b64encode(it.read_bytes()).decode() for it in ca.client("ada", days=days)]
    aged["users"][0]["user"] = {"client-certificate-data": pair[0], "client-key-data": pair[1]}
    config.write_text(yaml.dump(aged))
    assert "1 added" in tofu.apply(**variables) and pair[0] not in config.read_text()
    assert "No changes" in tofu.apply(**variables)


def test_failures_stop_the_apply_and_say_why(tofu):
    settings = {"kubeconfig": "config", "command": "kubeconf", "timeout": "1s"}
    tofu.init(MODULE)
    log = tofu.apply(clusters={"a.test": {"tokn": "hunter2"}}, settings=settings, code=1)
    assert 'did you mean "token"' in log and "hunter2" not in log
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}", "token": "hunter2"}
        log = tofu.apply(clusters={"a.test": options}, settings=settings, code=1)
    assert "refused" in log and "hunter2" not in log
