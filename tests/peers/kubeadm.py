"""A control plane with the files that kubeadm writes, and the CA flags of its manifests."""

import base64
import contextlib
import json
import shutil
import uuid

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from peers.apiserver import ApiServer
from peers.controllers import controller_manager
from peers.programs import Program, eventually, find

# kubeadm refuses loopback here. This address is for documentation, and nothing connects to it.
ADVERTISED = "192.0.2.1"
SERVER_FLAGS = ("--client-ca-file", "--tls-", "--requestheader-")
MANAGER_FLAGS = ("--cluster-signing-", "--root-ca-file", "--use-service-account-credentials")


class ControlPlane:
    """`folder` stands for /etc/kubernetes."""

    def __init__(self, folder):
        (folder / "server").mkdir(parents=True)
        self.folder, self.admin = folder, folder / "admin.conf"
        self.server = ApiServer(folder / "server")
        self.url, self.port = self.server.url, self.server.port
        self._kubectl = Program(find("kubectl"), folder)
        self._processes = contextlib.ExitStack()
        self._phase("certs", "ca")
        self._phase("certs", "front-proxy-ca")
        self._issue()
        self.served = self.write_manifests()

    def _phase(self, *words, settings=""):
        # Without these, kubeadm would look for an address, a runtime and the latest release.
        (self.folder / "kubeadm.yaml").write_text(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
            f"localAPIEndpoint: {{advertiseAddress: {ADVERTISED}, bindPort: {self.port}}}\n"
            f"nodeRegistration: {{name: one, criSocket: 'unix://{self.folder}/none.sock'}}\n---\n"
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
            f"kubernetesVersion: v1.34.3\ncertificatesDir: {self.folder}/pki\n"
            f"controlPlaneEndpoint: 127.0.0.1:{self.port}\n"
            f"encryptionAlgorithm: ECDSA-P256\n{settings}"
        )
        kubeadm = Program(find("kubeadm"), self.folder)
        env = {"KUBEADM_INIT_DRYRUN_DIR": self.folder / "manifests"}
        kubeadm("init", "phase", *words, "--config=kubeadm.yaml", env=env)

    def _issue(self):
        self._phase("certs", "apiserver")
        self._phase("kubeconfig", "all", f"--kubeconfig-dir={self.folder}")
        for file in self.folder.glob("*.conf"):
            file.write_text(file.read_text().replace(ADVERTISED, "127.0.0.1"))

    def _flags(self, program, starts):
        manifest = yaml.safe_load((self.folder / f"manifests/{program}.yaml").read_text())
        return [it for it in manifest["spec"]["containers"][0]["command"] if it.startswith(starts)]

    def write_manifests(self, settings=""):
        """As an upgrade does. Gives the API server's flags."""
        self._phase("control-plane", "all", "--dry-run", settings=settings)
        return self._flags("kube-apiserver", SERVER_FLAGS)

    def kubectl(self, config, *args, **options):
        return self._kubectl("--kubeconfig", self.folder / config, *args, **options)

    def _start(self):
        self._processes.enter_context(self.server.running(*self.served, wait=False))
        ready = ["super-admin.conf", "get", "--raw=/readyz"]
        eventually(lambda: self.kubectl(*ready, code=None).returncode == 0, "kube-apiserver")

    @contextlib.contextmanager
    def running(self):
        with self._processes:
            self._start()
            binding = ["admins", "--clusterrole=cluster-admin", "--group=kubeadm:cluster-admins"]
            self.kubectl("super-admin.conf", "create", "clusterrolebinding", *binding)
            yield self

    def follow_manifest(self):
        """Restart the API server if its manifest has changed, as the kubelet would."""
        wanted = self._flags("kube-apiserver", SERVER_FLAGS)
        if wanted != self.served:
            self.served = wanted
            self._processes.close()
            self._start()

    def replace_ca(self, ca):
        """Give the cluster another CA, and have kubeadm issue everything again."""
        for file in [*self.folder.glob("*.conf"), *self.folder.glob("pki/apiserver.*")]:
            file.unlink()
        shutil.copy(ca.cert, self.folder / "pki/ca.crt")
        shutil.copy(ca.key, self.folder / "pki/ca.key")
        self._issue()

    def check(self):
        """A node signs in, and the controller-manager starts and signs a certificate."""
        self.kubectl("kubelet.conf", "auth", "whoami")
        name = str(uuid.uuid4())
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        key = ec.generate_private_key(ec.SECP256R1())
        request = x509.CertificateSigningRequestBuilder(subject).sign(key, hashes.SHA256())
        spec = {
            "request": base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode(),
            "signerName": "kubernetes.io/kube-apiserver-client",
            "usages": ["client auth"],
        }
        kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        document = json.dumps(kind | {"metadata": {"name": name}, "spec": spec})
        self.kubectl(self.admin, "create", "--validate=false", "-f-", input=document)
        self.kubectl(self.admin, "certificate", "approve", name)

        flags = [*self._flags("kube-controller-manager", MANAGER_FLAGS), "--leader-elect=false"]
        config = self.folder / "controller-manager.conf"
        with controller_manager(self.server, config, *flags) as manager:

            def has_signed():
                log = self.server.folder / "kube-controller-manager.log"
                assert manager.poll() is None, log.read_text()
                query = ["get", "csr", name, "-ojsonpath={.status.certificate}"]
                return self.kubectl(self.admin, *query).stdout

            eventually(has_signed, "the controller-manager")
