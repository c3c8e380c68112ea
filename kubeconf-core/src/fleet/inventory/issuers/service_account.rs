//! The issuer that gives ServiceAccount tokens, and who can have one.

use std::time::Duration;

use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{self, Text};
use crate::fleet::inventory::{Cluster, ConfigFile, Signer};
use crate::signers::settings::{TokenApi, TokenRequest};

impl Checker<'_> {
    pub fn service_account(&mut self, name: &Text, written: &schema::ServiceAccount) -> Signer {
        written.audiences.iter().for_each(|audience| self.printable("audience", audience));
        let timeout = self.duration(&written.timeout);
        if timeout == Some(Duration::ZERO) {
            self.refuse(name.position(), "a signer's timeout cannot be 0", "try 10s");
        }
        Signer::Tokens(TokenApi {
            kubeconfig: self.required_path(name, "kubeconfig", &written.kubeconfig),
            context: written.context.clone(),
            server: None,
            audiences: written.audiences.iter().map(|audience| audience.value.clone()).collect(),
            create: written.create,
            timeout,
        })
    }

    /// What to ask `api` for on behalf of `user`. The first cluster to ask binds `api` to its server,
    /// or a `use-context` in its kubeconfig would replace working tokens with another cluster's.
    pub fn token_request(
        &mut self,
        api: &mut TokenApi,
        cluster: &Cluster,
        config: &ConfigFile,
        user: &str,
        lifetime: Duration,
    ) -> Option<TokenRequest> {
        let name = &cluster.name.value;
        if *api.server.get_or_insert_with(|| cluster.entry.server.clone()) != cluster.entry.server {
            let cause = format!(
                "the cluster {name:?} shares a `service_account` issuer with another server, but \
                 a token works on one cluster only"
            );
            self.refuse(cluster.name.position(), cause, "give each cluster an issuer of its own");
            return None;
        }
        let (whom, at, remedy) = match (&config.record.service, config.record.stem.is_empty()) {
            (Some(_), _) => {
                let request = TokenRequest::new(&config.record.namespace, user, lifetime);
                return self.accept(config.login.position, request);
            }
            (None, false) => {
                ("an admin", cluster.name.position(), "give this cluster `include_admin: false`")
            }
            (None, true) => (
                "a component",
                config.login.position,
                "give it a `token_file`, `exec` or certificate of its own, or remove it",
            ),
        };
        let cause = format!(
            "the issuer of the cluster {name:?} gives only ServiceAccount tokens, so it cannot \
             serve {whom}"
        );
        self.refuse(at, cause, remedy);
        None
    }
}
