//! The variables that tell a deployer how to reach the server.

use serde::Serialize;

use crate::loading::{Authentication, Environment};
use crate::pki::Certificate;
use crate::{Fault, Result, Target};

/// Where a pod finds its service account's token.
pub const POD_TOKEN_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// A deployer's environment. It holds no secret.
///
/// ```
/// use kubeconf_core::openshift::{Deployer, POD_TOKEN_FILE};
/// use kubeconf_core::{LoadingRules, Overrides, host::Host};
///
/// let target = LoadingRules::text("").load()?.resolve(&Overrides::new().server("https://api.test"))?;
/// let variables = Deployer::new(&target, Some(POD_TOKEN_FILE), &Host)?.for_pod();
/// assert_eq!(variables[0].name, "KUBERNETES_MASTER");
/// assert_eq!(variables[2].value, POD_TOKEN_FILE);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deployer([(&'static str, Option<String>); 5]);

/// An entry of a container's `env`, which serializes as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variable {
    /// The name.
    pub name: &'static str,
    /// The value.
    pub value: String,
}

impl Deployer {
    /// The variables for `target`. A CA given by path is read from `environment`.
    ///
    /// `token_file` is where the deployer finds its token; by default the target's token file.
    ///
    /// # Errors
    /// If the CA cannot be read, or the deployer would get the token of a user who impersonates another.
    pub fn new(
        target: &Target,
        token_file: Option<&str>,
        environment: &dyn Environment,
    ) -> Result<Self> {
        if token_file == Some("") {
            let fault = Fault::invalid("the path of the deployer's token file is empty");
            return Err(fault.remedy("check where it comes from, or leave it out").into());
        }
        let own_token_file = match &target.authentication {
            Some(Authentication::Token { file: Some(file), .. }) => file.to_str(),
            _ => None,
        };
        if token_file.is_none() && own_token_file.is_some() && target.impersonation.is_some() {
            let fault = Fault::invalid(
                "the user impersonates another, but the deployer would act with the token's own rights",
            );
            return Err(fault.remedy("name the token file that the deployer is to use").into());
        }
        let token_file = token_file.or(own_token_file);
        // The certificates are written anew, since a CA's file may hold its key too.
        let ca = target.certificate_authority.as_ref().map(|pem| {
            let cas = pem.parse(pem.read_in(environment)?.expose(), Certificate::parse_trusted)?;
            Result::<String>::Ok(cas.iter().map(Certificate::to_pem).collect())
        });
        let insecure = target.insecure_skip_tls_verify && ca.is_none();
        Ok(Self([
            ("KUBERNETES_MASTER", Some(target.server.clone())),
            ("OPENSHIFT_MASTER", Some(target.server.clone())),
            ("BEARER_TOKEN_FILE", token_file.map(String::from)),
            ("OPENSHIFT_CA_DATA", ca.transpose()?),
            ("OPENSHIFT_INSECURE", insecure.then(|| "true".into())),
        ]))
    }

    /// The list for a pod spec. `$` is doubled, as the kubelet would expand `$(NAME)`.
    pub fn for_pod(&self) -> Vec<Variable> {
        let variable = |(name, value): &(&'static str, Option<String>)| {
            Some(Variable { name, value: value.as_ref()?.replace('$', "$$") })
        };
        self.0.iter().filter_map(variable).collect()
    }

    /// Commands for a POSIX shell. They also unset what an earlier target may have left.
    pub fn for_shell(&self) -> String {
        let command = |(name, value): &(&str, Option<String>)| match value {
            Some(value) => format!("export {name}='{}'\n", value.replace('\'', r"'\''")),
            None => format!("unset {name}\n"),
        };
        self.0.iter().map(command).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_gets_what_is_set_with_nothing_to_expand() {
        let variables = std::array::from_fn(|index| ("NAME", (index == 2).then(|| "/$(A)".into())));
        let list = serde_json::to_string(&Deployer(variables).for_pod()).unwrap();
        assert_eq!(list, r#"[{"name":"NAME","value":"/$$(A)"}]"#);
    }
}
