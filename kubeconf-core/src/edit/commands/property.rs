//! The properties of `set` and `unset`, such as `users.ci.token`, and the fields that they name.

use std::collections::BTreeMap;

use crate::edit::section::Section;
use crate::loading::check_token;
use crate::model::values::{mask_fault, not_a_path, without_line_end};
use crate::model::{Cluster, Context, Data, Preferences, SecretData, User};
use crate::text::base64;
use crate::{Fault, Secret};

/// What `set` is given.
#[derive(Clone, Debug)]
pub enum PropertyValue {
    /// Text as on kubectl's command line: `true` or `false` for a switch, and base64 for embedded data.
    Text(Secret),
    /// The bytes of embedded data, as after `--set-raw-bytes`. Any other field takes them as text.
    Raw(SecretData),
}

impl From<&str> for PropertyValue {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl PropertyValue {
    /// An empty value is most often a script's variable that was never set.
    pub(crate) fn check(&self) -> Result<(), Fault> {
        match self {
            Self::Text(text) if !without_line_end(text).is_empty() => {
                mask_fault(|| "the value", text.expose()).map_or(Ok(()), Err)
            }
            Self::Raw(bytes) if !bytes.expose().iter().all(|byte| b"\r\n".contains(byte)) => Ok(()),
            _ => Err(Fault::invalid("the value is empty").remedy("clear a property with `unset`")),
        }
    }

    pub(crate) fn text(&self) -> Result<&str, Fault> {
        match self {
            Self::Text(text) => Ok(text.expose()),
            Self::Raw(bytes) => str::from_utf8(bytes.expose())
                .map_err(|_| Fault::invalid("the value is not UTF-8").remedy("give it as text")),
        }
    }

    fn bytes(&self) -> Result<Vec<u8>, Fault> {
        match self {
            Self::Raw(bytes) => Ok(bytes.expose().into()),
            Self::Text(text) => base64::decode(text.expose()).map_err(|(cause, remedy)| {
                Fault::invalid(format!("the value {cause}"))
                    .remedy(format!("{remedy}, or pass raw bytes"))
            }),
        }
    }

