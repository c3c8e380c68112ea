"""`generate --via` against a real cluster, beside the openssl and kubectl calls it replaces.

Those commands do not sign in with their result.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import PEERS, Bench, Cost

from peers.apiserver import ApiServer
from peers.controllers import csr_signer

Measure = Callable[[], Cost]

CERTIFICATE = """
openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ada -keyout key -out csr
kubectl create -f- <<END
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: ada}
spec:
  request: $(base64 -w0 csr)
  signerName: kubernetes.io/kube-apiserver-client
  usages: [client auth]
END
kubectl certificate approve ada
until kubectl get csr ada -ojsonpath={.status.certificate} | base64 -d > crt; [ -s crt ]; do :; done
kubectl delete csr ada
set -- --client-certificate=crt --client-key=key --embed-certs
"""
TOKEN = 'set -- --token="$(kubectl create token ci)"\n'
KUBECONFIG = """
export KUBECONFIG=new.config
kubectl config set-credentials new "$@"
kubectl config set-cluster lab --server="$SERVER" --certificate-authority="$CA" --embed-certs
kubectl config set-context lab --cluster=lab --user=new
kubectl config use-context lab
"""


def comparisons(folder: Path, kubeconf: Path) -> Iterator[tuple[Bench, str, Measure, Measure]]:
    """For each kind of credential: a bench for the libraries, its name, and the two measures."""
    folder.mkdir()
    server = ApiServer(folder)
    variables = {"KUBECONFIG": str(server.admin_config), "PATH": f"{PEERS}:/usr/bin:/bin"}
    bench = Bench(folder, variables | {"SERVER": server.url, "CA": str(server.ca.cert)})
    with server.running(), csr_signer(server):
        server.kubectl("create", "serviceaccount", "ci")
        for kind, flag, script in [
            ("certificate", "--user=ada", CERTIFICATE),
            ("token", "--service-account=ci", TOKEN),
        ]:
            ours = [kubeconf, "generate", "--via", server.admin_config, flag]
            # This also waits until the controller has started.
            bench.run([*ours])
            peer = partial(bench.process, ["sh", "-ec", script + KUBECONFIG])
            for_libraries = Bench(folder, variables | {"CREDENTIAL": kind})
            yield for_libraries, kind, partial(bench.process, [*ours]), peer
