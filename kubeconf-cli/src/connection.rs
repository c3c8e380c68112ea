//! The flags that say which kubeconfig to read, and how to connect. They are spelled as kubectl's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use kubeconf_core::clap::Flags;
use kubeconf_core::loading::{Loaded, PluginPolicy, ProviderBlock, Target};
use kubeconf_core::{LoadingRules, Overrides, Result, host};

use crate::output;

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
    pub fn load(&self) -> Result<&'static Loaded> {
        let rules = LoadingRules::from_argument(self.kubeconfig.as_deref().map(Path::new))?;
        load(rules, self.untrusted)
    }
}

/// The process is about to end, so freeing a large configuration would only cost time.
fn load(rules: LoadingRules, untrusted: bool) -> Result<&'static Loaded> {
    Ok(Box::leak(Box::new(rules.trusted(!untrusted).load()?)))
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    #[command(flatten)]
    kube: Flags,
    /// The kubeconfig is someone else's: it may name no local file and no plugin
    #[arg(long)]
    untrusted: bool,
    /// Read a Terraform provider's `kubernetes` block, as YAML or JSON, in place of a kubeconfig
    #[arg(long, value_name = "FILE", conflicts_with = "--kubeconfig")]
    provider_block: Option<PathBuf>,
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
        load(self.kube.rules()?, self.untrusted)?.resolve(&self.overrides()).inspect(warn)
    }

    pub fn resolve_block(self, mut block: ProviderBlock) -> Result<Target> {
        block.untrusted_files = self.untrusted;
        block.resolve(&self.overrides()).inspect(warn)
    }

    fn overrides(self) -> Overrides {
        let overrides = self.kube.overrides();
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
