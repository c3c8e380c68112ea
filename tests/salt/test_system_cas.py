"""`certificate_authority: system`, which is the one value of a file's key that is no path."""

import yaml

from peers.certificates import Authority


def test_an_issued_certificate_beside_the_systems_cas(salt, tmp_path):
    ca, config = Authority(tmp_path), tmp_path / "config"
    state = f"""
{config}:
  kubeconf.generated: [domain: a.test, ca_cert: {ca.cert}, ca_key: {ca.key},
    certificate_authority: system]
"""
    assert [it["result"] for it in salt.apply(state).values()] == [True]
    written = yaml.safe_load(config.read_text())
    assert written["clusters"][0]["cluster"] == {"server": "https://api.a.test"}
    assert "client-certificate-data" in written["users"][0]["user"]
