//! The `resolve` command.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use kubeconf_core::bindings::terraform;
use kubeconf_core::host::Host;
use kubeconf_core::model::Redact;
use kubeconf_core::openshift::Deployer;
use kubeconf_core::{Result, bindings, host, text};

use crate::connection::Connection;
use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// Show secrets and embedded data
    #[arg(long)]
    raw: bool,
    /// Say where each setting came from, and what it shadowed or dropped
    #[arg(long)]
    explain: bool,
    /// Run the credential plugin, and show the token or certificate that it gives
    #[arg(long)]
    run_plugin: bool,
    /// Act as a Terraform `external` data source, whose query is a provider's `kubernetes` block
    #[arg(long, conflicts_with_all = ["explain", "output", "--kubeconfig", "provider_block"])]
    external: bool,
    /// With -o env: where the deployer finds its token [default: the user's tokenFile]
    #[arg(long, value_name = "PATH")]
    bearer_token_file: Option<String>,
    /// How to print the settings
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Yaml,
    Json,
    /// An OpenShift deployer's variables, as shell commands
    Env,
    /// A kubeconfig of one context, overrides included; with --raw it works from any folder
    Kubeconfig,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        if self.explain && matches!(self.output, Format::Env | Format::Kubeconfig) {
            output::message("error: --explain cannot be used with -o env or -o kubeconfig");
            return Ok(ExitCode::from(2));
        }
        let target = if self.external {
            let query = host::read_argument("-".as_ref())?;
            self.connection.resolve_block(terraform::parse_query(query)?)?
        } else {
            self.connection.resolve()?
        };
        let credentials = self.run_plugin.then(|| target.credentials());
        let mut settings = credentials
            .as_ref()
            .map_or_else(|| Ok(target.settings()), |credentials| credentials.settings())?;
        if self.external {
            let answer = terraform::Answer::new(&settings, &Host)?;
            let fields = if self.raw { answer.with_secrets() } else { answer.without_secrets() };
            output::print_unmasked(&text::to_json(fields)?, bindings::holds_secret)?;
            return Ok(ExitCode::SUCCESS);
        }
        if !self.raw {
            settings.redact();
        } else if self.explain {
            output::protect(|| {
                bindings::to_yaml(&settings).is_ok_and(|yaml| bindings::holds_secret(&yaml))
            })?;
        }
        let text = match (self.explain, self.output) {
            (false, Format::Text | Format::Yaml) => bindings::to_yaml(&settings)?,
            (false, Format::Json) => text::to_json(&settings)?,
            (true, Format::Text) => target.explain(&settings).to_string(),
            (true, Format::Yaml) => bindings::to_yaml(&target.explain(&settings))?,
            (true, Format::Json) => text::to_json(&target.explain(&settings))?,
            (_, Format::Env) => {
                Deployer::new(&target, self.bearer_token_file.as_deref(), &Host)?.for_shell()
            }
            (_, Format::Kubeconfig) => {
                let config = match credentials {
                    Some(credentials) => target.to_kubeconfig_with(credentials.get()?)?,
                    None => target.to_kubeconfig()?,
                };
                if self.raw { config } else { config.redacted() }.to_yaml()
            }
        };
        let is_unmasked = self.raw || matches!(self.output, Format::Env);
        output::print_unmasked(&text, |text| is_unmasked && bindings::holds_secret(text))?;
        Ok(ExitCode::SUCCESS)
    }
}