    /// The spellings are those of Go's `ParseBool`.
    fn switch(&self) -> Result<bool, Fault> {
        match self.text()? {
            "true" | "True" | "TRUE" | "t" | "T" | "1" => Ok(true),
            "false" | "False" | "FALSE" | "f" | "F" | "0" => Ok(false),
            _ => Err(Fault::invalid("the property is a switch").remedy("give true or false")),
        }
    }
}

/// A field of the model, by how it reads a value.
pub(crate) enum Field<'a> {
    Text(&'a mut String),
    Path(&'a mut String),
    Token(&'a mut Secret),
    Password(&'a mut Secret),
    Switch(&'a mut bool),
    Data(&'a mut Data),
    Key(&'a mut SecretData),
    /// A list or a mapping, which can only be cleared.
    Block(&'a mut dyn Clear),
}

pub(crate) trait Clear {
    fn clear(&mut self);
}

impl<T: Default> Clear for T {
    fn clear(&mut self) {
        *self = T::default();
    }
}

impl Field<'_> {
    /// Sets the field `key` or, given no value, clears it. No other field changes.
    pub(crate) fn assign(self, key: &str, value: Option<&PropertyValue>) -> Result<(), Fault> {
        let Some(value) = value else {
            match self {
                Self::Text(text) | Self::Path(text) => text.clear(),
                Self::Token(secret) | Self::Password(secret) => secret.clear(),
                Self::Switch(switch) => *switch = false,
                Self::Data(data) => *data = Data::default(),
                Self::Key(data) => *data = SecretData::default(),
                Self::Block(block) => block.clear(),
            }
            return Ok(());
        };
        match self {
            Self::Text(text) => *text = value.text()?.into(),
            Self::Path(path) => {
                not_a_path(key, value.text()?).map_or(Ok(()), Err)?;
                *path = value.text()?.into();
            }
            Self::Token(token) => {
                let new = without_line_end(&value.text()?.into());
                check_token(&new)?;
                *token = new;
            }
            Self::Password(password) => *password = without_line_end(&value.text()?.into()),
            Self::Switch(switch) => *switch = value.switch()?,
            Self::Data(data) => *data = value.bytes()?.into(),
            Self::Key(data) => *data = value.bytes()?.into(),
            Self::Block(_) => return Err(no_single_value(key)),
        }
        Ok(())
    }
}

pub(crate) fn no_single_value(key: &str) -> Fault {
    let remedy = match key {
        "exec" | "auth-provider" => "use `set_credentials`",
        "clusters" | "users" | "contexts" => "name an entry and a field, as in users.NAME.token",
        "preferences" => "name its field: preferences.colors",
        _ => "change it in an editor",
    };
    Fault::invalid(format!("{key} can only be unset as a whole, and not set")).remedy(remedy)
}

/// What has fields that a property can name.
pub(crate) trait Properties: Default {
    fn fields(&mut self) -> Vec<(&'static str, Field<'_>)>;

    fn keys() -> Vec<&'static str> {
        Self::default().fields().into_iter().map(|(key, _)| key).collect()
    }

    fn assign(&mut self, key: &str, value: Option<&PropertyValue>) -> Result<(), Fault> {
        match self.fields().into_iter().find(|(known, _)| *known == key) {
            Some((key, field)) => field.assign(key, value).map_err(|fault| {
                // The file spells `act-as` as `as`.
                fault.under([key.trim_start_matches("act-")])
            }),
            None => Err(unknown("end in the name of a field", key, &Self::keys())),
        }
    }
}

impl Properties for Cluster {
    fn fields(&mut self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("server", Field::Text(&mut self.server)),
            ("tls-server-name", Field::Text(&mut self.tls_server_name)),
            ("insecure-skip-tls-verify", Field::Switch(&mut self.insecure_skip_tls_verify)),
            ("certificate-authority", Field::Path(&mut self.certificate_authority)),
            ("certificate-authority-data", Field::Data(&mut self.certificate_authority_data)),
            ("proxy-url", Field::Text(&mut self.proxy_url)),
            ("disable-compression", Field::Switch(&mut self.disable_compression)),
            ("extensions", Field::Block(&mut self.extensions)),
        ]
    }
}

impl Properties for User {
    fn fields(&mut self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("client-certificate", Field::Path(&mut self.client_certificate)),
            ("client-certificate-data", Field::Data(&mut self.client_certificate_data)),
            ("client-key", Field::Path(&mut self.client_key)),
            ("client-key-data", Field::Key(&mut self.client_key_data)),
            ("token", Field::Token(&mut self.token)),
            ("tokenFile", Field::Path(&mut self.token_file)),
            ("act-as", Field::Text(&mut self.as_user)),
            ("act-as-uid", Field::Text(&mut self.as_uid)),
            ("act-as-groups", Field::Block(&mut self.as_groups)),
            ("act-as-user-extra", Field::Block(&mut self.as_user_extra)),
            ("username", Field::Text(&mut self.username)),
            ("password", Field::Password(&mut self.password)),
            ("auth-provider", Field::Block(&mut self.auth_provider)),
            ("exec", Field::Block(&mut self.exec)),
            ("extensions", Field::Block(&mut self.extensions)),
        ]
    }
}

impl Properties for Context {
    fn fields(&mut self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("cluster", Field::Text(&mut self.cluster)),
            ("user", Field::Text(&mut self.user)),
            ("namespace", Field::Text(&mut self.namespace)),
            ("extensions", Field::Block(&mut self.extensions)),
        ]
    }
}

impl Properties for Preferences {
    fn fields(&mut self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("colors", Field::Switch(&mut self.colors)),
            ("extensions", Field::Block(&mut self.extensions)),
        ]
    }
}

/// Splits what follows a list's key into an entry's name and, if there is one, a field's.
///
/// For kubectl the name ends before the first later part that is a field, so it fails on a context
/// such as `admin.cluster.local`. Only where it fails, a name that is defined is taken whole.
pub(crate) fn split_entry<'a, T: Section + Properties>(
    path: &'a str,
    is_removal: bool,
    lists: &[&BTreeMap<String, T>],
) -> Result<(&'a str, Option<&'a str>), Fault> {
    let keys = T::keys();
    let is_defined = |name: &str| lists.iter().any(|list| list.contains_key(name));
    let mut cuts = path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]));
    let Some((name, rest)) = cuts.find(|(_, rest)| keys.contains(&first_part(rest))) else {
        return Ok((path, None));
    };
    let last = path.rsplit_once('.').filter(|(name, key)| keys.contains(key) && is_defined(name));
    match last {
        Some((name, key)) => Ok((name, Some(key))),
        None if is_removal && is_defined(path) => Ok((path, None)),
        None if keys.contains(&rest) => Ok((name, Some(rest))),
        None => {
            let key = first_part(rest);
            let remedy = match key {
                "exec" | "auth-provider" => no_single_value(key).remedy.unwrap_or_default(),
                _ => "end it there".into(),
            };
            Err(Fault::invalid(format!("a property cannot go on after {key}")).remedy(remedy))
        }
    }
}

fn first_part(path: &str) -> &str {
    path.split_once('.').map_or(path, |(first, _)| first)
}

/// The property is not quoted, since the value may have taken its place or been joined to it.
pub(crate) fn unknown(wanted: &str, given: &str, keys: &[&str]) -> Fault {
    Fault::invalid(format!("the property does not {wanted}"))
        .remedy(format!("use one of {}", keys.join(", ")))
        .suggest(given, keys)
}
