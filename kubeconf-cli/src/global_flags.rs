//! kubectl's global flags, which its `config` commands accept and ignore.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::usage::Switch;

/// kubectl's global flags that choose a server or an identity.
const SETTINGS: [&str; 16] = [
    "as",
    "as-group",
    "as-uid",
    "as-user-extra",
    "certificate-authority",
    "client-certificate",
    "client-key",
    "cluster",
    "context",
    "namespace",
    "password",
    "server",
    "tls-server-name",
    "token",
    "user",
    "username",
];

/// Its other global flags that take a value.
const OTHERS: [&str; 8] = [
    "cache-dir",
    "kuberc",
    "log-flush-frequency",
    "profile",
    "profile-output",
    "request-timeout",
    "v",
    "vmodule",
];

pub const SWITCHES: [&str; 4] = [
    "disable-compression",
    "insecure-skip-tls-verify",
    "match-server-version",
    "warnings-as-errors",
];

/// What stands for a global flag's value.
const PLACEHOLDER: &str = "IGNORED";

/// kubectl's global flags, which `kubectl config` accepts and ignores. Flatten it last: it leaves
/// out those that the command has itself.
pub struct GlobalFlags {
    has_setting: bool,
}

impl GlobalFlags {
    /// Somebody who gives an edit `--context` or `--as` expects more than it does.
    pub fn warning(&self) -> Option<String> {
        self.has_setting.then(|| {
            "connection flags that this command's --help does not list have no effect, as in kubectl"
                .into()
        })
    }
}

impl Args for GlobalFlags {
    // Each kind is one argument with many names, since every argument is built at every start.
    fn augment_args(command: Command) -> Command {
        let argument = |id: &'static str, longs: &[&'static str], shorts: &[char]| {
            let own = || command.get_arguments();
            let mut longs =
                longs.iter().filter(|long| own().all(|own| own.get_long() != Some(long)));
            let shorts =
                shorts.iter().filter(|short| own().all(|own| own.get_short() != Some(**short)));
            let argument = Arg::new(id).long(longs.next().copied()).aliases(longs.copied());
            argument.short_aliases(shorts.copied()).hide(true)
        };
        let valued = |flag: Arg| {
            flag.action(ArgAction::Append).value_name(PLACEHOLDER).allow_hyphen_values(true)
        };
        let arguments = [
            valued(argument("global-settings", &SETTINGS, &['n', 's'])),
            valued(argument("global-others", &OTHERS, &['v'])),
            argument("global-switches", &SWITCHES, &[]).switch(()),
        ];
        command.args(arguments)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for GlobalFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { has_setting: matches.contains_id("global-settings") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// clap knows a global flag by the first name of its kind. One that lacks its value is the last argument.
pub fn with_typed_name(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    if error.get(ContextKind::InvalidArg).is_some_and(|flag| flag.to_string().contains(PLACEHOLDER))
        && error.kind() == ErrorKind::InvalidValue
        && let Some(last) = arguments.last()
    {
        error.insert(ContextKind::InvalidArg, ContextValue::String(last.to_string_lossy().into()));
    }
    error
}
