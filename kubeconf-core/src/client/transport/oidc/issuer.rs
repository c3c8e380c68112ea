//! The requests to an oidc issuer, as kubectl makes them: discovery, and then the refresh grant.

use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{Method, Request, StatusCode, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::client::transport::OWN_USER_AGENT;
use crate::client::transport::dial::Dialer;
use crate::client::transport::reply::Reply;
use crate::client::transport::trust::Trust;
use crate::client::transport::{proxy, redirect, runtime};
use crate::host::Cancel;
use crate::loading::{Environment, Pem, Tokens};
use crate::model::{AuthProvider, SecretData, redact};
use crate::text::base64;
use crate::{Fault, FaultCode, Result, Secret};

/// Other edits wait for a minute, and the kubeconfig is locked meanwhile.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(20);
/// To give up on a grant may lose the only copy of the next refresh token, which is worse than a
/// failed edit. Connecting has a shorter limit of its own.
const GRANT_TIMEOUT: Duration = Duration::from_secs(180);
const REDIRECTS: usize = 10;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub(super) struct Issuer<'a> {
    provider: &'a AuthProvider,
    environment: &'a dyn Environment,
    ca: Option<(Pem, SecretData)>,
}

impl<'a> Issuer<'a> {
    /// As in kubectl, the embedded CA wins, and the file's path starts at the working directory.
    pub fn new(provider: &'a AuthProvider, environment: &'a dyn Environment) -> Result<Self> {
        let data = provider.setting("idp-certificate-authority-data").map(|data| {
            let fault = |_| Fault::invalid("idp-certificate-authority-data is not base64");
            base64::decode(data.expose()).map(|pem| Pem::Data(pem.into())).map_err(fault)
        });
        let file = provider.setting("idp-certificate-authority");
        let ca = data.transpose()?.or(file.map(|file| Pem::File(file.expose().into())));
        let contents = ca.as_ref().map(|pem| pem.read_in(environment)).transpose()?;
        Ok(Self { provider, environment, ca: ca.zip(contents) })
    }

    /// Spends the refresh token. `cancel` counts only until it is sent.
    pub fn redeem(&self, cancel: &Cancel) -> Result<Tokens> {
        let endpoint = runtime::run(self.token_endpoint(), cancel)?;
        cancel.check()?;
        runtime::run(self.grant(&endpoint), &Cancel::never())
    }

    fn setting(&self, key: &str) -> &str {
        self.provider.setting(key).map_or("", Secret::expose)
    }

    async fn token_endpoint(&self) -> Result<Uri> {
        let issuer = self.setting("idp-issuer-url").trim_end_matches('/');
        let discovery = url(&format!("{issuer}/.well-known/openid-configuration"), None)
            .ok_or_else(|| Fault::invalid("idp-issuer-url is not an https or http URL"))?;
        let reply = self.exchange(&discovery, None, None).await?;
        let flaw = match (reply.status, reply.json()["token_endpoint"].as_str()) {
            (StatusCode::OK, Some(endpoint)) => match url(endpoint, Some(&discovery)) {
                Some(endpoint) => return Ok(endpoint),
                None => "its token_endpoint is not an https URL".into(),
            },
            (StatusCode::OK, None) => "its answer names no token_endpoint".into(),
            (status, _) => format!("it answered {status}"),
        };
        let fault = Fault::new(code_of(reply.status, FaultCode::RequestRefused), flaw);
        Err(at(&discovery, fault).remedy("check idp-issuer-url").into())
    }

