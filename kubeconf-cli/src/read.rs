//! Commands that show what the kubeconfig says.

use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use kubeconf_core::loading::ContextSummary;
use kubeconf_core::{Loaded, Result, text};
use serde::Serialize;

use crate::connection::Files;
use crate::global_flags::GlobalFlags;
use crate::output::{self, Format};
use crate::usage::Switch;
use crate::view;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the merged kubeconfig, with its secrets masked
    View(view::Arguments),
    /// Print the name of the current context
    CurrentContext {
        #[command(flatten)]
        files: Files,
        /// How to print it
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
        #[command(flatten)]
        _global: GlobalFlags,
    },
    /// List contexts
    GetContexts {
        /// The contexts to list [default: all]
        #[arg(value_name = "CONTEXT")]
        names: Vec<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// List clusters
    GetClusters(Listing),
    /// List users
    GetUsers(Listing),
}

#[derive(Args)]
pub struct Listing {
    #[command(flatten)]
    files: Files,
    /// Leave out the table's first row
    #[arg(long, switch = ())]
    no_headers: bool,
    /// How to print them
    #[arg(short, long, value_enum, default_value_t)]
    output: ListFormat,
    #[command(flatten)]
    _global: GlobalFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ListFormat {
    #[default]
    #[value(alias = "")]
    Text,
    Name,
    Json,
}

#[derive(Serialize)]
struct Named {
    name: String,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::View(arguments) => arguments.run(),
            Self::CurrentContext { files, output, .. } => {
                output.print(&files.load()?.current_context()?, |name| line(name))
            }
            Self::GetContexts { names, listing } => listing.print(
                &listing.files.load()?.contexts(&names)?,
                ["CURRENT", "NAME", "CLUSTER", "AUTHINFO", "NAMESPACE"],
                |ContextSummary { current, name, cluster, user, namespace, .. }| {
                    [if *current { "*" } else { "" }, name, cluster, user, namespace]
                },
                |context| &context.name,
            ),
            Self::GetClusters(listing) => listing.print_names(Loaded::cluster_names),
            Self::GetUsers(listing) => listing.print_names(Loaded::user_names),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Listing {
    fn print_names(&self, names: fn(&Loaded) -> Vec<String>) -> Result<()> {
        let rows = Vec::from_iter(names(self.files.load()?).into_iter().map(|name| Named { name }));
        self.print(&rows, ["NAME"], |row| [&row.name], |row| &row.name)
    }

    fn print<T: Serialize, const COLUMNS: usize>(
        &self,
        rows: &[T],
        headers: [&str; COLUMNS],
        cells: fn(&T) -> [&str; COLUMNS],
        name: fn(&T) -> &str,
    ) -> Result<()> {
        /// The width of kubectl's narrowest column, without the gap after it.
        const LEAST: usize = 3;
        let headers = (!self.no_headers).then_some(headers);
        output::print(&match self.output {
            ListFormat::Text => {
                output::padded_table(headers.into_iter().chain(rows.iter().map(cells)), LEAST)
            }
            ListFormat::Name => rows.iter().map(|row| line(name(row))).collect(),
            ListFormat::Json => text::to_json(&rows)?,
        })
    }
}

fn line(name: &str) -> String {
    format!("{}\n", text::printable(name))
}
