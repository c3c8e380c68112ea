"""kube-controller-manager and kube-scheduler. Neither listens on any port."""

from peers.programs import Program, find


def controller_manager(server, kubeconfig, *flags):
    """Run for the length of a `with` block. Its lease is kube-system/kube-controller-manager."""
    return Program(find("kube-controller-manager"), server.folder).serving(
        f"--kubeconfig={kubeconfig}", "--secure-port=0", "--controllers=csrsigning", *flags
    )


def csr_signer(server, *flags):
    """Sign approved CertificateSigningRequests with the server's CA, during a `with` block."""
    return controller_manager(
        server,
        server.admin_config,
        "--leader-elect=false",
        f"--cluster-signing-cert-file={server.ca.cert}",
        f"--cluster-signing-key-file={server.ca.key}",
        *flags,
    )


def scheduler(server, kubeconfig, *flags):
    """Run for the length of a `with` block. Its lease is kube-system/kube-scheduler."""
    return Program(find("kube-scheduler"), server.folder).serving(
        f"--kubeconfig={kubeconfig}", "--secure-port=0", *flags
    )


def lease_holder(server, name):
    """Who holds the leader lease `name`, or "" while nobody does."""
    query = ["--ignore-not-found", "-o", "jsonpath={.spec.holderIdentity}"]
    return server.kubectl("-n", "kube-system", "get", "lease", name, *query).stdout
