//! What a user or node component logs in with, and who may read that.

use std::path::PathBuf;

use super::schema::{self, Text};
use super::values::Checker;
use crate::fleet::access::Readers;
use crate::model::{Exec, ExecVariable, Redact, User};
use crate::yaml::Located;

/// The settings of a kubeconfig that are the same on every cluster.
#[derive(Debug)]
pub(crate) struct Login {
    pub credential: Credential,
    pub embed: bool,
    pub readers: Readers,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) enum Credential {
    /// A certificate from the cluster's issuer.
    Issued,
    /// A certificate and a key that someone else looks after.
    Files([Located<PathBuf>; 2]),
    /// A token, a token file or a plugin.
    Given(Box<User>),
}

impl Login {
    /// Whether the two give the same user entry.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.credential, &other.credential) {
            (Credential::Given(a), Credential::Given(b)) => a == b,
            _ if self.embed != other.embed => false,
            (Credential::Issued, Credential::Issued) => true,
            (Credential::Files(a), Credential::Files(b)) => {
                a.iter().zip(b).all(|(a, b)| a.value == b.value)
            }
            _ => false,
        }
    }

    /// What its kubeconfigs would hold that others must not read.
    fn secret(&self) -> Option<&'static str> {
        match &self.credential {
            Credential::Issued | Credential::Files(_) => self.embed.then_some("a private key"),
            Credential::Given(user) => match &user.exec {
                Some(exec) => {
                    let masked = exec.clone().redacted();
                    let is_masked = masked.args != exec.args || masked.env != exec.env;
                    is_masked.then_some("a plugin's arguments or variables, which may be secret")
                }
                None => (!user.token.is_empty()).then_some("a token"),
            },
        }
    }
}

impl Checker<'_> {
    pub fn login(
        &mut self,
        user: &schema::User,
        line: u32,
        embed: bool,
        defaults: &Readers,
    ) -> Login {
        let login = Login {
            credential: self.credential(user, line),
            embed: user.embed.unwrap_or(embed),
            readers: self.readers([&user.owner, &user.group, &user.mode], defaults),
            line,
        };
        if login.readers.includes_everyone()
            && let Some(secret) = login.secret()
        {
            self.refuse(
                user.mode.as_ref().map_or(line, |mode| mode.line),
                format!(
                    "this user's kubeconfig would embed {secret}, and the mode {:04o} is world-readable",
                    login.readers.mode
                ),
                "use a mode such as \"0640\", or refer to the secret by path (`embed: false`, `token_file`)",
            );
        }
        login
    }

    fn credential(&mut self, user: &schema::User, line: u32) -> Credential {
        let given = |user| Credential::Given(Box::new(user));
        if user.token.as_ref().is_some_and(|token| {
            token.is_empty() || token.expose().trim_end().contains(|c: char| c.is_control())
        }) {
            self.refuse(line, "the token is empty or has a line break", "write it on one line");
        }
        let choices = [
            self.path_pair(&user.client_certificate, &user.client_key).map(Credential::Files),
            user.token.as_ref().map(|token| {
                given(User { token: token.expose().trim().into(), ..User::default() })
            }),
            user.token_file
                .as_ref()
                .map(|file| given(User { token_file: self.path_as_text(file), ..User::default() })),
            user.exec
                .as_ref()
                .map(|exec| given(User { exec: Some(self.exec(exec, line)), ..User::default() })),
        ];
        let mut choices = choices.into_iter().flatten();
        let credential = choices.next().unwrap_or(Credential::Issued);
        if choices.next().is_some() {
            self.refuse(
                line,
                "this user has more than one kind of credential",
                "keep one of client_certificate, token, token_file and exec",
            );
        }
        credential
    }

    fn exec(&mut self, exec: &schema::Exec, line: u32) -> Exec {
        if exec.command.is_empty() {
            self.refuse(line, "exec has no command", "add `command`");
        }
        let variable = |(name, value): (&String, &crate::Secret)| ExecVariable {
            name: name.clone(),
            value: value.clone(),
        };
        let modes = ["IfAvailable", "Never", "Always"];
        Exec {
            command: if exec.command.contains('/') {
                self.path_as_text(&exec.command)
            } else {
                exec.command.value.clone()
            },
            args: exec.args.clone(),
            env: exec.env.as_ref().map(|env| env.iter().map(variable).collect()),
            api_version: self
                .one_of("api_version", &exec.api_version, &[Exec::V1, Exec::V1BETA1])
                .into(),
            install_hint: exec.install_hint.clone(),
            provide_cluster_info: exec.provide_cluster_info,
            interactive_mode: self
                .one_of("interactive_mode", &exec.interactive_mode, &modes)
                .into(),
        }
    }

    fn path_as_text(&mut self, path: &Text) -> String {
        let text = super::path_as_text(&self.path(path));
        self.accept(path.line, text).unwrap_or_default()
    }
}
