//! kubectl's flags for a program of your own, as client-go's `ConfigFlags` gives them.
//!
//! This module needs the `clap` feature.
//!
//! ```no_run
//! #[derive(clap::Parser)]
//! struct Arguments {
//!     #[command(flatten)]
//!     kube: kubeconf_core::clap::Flags,
//! }
//!
//! fn main() -> kubeconf_core::Result<()> {
//!     let arguments: Arguments = kubeconf_core::clap::parse();
//!     println!("{}", arguments.kube.resolve()?.server);
//!     Ok(())
//! }
//! ```

use std::ffi::OsString;
use std::path::Path;

use clap::builder::{BoolishValueParser, ValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Parser, ValueHint};

use crate::loading::resolving::overrides::{FLAGS, Flag, Setter, parse_timeout};
use crate::text::duration;
use crate::{Error, LoadingRules, Overrides, Result, Target};

const KUBECONFIG: &str = "--kubeconfig";

/// `--kubeconfig`, `--context`, `-n` and kubectl's other connection flags. Flatten it into the
/// program's arguments.
///
/// The flags have their own heading in the help. As in kubectl, the last of a repeated flag wins,
/// and they may stand before or after a subcommand. Give every `--as-group` or `--as-user-extra`
/// on one side of the subcommand, since clap keeps only those of the last side that has any.
///
/// The only short flags are `-n` and `-s`. A flag's id is its name with the dashes, so it is never
/// taken for a field of the program's. To have `-s` for yourself, add
/// `#[command(mut_arg("--server", |flag| flag.short(None)))]`.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    kubeconfig: Option<OsString>,
    overrides: Overrides,
}

impl Flags {
    /// Loads the kubeconfig, and gives the server and identity that kubectl would use with these
    /// flags. [`Target::warnings`] tells of any flag that had no effect.
    ///
    /// # Errors
    /// Those of [`LoadingRules::load`] and [`Loaded::resolve`](crate::Loaded::resolve). They name flags.
    pub fn resolve(&self) -> Result<Target> {
        self.rules()?.load().map_err(Error::with_flags)?.resolve(&self.overrides())
    }

    /// The files that `--kubeconfig` or else the environment names. For `-`, standard input is read now.
    ///
    /// # Errors
    /// If `--kubeconfig` is empty, or standard input cannot be read.
    pub fn rules(&self) -> Result<LoadingRules> {
        LoadingRules::from_argument(self.kubeconfig.as_deref().map(Path::new))
    }

    /// What the other flags say.
    pub fn overrides(&self) -> Overrides {
        self.overrides.clone().named_as_flags()
    }
}

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        let kubeconfig = named(KUBECONFIG, "FILE")
            .help("The one kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config; - is standard input")
            .value_parser(ValueParser::os_string())
            .value_hint(ValueHint::FilePath)
            .overrides_with(KUBECONFIG);
        command.arg(kubeconfig).args(FLAGS.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        if let Some(file) = matches.get_one::<OsString>(KUBECONFIG) {
            self.kubeconfig = Some(file.clone());
        }
        for flag in FLAGS {
            if matches.value_source(flag.name) == Some(ValueSource::CommandLine) {
                self.overrides = apply(std::mem::take(&mut self.overrides), flag, matches);
            }
        }
        Ok(())
    }
}

fn named(name: &'static str, placeholder: &'static str) -> Arg {
    let long = name.trim_start_matches('-');
    Arg::new(name).long(long).value_name(placeholder).help_heading("Connection").global(true)
}

fn argument(flag: &Flag) -> Arg {
    let help = flag.help.trim().trim_end_matches('.');
    let short = match flag.name {
        "--namespace" => Some('n'),
        "--server" => Some('s'),
        _ => None,
    };
    let argument = named(flag.name, flag.placeholder).short(short);
    let argument = match flag.setter {
        Setter::List(_) | Setter::Pairs(_) => {
            argument.action(ArgAction::Append).help(format!("{help}; may be repeated"))
        }
        _ => argument.overrides_with(flag.name).help(help),
    };
    match flag.setter {
        Setter::Text(_) | Setter::List(_) => argument,
        Setter::Secret(_) => argument.allow_hyphen_values(true),
        Setter::Path(_) => argument.value_hint(ValueHint::FilePath),
        Setter::Switch(_) => switch(argument),
        Setter::Pairs(_) => argument.value_parser(key_and_value),
        Setter::Timeout(_) => argument.value_parser(parse_timeout),
        Setter::Duration(_) => argument.value_parser(duration::parse),
    }
}

// Inlined once for each flag, it would be pages of code to load at every start.
#[inline(never)]
fn apply(overrides: Overrides, flag: &Flag, matches: &ArgMatches) -> Overrides {
    match flag.setter {
        Setter::Text(set) | Setter::Secret(set) => values(flag, matches).fold(overrides, set),
        Setter::Path(set) => values::<String>(flag, matches).map(Into::into).fold(overrides, set),
        Setter::Switch(set) => values(flag, matches).fold(overrides, set),
        Setter::List(set) => set(overrides, values(flag, matches).collect()),
        Setter::Pairs(set) => {
            values(flag, matches).fold(overrides, |so_far, (key, value)| set(so_far, key, value))
        }
        Setter::Timeout(set) | Setter::Duration(set) => values(flag, matches).fold(overrides, set),
    }
}

fn values<T: Clone + Send + Sync + 'static>(
    flag: &Flag,
    matches: &ArgMatches,
) -> impl Iterator<Item = T> {
    matches.get_many(flag.name).into_iter().flatten().cloned()
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

/// Makes a flag take kubectl's forms for a `bool`: `--raw`, `--raw=true` and `--raw=false`.
pub fn switch(flag: Arg) -> Arg {
    flag.action(ArgAction::SetTrue)
        .value_parser(BoolishValueParser::new())
        .value_name("BOOL")
        .hide_possible_values(true)
        .hide_default_value(true)
        .num_args(0..=1)
        .require_equals(true)
}

/// Like [`Parser::parse`], but a usage error goes through [`without_values`].
pub fn parse<T: Parser>() -> T {
    T::try_parse().unwrap_or_else(|error| without_values(error).exit())
}

/// `error` without the value that it is about, which may be a misplaced secret, as after
/// `--token Bearer`. A flag's name stays.
pub fn without_values(mut error: clap::Error) -> clap::Error {
    let hidden = ContextValue::String("...".into());
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(argument))) => {
            let is_flag = argument.starts_with('-')
                && argument.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            if !is_flag {
                error.insert(ContextKind::InvalidArg, hidden);
                let tip = "it is not shown, as it may be a secret; quote a value that has spaces, \
                    and put -- before one that starts with a dash";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
        }
        (ErrorKind::ValueValidation | ErrorKind::TooManyValues, _) => {
            error.insert(ContextKind::InvalidValue, hidden);
        }
        // With the flags before a subcommand, a stray word is taken for that.
        (ErrorKind::InvalidSubcommand, _) => {
            let word = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
            let is_word = |word: String| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            if !word.is_some_and(is_word) {
                error.insert(ContextKind::InvalidSubcommand, hidden);
                error.remove(ContextKind::Suggested);
            }
        }
        _ => {}
    }
    error
}
