//! `kube_env`: choosing one of an output folder's kubeconfigs by service and cluster.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::paths::absolute;
use super::written::{WrittenKubeconfig, written_kubeconfigs};
use crate::fleet::output_folder::layout;
use crate::formats::shell::{Shell, Variables, listable};
use crate::host::read::check_readable;
use crate::host::system;
use crate::{ErrorKind, Fault, FaultCode, Result, text};

const ADMIN_NAMESPACE: &str = "kube-system";

/// An output folder, which need not exist yet. Each question reads its state file afresh.
///
/// ```no_run
/// use kubeconf_core::bindings::KubeEnv;
///
/// let variables = KubeEnv::new("/etc/kubernetes")?.select("shop", "east")?;
/// assert_eq!(variables.kubeconfig, "/etc/kubernetes/shop-east.config");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct KubeEnv {
    folder: PathBuf,
}

impl KubeEnv {
    /// A relative `folder` starts at the present working directory.
    pub fn new(folder: impl AsRef<Path>) -> Result<Self> {
        system::require_unix("`kube_env`")?;
        Ok(Self { folder: absolute(folder.as_ref())? })
    }

    /// The shell functions for this folder. They run this program or, once it is gone, `kubeconf`.
    pub fn script(&self, shell: Shell) -> Result<String> {
        shell.kube_env(&std::env::current_exe().unwrap_or_default(), &self.folder)
    }

    /// The stem of each kubeconfig.
    pub fn services(&self) -> Result<BTreeSet<String>> {
        Ok(written_kubeconfigs(&self.folder)?.into_iter().map(|config| config.stem).collect())
    }

    /// The clusters and aliases that `service` has a kubeconfig for.
    pub fn clusters(&self, service: &str) -> Result<BTreeSet<String>> {
        let written = written_kubeconfigs(&self.folder)?.into_iter();
        Ok(written.filter(|config| config.stem == service).map(|config| config.cluster).collect())
    }

    /// The variables for one kubeconfig, which the caller must be able to read.
    pub fn select(&self, service: &str, cluster: &str) -> Result<Variables> {
        let written = written_kubeconfigs(&self.folder)?;
        let name = layout::kubeconfig(service, cluster);
        let path = self.folder.join(&name);
        let record = written.iter().find(|config| config.file == name);
        // `a-b` on `c` spells the same file as `a` on `b-c`, which is another cluster.
        if !layout::is_plain_name(&name) || record.is_some_and(|config| config.stem != service) {
            return Err(self.unknown(service, cluster, &written).into());
        }
        check_readable(&path).map_err(|error| match (error.kind(), record) {
            (ErrorKind::NotFound, None) => self.unknown(service, cluster, &written),
            (ErrorKind::NotFound, Some(_)) => {
                Fault::new(FaultCode::FileNotFound, format!("{} does not exist", path.display()))
                    .remedy("run `kubeconf apply` to write it again")
            }
            _ => error.into_first().remedy("use an account that its owner, group and mode allow"),
        })?;
        let namespace = match record {
            Some(record) if !record.namespace.is_empty() => &record.namespace,
            _ if service == "admin" => ADMIN_NAMESPACE,
            _ => service,
        };
        Ok(Variables {
            kubeconfig: listable(&path)?.into(),
            k8s_service: service.into(),
            k8s_cluster: cluster.into(),
            tiller_namespace: namespace.into(),
        })
    }

    fn unknown(&self, service: &str, cluster: &str, written: &[WrittenKubeconfig]) -> Fault {
        let folder = self.folder.display();
        let message =
            format!("a kubeconfig for {service:?} on {cluster:?} does not exist in {folder}");
        let of_service = written.iter().filter(|config| config.stem == service);
        let clusters: Vec<_> = of_service.map(|config| config.cluster.as_str()).collect();
        let remedy = if !clusters.is_empty() {
            format!("its clusters are {}", clusters.join(", "))
        } else if let Some(near) = text::nearest(service, written.iter().map(|config| &config.stem))
        {
            format!("did you mean {near:?}?")
        } else {
            "check the names, and that `kubeconf apply` has run".into()
        };
        Fault::new(FaultCode::ServiceNotFound, message).remedy(remedy)
    }
}