    /// The client names itself in a header and then, if that is refused, in the form.
    async fn grant(&self, endpoint: &Uri) -> Result<Tokens> {
        let sent = ["refresh-token", "client-secret"].map(|key| self.setting(key));
        let [token, secret, client] = [sent[0], sent[1], self.setting("client-id")].map(escape);
        let grant = format!("grant_type=refresh_token&refresh_token={token}");
        let ask = async |form: String, login: Option<String>| -> Result<_> {
            let reply = self.exchange(endpoint, Some(&form), login.as_deref()).await?;
            Ok((reply.status, Tokens::parse(&reply.body, &sent)))
        };
        let login = format!("Basic {}", base64::encode(format!("{client}:{secret}")));
        let first = ask(grant.clone(), Some(login)).await?;
        if first.0.is_success() && first.1.error.is_none() {
            return Ok(first.1);
        }
        let secret = if secret.is_empty() { secret } else { format!("&client_secret={secret}") };
        let second = ask(format!("client_id={client}{secret}&{grant}"), None).await?;
        if second.0.is_success() && second.1.error.is_none() {
            return Ok(second.1);
        }
        // The answer to the style that the issuer does not take says nothing about the token.
        let is_about_style = second.1.error.as_ref().is_some_and(|error| error.contains("_client"));
        let (status, tokens) = if is_about_style { first } else { second };
        let reason = tokens.error.map(|error| format!(": {error}")).unwrap_or_default();
        let code = code_of(status, FaultCode::Expired);
        let remedy = if code == FaultCode::Expired { "log in again" } else { "try again later" };
        let fault = Fault::new(code, format!("it answered {status}{reason}"));
        Err(at(endpoint, fault).remedy(remedy).into())
    }

    /// A GET, or the POST of `form`. A form is never redirected to another origin.
    async fn exchange(&self, to: &Uri, form: Option<&str>, login: Option<&str>) -> Result<Reply> {
        let (method, timeout) = match form {
            Some(_) => (Method::POST, GRANT_TIMEOUT),
            None => (Method::GET, DISCOVERY_TIMEOUT),
        };
        let (mut to, mut redirects) = (to.clone(), 0..REDIRECTS);
        loop {
            let mut request =
                Request::builder().method(&method).uri(&to).header(USER_AGENT, OWN_USER_AGENT);
            if form.is_some() {
                request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            }
            if let Some(login) = login {
                request = request.header(AUTHORIZATION, login);
            }
            let request = request.body(Vec::from(form.unwrap_or_default()).into());
            let request = request.map_err(|error| Fault::invalid(error.to_string()))?;
            let pool = self.dialer(&to)?.pool(None)?;
            let mut location = String::new();
            let sending = async {
                pool.request(request).await.inspect(|response| {
                    let header = response.headers().get(LOCATION);
                    location.extend(header.and_then(|value| value.to_str().ok()));
                })
            };
            let reply = Reply::receive(sending, timeout).await;
            let reply = reply.map_err(|failure| at(&to, *failure.fault))?;
            let origin = url(&location, Some(&to)).filter(|_| form.is_none()).unwrap_or(to);
            let next = redirect::to_follow(&origin, &method, reply.status.as_u16(), &location);
            match next.zip(redirects.next()) {
                Some((next, _)) => to = next,
                None => return Ok(reply),
            }
        }
    }

    fn dialer(&self, to: &Uri) -> Result<Dialer> {
        let trust =
            self.ca.as_ref().map(|(pem, contents)| pem.parse(contents.expose(), Trust::of_pem));
        Dialer::new(to, None, trust.transpose()?, proxy::choose(to, None, self.environment)?)
    }
}

/// `text` as a URL. One that an https server has `named` must be https too.
fn url(text: &str, named: Option<&Uri>) -> Option<Uri> {
    let allows_http = named.is_none_or(|by| by.scheme_str() == Some("http"));
    let url = text.parse::<Uri>().ok()?;
    (url.scheme_str()? == "https" || (url.scheme_str()? == "http" && allows_http)).then_some(url)
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string().replace(' ', "+")
}

/// `refused`, unless the issuer is only busy.
fn code_of(status: StatusCode, refused: FaultCode) -> FaultCode {
    let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    if is_busy { FaultCode::NotReady } else { refused }
}

fn at(url: &Uri, fault: Fault) -> Fault {
    Fault { message: format!("{}: {}", redact::url(&url.to_string()), fault.message), ..fault }
}
