"""What the reader of a page has before its first example. A page asks with <!-- needs: NAME -->."""

import base64
import json
import re
import shutil

import yaml

from peers.certificates import Authority
from peers.controllers import csr_signer
from peers.pages import EXAMPLE_SERVER, GUIDES_SERVER
from peers.programs import eventually, free_port


class Scene:
    def __init__(self, folder, env, fixture, stack):
        self.folder, self.env, self.fixture, self.stack = folder, env, fixture, stack
        # The page's addresses and paths, each with what stands for it in this test.
        self.places = {}

    def on_this_host(self, text):
        if not self.places:
            return text
        pattern = "|".join(map(re.escape, self.places))
        return re.sub(pattern, lambda found: str(self.places[found[0]]), text)


def apiserver(scene):
    """The server that all tests share, with `ca.crt`, `ca.key` and `admin.config`."""
    server = scene.fixture("apiserver")
    scene.places[EXAMPLE_SERVER] = server.url
    for file in (server.ca.cert, server.ca.key, server.admin_config):
        shutil.copy(file, scene.folder)


def signer(scene):
    """That server signs CertificateSigningRequests."""
    scene.stack.enter_context(csr_signer(scene.fixture("apiserver")))


def cluster(scene):
    """The admin of the cluster `east`, at home, with `admin.conf` and the namespace `shop`."""
    server = scene.fixture("cluster")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    server.kubectl("apply", "-f", "-", input=json.dumps(namespace))
    roles = ("get", "clusterrole", "edit", "-o", "jsonpath={.rules}")
    # A controller fills the role in, and this rule comes last.
    eventually(lambda: "pods/log" in server.kubectl(*roles).stdout, "the built-in roles")

    admin = kubeconfig("east", server.url, server.ca, embedded(server.admin))
    save(scene.folder / "admin.conf", admin)
    save(scene.folder / ".kube/config", admin)
    (scene.folder / "metrics").mkdir()
    scene.env["HOME"] = scene.folder
    scene.places |= {
        GUIDES_SERVER: server.url,
        "http://proxy.example.org:3128": f"http://127.0.0.1:{free_port()}",
        "/home/me": scene.folder,
        "/var/lib/prometheus/node-exporter": scene.folder / "metrics",
    }


def laptop(scene):
    """The same admin with more contexts, and with the files that others have sent."""
    cluster(scene)
    server = scene.fixture("cluster")
    # The cluster `west` is this server under another name, and `lab` is down.
    west = f"https://localhost:{server.port}"
    scene.places["https://lab.example.org:6443"] = f"https://127.0.0.1:{free_port()}"

    for file, days in (("old.yaml", -1), ("west.yaml", 30), ("west-renewed.yaml", 60)):
        user = embedded(server.ca.client("me", ["system:masters"], days=days))
        save(scene.folder / file, kubeconfig("default", west, server.ca, user))
    k3s = Authority(scene.folder, "k3s-ca")
    user = embedded(k3s.client("system:admin"))
    save(scene.folder / "k3s.yaml", kubeconfig("default", EXAMPLE_SERVER, k3s, user))

    version = "client.authentication.k8s.io/v1beta1"
    reply = {"apiVersion": version, "kind": "ExecCredential"}
    reply["status"] = {"token": server.ADMIN_TOKEN}
    plugin = scene.folder / "plugin"
    plugin.write_text(f"#!/bin/sh\necho '{json.dumps(reply)}'\n")
    plugin.chmod(0o755)
    login = {"exec": {"apiVersion": version, "command": str(plugin)}}

    own = kubeconfig("default", server.url, server.ca, embedded(server.admin))
    for name, user in (("ci", {"token": "revoked"}), ("sso", login)):
        own["users"].append({"name": name, "user": user})
        own["contexts"].append({"name": name, "context": {"cluster": "default", "user": name}})
    save(scene.folder / ".kube/config", own)


def kubeconfig(name, url, ca, user):
    cluster = {"server": url, "certificate-authority-data": encoded(ca.cert)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def embedded(pair):
    return {"client-certificate-data": encoded(pair.cert), "client-key-data": encoded(pair.key)}


def encoded(file):
    return base64.b64encode(file.read_bytes()).decode()


def save(path, config):
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(config))
    path.chmod(0o600)
