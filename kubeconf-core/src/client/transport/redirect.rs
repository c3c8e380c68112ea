//! Which redirects a request follows with its credentials.

use http::{Method, Uri};

/// Where to repeat the request, if `location` is on `server` and the method can stay as it is.
pub(crate) fn to_follow(server: &Uri, method: &Method, status: u16, location: &str) -> Option<Uri> {
    match status {
        301..=303 if method.is_safe() => {}
        307 | 308 => {}
        _ => return None,
    }
    let mut to = location.parse::<Uri>().ok()?.into_parts();
    let own = server.clone().into_parts();
    if location.starts_with('/') && !location.starts_with("//") {
        (to.scheme, to.authority) = (own.scheme, own.authority);
    } else if (&to.scheme, &to.authority) != (&own.scheme, &own.authority) {
        return None;
    }
    Uri::from_parts(to).ok()
}
