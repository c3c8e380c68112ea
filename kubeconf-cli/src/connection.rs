//! The flags that say which kubeconfig to read, and how to connect. They are spelled as kubectl's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use kubeconf_core::bindings::{FLAGS, Flag, Setter, parse_timeout};
use kubeconf_core::loading::{Loaded, PluginPolicy, ProviderBlock, Target};
use kubeconf_core::text::duration;
use kubeconf_core::{LoadingRules, Overrides, Result, host};

use crate::output;
use crate::usage::Switch;

#[derive(Args)]
pub struct Files {
    /// The one kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config; - is standard input
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<OsString>,
    /// The kubeconfig is someone else's: it may name no local file and no plugin
    #[arg(long)]
    untrusted: bool,
}

impl Files {
    pub fn rules(&self) -> Result<LoadingRules> {
        let rules = LoadingRules::from_argument(self.kubeconfig.as_deref().map(Path::new))?;
        Ok(rules.trusted(!self.untrusted))
    }

    /// The process is about to end, so freeing a large configuration would only cost time.
    pub fn load(&self) -> Result<&'static Loaded> {
        Ok(Box::leak(Box::new(self.rules()?.load()?)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    #[command(flatten)]
    files: Files,
    /// Read a Terraform provider's `kubernetes` block, as YAML or JSON, in place of a kubeconfig
    #[arg(long, value_name = "FILE", conflicts_with = "kubeconfig")]
    provider_block: Option<PathBuf>,
    #[command(flatten)]
    flags: OverrideFlags,
    /// Run only this credential plugin; may be repeated [default: as ~/.kube/kuberc says]
    #[arg(long, value_name = "COMMAND")]
    allow_plugin: Vec<PathBuf>,
    /// Run no credential plugin
    #[arg(long, conflicts_with = "allow_plugin")]
    deny_plugins: bool,
}

impl Connection {
    pub fn resolve(self) -> Result<Target> {
        if let Some(file) = &self.provider_block {
            let block = ProviderBlock::parse_file(file, host::read_argument(file)?)?;
            return self.resolve_block(block);
        }
        self.files.load()?.resolve(&self.overrides()).inspect(warn)
    }

    pub fn resolve_block(self, mut block: ProviderBlock) -> Result<Target> {
        block.untrusted_files = self.files.untrusted;
        block.resolve(&self.overrides()).inspect(warn)
    }

    fn overrides(self) -> Overrides {
        let OverrideFlags(overrides) = self.flags;
        match (self.deny_plugins, self.allow_plugin) {
            (true, _) => overrides.plugin_policy(PluginPolicy::DenyAll),
            (false, allowed) if allowed.is_empty() => overrides,
            (false, allowed) => overrides.plugin_policy(PluginPolicy::Allowlist(allowed)),
        }
    }
}

fn warn(target: &Target) {
    output::warnings(&target.warnings());
}

/// One flag for each of the library's overrides.
struct OverrideFlags(Overrides);

impl Args for OverrideFlags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OverrideFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = FLAGS
            .iter()
            .filter(|flag| matches.value_source(flag.name) == Some(ValueSource::CommandLine));
        Ok(Self(given.fold(Overrides::new().named_as_flags(), |it, flag| apply(it, flag, matches))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn argument(flag: &Flag) -> Arg {
    let help = flag.help.trim().trim_end_matches('.');
    let short = [("namespace", 'n'), ("server", 's')].into_iter().find(|it| it.0 == flag.name);
    let argument = Arg::new(flag.name).long(flag.name).value_name(flag.placeholder).help(help);
    let argument = argument.short(short.map(|(_, letter)| letter));
    let repeated = |it: Arg| it.action(ArgAction::Append).help(format!("{help}; may be repeated"));
    match flag.setter {
        Setter::Text(_) => argument,
        Setter::Secret(_) => argument.allow_hyphen_values(true),
        Setter::Path(_) => argument.value_hint(ValueHint::FilePath),
        Setter::Switch(_) => argument.switch(()),
        Setter::List(_) => repeated(argument),
        Setter::Pairs(_) => repeated(argument).value_parser(key_and_value),
        Setter::Timeout(_) => argument.value_parser(parse_timeout),
        Setter::Duration(_) => argument.value_parser(duration::parse),
    }
}

// Inlined once for each flag, it would be pages of code to load at every start.
#[inline(never)]
fn apply(overrides: Overrides, flag: &Flag, matches: &ArgMatches) -> Overrides {
    fn values<T: Clone + Send + Sync + 'static>(
        flag: &Flag,
        matches: &ArgMatches,
    ) -> impl Iterator<Item = T> {
        matches.get_many(flag.name).into_iter().flatten().cloned()
    }
    match flag.setter {
        Setter::Text(set) | Setter::Secret(set) => values(flag, matches).fold(overrides, set),
        Setter::Path(set) => values::<String>(flag, matches).map(Into::into).fold(overrides, set),
        Setter::Switch(set) => values(flag, matches).fold(overrides, set),
        Setter::List(set) => set(overrides, values(flag, matches).collect()),
        Setter::Pairs(set) => {
            values(flag, matches).fold(overrides, |it, (key, value)| set(it, key, value))
        }
        Setter::Timeout(set) | Setter::Duration(set) => values(flag, matches).fold(overrides, set),
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("write it as KEY=VALUE")
}
