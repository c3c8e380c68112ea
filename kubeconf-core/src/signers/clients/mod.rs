//! Certificates from CAs whose key is elsewhere. Only requests travel; private keys stay here.
//!
//! A cluster that takes no certificates gives tokens instead, through [`request_tokens`].

mod accept;
mod api;
mod batch;
mod cfssl;
mod command;
mod endpoint;
mod files;
mod kubernetes;
mod options;
mod tokens;
mod vault;

use self::accept::Accept;
use self::files::read;
use super::settings::{CsrApi, Service, Signer};
use crate::client::transport::runtime;
use crate::host::Cancel;
use crate::pki::{Certificate, Chain, Request};
use crate::{Result, Target};
pub use options::SignOptions;
pub(crate) use tokens::request_token_as;
pub use tokens::request_tokens;
pub(crate) use vault::look_up_tokens;

/// Has `signer` sign all of `requests`, several at a time, and gives a result for each, in order.
///
/// Each certificate is [checked](Request::check) against its request, and comes with the
/// intermediates that the signer or [`Signer::ca`] supplies. A request that may succeed later is
/// tried three times, or ten more if a busy server asks for that; a command runs once. When the
/// signer itself is down, or refuses the account, the rest of the batch fails at once with equal
/// errors. With no requests, nothing is read or sent.
pub fn sign(
    signer: &Signer,
    requests: &[Request],
    options: &SignOptions<'_>,
) -> Vec<Result<Chain>> {
    sign_with_cas(signer, &[], requests, options)
}

/// Has the cluster of `admin` sign one request, which that account approves.
pub(crate) fn sign_as(admin: &Target, request: Request, cancel: &Cancel) -> Result<Chain> {
    let settings = CsrApi { approve: true, ..CsrApi::default() };
    let accept = Accept { cas: Vec::new(), options: &SignOptions::default() };
    let requests = [request];
    runtime::run(kubernetes::sign_as(admin, &settings, None, &requests, accept), cancel)?.remove(0)
}

/// Like [`sign`], with `known` as if they were in the file [`Signer::ca`].
pub(crate) fn sign_with_cas(
    signer: &Signer,
    known: &[Certificate],
    requests: &[Request],
    options: &SignOptions<'_>,
) -> Vec<Result<Chain>> {
    if requests.is_empty() {
        return Vec::new();
    }
    let work = async {
        signer.check()?;
        let cas =
            signer.ca.as_deref().map(|path| read(path, Certificate::parse_all)).transpose()?;
        let accept = Accept { cas: [known, &cas.unwrap_or_default()].concat(), options };
        match &signer.service {
            Service::Cfssl(settings) => {
                cfssl::sign(settings, signer.timeout, requests, accept).await
            }
            Service::Kubernetes(settings) => {
                kubernetes::sign(settings, signer, requests, accept).await
            }
            Service::Vault(settings) => {
                vault::sign(settings, signer.timeout, requests, accept).await
            }
            Service::Command(settings) => {
                command::sign(settings, signer.timeout, requests, accept).await
            }
        }
    };
    runtime::run(work, &options.cancel).unwrap_or_else(|error| vec![Err(error); requests.len()])
}
