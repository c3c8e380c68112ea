//! The new cluster entry: the admin's, less what must not be handed on.

use super::{Via, advice};
use crate::generate::{Credential, Options, TrustedCa};
use crate::loading::Pem;
use crate::naming::Domain;
use crate::text::has_password;
use crate::{Fault, Result, Target};

/// Options that reach the cluster as `admin` does, except where `via` says otherwise.
pub(super) fn options(via: &Via, admin: &Target, credential: Credential) -> Result<Options> {
    let domain = match &via.domain {
        Some(domain) => domain.clone(),
        None => domain_from(admin.cluster.as_deref().unwrap_or_default())?,
    };
    let mut options = Options::new(domain, credential);
    options.server = Some(via.server.as_ref().unwrap_or(&admin.server).clone());
    // As in kubectl, the name belongs to the address that it was written for.
    let server_name = admin.tls_server_name.clone().filter(|_| via.server.is_none());
    options.tls_server_name = via.tls_server_name.clone().or(server_name);
    options.proxy_url = match &via.proxy_url {
        Some(url) => Some(url.clone()),
        None => proxy(admin)?,
    };
    options.certificate_authority = Some(match &via.certificate_authority {
        Some(given) => given.clone(),
        None => trusted(via, admin)?,
    });
    options.has_admins_ca = via.certificate_authority.is_none();
    Ok(options)
}

/// A cloud's name for a cluster, such as `gke_shop_eu_east` or an ARN, is not a domain as it stands.
fn domain_from(cluster: &str) -> Result<String, Fault> {
    let last_part = cluster.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    let domain = last_part.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    if Domain::parse(&domain).is_err() {
        let fault = Fault::invalid("the name of the admin's cluster cannot serve as a domain");
        return Err(fault.under(["domain"]).remedy("give a domain such as east.example.org"));
    }
    Ok(domain)
}

fn proxy(admin: &Target) -> Result<Option<String>, Fault> {
    let Some(url) = &admin.proxy_url else { return Ok(None) };
    if has_password(url.expose()) {
        let fault = Fault::invalid("the admin's proxy has a password, which is not handed on");
        let remedy = "give the proxy to use as `proxy_url`, or '' for none";
        return Err(fault.under(["proxy_url"]).remedy(remedy));
    }
    Ok(Some(url.expose().into()))
}

fn trusted(via: &Via, admin: &Target) -> Result<TrustedCa, Fault> {
    if admin.insecure_skip_tls_verify {
        let cause = "the admin's kubeconfig does not verify the server, so it has no CA to hand on";
        let fault = Fault::invalid(cause).under(["certificate_authority"]);
        return Err(fault.remedy(advice::finding_the_ca(via, admin)));
    }
    Ok(match &admin.certificate_authority {
        Some(Pem::File(file)) => TrustedCa::File(file.clone()),
        Some(Pem::Data(pem)) => TrustedCa::Pem((&*String::from_utf8_lossy(pem.expose())).into()),
        None => TrustedCa::System,
    })
}
