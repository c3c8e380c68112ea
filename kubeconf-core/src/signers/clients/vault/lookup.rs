//! What Vault says of a token, whose own text shows nothing.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use http::StatusCode;
use jiff::Timestamp;

use super::login::secret;
use super::server::{Server, describe, unavailable};
use crate::Result;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::runtime;
use crate::host::Cancel;
use crate::signers::settings::Vault;

/// When a token was made or last renewed, and when it expires, if ever.
pub(crate) struct Dates {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

/// The dates of the token in each file, or why its Vault did not take it. All are asked at once.
pub(crate) fn look_up_tokens(
    tokens: &[(&Vault, &Path)],
    timeout: Duration,
    cancel: &Cancel,
) -> Result<Vec<Result<Dates>>> {
    let asking = join_all(tokens.iter().map(|(settings, file)| look_up(settings, file, timeout)));
    runtime::run(async { Ok(asking.await) }, cancel)
}

async fn look_up(settings: &Vault, file: &Path, timeout: Duration) -> Result<Dates> {
    let failed = |failure: Failure| failure.at(format_args!("Vault at {}", settings.url));
    let server = Server::new(settings, Some(timeout))?;
    let reply =
        server.get_as(&secret(file)?, "/v1/auth/token/lookup-self").await.map_err(failed)?;
    let token = reply.json()["data"].take();
    if reply.status.is_success() && token.is_object() {
        let end = token["expire_time"].as_str().and_then(|end| end.parse::<Timestamp>().ok());
        let end = end.and_then(|end| Timestamp::from_second(end.as_second()).ok());
        // A token that an agent renews starts again with each renewal.
        let start = token["last_renewal_time"].as_i64().or(token["creation_time"].as_i64());
        return Ok(Dates {
            start: start.and_then(|start| Timestamp::from_second(start).ok()),
            end,
        });
    }
    let failure = unavailable(&reply).unwrap_or_else(|| match reply.status {
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => {
            Failure::new(Stage::Authentication, describe(&reply))
                .remedy("check that the token is valid, and may read auth/token/lookup-self")
        }
        _ => Failure::new(Stage::Request, describe(&reply)).remedy("check `url` and `namespace`"),
    });
    Err(failed(failure).into())
}
