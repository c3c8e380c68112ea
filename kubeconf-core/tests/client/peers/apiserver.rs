//! etcd and kube-apiserver, with RBAC.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use kubeconf_core::client::{Wait, blocking};
use serde_json::{Value, json};

use super::{Ca, Pair, Running, Scratch, find, free_port, run};

/// It authenticates `token-user`, who may do nothing.
pub const TOKEN: &str = "lab-token";
/// It is in the server's certificate, and no test looks it up.
pub const SERVER_NAME: &str = "api.test";

/// One server for all tests, so each keeps to names of its own.
pub struct ApiServer {
    pub port: u16,
    /// It signs the server's certificate, and the client certificates that the server accepts.
    pub ca: Ca,
    pub admin: Pair,
    pub admin_config: PathBuf,
    pub kubectl: PathBuf,
    scratch: Scratch,
    _programs: ([Running; 2], Child),
}

impl ApiServer {
    pub fn get() -> Option<&'static Self> {
        static SERVER: OnceLock<Option<ApiServer>> = OnceLock::new();
        SERVER.get_or_init(Self::start).as_ref()
    }

    /// The server, with a kube-controller-manager that signs approved requests.
    pub fn with_signer() -> Option<&'static Self> {
        static SIGNER: OnceLock<Running> = OnceLock::new();
        let (server, program) = (Self::get()?, find("kube-controller-manager")?);
        let flags = "--kubeconfig=config --secure-port=0 --controllers=csrsigning --leader-elect=false
            --cluster-signing-cert-file=ca.crt --cluster-signing-key-file=ca.key --kube-api-qps=200";
        SIGNER.get_or_init(|| Running::start(&program, server.scratch.path(), flags));
        Some(server)
    }

    fn start() -> Option<Self> {
        let (etcd, api, kubectl) = (find("etcd")?, find("kube-apiserver")?, find("kubectl")?);
        let scratch = Scratch::new();
        let (folder, port) = (scratch.path(), free_port());
        let ca = Ca::new(folder, "ca");
        let masters = |params: &mut rcgen::CertificateParams| {
            params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:masters");
        };
        let admin = ca.custom_client("admin", masters);
        ca.server("server");
        scratch.write("tokens.csv", format!("{TOKEN},token-user,1001\n"));

        let [clients, peers] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd_flags = format!(
            "--data-dir=etcd --listen-client-urls={clients} --advertise-client-urls={clients}
            --listen-peer-urls={peers} --initial-advertise-peer-urls={peers}
            --initial-cluster=default={peers}"
        );
        let api_flags = format!(
            "--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --secure-port={port} --endpoint-reconciler-type=none --authorization-mode=RBAC
            --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
            --token-auth-file=tokens.csv --service-account-issuer=https://127.0.0.1:{port}
            --service-account-key-file=server.crt --service-account-signing-key-file=server.key
            --service-cluster-ip-range=10.0.0.0/24"
        );
        let target = scratch.target(cluster(port, &ca), admin.user());
        let once = Wait::default().timeout(Default::default());
        let is_ready = || blocking::wait(&target, &once, |_| {}).is_ok();
        let etcd = Running::start(&etcd, folder, &etcd_flags);
        let api = Running::start(&api, folder, &api_flags).until(is_ready);
        let _programs = ([api, etcd], remove_at_exit(folder));
        Some(Self {
            port,
            ca,
            admin,
            admin_config: folder.join("config"),
            kubectl,
            scratch,
            _programs,
        })
    }

    /// The body of a kubeconfig's cluster.
    pub fn cluster(&self) -> Value {
        cluster(self.port, &self.ca)
    }

    /// Runs kubectl as the cluster's admin.
    pub fn kubectl(&self, arguments: &str) -> String {
        run(&self.kubectl, self.scratch.path(), &format!("--kubeconfig=config {arguments}"))
    }

    /// Whom kubectl is taken for with the kubeconfig in `scratch`.
    pub fn kubectl_whoami(&self, scratch: &Scratch) -> Value {
        let review = run(&self.kubectl, scratch.path(), "--kubeconfig=config auth whoami -o json");
        serde_json::from_str::<Value>(&review).unwrap()["status"]["userInfo"].take()
    }
}

fn cluster(port: u16, ca: &Ca) -> Value {
    json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": ca.files.cert})
}

/// A static is never dropped.
fn remove_at_exit(folder: &Path) -> Child {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"read _; sleep 1; rm -r "$0""#]).arg(folder);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}
