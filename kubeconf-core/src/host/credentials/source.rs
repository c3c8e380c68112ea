//! Credentials on demand: files are read again, and plugins run when their last answer has expired.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::host::Cancel;
use crate::host::programs::{cache, plugin};
use crate::loading::{Authentication, Oidc, Pem, Reply, Settings, Target, read_token};
use crate::model::SecretData;
use crate::text::base64;
use crate::{Result, Secret};

/// The source of a target's credentials. All those of a target and its clones share one answer
/// of its plugin or issuer.
///
/// ```
/// use kubeconf_core::{LoadingRules, Overrides};
///
/// let overrides = Overrides::new().server("https://api.test").token("hunter2");
/// let credentials = LoadingRules::text("").load()?.resolve(&overrides)?.credentials();
/// assert_eq!(credentials.get()?.authorization().unwrap().expose(), "Bearer hunter2");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Credentials {
    target: Arc<Target>,
    /// What the files last held.
    last: Arc<Mutex<Option<Credential>>>,
    cancel: Cancel,
}

/// What to present with one request.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// The bearer token.
    pub token: Option<Secret>,
    /// The name and password for basic authentication.
    pub basic: Option<(String, Secret)>,
    /// The client certificate and its key, as PEM.
    pub certificate_and_key: Option<(SecretData, SecretData)>,
    /// When a plugin said that this expires.
    pub expiry: Option<Timestamp>,
}

impl Credentials {
    pub(super) fn new(target: &Target) -> Self {
        Self { target: Arc::new(target.clone()), last: Arc::default(), cancel: Cancel::default() }
    }

    /// Stops a plugin, or the wait for one, once `cancel` says so. The call then fails with `Cancelled`.
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    /// The credentials for a request made now. This blocks while a plugin runs, or an oidc
    /// id-token is refreshed.
    ///
    /// Token, certificate and key files are read each time; while one is missing or empty, its last
    /// value stands. A plugin's answer is kept until it expires or is [rejected](Self::reject).
    ///
    /// # Errors
    ///
    /// `PluginFailed` if the plugin may not run, fails or takes too long. It also fails if an oidc
    /// id-token has expired and cannot be refreshed, or a certificate or key file cannot be read the first time.
    pub fn get(&self) -> Result<Credential> {
        let Self { target, cancel, .. } = self;
        let token = match &target.authentication {
            Some(Authentication::Plugin(plugin)) => {
                let question = (target.server.clone(), Some(plugin.exec.clone()));
                let run = || plugin::run(plugin, target, cancel);
                return plugin.runs.share(question, cancel, run).map(Credential::of);
            }
            Some(Authentication::Oidc(oidc)) => self.id_token(oidc)?,
            _ => None,
        };
        let last = lock(&self.last).clone();
        let credential = self.read(token, last.as_ref())?;
        Ok(lock(&self.last).insert(credential).clone())
    }

    /// Says that the server answered `credential` with 401, so that the next request runs the plugin again.
    pub fn reject(&self, credential: &Credential) {
        if let Some(Authentication::Plugin(plugin)) = &self.target.authentication {
            // Many requests may fail with one answer; only the first discards it.
            let is_refused = |reply: &Reply| Credential::of(reply.clone()) == *credential;
            let mut state = plugin.runs.lock();
            let last = state.last.take_if(|(_, reply)| reply.as_ref().is_ok_and(is_refused));
            if let Some((file, output)) = last.and_then(|(_, reply)| reply.ok()?.kept) {
                cache::forget(&file, output.expose());
            }
        }
    }

    /// Takes the plugin's last reply out of the credential cache, so that other processes ask anew.
    pub(crate) fn stop_sharing(&self) {
        if let Some(Authentication::Plugin(plugin)) = &self.target.authentication
            && let Some((_, Ok(Reply { kept: Some((file, output)), .. }))) =
                &plugin.runs.lock().last
        {
            cache::forget(file, output.expose());
        }
    }

    /// The target's settings, with what its plugin or issuer answers.
    ///
    /// # Errors
    ///
    /// Those of [`get`](Self::get).
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = self.target.settings();
        if self.target.fetches_credentials() {
            let Credential { token, certificate_and_key, .. } = self.get()?;
            settings.user_fields.token = token.unwrap_or_default();
            if self.target.client_certificate.is_none() {
                let (certificate, key) = certificate_and_key.unwrap_or_default();
                settings.user_fields.client_certificate_data = certificate.expose().into();
                settings.user_fields.client_key_data = key;
            }
        }
        Ok(settings)
    }

    fn id_token(&self, oidc: &Oidc) -> Result<Option<Secret>> {
        let environment = self.target.environment();
        match oidc.token(environment.now()) {
            // Even without a refresh token, the file may have a newer id-token.
            #[cfg(feature = "client")]
            Ok(None) | Err(_) if oidc.entry.is_some() => {
                let refresh = || oidc.refresh(environment, &self.cancel);
                Ok(oidc.runs.share(Default::default(), &self.cancel, refresh)?.token)
            }
            stored => Ok(stored?.cloned()),
        }
    }

    fn read(&self, token: Option<Secret>, last: Option<&Credential>) -> Result<Credential> {
        let mut credential = Credential { token, ..Credential::default() };
        let environment = self.target.environment();
        match &self.target.authentication {
            Some(Authentication::Token { token, file }) => {
                let renewed = file
                    .as_deref()
                    .filter(|file| self.target.can_read_again(file))
                    .and_then(|file| read_token(file, environment).ok());
                credential.token =
                    renewed.or_else(|| last?.token.clone()).or_else(|| Some(token.clone()));
            }
            Some(Authentication::Basic { username, password }) => {
                credential.basic = Some((username.clone(), password.clone()))
            }
            Some(Authentication::Oidc(_) | Authentication::Plugin(_)) | None => {}
        }
        if let Some(pair) = &self.target.client_certificate {
            let last = last.and_then(|last| last.certificate_and_key.as_ref());
            let certificate =
                self.read_pem(&pair.certificate, last.map(|(certificate, _)| certificate))?;
            credential.certificate_and_key =
                Some((certificate, self.read_pem(&pair.key, last.map(|(_, key)| key))?));
        }
        Ok(credential)
    }

    fn read_pem(&self, pem: &Pem, last: Option<&SecretData>) -> Result<SecretData> {
        match last {
            Some(last) => Ok(self.target.read_again(pem).unwrap_or_else(|| last.clone())),
            None => self.target.read_pem(pem),
        }
    }
}

impl Credential {
    fn of(Reply { token, certificate_and_key, expiry, .. }: Reply) -> Self {
        Self { token, basic: None, certificate_and_key, expiry }
    }

    /// The value of the Authorization header.
    pub fn authorization(&self) -> Option<Secret> {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {}", token.expose()));
        let basic = |(name, password): &(String, Secret)| {
            format!("Basic {}", base64::encode(format!("{name}:{}", password.expose())))
        };
        bearer.or_else(|| self.basic.as_ref().map(basic)).map(Secret::from)
    }
}

// The name of a login may be a token.
impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential")
            .field("authorization", &self.authorization())
            .field("certificate_and_key", &self.certificate_and_key)
            .field("expiry", &self.expiry)
            .finish()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
