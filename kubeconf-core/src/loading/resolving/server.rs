//! A server's or proxy's address.

use http::uri::{Authority, PathAndQuery};
use percent_encoding::percent_decode_str;

use crate::model::redact;
use crate::text::Url;
use crate::{Fault, Secret};

/// What a `server` means.
pub(crate) struct Server {
    /// With a scheme, and without login, query or fragment.
    pub(crate) url: String,
    pub(crate) scheme: Scheme,
    pub(crate) login: Option<(String, Secret)>,
    authority: Authority,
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
        let url = Url::split(server);
        let scheme = match url.scheme {
            None => Scheme::Missing,
            _ if url.has_scheme("https") => Scheme::Https,
            _ if url.has_scheme("http") => Scheme::Http,
            _ => return Err(bad("is neither https nor http")),
        };
        if url.has_ambiguous_login() {
            let fault = bad("seems to have a /, ? or # in its password");
            return Err(fault.remedy("percent-encode it"));
        }
        if scheme == Scheme::Missing && url.path.len() > 1 {
            return Err(bad("has a path but no scheme"));
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = url.login.map(|login| login.split_once(':').unwrap_or((login, "")));
        let name = if scheme == Scheme::Https { "https" } else { "http" };
        // kubectl takes a fragment that follows a path for more of that path.
        let fragment = url.query.split('?').next().filter(|_| !url.path.is_empty());
        let path = format!("{}{}", url.path, fragment.unwrap_or_default().replace('#', "%23"));
        let url = Url { scheme: Some(name), login: None, path: &path, query: "", ..url };
        let authority = authority(&url).ok_or_else(|| bad("is not a URL"))?;
        Ok(Self {
            url: url.to_string(),
            scheme,
            login: login.map(|(name, password)| (decode(name), decode(password).into())),
            authority,
        })
    }

    /// The host in lower case, without a port or the brackets of an IPv6 address.
    pub(crate) fn host(&self) -> String {
        self.authority.host().trim_matches(['[', ']']).to_ascii_lowercase()
    }

    /// The same text for every spelling of this server, with its login.
    pub(crate) fn identity(&self) -> String {
        let is_https = self.scheme == Scheme::Https;
        let port = self.authority.port_u16().unwrap_or(if is_https { 443 } else { 80 });
        let path = Url::split(&self.url).path.trim_end_matches('/');
        let login = self.login.as_ref().map(|(name, password)| (name, password.expose()));
        format!("{:?}", (is_https, login, self.host(), port, path))
    }
}

pub(crate) fn check_proxy(proxy: &str) -> Result<(), Fault> {
    let url = Url::split(proxy);
    let has_scheme = ["http", "https", "socks5"].iter().any(|known| url.has_scheme(known));
    if has_scheme && is_well_formed(&url) {
        return Ok(());
    }
    Err(Fault::invalid(format!(
        "the proxy-url {:?} is not an http, https or socks5 URL",
        redact::url(proxy)
    ))
    .remedy("write it like http://proxy:3128 or socks5://proxy:1080"))
}

/// Whether all that follows the scheme is usable.
pub(crate) fn is_well_formed(url: &Url<'_>) -> bool {
    !url.has_ambiguous_login() && authority(url).is_some()
}

/// The host and port of `url`, if they and its path are well formed.
fn authority(url: &Url<'_>) -> Option<Authority> {
    let parsed: Authority = url.host.parse().ok()?;
    let has_sound_port =
        parsed.port_u16().is_some() || url.host.trim_end_matches(':') == parsed.host();
    let has_sound_path = url.path.is_empty() || url.path.parse::<PathAndQuery>().is_ok();
    (!parsed.host().is_empty() && has_sound_port && has_sound_path).then_some(parsed)
}
