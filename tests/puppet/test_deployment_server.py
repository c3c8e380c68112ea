"""The class, under real `puppet apply`."""

import json

import pytest
import yaml
from cryptography import x509

from peers.pages import examples
from peers.programs import Program

ISSUERS = "kubeconf::deployment_server::issuers"
HIERA = """
owner: nobody-at-all
kubernetes::clusters_defaults: {master_port: PORT, pki_renew_seconds: 952200}
kubernetes::clusters:
  main:
    east: &east {master: 127.0.0.1, pki_intermediate_base: prod, cluster_alias: live, dc: east}
    west: {<<: *east, cluster_alias: ~}
profile::kubernetes::deployment_server::include_admin: true
profile::kubernetes::deployment_server::user_defaults: {owner: "%{lookup('owner')}", mode: 0640}
profile::kubernetes::deployment_server::services:
  main:
    shop: {usernames: [{name: shop}, {name: shop-deploy}]}
"""


@pytest.fixture
def configure(puppet, tmp_path, out):
    """Sets the class's parameters through Hiera, above the given data files."""

    def configure(*files, **parameters):
        defaults = {"output_dir": str(out), "kube_env": str(tmp_path / "env.sh"), "no_owner": True}
        parameters = (defaults | parameters).items()
        puppet.hiera = [tmp_path / "class.yaml", *files]
        puppet.hiera[0].write_text(
            yaml.dump({f"kubeconf::deployment_server::{key}": it for key, it in parameters})
        )

    return configure


def test_hiera_data_reaches_the_api_server(puppet, configure, apiserver, out, tmp_path, kubectl):
    (tmp_path / "data.yaml").write_text(HIERA.replace("PORT", str(apiserver.port)))
    ca = {"cert": str(apiserver.ca.cert), "key": str(apiserver.ca.key)}
    configure(tmp_path / "data.yaml", issuers={"prod": {"local": ca}})
    manifest = "include kubeconf::deployment_server"
    puppet.apply(manifest, "--noop", code=0)
    assert not out.exists()
    assert "Warning: kubeconf" not in puppet.apply(manifest, code=2).log
    puppet.apply(manifest, code=0)

    assert len(list(out.glob("*.config"))) == 9
    assert (out / "shop-west.config").stat().st_mode & 0o777 == 0o640
    for file, groups in [
        ("shop-deploy-live", {"view", "deploy"}),
        ("admin-west", {"system:masters"}),
    ]:
        trust = {"KUBECONFIG": out / f"{file}.config", "SSL_CERT_FILE": apiserver.ca.cert}
        user = kubectl.json("auth", "whoami", env=trust)["status"]["userInfo"]
        assert set(user["groups"]) == groups | {"system:authenticated"}


def test_hiera_data_without_services(puppet, configure, out, tmp_path):
    (tmp_path / "data.yaml").write_text(HIERA.replace("PORT", "443").replace("::services", "::x"))
    configure(tmp_path / "data.yaml", issuers={"prod": {"local": {"create": True}}})
    puppet.apply("include kubeconf::deployment_server", code=2)
    files = {path.stem for path in out.glob("*.config")}
    assert files == {"admin-east", "admin-live", "admin-west"}


def test_the_example_installs_kube_env(puppet, configure, apiserver, tmp_path, peer):
    out = tmp_path / "it's $(touch here)"
    configure(output_dir=str(out))
    example = examples("reference/automation.md", "puppet")[0]
    puppet.apply(example.replace("/etc/ssl/kube", str(apiserver.folder)), code=2)
    script = '. ./env.sh && kube_env shop east && echo "$KUBECONFIG"'
    for shell in (Program("bash", tmp_path), peer("zsh")):
        done = shell("-c", script, env={"PATH": f"{puppet.folder}/bin:/usr/bin:/bin"})
        assert done.stdout == f"{out}/shop-east.config\n"
    assert not (tmp_path / "here").exists()


