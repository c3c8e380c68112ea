//! The headers that a target's requests carry.

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::loading::Impersonation;
use crate::{Fault, Result, Target};

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// What a header's name cannot have, and the `%` that escapes it.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) fn impersonation(target: &Target) -> Result<HeaderMap> {
    target.impersonation.as_ref().map_or(Ok(HeaderMap::new()), acting_as)
}

pub(super) fn acting_as(role: &Impersonation) -> Result<HeaderMap> {
    let mut fields = vec![("user".to_owned(), &role.user)];
    fields.extend((!role.uid.is_empty()).then(|| ("uid".into(), &role.uid)));
    fields.extend(role.groups.iter().map(|group| ("group".into(), group)));
    for (key, values) in &role.extra {
        let name = format!("extra-{}", utf8_percent_encode(key, ESCAPED));
        fields.extend(values.iter().map(|value| (name.clone(), value)));
    }
    let mut headers = HeaderMap::new();
    for (field, text) in fields {
        let what = format!("the impersonated {field}");
        let too_large = || Fault::invalid(format!("{what} does not fit in a request's headers"));
        let name = HeaderName::try_from(format!("impersonate-{field}")).map_err(|_| too_large())?;
        headers.try_append(name, value(&what, text)?).map_err(|_| too_large())?;
    }
    Ok(headers)
}

/// The error names `what`, and does not quote `text`.
pub(super) fn value(what: &str, text: &str) -> Result<HeaderValue, Fault> {
    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        Fault::invalid(format!("{what} has a line break or control character"))
            .remedy("remove it, as no HTTP header can carry it")
    })
}
