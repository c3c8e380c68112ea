"""Invented kubeconfigs of several shapes and any size."""

import base64
import json
import os
import random
from pathlib import Path
from typing import Any

import yaml

Config = dict[str, Any]


def write(folder: Path, shape: str, contexts: int, domain: str = "example.org") -> str:
    """Write that many contexts, as embedded, paths, exec, json or files, and return KUBECONFIG."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("ca.crt", "client.crt", "client.key"):
        (folder / name).write_bytes(_pem("CERTIFICATE", 790))
    indexes = range(contexts)
    groups = [range(index, index + 1) for index in indexes] if shape == "files" else [indexes]
    files = [folder / f"{group[0]}.config" for group in groups]
    for file, group in zip(files, groups, strict=True):
        config = _config(shape, group, domain)
        as_json = shape == "json"
        file.write_text(
            json.dumps(config, indent=4) if as_json else yaml.dump(config, Dumper=yaml.CSafeDumper)
        )
        file.chmod(0o600)
    return os.pathsep.join(map(str, files))


def _context_name(index: int) -> str:
    return f"admin@cluster-{index}"


def _config(shape: str, indexes: range, domain: str) -> Config:
    def context(index: int) -> Config:
        return {"cluster": f"cluster-{index}", "user": f"admin-{index}", "namespace": "web"}

    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": f"cluster-{i}", "cluster": _cluster(shape, i, domain)} for i in indexes
        ],
        "users": [{"name": f"admin-{i}", "user": _user(shape, i)} for i in indexes],
        "contexts": [{"name": _context_name(i), "context": context(i)} for i in indexes],
        "current-context": _context_name(indexes[len(indexes) // 2]),
    }


def _cluster(shape: str, index: int, domain: str) -> Config:
    server = {"server": f"https://api.cluster-{index}.{domain}:6443"}
    if shape in ("paths", "files"):
        return server | {"certificate-authority": "ca.crt"}
    return server | {"certificate-authority-data": _data("CERTIFICATE", 780)}


def _user(shape: str, index: int) -> Config:
    if shape in ("paths", "files"):
        return {"client-certificate": "client.crt", "client-key": "client.key"}
    if shape == "exec":
        arguments = ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", f"c{index}"]
        return {
            "exec": {
                "apiVersion": "client.authentication.k8s.io/v1beta1",
                "command": "true",
                "args": arguments,
                "env": [{"name": "AWS_PROFILE", "value": "production"}],
            }
        }
    return {
        "client-certificate-data": _data("CERTIFICATE", 810),
        "client-key-data": _data("RSA PRIVATE KEY", 1190),
    }


def _pem(label: str, size: int) -> bytes:
    """Random bytes, the size of a real RSA certificate or key."""
    body = base64.encodebytes(random.randbytes(size)).decode()
    return f"-----BEGIN {label}-----\n{body}-----END {label}-----\n".encode()


def _data(label: str, size: int) -> str:
    return base64.b64encode(_pem(label, size)).decode()