def test_the_issuers_must_be_named(puppet, configure, tmp_path, out):
    (tmp_path / "data.yaml").write_text(HIERA.replace("PORT", "6443"))
    configure(tmp_path / "data.yaml", kube_env=False)
    log = puppet.apply("include kubeconf::deployment_server", code=1).log
    assert "expects a value for parameter 'issuers'" in log
    run = puppet.apply("class { 'kubeconf::deployment_server': issuers => Sensitive({}) }", code=4)
    assert (
        f'kubeconf import: {ISSUERS}: the CA label "prod" has no issuer' in run.messages("err")[0]
    )
    assert not out.exists()


def test_its_data_may_be_sensitive_or_deferred(puppet, configure, tmp_path, out):
    (tmp_path / "data.yaml").write_text(HIERA.replace("PORT", "6443"))
    configure(tmp_path / "data.yaml")
    manifest = """class { 'kubeconf::deployment_server':
      issuers       => Deferred('dig', [[{ 'prod' => { 'local' => { 'create' => true } } }], 0]),
      services      => {
        'main' => { Sensitive('hunter2') => { 'usernames' => [{ 'name' => 'a' }] } },
      },
      user_defaults => Sensitive({ 'mode' => 0440 }),
      include_admin => Sensitive(false),
    }"""
    run = puppet.apply(manifest, "--no-preprocess_deferred", code=2)
    assert "hunter2" not in run.log + puppet.records()
    assert "namespace: hunter2" in (out / "a-east.config").read_text()
    assert [file.stat().st_mode & 0o777 for file in out.glob("*.config")] == [0o440] * 3


def test_import_hiera_takes_the_named_issuers(kubeconf):
    data = HIERA.replace("PORT", "6443").replace("%{lookup('owner')}", "deploy") + f"{ISSUERS}: "
    cfssl = {"url": "https://pki.test", "auth_key_file": "/key"}
    named = json.dumps({"prod": {"cfssl": cfssl, "lifetime": "999h"}, "unused": {}})
    assert kubeconf.json("import", "hiera", "-", input=data + named)["issuers"] == {
        "prod": {"cfssl": cfssl | {"label": "prod"}, "lifetime": "999h", "renew_before": "952200s"}
    }
    for named, words in [
        ("{prod: {}}", "must have one signer"),
        ("{prod: {cfssl: x}}", "must be a mapping"),
        ("{prod: {local: {cert: '%{a}', key: b}}}", "interpolation"),
    ]:
        assert words in kubeconf("import", "hiera", "-", input=data + named, code=1).stderr


def test_wikimedia_gives_the_files_of_import_hiera(puppet, configure, kubeconf, out, outside_data):
    files = sorted((outside_data / "data/wikimedia").glob("*.yaml"))
    inventory = kubeconf.json("import", "hiera", *files)
    kubeconf("apply", "-", "--out", out, "--no-owner", input=json.dumps(inventory))
    imported = contents(out)
    out.rename(out.with_name("imported"))

    configure(
        *files, issuers={label: {"local": {"create": True}} for label in inventory["issuers"]}
    )
    puppet.apply("include kubeconf::deployment_server", code=2)
    assert contents(out) == imported
    assert sum(path.suffix == ".config" for path in imported) == 815
    puppet.apply("include kubeconf::deployment_server", code=0)
    kubeconf("plan", "-", "--check", "--out", out, "--no-owner", input=json.dumps(inventory))


def contents(folder):
    """Each file's mode, with a kubeconfig's bytes or what a certificate says."""

    def content(path):
        if path.suffix == ".config":
            return path.read_bytes()
        if path.parent.name == "pki" and not path.name.endswith("-key.pem"):
            it = x509.load_pem_x509_certificate(path.read_bytes())
            return it.subject, it.issuer, it.not_valid_after_utc - it.not_valid_before_utc
        return None

    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mode, content(path)) for path in files}
