//! What a user or node component logs in with, and who may read that.

use std::path::PathBuf;
use std::time::Duration;

use crate::Secret;
use crate::fleet::inventory::checker::{Checker, path_as_text};
use crate::fleet::inventory::issuers::SHORTEST_LIFETIME;
use crate::fleet::inventory::schema::{self, Text};
use crate::fleet::output_folder::access::Readers;
use crate::generate::login;
use crate::model::{Exec, ExecSettings, Redact};
use crate::text::yaml::{Located, Position};

/// The settings of a kubeconfig that are the same on every cluster.
#[derive(Debug)]
pub(crate) struct Login {
    pub credential: Credential,
    /// The lifetime to ask for in place of the issuer's.
    pub lifetime: Option<Duration>,
    pub embed: bool,
    pub readers: Readers,
    pub position: Position,
}

/// An issued certificate comes from the cluster's issuer, and paths know where they were written.
pub(crate) type Credential = login::Credential<(), Located<PathBuf>>;

impl Login {
    /// Whether the two give the same user entry.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.credential, &other.credential) {
            (Credential::Issued(()), Credential::Issued(())) => self.embed == other.embed,
            (Credential::Files(a), Credential::Files(b)) => {
                self.embed == other.embed && a.iter().zip(b).all(|(a, b)| a.value == b.value)
            }
            (a, b) => !a.is_certificate() && a.entry() == b.entry(),
        }
    }

    /// What its kubeconfigs would hold that others must not read.
    fn secret(&self) -> Option<&'static str> {
        match &self.credential {
            Credential::Issued(()) | Credential::Files(_) => self.embed.then_some("a private key"),
            Credential::Pem(_) => Some("a private key"),
            Credential::Token(token) => (!token.is_empty()).then_some("a token"),
            Credential::Plugin(exec) => {
                let masked = exec.clone().redacted();
                let is_masked = masked.args != exec.args || masked.env != exec.env;
                is_masked.then_some("a plugin's arguments or variables, which may be secret")
            }
            Credential::TokenFile(_) | Credential::Oidc(_) => None,
        }
    }
}

impl Checker<'_> {
    pub fn login(
        &mut self,
        user: &schema::User,
        position: Position,
        embed: bool,
        defaults: &Readers,
    ) -> Login {
        let login = Login {
            credential: self.credential(user, position),
            lifetime: self.own_lifetime(&user.lifetime),
            embed: user.embed.unwrap_or(embed),
            readers: self.readers([&user.owner, &user.group, &user.mode], defaults),
            position,
        };
        if !matches!(login.credential, Credential::Issued(())) {
            let of = "credentials that are not issued";
            self.refuse_keys([("lifetime", &user.lifetime)], of);
            self.refuse_keys([("groups", &user.groups), ("nodes", &user.nodes)], of);
        }
        if login.readers.includes_everyone()
            && let Some(secret) = login.secret()
        {
            self.refuse(
                user.mode.as_ref().map_or(position, |mode| mode.position()),
                format!(
                    "this user's kubeconfig would embed {secret}, and the mode {:04o} is world-readable",
                    login.readers.mode
                ),
                "use a mode such as \"0640\", or refer to the secret by path (`embed: false`, `token_file`)",
            );
        }
        login
    }

    fn own_lifetime(&mut self, text: &Option<Text>) -> Option<Duration> {
        let known_faults = self.faults.len();
        let (lifetime, text) = (self.lifetime("a user", text)?, text.as_ref()?);
        if lifetime < SHORTEST_LIFETIME && self.faults.len() == known_faults {
            self.refuse(text.position(), "the lifetime is under a second", "write it like 24h");
        }
        Some(lifetime)
    }

    fn credential(&mut self, user: &schema::User, position: Position) -> Credential {
        let files = self.path_pair(&user.client_certificate, &user.client_key);
        let token = user.token.as_ref().map(|token| self.token(token).unwrap_or_default());
        let token_file = user.token_file.as_ref().map(|path| self.path_as_text(path).into());
        let plugin = user.exec.as_ref().map(|exec| self.plugin(exec).unwrap_or_default());
        let chosen = Credential::choose([
            ("client_certificate", files.map(Credential::Files)),
            ("token", token.map(Credential::Token)),
            ("token_file", token_file.map(Credential::TokenFile)),
            ("exec", plugin.map(Credential::Plugin)),
        ]);
        match self.accept(position, chosen.map_err(Into::into)) {
            Some(Some(credential)) => credential,
            Some(None) => {
                self.refuse_empty_credentials(user, position);
                Credential::Issued(())
            }
            // The fault is noted, and an empty token leads to no further ones.
            None => Credential::Token(Secret::default()),
        }
    }

    /// A template whose variable is unset must not get its user a certificate instead.
    fn refuse_empty_credentials(&mut self, user: &schema::User, position: Position) {
        // Half a pair has a fault of its own.
        if user.client_certificate.is_some() || user.client_key.is_some() {
            return;
        }
        for key in ["client_certificate", "client_key", "token", "token_file", "exec"] {
            let remedy = "give it one, or remove the key to have a certificate issued";
            self.refuse_empty(position, &user.origin, key, remedy);
        }
    }

    fn token(&mut self, token: &Located<Secret>) -> Option<Secret> {
        if is_placeholder(token.expose().trim()) {
            let cause = "the token is a variable or template, and an inventory expands neither";
            let remedy = "fill it in before kubeconf reads the inventory, or use `token_file`";
            self.refuse(token.position(), cause, remedy);
            return None;
        }
        self.accept(token.position(), login::checked_token(token))
    }

    fn plugin(&mut self, plugin: &Located<ExecSettings>) -> Option<Exec> {
        let exec = plugin.value.clone().into();
        let exec =
            login::checked_plugin(&exec, |command| self.path_as_text(&plugin.with(command.into())));
        self.accept(plugin.position(), exec)
    }

    fn path_as_text(&mut self, path: &Text) -> String {
        let text = path_as_text(&self.path(path));
        self.accept(path.position(), text).unwrap_or_default()
    }
}

/// Whether `text` is what a shell or a template would have replaced, such as `${CI_TOKEN}`.
fn is_placeholder(text: &str) -> bool {
    let brackets = [("${", "}"), ("$(", ")"), ("{{", "}}"), ("%{", "}"), ("<%", "%>")];
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    };
    text.strip_prefix('$').is_some_and(is_name)
        || brackets.into_iter().any(|(open, close)| text.starts_with(open) && text.ends_with(close))
}
