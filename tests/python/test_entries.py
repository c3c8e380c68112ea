"""`clusters()` and `users()`."""

import base64
import json
import os
from datetime import datetime, timezone
from pathlib import Path

import kubeconf
import pytest
from cryptography import x509

from peers.certificates import Authority


def expiry(file):
    return x509.load_pem_x509_certificate(file.read_bytes()).not_valid_after_utc


@pytest.fixture
def ca(tmp_path, plugin):
    """Also writes the file `config`, whose paths are relative."""
    ca = Authority(tmp_path)
    pair, old = ca.client("ci", ["view"]), Authority(tmp_path, "old", days=5)
    bundle = base64.b64encode(ca.cert.read_bytes() + old.cert.read_bytes()).decode()
    claims = base64.b64encode(b'{"exp":86400  }').decode()
    Path("token").write_text(f"e30.{claims}.hunter2\n")
    os.mkfifo("pipe")
    clusters = {
        "file": {"server": "https://me:hunter2@a.test", "certificate-authority": "ca.crt"},
        "bundle": {"server": "https://b.test", "certificate-authority-data": bundle},
        "gone": {"server": "https://c.test", "certificate-authority": "gone.crt"},
        "pipe": {"server": "https://d.test", "certificate-authority": "pipe"},
    }
    users = {
        "certificate": {"client-certificate": "ci.crt", "client-key": "ci.key", "as": "zoe"},
        "damaged": {"client-certificate-data": base64.b64encode(pair.key.read_bytes()).decode()},
        "jwt": {"tokenFile": "token"},
        "plugin": plugin(),
        "token": {"token": "hunter2", **plugin()},
    }
    document = {
        "clusters": [{"name": name, "cluster": it} for name, it in clusters.items()],
        "users": [{"name": name, "user": it} for name, it in users.items()],
    }
    Path("config").write_text(json.dumps(document))
    os.chdir("/")
    return ca


def test_certificates_and_expiries(ca, tmp_path):
    config = kubeconf.load(tmp_path / "config")
    bundle, file, gone, pipe = config.clusters()
    assert [it.user for it in bundle.certificates] == ["ca", "old"]
    assert (bundle.not_after, file.not_after) == (expiry(tmp_path / "old.crt"), expiry(ca.cert))
    assert file.certificates == (kubeconf.Certificate.read(ca.cert),)
    assert (file.file, bundle.server) == (tmp_path / "config", "https://b.test")
    assert [it.code for it in gone.faults] == ["file-not-found"] and gone.not_after is None
    assert pipe.certificates == pipe.faults == ()

    certificate, damaged, jwt, plugin, token = config.users()
    assert (certificate.certificate.groups, certificate.as_user) == (("view",), "zoe")
    assert certificate.not_after == expiry(tmp_path / "ci.crt")
    assert damaged.certificate is None and damaged.faults[0].code == "invalid-pem"
    assert jwt.not_after == datetime(1970, 1, 2, tzinfo=timezone.utc)
    assert (plugin.credentials, plugin.plugin) == (("plugin",), "/bin/sh")
    assert (token.credentials, token.plugin, token.not_after) == (("token",), None, None)
    shown = str([(it, it.to_dict()) for it in (*config.clusters(), *config.users())])
    assert "hunter2" not in shown and "PRIVATE KEY-" not in shown
    assert not (tmp_path / "runs").exists()


def test_the_files_of_an_untrusted_kubeconfig_stay_unread(ca, tmp_path):
    config = kubeconf.load(tmp_path / "config", trusted=False)
    bundle, file, gone, _ = config.clusters()
    certificate, _, jwt, *_ = config.users()
    assert len(bundle.certificates) == 2
    for entry in (file, gone, certificate, jwt):
        assert entry.not_after is None and {it.code for it in entry.faults} == {"untrusted"}
