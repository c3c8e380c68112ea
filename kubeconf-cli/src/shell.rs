//! Commands for interactive shells.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Subcommand, ValueEnum, ValueHint};
use kubeconf_core::bindings::KubeEnv;
use kubeconf_core::bindings::{Shell, Variables};
use kubeconf_core::{Result, text};

use crate::output::{self, Format};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a script that sets up completion and `kube_env`: eval "$(kubeconf shell-init bash)"
    ShellInit {
        /// The shell that will evaluate it
        shell: ShellName,
        /// Define `kube_env SERVICE CLUSTER` for this output folder of `apply`; not in fish
        #[arg(long, value_name = "OUTPUT", value_hint = ValueHint::DirPath)]
        dir: Option<PathBuf>,
    },
    /// Print an output folder's services, a service's clusters, or what `kube_env` exports
    KubeEnv {
        /// The output folder of `apply`
        #[arg(long, value_name = "OUTPUT", value_hint = ValueHint::DirPath)]
        dir: PathBuf,
        /// The start of a kubeconfig's name
        service: Option<String>,
        /// A cluster or alias
        cluster: Option<String>,
        /// How to print them
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ShellName {
    Bash,
    Zsh,
    Fish,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::ShellInit { shell, dir } => output::print(&script(shell, dir)?),
            Self::KubeEnv { dir, service, cluster, output } => {
                let folder = KubeEnv::new(dir)?;
                match (service, cluster) {
                    (None, _) => output.print(&folder.services()?, lines),
                    (Some(service), None) => output.print(&folder.clusters(&service)?, lines),
                    (Some(service), Some(cluster)) => {
                        output.print(&folder.select(&service, &cluster)?, Variables::to_script)
                    }
                }
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn script(name: ShellName, folder: Option<PathBuf>) -> Result<String> {
    let shell = match name {
        ShellName::Bash => Shell::Bash,
        ShellName::Zsh => Shell::Zsh,
        ShellName::Fish => Shell::Fish,
    };
    let kube_env = folder.map(|folder| KubeEnv::new(folder)?.script(shell)).transpose()?;
    let completion = shell.completion(&std::env::current_exe().unwrap_or_default());
    Ok(completion + &kube_env.unwrap_or_default())
}

fn lines(names: &BTreeSet<String>) -> String {
    names.iter().map(|name| format!("{}\n", text::printable(name))).collect()
}
