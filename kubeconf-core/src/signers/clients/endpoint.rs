//! A signing server that takes JSON over HTTP.

use std::path::Path;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Uri};
use serde_json::Value;

use super::batch;
use super::files::read;
use crate::Result;
use crate::client::headers::JSON;
use crate::client::transport::dial::{Dialer, Pool};
use crate::client::transport::failure::Failure;
use crate::client::transport::reply::Reply;
use crate::client::transport::tls::Identity;
use crate::client::transport::trust::Trust;
use crate::client::transport::{dial, proxy};

pub(super) struct Endpoint {
    uri: Uri,
    pool: Pool,
    timeout: Duration,
    /// Sent with every request.
    pub headers: HeaderMap,
}

impl Endpoint {
    pub fn new(
        uri: Uri,
        server_ca: Option<&Path>,
        identity: Option<&Identity>,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        let trust = server_ca.map(|path| read(path, |pem| Trust::of_pem(&pem)));
        let proxy = proxy::choose(&uri, None, &crate::host::Host)?;
        let pool = Dialer::new(&uri, None, trust.transpose()?, proxy)?.pool(identity)?;
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, JSON)]);
        Ok(Self { uri, pool, timeout: timeout.unwrap_or(batch::TIMEOUT), headers })
    }

    pub async fn get(&self, path: &str) -> Result<Reply, Failure> {
        self.send(Method::GET, path, Vec::new(), HeaderMap::new()).await
    }

    pub async fn post(
        &self,
        path: &str,
        body: &Value,
        headers: HeaderMap,
    ) -> Result<Reply, Failure> {
        self.send(Method::POST, path, body.to_string().into_bytes(), headers).await
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: Vec<u8>,
        headers: HeaderMap,
    ) -> Result<Reply, Failure> {
        let request = dial::beneath(&self.uri, path)
            .and_then(|uri| http::Request::builder().method(method).uri(uri).body(body.into()));
        let mut request = request.map_err(|error| Failure::diagnose(&error))?;
        request.headers_mut().clone_from(&self.headers);
        request.headers_mut().extend(headers);
        Reply::receive(self.pool.request(request), self.timeout).await
    }
}
