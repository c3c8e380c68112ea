//! Refreshing an oidc id-token, and saving the new tokens.
//!
//! An issuer may take a refresh token only once. So the kubeconfig stays locked from before its
//! token is read until the next one is written, and nothing cancels the work once it is spent.

mod issuer;

use std::path::Path;
use std::sync::PoisonError;

use self::issuer::Issuer;
use super::runtime::Saving;
use crate::edit::UserFields;
use crate::host::{Cancel, EditOptions, Editor};
use crate::loading::{Environment, Oidc, Reply, Tokens};
use crate::model::AuthProvider;
use crate::{Error, Fault, FaultCode, Result};

/// How often a save is tried while a program that takes no lock changes the file.
const SAVES: usize = 5;

impl Oidc {
    /// A current id-token: the one that another process has saved, or else a new one.
    pub(crate) fn refresh(&self, environment: &dyn Environment, cancel: &Cancel) -> Result<Reply> {
        let entry = self.entry.as_ref().filter(|(file, _)| environment.file_mode(file).is_some());
        let (file, user) = entry.ok_or_else(|| {
            let message = "the oidc id-token must be refreshed, but the kubeconfig is not a file";
            Fault::new(FaultCode::Expired, message)
                .remedy("use a file, in which the new tokens can be saved")
        })?;
        let _saving = Saving::begin();
        let options = EditOptions { cancel: cancel.clone(), ..EditOptions::default() };
        let editor = Editor::open(file, options)?;
        let mut provider = self.login_in(&editor, file, user)?;
        if provider.needs_refresh(environment.now()) {
            editor.check_writable().map_err(|error| {
                explain("the oidc id-token is not refreshed, as it could not be saved", error)
            })?;
            let tokens = self.redeem(&provider, environment, cancel)?;
            // Another person's tokens are saved too, since their refresh token is now spent.
            let is_own = self.keeps_subject(tokens.id_token.as_ref());
            provider = self.save(editor, (file, user), &tokens).map_err(|error| {
                explain("the oidc tokens were refreshed, but could not be saved", error)
            })?;
            self.unsaved.lock().unwrap_or_else(PoisonError::into_inner).take();
            if !is_own {
                return Err(replaced(file).into());
            }
            if tokens.id_token.is_none() {
                let message = "the oidc issuer's answer has no id-token with an expiry";
                let fault = Fault::new(FaultCode::UnusableCredential, message).at(&**file);
                return Err(fault.remedy("log in again, with the scope openid").into());
            }
            let now = environment.now();
            provider.id_token(now).map_err(|fault| {
                let remedy = format!(
                    "it was issued just now, at {now:.0} by this machine's clock: check that clock"
                );
                fault.at(&**file).remedy(remedy)
            })?;
        }
        let token = provider.id_token(environment.now()).map_err(|fault| fault.at(&**file))?;
        let expiry = provider.refresh_time();
        Ok(Reply { token: Some(token.clone()), certificate_and_key: None, expiry, kept: None })
    }

    /// The user's provider as the file has it now, unless that is someone else's login.
    fn login_in(&self, editor: &Editor, file: &Path, user: &str) -> Result<AuthProvider, Fault> {
        let user = editor.document().config().users.get(user);
        let provider = user.and_then(|user| user.auth_provider.as_ref());
        provider.filter(|stored| self.is_same_login(stored)).cloned().ok_or_else(|| replaced(file))
    }

    /// The issuer's answer to the refresh token, which it is not sent a second time.
    fn redeem(
        &self,
        provider: &AuthProvider,
        environment: &dyn Environment,
        cancel: &Cancel,
    ) -> Result<Tokens> {
        let unsaved = || self.unsaved.lock().unwrap_or_else(PoisonError::into_inner);
        let token = provider.setting("refresh-token").cloned().unwrap_or_default();
        if let Some((_, tokens)) = unsaved().as_ref().filter(|(spent, _)| *spent == token) {
            return Ok(tokens.clone());
        }
        let tokens = Issuer::new(provider, environment).and_then(|issuer| issuer.redeem(cancel));
        let tokens = tokens.map_err(|error| explain("cannot refresh the oidc id-token", error))?;
        *unsaved() = Some((token, tokens.clone()));
        Ok(tokens)
    }

    fn save(
        &self,
        editor: Editor,
        (file, user): (&Path, &str),
        tokens: &Tokens,
    ) -> Result<AuthProvider> {
        let new = [("id-token", &tokens.id_token), ("refresh-token", &tokens.refresh_token)];
        let new = new.into_iter().filter(|(_, token)| token.is_some());
        let auth_provider_args = new.map(|(key, token)| (key.into(), token.clone())).collect();
        let fields = UserFields { auth_provider_args, ..UserFields::default() };
        let write = |mut editor: Editor| {
            self.login_in(&editor, file, user)?;
            editor.document_mut().set_credentials(user, &fields)?;
            let saved = editor.document().config().users[user].auth_provider.clone();
            editor.commit_regardless().map(|_| saved.unwrap_or_default())
        };
        let options = EditOptions { cancel: Cancel::never(), ..EditOptions::default() };
        (1..SAVES).fold(write(editor), |saved, _| match saved {
            Err(error) if error.code() == FaultCode::ChangedMeanwhile => {
                write(Editor::open(file, options.clone())?)
            }
            saved => saved,
        })
    }
}

fn replaced(file: &Path) -> Fault {
    let message = "the user's oidc login was removed or replaced since it was loaded";
    Fault::new(FaultCode::ChangedMeanwhile, message).at(file).remedy("load the file again")
}

fn explain(what: &str, error: Error) -> Fault {
    let fault = error.into_first();
    Fault { message: format!("{what}: {}", fault.message), ..fault }
}
