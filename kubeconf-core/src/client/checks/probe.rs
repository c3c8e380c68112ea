//! The requests of one check of a cluster's readiness.

use std::time::Duration;

use http::Method;

use crate::client::renewal::Sender;
use crate::client::session::Session;
use crate::client::transport::failure::Failure;
use crate::client::transport::reply::Reply;

/// What the requests of one check are made with.
pub(super) struct Probe<'a> {
    pub session: &'a Session,
    pub sender: &'a Sender,
    pub timeout: Duration,
    /// With no later check to serve as the retry, each request has its own retries.
    pub is_once: bool,
}

impl Probe<'_> {
    pub async fn get(&self, path: &str) -> Result<Reply, Failure> {
        let Self { session, sender, timeout, is_once } = *self;
        match is_once {
            true => session.call_with_retries(sender, (Method::GET, path), None, timeout).await,
            false => session.call(sender, (Method::GET, path), None, timeout).await,
        }
    }
}
