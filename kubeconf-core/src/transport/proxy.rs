//! Which proxy a server is reached through, by Go's rules.

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::loading::Environment;
use crate::text::Url;
use crate::text::address::is_loopback;
use crate::{Fault, Result};

/// The proxy for `server`: the `configured` one whatever NO_PROXY says, else the environment's.
pub(crate) fn url(
    server: &Uri,
    configured: Option<&str>,
    environment: &dyn Environment,
) -> Result<Option<Uri>> {
    let url = configured.map(String::from);
    let url = url.or_else(|| from_environment(server, |name| environment.text_variable(name)));
    let Some(url) = url else { return Ok(None) };
    let url = Url::split(&url);
    let scheme = url.scheme.unwrap_or("http").to_lowercase();
    let login = url.login.map(|login| login.replace('@', "%40"));
    let url = Url { scheme: Some(&scheme), login: login.as_deref(), ..url };
    match url.to_string().parse::<Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")) => {
            Ok(Some(uri))
        }
        _ => Err(unusable().into()),
    }
}

/// [`url`], with its login set apart.
pub(crate) fn choose(
    server: &Uri,
    configured: Option<&str>,
    environment: &dyn Environment,
) -> Result<Option<Intercept>> {
    let split = |url: Uri| Matcher::builder().all(url.to_string()).build_lossy().intercept(server);
    Ok(url(server, configured, environment)?
        .map(|url| split(url).ok_or_else(unusable))
        .transpose()?)
}

pub(crate) fn without_login(url: &Uri) -> Option<Uri> {
    let mut parts = url.clone().into_parts();
    parts.authority = url.authority()?.as_str().rsplit('@').next()?.parse().ok();
    Uri::from_parts(parts).ok()
}

/// The URL is not quoted, as it may hold a password.
fn unusable() -> Fault {
    Fault::invalid("the proxy's URL is not an http, https or socks5 URL")
        .remedy("check proxy-url, HTTPS_PROXY and HTTP_PROXY")
}

/// The URL of the proxy that the environment's `variable`s name for `server`.
fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let either = |name: &str| {
        [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty())
    };
    let (name, default_port) = match server.scheme_str() {
        Some("https") => ("HTTPS_PROXY", 443),
        _ => ("HTTP_PROXY", 80),
    };
    let port = format!(":{}", server.port_u16().unwrap_or(default_port));
    let exempt = either("NO_PROXY").unwrap_or_default();
    let exempt = exempt.split(',').any(|entry| exempts(entry.trim(), server, &port));
    either(name).filter(|_| !exempt && !is_loopback(server))
}

/// hyper matches names and networks as curl does. Go also knows ports and `*.`, and its
/// `.example.org` leaves out example.org itself.
fn exempts(entry: &str, server: &Uri, port: &str) -> bool {
    let entry = entry.strip_suffix(port).unwrap_or(entry).trim_matches(['[', ']']);
    let entry = entry.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(entry);
    let is_the_parent = entry.strip_prefix('.').zip(server.host());
    !is_the_parent.is_some_and(|(parent, host)| parent.eq_ignore_ascii_case(host))
        && Matcher::builder().all("proxy").no(entry).build_lossy().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(server: &str, no_proxy: &str) -> bool {
        let variable = |name: &str| match name {
            "HTTPS_PROXY" => Some(String::new()),
            "https_proxy" | "ALL_PROXY" => Some("proxy:3128".into()),
            "NO_PROXY" => Some(no_proxy.into()),
            _ => None,
        };
        from_environment(&server.parse().unwrap(), variable).is_some()
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        let server = "https://api.example.org:6443";
        for entry in
            ["*", "example.org", ".example.org", "*.example.org", "x, API.example.org:6443"]
        {
            assert!(!is_proxied(server, entry), "{entry}");
        }
        for entry in ["", "ample.org", ".api.example.org", "api.example.org:443", "10.0.0.0/8"] {
            assert!(is_proxied(server, entry), "{entry}");
        }
        assert!(!is_proxied("https://10.1.2.3", "10.0.0.0/8"));
        assert!(!is_proxied("https://[fd00::1]", "[fd00::1]:443"));
    }

    #[test]
    fn loopback_and_other_schemes_go_direct() {
        for server in ["https://localhost", "https://127.0.0.2", "https://[::1]:1", "http://a.test"]
        {
            assert!(!is_proxied(server, ""), "{server}");
        }
    }
}
