//! The service account of the pod that this process runs in.

use std::path::Path;

use crate::loading::{Environment, Source};
use crate::model::{Cluster, User};

const TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
const CA: &str = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
const NAMESPACE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

pub(crate) struct Pod<'a> {
    environment: &'a dyn Environment,
    server: String,
}

impl<'a> Pod<'a> {
    pub(crate) fn detect(environment: &'a dyn Environment) -> Option<Self> {
        let host = environment.text_variable("KUBERNETES_SERVICE_HOST")?;
        let port = environment.text_variable("KUBERNETES_SERVICE_PORT")?;
        environment.check_readable(Path::new(TOKEN)).ok()?;
        let server = if host.contains(':') {
            format!("https://[{host}]:{port}")
        } else {
            format!("https://{host}:{port}")
        };
        Some(Self { environment, server })
    }

    pub(crate) fn cluster(&self) -> Cluster {
        // Without a CA the system's trust applies, as in kubectl.
        let ca = self.environment.check_readable(Path::new(CA)).map_or("", |()| CA);
        Cluster {
            server: self.server.clone(),
            certificate_authority: ca.into(),
            ..Cluster::default()
        }
    }

    pub(crate) fn user(&self) -> User {
        User { token_file: TOKEN.into(), ..User::default() }
    }

    pub(crate) fn namespace(&self) -> (String, Source) {
        if let Some(namespace) = self.environment.text_variable("POD_NAMESPACE") {
            return (namespace, Source::Variable("POD_NAMESPACE"));
        }
        let contents = self.environment.read(Path::new(NAMESPACE)).unwrap_or_default();
        (String::from_utf8_lossy(&contents).trim().into(), Source::Pod)
    }
}
