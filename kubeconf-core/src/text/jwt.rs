//! What a client reads from a JSON Web Token. Only the server checks its signature.

use base64::Engine as _;
use jiff::Timestamp;

/// What a JWT says about itself.
pub(crate) struct Claims(serde_json::Value);

impl Claims {
    /// `None` if `token` is not a JWT.
    pub fn of(token: &str) -> Option<Self> {
        let [_, claims, _] = token.splitn(4, '.').collect::<Vec<_>>().try_into().ok()?;
        let claims = base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?;
        super::small_json(&claims).map(Self)
    }

    /// A claim such as `iss` or `sub`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// A claim such as `exp` or `nbf`.
    pub fn time(&self, name: &str) -> Option<Timestamp> {
        let seconds = self.0.get(name)?.as_f64()? as i64;
        // The end of the year 9999, which some issuers write for "never", is past the last Timestamp.
        Timestamp::from_second(seconds.min(Timestamp::MAX.as_second())).ok()
    }
}

/// When `token` expires; `None` if it is not a JWT, or does not say.
pub(crate) fn expiry(token: &str) -> Option<Timestamp> {
    Claims::of(token)?.time("exp")
}
