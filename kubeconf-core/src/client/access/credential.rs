//! The grantee's certificate or token: a new one from the cluster, or one that can stay.

use jiff::Timestamp;

use super::{Grantee, Via};
use crate::generate::login::renewal::{is_near, reason_to_renew};
use crate::generate::{Credential, Options};
use crate::pki::{Chain, PrivateKey, Request, Subject};
use crate::signers::clients;
use crate::signers::settings::TokenRequest;
use crate::text::jwt::Claims;
use crate::{Kubeconfig, Result, Target};

/// A credential, whose it is, and when it ends.
pub(super) struct Issued {
    pub credential: Credential,
    pub subject: Subject,
    pub not_after: Timestamp,
}

pub(super) fn issue(via: &Via, admin: &Target) -> Result<Issued> {
    match &via.grantee {
        Grantee::User(subject) => {
            let key = PrivateKey::generate()?;
            let request = Request::new(subject, &key, via.lifetime)?;
            let chain = clients::sign_as(admin, request, &via.cancel)?;
            let credential = Credential::Pem([chain.to_pem().into(), key.to_pem()]);
            Ok(Issued { credential, subject: subject.clone(), not_after: chain.not_after() })
        }
        Grantee::ServiceAccount(name) => {
            let request = TokenRequest::new(via.namespace_for(admin), name, via.lifetime)?;
            let token = clients::request_token_as(admin, &request, &via.cancel)?;
            let subject = Subject { user: request.user(), groups: Vec::new() };
            Ok(Issued {
                credential: Credential::Token(token.secret),
                subject,
                not_after: token.not_after,
            })
        }
    }
}

/// The credential in the entries of `existing` that `options` name, unless it is due for renewal.
pub(super) fn keep(
    via: &Via,
    admin: &Target,
    options: &Options,
    existing: &Kubeconfig,
) -> Option<Issued> {
    let (margin, names, now) = (via.renew_before?, options.names().ok()?, Timestamp::now());
    // Many clusters have one name, and another's token must not be sent to this one.
    if options.server.as_ref() != Some(&existing.clusters.get(names.cluster())?.server) {
        return None;
    }
    let user = existing.users.get(names.user())?;
    match &via.grantee {
        Grantee::User(subject) => {
            let certificate = str::from_utf8(&user.client_certificate_data).ok()?;
            let key = str::from_utf8(user.client_key_data.expose()).ok()?;
            let chain = Chain::parse(certificate).ok()?;
            reason_to_renew(&chain, subject, None, margin, now).is_none().then(|| Issued {
                credential: Credential::Pem([certificate.into(), key.into()]),
                subject: subject.clone(),
                not_after: chain.not_after(),
            })
        }
        Grantee::ServiceAccount(name) => {
            let account =
                TokenRequest::new(via.namespace_for(admin), name, via.lifetime).ok()?.user();
            let claims = Claims::of(user.token.expose())?;
            let not_after = claims.time("exp")?;
            let can_stay = claims.text("sub") == Some(&account) && !is_near(not_after, margin, now);
            can_stay.then(|| Issued {
                credential: Credential::Token(user.token.clone()),
                subject: Subject { user: account, groups: Vec::new() },
                not_after,
            })
        }
    }
}
