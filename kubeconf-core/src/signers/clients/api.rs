//! A cluster's API, as the account in an issuer's kubeconfig.

use std::path::Path;
use std::time::Duration;

use http::Method;
use serde_json::Value;

use super::batch::{self, Batch};
use crate::client::session::Session;
use crate::client::transport::reply::Reply;
use crate::client::transport::retry::is_transient;
use crate::loading::resolving::server::Server;
use crate::{Fault, FaultCode, LoadingRules, Overrides, Result, Target};

pub(super) struct Api {
    session: Session,
    timeout: Duration,
}

/// The issuer's account. `servers` are those that it issues for, or none if they are not known.
pub(super) fn load(kubeconfig: &Path, context: Option<&str>, servers: &[String]) -> Result<Target> {
    let context = context.unwrap_or_default();
    let loaded = LoadingRules::File(kubeconfig.into()).load()?;
    let target = loaded.resolve(&Overrides::new().context(context))?;
    // After a `use-context`, one cluster's kubeconfigs would get another's credentials.
    let identity = |url: &str| Server::parse(url).ok().map(|server| server.identity());
    let is_chosen = !context.is_empty() || loaded.config().clusters.len() == 1;
    if is_chosen
        || servers.is_empty()
        || servers.iter().any(|server| identity(server) == identity(&target.server))
    {
        return Ok(target);
    }
    let cause = format!(
        "the current context of {} leads to {}, which is not the cluster's server",
        kubeconfig.display(),
        target.server
    );
    Err(Fault::new(FaultCode::NotIssued, cause).remedy("name the cluster's `context`").into())
}

impl Api {
    pub async fn connect(target: &Target, timeout: Option<Duration>) -> Result<Self> {
        let session = Session::new(target)?;
        // A plugin that fails would otherwise run for each of the first requests.
        session.sender().await?;
        Ok(Self { session, timeout: timeout.unwrap_or(batch::TIMEOUT) })
    }

    /// Makes one request of `batch`. An answer that may differ next time, such as a 503, is retried.
    pub async fn call(
        &self,
        batch: &Batch,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let attempt = || async {
            let sender = self.session.sender().await?;
            let reply =
                self.session.call(&sender, (method.clone(), path), body, self.timeout).await?;
            if is_transient(reply.status) { Err(reply.refusal()) } else { Ok(reply) }
        };
        batch.call(attempt, self.is_up()).await
    }

    async fn is_up(&self) -> bool {
        let Ok(sender) = self.session.sender().await else { return false };
        let question = (Method::GET, "/readyz");
        batch::shows_life(self.session.call(&sender, question, None, self.timeout).await)
    }
}
