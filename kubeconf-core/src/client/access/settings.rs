//! `via` among the settings of `generate`, as the command and Python give them.

use std::path::Path;

use super::{Grant, Grantee, Via};
use crate::generate::Options;
use crate::generate::settings::{Settings, length_of_time};
use crate::host::{Cancel, Host, system};
use crate::loading::Environment;
use crate::pki::Subject;
use crate::{Fault, Kubeconfig, Result};

impl Settings {
    /// Like [`into_options`](Self::into_options), with a credential from the cluster if `via` is set.
    ///
    /// With `renew_before` the credential may be kept from `existing`, or else from the file `into`.
    /// A dry run asks the cluster for nothing, and has a placeholder for a new credential.
    pub fn request_options(
        self,
        existing: Option<&Kubeconfig>,
        dry_run: bool,
        cancel: Cancel,
    ) -> Result<(Options, Option<Grant>)> {
        let Some(kubeconfig) = &self.via else { return Ok((self.into_options()?, None)) };
        let warnings = self.check()?;
        let via = self.to_via(kubeconfig)?.cancel(cancel);
        // What is wrong with that file is reported when it is edited.
        let file = self.into.as_ref().filter(|file| existing.is_none() && file.is_file());
        let saved = file.and_then(|file| Kubeconfig::parse(Host.read(file).ok()?).ok());
        let saved = saved.unwrap_or_default();
        let existing = existing.unwrap_or(&saved);
        let (mut options, grant) = if dry_run {
            (via.rehearse(existing)?, None)
        } else {
            let (options, grant) = via.renew(existing)?;
            (options, Some(grant))
        };
        options.embed = self.embed.unwrap_or(options.embed);
        options.warnings = warnings;
        options.into = self.into;
        options.use_context = self.use_context;
        options.overwrite = self.overwrite;
        Ok((options, grant))
    }

    fn to_via(&self, kubeconfig: &Path) -> Result<Via> {
        self.refuse_other_credentials()?;
        let into = self.into.as_deref().and_then(system::identity);
        if into.is_some() && into == system::identity(kubeconfig) {
            let fault = Fault::invalid("the new entries would go into the admin's own kubeconfig");
            let remedy = "write them to another file, which `merge` can then add to this one";
            return Err(fault.under(["into"]).remedy(remedy).into());
        }
        let defaults = Via::new(kubeconfig, self.grantee()?);
        Ok(Via {
            context: self.context.clone(),
            namespace: self.namespace.clone(),
            lifetime: length_of_time("lifetime", &self.lifetime)?.unwrap_or(defaults.lifetime),
            renew_before: length_of_time("renew_before", &self.renew_before)?,
            domain: Some(self.domain.clone()).filter(|domain| !domain.is_empty()),
            server: self.server.clone(),
            tls_server_name: self.tls_server_name.clone(),
            proxy_url: self.proxy_url.clone(),
            certificate_authority: self.trusted_ca()?,
            ..defaults
        })
    }

    fn grantee(&self) -> Result<Grantee, Fault> {
        match (&self.user, &self.service_account) {
            (Some(name), None) => Ok(Grantee::User(Subject::new(name, &self.groups))),
            (None, Some(name)) if self.groups.is_empty() => {
                Ok(Grantee::ServiceAccount(name.clone()))
            }
            (None, None) => Err(Fault::invalid("nobody is named to get access")
                .remedy("give `user` for a person, or `service_account` for a program")),
            _ => Err(Fault::invalid("a ServiceAccount has a name and groups of its own")
                .under(["service_account"])
                .remedy("give either `service_account`, or `user` with its groups")),
        }
    }

    fn refuse_other_credentials(&self) -> Result<(), Fault> {
        let others = [
            ("ca_cert", self.ca_cert.is_some()),
            ("ca_key", self.ca_key.is_some()),
            ("client_certificate", self.client_certificate.is_some()),
            ("client_key", self.client_key.is_some()),
            ("token", self.token.is_some()),
            ("token_file", self.token_file.is_some()),
            ("exec", self.exec.is_some()),
            ("oidc", self.oidc.is_some()),
        ];
        let Some((key, _)) = others.into_iter().find(|(_, is_given)| *is_given) else {
            return Ok(());
        };
        let cause = "`via` gets a new credential from the cluster";
        Err(Fault::invalid(cause).under([key]).remedy(format!("leave out {key}")))
    }
}
