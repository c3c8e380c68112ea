//! Certificates and keys, which cross as PEM.

use std::time::Duration;

use jiff::Timestamp;
use kubeconf_core::Result;
use kubeconf_core::bindings::CertificateSummary;
use kubeconf_core::client::signers;
use kubeconf_core::pki::remote::{Cfssl, Command, CsrApi, Service, Signer, Vault, VaultLogin};
use kubeconf_core::pki::{self, Certificate, PrivateKey, Request, Subject};
use pyo3::prelude::*;

use crate::call::{Plain, call, call_plain};
use crate::input::{Input, Several, Span, UserPath, named};

/// The user, the groups, the key and the lifetime of a certificate to be.
type Order = (String, Vec<String>, Input, Span);

fn request_for((user, groups, key, lifetime): Order) -> Result<Request> {
    Request::new(&Subject::new(user, groups), &key.parse(PrivateKey::parse)?, lifetime.0)
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Authority(pki::Authority);

#[pymethods]
impl Authority {
    #[new]
    fn new(py: Python<'_>, certificate: Input, key: Input) -> PyResult<Self> {
        call(py, |_| {
            let key = key.parse(PrivateKey::parse)?;
            certificate.parse(|pem| {
                pki::Authority::new(&Certificate::parse_all(pem)?, &key, Timestamp::now())
            })
        })
        .map(Self)
    }

    #[staticmethod]
    fn create(py: Python<'_>, name: &str, lifetime: Span) -> PyResult<Self> {
        call(py, |_| pki::Authority::create(name, lifetime.0, Timestamp::now())).map(Self)
    }

    fn certificate(&self) -> Vec<u8> {
        self.0.certificate().to_pem().into()
    }

    fn key(&self) -> Vec<u8> {
        self.0.key().to_pem().expose().into()
    }

    fn issue(&self, py: Python<'_>, order: Order) -> PyResult<Vec<u8>> {
        let (user, groups, key, lifetime) = order;
        call(py, |_| {
            let (subject, key) = (Subject::new(user, groups), key.parse(PrivateKey::parse)?);
            Ok(self.0.issue(&subject, &key, lifetime.0, Timestamp::now())?.to_pem().into())
        })
    }
}

/// The attributes of one of the signer classes.
#[derive(FromPyObject)]
pub enum Remote {
    Cfssl {
        url: String,
        auth_key_file: UserPath,
        label: Option<String>,
        profile: Option<String>,
        server_ca: Option<UserPath>,
        client_cert: Option<UserPath>,
        client_key: Option<UserPath>,
    },
    Kubernetes {
        kubeconfig: UserPath,
        context: Option<String>,
        signer_name: Option<String>,
        approve: bool,
    },
    Vault {
        url: String,
        role: String,
        mount: String,
        verbatim: bool,
        token_file: Option<UserPath>,
        role_id_file: Option<UserPath>,
        secret_id_file: Option<UserPath>,
        approle_mount: String,
        namespace: Option<String>,
        server_ca: Option<UserPath>,
    },
    Command {
        command: UserPath,
        args: Vec<String>,
        env: std::collections::BTreeMap<String, String>,
    },
}

#[pyfunction]
pub fn sign(
    py: Python<'_>,
    remote: Remote,
    ca: Option<UserPath>,
    timeout: Option<Span>,
    order: Order,
) -> PyResult<Vec<u8>> {
    let service = match remote {
        Remote::Cfssl {
            url,
            auth_key_file,
            label,
            profile,
            server_ca,
            client_cert,
            client_key,
        } => Service::Cfssl(Cfssl {
            url,
            label,
            profile,
            auth_key_file: auth_key_file.0,
            server_ca: server_ca.map(Into::into),
            client_cert: client_cert.map(Into::into),
            client_key: client_key.map(Into::into),
        }),
        Remote::Kubernetes { kubeconfig, context, signer_name, approve } => {
            Service::Kubernetes(CsrApi { kubeconfig: kubeconfig.0, context, signer_name, approve })
        }
        Remote::Vault {
            url,
            role,
            mount,
            verbatim,
            token_file,
            role_id_file,
            secret_id_file,
            approle_mount,
            namespace,
            server_ca,
        } => {
            let login = match (token_file, role_id_file, secret_id_file) {
                (Some(token), None, None) => VaultLogin::TokenFile(token.0),
                (None, Some(role_id), Some(secret_id)) => VaultLogin::AppRole {
                    mount: approle_mount,
                    role_id_file: role_id.0,
                    secret_id_file: secret_id.0,
                },
                _ => {
                    return Err(pyo3::exceptions::PyTypeError::new_err(
                        "give either token_file, or role_id_file and secret_id_file",
                    ));
                }
            };
            let server_ca = server_ca.map(Into::into);
            Service::Vault(Vault { url, role, mount, verbatim, login, namespace, server_ca })
        }
        Remote::Command { command, args, env } => {
            let env = env.into_iter().map(|(name, value)| (name, value.as_str().into())).collect();
            Service::Command(Command { program: command.0, args, env, folder: None })
        }
    };
    let (ca, timeout) = (ca.map(Into::into), timeout.map(|span| span.0));
    let signer = Signer { ca, timeout, ..Signer::new(service) };
    call(py, |stop| {
        let options = signers::SignOptions::default().cancel(stop.cancel());
        let mut answers = signers::sign(&signer, &[request_for(order)?], &options);
        Ok(answers.remove(0)?.to_pem().into())
    })
}

#[pyfunction]
pub fn request(py: Python<'_>, user: String, groups: Vec<String>, key: Input) -> PyResult<Vec<u8>> {
    // The PEM of a request does not carry its lifetime.
    let order = (user, groups, key, Span(Duration::from_hours(1)));
    call(py, |_| Ok(request_for(order)?.pem().into()))
}

/// `key` as PKCS#8, or else a new key.
#[pyfunction]
pub fn private_key(py: Python<'_>, key: Option<Input>) -> PyResult<Vec<u8>> {
    let key =
        call(py, |_| key.map_or_else(PrivateKey::generate, |pem| pem.parse(PrivateKey::parse)));
    Ok(key?.to_pem().expose().into())
}

#[pyfunction]
pub fn certificates(py: Python<'_>, source: Input) -> Plain<'_> {
    call_plain(py, |_| {
        Ok(source
            .parse(Certificate::parse_all)?
            .iter()
            .map(CertificateSummary::from)
            .collect::<Vec<_>>())
    })
}

#[pyfunction]
pub fn is_issued_by(py: Python<'_>, certificate: &[u8], ca: &[u8]) -> PyResult<bool> {
    call(py, |_| Ok(Certificate::parse(certificate)?.is_issued_by(&Certificate::parse(ca)?)))
}

#[pyfunction]
pub fn key_matches(py: Python<'_>, certificate: &[u8], key: Input) -> PyResult<Option<bool>> {
    call(py, |_| Ok(key.parse(PrivateKey::parse)?.matches(&Certificate::parse(certificate)?)))
}

#[pyfunction]
pub fn bundle(py: Python<'_>, sources: Several<Input>) -> PyResult<Vec<u8>> {
    call(py, |_| pki::bundle(named(&sources.0)?, Timestamp::now()).map(Into::into))
}
