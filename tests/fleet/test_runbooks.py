"""Follows docs/runbooks.md on a control plane that kubeadm has laid out."""

import base64
import contextlib
import fcntl
import http.client
import json
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from peers.certificates import Authority
from peers.controllers import controller_manager
from peers.kubeadm import ControlPlane
from peers.pages import GUIDES_SERVER, blocks, patched
from peers.programs import KUBECONF, ROOT, Program, eventually, find

SHOP = "out/shop-deploy-east.config"
# The consumer goes by its copy of the kubeconfig, and holds the lock during each request.
SYSTEMCTL = f"#!/bin/sh\nexec flock consumer.lock cp {SHOP} consumer.config\n"


class Page:
    def __init__(self, folder, cluster):
        text = (ROOT / "docs/runbooks.md").read_text().replace(GUIDES_SERVER, cluster.url)
        text = text.replace("/etc/kubernetes", str(cluster.folder))
        self.sections = dict(section.split("\n", 1) for section in text.split("\n## ")[1:])
        self.bash = Program(Path(shutil.which("bash")), folder)
        (folder / "bin").mkdir()
        (folder / "bin/systemctl").write_text(SYSTEMCTL)
        (folder / "bin/systemctl").chmod(0o755)
        tools = [KUBECONF.parent, find("kubectl").parent, find("jq").parent]
        self.env = {"PATH": ":".join(map(str, [folder / "bin", *tools, "/usr/bin", "/bin"]))}
        self.env["KUBECONFIG"] = cluster.admin

    def steps(self, heading):
        """Takes one step further each time it is asked. A step ends with a block of commands."""
        for block in blocks(self.sections.pop(heading)):
            if block.language == "sh":
                self.bash("-e", "-o", "pipefail", "-c", block.code, env=self.env, timeout=400)
                yield
                continue
            file = self.bash.folder / block.title
            is_diff = block.language == "diff"
            file.write_text(patched(file.read_text(), block.code) if is_diff else block.code)

    def follow(self, heading, between=lambda: None):
        for _ in self.steps(heading):
            between()


def list_configmaps(folder, port):
    """One request of a client that has loaded its kubeconfig once, on a new connection."""
    with open(folder / "consumer.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        config = yaml.load((folder / "consumer.config").read_text(), yaml.CSafeLoader)
        fields = config["clusters"][0]["cluster"] | config["users"][0]["user"]
        ca, *pair = (
            base64.b64decode(fields[f"{name}-data"]).decode()
            for name in ("certificate-authority", "client-certificate", "client-key")
        )
        (folder / "consumer.pem").write_text("".join(pair))
        tls = ssl.create_default_context(cadata=ca)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        tls.load_cert_chain(folder / "consumer.pem")
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", port, context=tls)) as to:
            to.request("GET", "/api/v1/namespaces/shop/configmaps")
            assert to.getresponse().status == 200


def fill_built_in_roles(cluster):
    """The role `edit` is empty until a controller has gathered its rules."""
    flags = ["--controllers=clusterrole-aggregation", "--leader-elect=false"]
    query = ["get", "clusterrole", "edit", "-o", "jsonpath={.rules}"]
    with controller_manager(cluster.server, cluster.admin, *flags):
        # These come last, by way of the role `view`.
        eventually(lambda: "pods/log" in cluster.kubectl(cluster.admin, *query).stdout, "the role")


@contextlib.contextmanager
def traffic(request):
    """Repeats `request`, and gives a wait for two more. The first that fails is raised."""
    stop, answers = threading.Event(), []

    def repeat():
        while not stop.wait(0.05):
            answers.append(request())

    def settle():
        seen = len(answers)
        eventually(lambda: len(answers) > seen + 1 or loop.done(), "two more requests")

    with ThreadPoolExecutor() as pool:
        loop = pool.submit(repeat)
        try:
            yield settle
        finally:
            stop.set()
        loop.result()


def test_each_runbook_does_its_job(kubeconf, kubectl, tmp_path):
    cluster = ControlPlane(tmp_path / "kubernetes")
    page = Page(tmp_path, cluster)

    def run(config, command, **options):
        return kubectl("--kubeconfig", config, *command.split(), **options)

    def outcome(config, command="-n shop get configmaps"):
        return run(config, command, code=None).stderr

    def copy(name):
        return shutil.copy(tmp_path / SHOP, tmp_path / name)

    with cluster.running():
        page.follow("Trusting your own CA", cluster.follow_manifest)
        fill_built_in_roles(cluster)
        run(cluster.admin, "create namespace shop")
        binding = "deploy --clusterrole edit --group shop-deployers"
        run(cluster.admin, f"-n shop create rolebinding {binding}")
        eventually(lambda: "No resources" in outcome(SHOP), "the binding")
        assert "Forbidden" in outcome("out/search-deploy-east.config")
        cluster.check()
        upgraded = cluster.write_manifests((tmp_path / "in the ClusterConfiguration").read_text())
        assert sorted(upgraded) == sorted(cluster.served)

        copy("consumer.config")
        with traffic(lambda: list_configmaps(tmp_path, cluster.port)) as settle:
            old = copy("old-client.config")
            page.follow("Changing the client CA", settle)
            eventually(lambda: "logged in" in outcome(old), "the old CA to go")
            cluster.check()

            old, new_ca = copy("old-server.config"), Authority(tmp_path, "new-ca")
            steps = page.steps("Changing the cluster's CA")
            next(steps)
            cluster.replace_ca(new_ca)
            eventually(lambda: "unknown authority" in outcome(old), "the new certificate")
            settle()
            assert len(list(steps)) == 1
            cluster.check()

            leaked = copy("leaked.config")
            page.follow("A leaked key", settle)
            eventually(lambda: "Forbidden" in outcome(leaked), "the binding to go")
            page.follow("Offboarding", settle)
        assert list(tmp_path.glob("out/**/*search*")) == []
        kubeconf("status", "inventory.yaml", "--live")
        kubeconf("plan", "inventory.yaml", "--check")

        for namespace in ("flux-system", "argocd"):
            run(cluster.admin, f"create namespace {namespace}")
        page.follow("Handing a file to Flux or Argo CD")

        def secret(namespace):
            found = run(cluster.admin, f"-n {namespace} get secret shop-east -o json").stdout
            data = json.loads(found)["data"]
            return {key: base64.b64decode(value).decode() for key, value in data.items()}

        assert secret("flux-system") == {"value.yaml": (tmp_path / SHOP).read_text()}
        argo = secret("argocd")
        tls = json.loads(argo["config"])["tlsClientConfig"]
        cluster.server.write_config(
            tmp_path / "argo.config",
            {"client-certificate-data": tls["certData"], "client-key-data": tls["keyData"]},
            server=argo["server"],
            **{"certificate-authority": "", "certificate-authority-data": tls["caData"]},
        )
        assert "No resources" in outcome("argo.config", f"-n {argo['namespaces']} get configmaps")
    assert page.sections == {}
