//! A server's or proxy's address.

use percent_encoding::percent_decode_str;

use crate::model::redact;
use crate::{Fault, Secret};

/// What a `server` means.
pub(crate) struct Server {
    /// With a scheme, and without login, query or fragment.
    pub(crate) url: String,
    pub(crate) scheme: Scheme,
    pub(crate) login: Option<(String, Secret)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Https,
    Http,
    /// kubectl takes this for http.
    Missing,
}

impl Server {
    pub(crate) fn parse(server: &str) -> Result<Self, Fault> {
        let bad = |cause: &str| {
            Fault::invalid(format!("the server {:?} {cause}", redact::url(server)))
                .remedy("write it like https://host:6443")
        };
        let (scheme, rest) = match server.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (Scheme::Https, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (Scheme::Http, rest),
            Some(_) => return Err(bad("is neither https nor http")),
            None => (Scheme::Missing, server),
        };
        if has_split_login(rest) {
            let fault = bad("seems to have a /, ? or # in its password");
            return Err(fault.remedy("percent-encode it"));
        }
        let address = Address::split(rest).ok_or_else(|| bad("is not a URL"))?;
        if scheme == Scheme::Missing && address.path.len() > 1 {
            return Err(bad("has a path but no scheme"));
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = address.login.map(|login| login.split_once(':').unwrap_or((login, "")));
        Ok(Self {
            url: format!(
                "{}://{}{}",
                if scheme == Scheme::Https { "https" } else { "http" },
                address.host,
                address.path
            ),
            scheme,
            login: login.map(|(name, password)| (decode(name), decode(password).into())),
        })
    }

    /// The host in lower case, without a port or the brackets of an IPv6 address.
    pub(crate) fn host(&self) -> String {
        let host = self.address().map(|it| it.name).unwrap_or_default();
        host.trim_matches(['[', ']']).to_ascii_lowercase()
    }

    /// The same text for every spelling of this server, with its login.
    pub(crate) fn identity(&self) -> String {
        let is_https = self.scheme == Scheme::Https;
        let (port, path) = self.address().map(|it| (it.port, it.path)).unwrap_or_default();
        let port = port.unwrap_or(if is_https { 443 } else { 80 });
        let login = self.login.as_ref().map(|(name, password)| (name, password.expose()));
        format!("{:?}", (is_https, login, self.host(), port, path.trim_end_matches('/')))
    }

    fn address(&self) -> Option<Address<'_>> {
        Address::split(self.url.split_once("://")?.1)
    }
}

pub(super) fn check_proxy(url: &str) -> Result<(), Fault> {
    let is_usable = url.split_once("://").is_some_and(|(scheme, rest)| {
        ["http", "https", "socks5"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
            && !has_split_login(rest)
            && Address::split(rest).is_some()
    });
    if is_usable {
        return Ok(());
    }
    Err(Fault::invalid(format!(
        "the proxy-url {:?} is not an http, https or socks5 URL",
        redact::url(url)
    ))
    .remedy("write it like http://proxy:3128 or socks5://proxy:1080"))
}

/// In `me:a@b/c@host`, part of the password would be taken for the host, and be sent the rest.
fn has_split_login(address: &str) -> bool {
    address
        .rsplit_once('@')
        .is_some_and(|(login, _)| login.contains(':') && login.contains(['/', '?', '#']))
}

/// What follows a URL's scheme.
struct Address<'a> {
    login: Option<&'a str>,
    /// The name and any port, as written.
    host: &'a str,
    name: &'a str,
    port: Option<u16>,
    path: &'a str,
}

impl<'a> Address<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let text = text.split(['?', '#']).next()?;
        let (authority, path) = text.split_at(text.find('/').unwrap_or(text.len()));
        let (login, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(login, host)| (Some(login), host));
        let parsed: http::uri::Authority = host.parse().ok()?;
        let has_sound_port =
            parsed.port_u16().is_some() || host.trim_end_matches(':') == parsed.host();
        let has_sound_path = path.is_empty() || path.parse::<http::uri::PathAndQuery>().is_ok();
        (!parsed.host().is_empty() && has_sound_port && has_sound_path).then_some(Self {
            login,
            host,
            name: &host[..parsed.host().len()],
            port: parsed.port_u16(),
            path,
        })
    }
}
