//! Whether a certificate or token has expired, or will soon.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Code;
use crate::pki::Certificate;
use crate::text::jwt;
use crate::{Fault, Secret};

/// How far ahead of an API server's clock a token may start.
const LEEWAY: SignedDuration = SignedDuration::from_mins(1);
const MONTH: Duration = Duration::from_hours(30 * 24);

/// How long before its `end` a credential counts as expiring: a third of its life, and `most` at most.
///
/// With a fixed time, one that is renewed every few hours or weeks would always be expiring.
pub(crate) fn notice(start: Option<Timestamp>, end: Timestamp, most: Duration) -> Duration {
    start.map_or(most, |start| most.min(end.duration_since(start).unsigned_abs() / 3))
}

#[derive(Clone, Copy)]
pub(super) struct ExpiryCheck {
    pub now: Timestamp,
    pub within: Option<Duration>,
}

impl ExpiryCheck {
    /// The finding about a certificate's dates, under the first code if it is invalid now.
    pub fn certificate(
        self,
        role: &str,
        certificate: &Certificate,
        [invalid, expiring]: [Code; 2],
    ) -> Option<(Code, Fault)> {
        if let Err(fault) = certificate.check_dates(role, self.now) {
            return Some((invalid, fault));
        }
        let expiry = certificate.not_after();
        self.is_soon(Some(certificate.not_before()), expiry).then(|| {
            let message = format!("{role} {:?} expires on {expiry}", certificate.subject().user);
            (expiring, Fault::invalid(message).remedy("renew it"))
        })
    }

    /// The finding about a token's dates, if it is a JWT that has them.
    pub fn token(self, token: &Secret) -> Option<(Code, Fault)> {
        let claims = jwt::Claims::of(token.expose())?;
        if let Some(start) =
            claims.time("nbf").filter(|start| start.duration_since(self.now) > LEEWAY)
        {
            let fault = Fault::invalid(format!("the token is not valid until {start}"));
            return Some((Code::TokenExpired, fault.remedy("check the clocks")));
        }
        let start = claims.time("nbf").or(claims.time("iat"));
        let expiry = claims.time("exp").filter(|expiry| self.is_soon(start, *expiry))?;
        let (code, verb) = if expiry > self.now {
            (Code::TokenExpiring, "expires")
        } else {
            (Code::TokenExpired, "expired")
        };
        let fault = Fault::invalid(format!("the token {verb} on {expiry}"));
        Some((code, fault.remedy("get a new one")))
    }

    fn is_soon(self, start: Option<Timestamp>, expiry: Timestamp) -> bool {
        let left = Duration::try_from(expiry.duration_since(self.now)).unwrap_or_default();
        left <= self.within.unwrap_or(notice(start, expiry, MONTH))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pki::Authority;

    #[test]
    fn notice_is_a_third_of_the_lifetime_and_a_month_at_most() {
        let day = Duration::from_secs(86_400);
        let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        for (lifetime, notice) in [(3, 1), (12, 4), (28, 9), (365, 30)] {
            let ca = Authority::create("ca", lifetime * day, start).unwrap();
            let on = |days: u32| {
                let expiry_check = ExpiryCheck { now: start + days * day, within: None };
                let codes = [Code::CaExpired, Code::CaExpiring];
                expiry_check.certificate("the CA", ca.certificate(), codes).map(|(code, _)| code)
            };
            assert_eq!(on(lifetime - notice - 1), None);
            assert_eq!(on(lifetime - notice), Some(Code::CaExpiring));
            assert_eq!(on(lifetime + 1), Some(Code::CaExpired));
        }
    }
}
