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

/// Why `server` is reached the way it is, where the variables may have led a user to expect otherwise.
pub(crate) fn explain(
    server: &Uri,
    configured: Option<&str>,
    environment: &dyn Environment,
) -> Option<String> {
    let variables = Variables::of(server, |name| environment.text_variable(name));
    let name = variables.name;
    let is_set = |name: &&str| either(name, |name| environment.text_variable(name)).is_some();
    let is_misspelt = |entry: &str| entry.trim().contains([' ', ';', '|']) || entry.contains("://");
    Some(match (configured, &variables.proxy) {
        (Some(_), _) if variables.is_exempt => "proxy-url is used whatever NO_PROXY says".into(),
        (Some(_), _) => return None,
        (None, None) if is_loopback(server) || variables.is_exempt => return None,
        (None, None) => {
            let other = ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"].into_iter().find(is_set)?;
            format!(
                "no proxy was used, since {other} does not count for this server, and {name} is not set"
            )
        }
        _ if is_loopback(server) => {
            format!("{name} does not count for a loopback address, and only proxy-url does")
        }
        _ if variables.is_exempt => {
            format!("{name} was not used, since NO_PROXY lists this server")
        }
        _ if variables.exempt.split(',').any(is_misspelt) => {
            format!("{name} was used, since NO_PROXY takes only names and networks, between commas")
        }
        _ => format!("{name} was used, since NO_PROXY does not list this server"),
    })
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

/// What the environment says about one server.
struct Variables {
    /// The variable that counts for the server's scheme, and its value.
    name: &'static str,
    proxy: Option<String>,
    /// The value of `NO_PROXY`, and whether it lists the server.
    exempt: String,
    is_exempt: bool,
}

impl Variables {
    fn of(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Self {
        let (name, default_port) = match server.scheme_str() {
            Some("https") => ("HTTPS_PROXY", 443),
            _ => ("HTTP_PROXY", 80),
        };
        let port = format!(":{}", server.port_u16().unwrap_or(default_port));
        let exempt = either("NO_PROXY", &variable).unwrap_or_default();
        let is_exempt = exempt.split(',').any(|entry| exempts(entry.trim(), server, &port));
        Self { name, proxy: either(name, &variable), exempt, is_exempt }
    }
}

/// The variable `name`, or else the same in lower case.
fn either(name: &str, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().filter_map(variable).find(|value| !value.is_empty())
}

/// The URL of the proxy that the environment's `variable`s name for `server`.
fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let Variables { proxy, is_exempt, .. } = Variables::of(server, variable);
    proxy.filter(|_| !is_exempt && !is_loopback(server))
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
    use crate::loading::Snapshot;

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
    fn the_rule_that_chose_the_way_is_named() {
        let (server, proxy) = ("https://api.test", ("https_proxy", "p"));
        for (server, configured, variables, words) in [
            (server, None, vec![("ALL_PROXY", "p")], "ALL_PROXY does not count"),
            (server, None, vec![("http_proxy", "p")], "HTTPS_PROXY is not set"),
            (server, None, vec![proxy], "does not list"),
            (server, None, vec![proxy, ("NO_PROXY", "a.test api.test")], "between commas"),
            (server, None, vec![proxy, ("NO_PROXY", ".test")], "NO_PROXY lists"),
            (server, Some("p"), vec![("NO_PROXY", ".test")], "whatever NO_PROXY says"),
            ("https://localhost", None, vec![proxy], "loopback"),
        ] {
            let set = |all: Snapshot, (name, value)| all.variable(name, value);
            let environment = variables.into_iter().fold(Snapshot::default(), set);
            let note = explain(&server.parse().unwrap(), configured, &environment).unwrap();
            assert!(note.contains(words), "{note}");
        }
        assert_eq!(explain(&server.parse().unwrap(), None, &Snapshot::default()), None);
    }

    #[test]
    fn loopback_and_other_schemes_go_direct() {
        for server in ["https://localhost", "https://127.0.0.2", "https://[::1]:1", "http://a.test"]
        {
            assert!(!is_proxied(server, ""), "{server}");
        }
    }
}
