//! `via` among the settings of `generate`, as the command and Python give them.

use std::path::Path;

use super::{Grant, Grantee, Via};
use crate::generate::Options;
use crate::generate::settings::{Settings, length_of_time};
use crate::host::{Cancel, system};
use crate::pki::Subject;
use crate::{Fault, Result};

impl Settings {
    /// Like [`into_options`](Self::into_options), with a credential from the cluster if `via` is set.
    ///
    /// A dry run asks the cluster for nothing, and has a placeholder for that credential.
    pub fn request_options(
        self,
        dry_run: bool,
        cancel: Cancel,
    ) -> Result<(Options, Option<Grant>)> {
        let Some(kubeconfig) = &self.via else {
            let mut options = self.into_options()?;
            if options.server.is_none() {
                let domain = &options.domain;
                options.warnings.push(format!(
                    "the server is taken to be https://api.{domain}; give `server` if it is not"
                ));
            }
            return Ok((options, None));
        };
        let warnings = self.check_units()?;
        let via = self.to_via(kubeconfig)?;
        let (mut options, grant) = if dry_run {
            (via.prepare()?.1, None)
        } else {
            let (options, grant) = via.request(cancel)?;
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
        let real_path = |path: &Path| system::canonical(path).ok();
        let into = self.into.as_deref().and_then(real_path);
        if into.is_some() && into == real_path(kubeconfig) {
            let fault = Fault::invalid("the new entries would go into the admin's own kubeconfig");
            let remedy = "write them to another file, which `merge` can then add to this one";
            return Err(fault.under(["into"]).remedy(remedy).into());
        }
        let defaults = Via::new(kubeconfig, self.grantee()?);
        Ok(Via {
            context: self.context.clone(),
            namespace: self.namespace.clone(),
            lifetime: length_of_time("lifetime", &self.lifetime)?.unwrap_or(defaults.lifetime),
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
            ("renew_before", self.renew_before.is_some()),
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
        let cause = "`via` gets a new credential from the cluster each time";
        Err(Fault::invalid(cause).under([key]).remedy(format!("leave out {key}")))
    }
}
