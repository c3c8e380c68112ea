//! The one thing that a client reads from a JSON Web Token.

use jiff::Timestamp;

/// When `token` expires; `None` if it is not a JWT, or does not say.
pub(crate) fn expiry(token: &str) -> Option<Timestamp> {
    use base64::Engine as _;

    let [_, claims, _] = token.splitn(4, '.').collect::<Vec<_>>().try_into().ok()?;
    let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?;
    let seconds =
        serde_json::from_slice::<serde_json::Value>(&claims).ok()?.get("exp")?.as_f64()?;
    // The end of the year 9999, which some issuers write for "never", is past the last Timestamp.
    Timestamp::from_second((seconds as i64).min(Timestamp::MAX.as_second())).ok()
}
