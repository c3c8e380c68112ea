//! The methods of [`Target`] that need the network.

use kube_client::Client;
use kube_client::client::ClientBuilder;

use super::checks::{wait, whoami};
use super::transport::runtime;
use super::{
    ClientConfig, ClientOptions, ClientService, RateLimit, Ready, UserInfo, Wait, builder, config,
};
use crate::{Fault, Result, Target};

/// Needs the `client` feature.
impl Target {
    /// A client that connects and authenticates as kubectl would, with no rate limit.
    ///
    /// It reads token, certificate and CA files again as they change, and follows a kubeconfig that
    /// is renewed for the same server and identity. A plugin runs for the first request, and again
    /// once its answer expires or gets a 401.
    ///
    /// A request that fails before the server answers gives a `kube_client::Error::Service` that
    /// holds this crate's [`Error`](crate::Error).
    /// A 401 is a `kube_client::Error::Api` whose message gives the likely cause.
    ///
    /// ```no_run
    /// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
    /// let client = kubeconf_core::load()?.resolve(&Default::default())?.client()?;
    /// println!("{}", client.apiserver_version().await?.git_version);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails outside a Tokio runtime, and if the CA, certificate, key, token or proxy cannot be
    /// read or used. Nothing is sent yet.
    pub fn client(&self) -> Result<Client> {
        Ok(self.client_builder(&ClientOptions::default())?.build())
    }

    /// Like [`client`](Self::client), with a rate limit that all clones of the client share.
    ///
    /// # Errors
    ///
    /// As for [`client`](Self::client), and if the limit's `qps` is not positive.
    pub fn client_with(&self, limit: impl Into<RateLimit>) -> Result<Client> {
        Ok(self.client_builder(&ClientOptions::default().rate_limit(limit))?.build())
    }

    /// kube-client's builder for a [`client`](Self::client), to which tower layers can be added.
    ///
    /// A layer sees each call once, before it gets credentials, retries and its turn.
    ///
    /// ```no_run
    /// use kubeconf_core::client::{ClientOptions, RateLimit};
    /// use tower::util::MapRequestLayer;
    ///
    /// # fn example(target: kubeconf_core::Target) -> kubeconf_core::Result<()> {
    /// let log = MapRequestLayer::new(|request: http::Request<_>| {
    ///     eprintln!("{} {}", request.method(), request.uri());
    ///     request
    /// });
    /// let options = ClientOptions::default().user_agent("shop/1.4").rate_limit(RateLimit::new(20.0, 30));
    /// let client = target.client_builder(&options)?.with_layer(&log).build();
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`client_with`](Self::client_with), and if no header can carry the User-Agent.
    pub fn client_builder(&self, options: &ClientOptions) -> Result<ClientBuilder<ClientService>> {
        Ok(ClientBuilder::new(builder::service(self, options)?, &self.namespace))
    }

    /// The target as kube-client's settings, with the credentials of this moment.
    ///
    /// This blocks while a plugin runs. The result is a plain value, so nothing in it is renewed:
    /// a long-running program wants [`client`](Self::client).
    ///
    /// # Errors
    ///
    /// Fails if the CA, certificate, key, token or proxy cannot be read or used, or the plugin fails.
    pub fn client_config(&self) -> Result<ClientConfig> {
        config::of(self)
    }

    /// Asks the server whom the credentials belong to.
    ///
    /// ```no_run
    /// # async fn example(target: kubeconf_core::Target) -> kubeconf_core::Result<()> {
    /// let user = target.whoami().await?;
    /// println!("{} in {:?}", user.username, user.groups);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// The code tells how far the request got: [`ConnectionFailed`], [`TimedOut`], [`TlsFailed`],
    /// [`Unauthorized`] or [`Expired`], or [`RequestRefused`]. A fault in one of the target's files
    /// or in its plugin keeps its own code.
    ///
    /// [`ConnectionFailed`]: crate::FaultCode::ConnectionFailed
    /// [`TimedOut`]: crate::FaultCode::TimedOut
    /// [`TlsFailed`]: crate::FaultCode::TlsFailed
    /// [`Unauthorized`]: crate::FaultCode::Unauthorized
    /// [`Expired`]: crate::FaultCode::Expired
    /// [`RequestRefused`]: crate::FaultCode::RequestRefused
    pub async fn whoami(&self) -> Result<UserInfo> {
        whoami::ask(self).await
    }

    /// Waits until the server accepts the credentials and `/readyz` says that it is ready.
    ///
    /// The server, and its name in DNS, need not exist yet. Every failure is tried again, except
    /// those of the target's own files. `on_failure` hears of each that differs from the one before.
    ///
    /// # Errors
    ///
    /// At the timeout, the error has the code and cause of the last failure, as
    /// [`whoami`](Self::whoami) gives them, or [`NotReady`](crate::FaultCode::NotReady).
    pub async fn wait(&self, wait: &Wait, on_failure: impl FnMut(&Fault)) -> Result<Ready> {
        runtime::unless_cancelled(wait::until_ready(self, wait, on_failure), &wait.cancel).await
    }
}
