//! The list of the commands.

use clap::Parser;

use crate::{cluster, credential, edit, fleet, generate, lint, read, resolve, shell};

/// Read, edit, merge and generate kubeconfigs.
#[derive(Parser)]
#[command(name = "kubeconf", version, args_override_self = true, defer = true)]
pub enum Command {
    #[command(flatten)]
    Read(read::Command),
    #[command(flatten)]
    Edit(edit::Command),
    /// Make the kubeconfig of one cluster, or put its entries in a file
    Generate(Box<generate::Arguments>),
    /// Print the server and identity that kubectl would use
    Resolve(Box<resolve::Arguments>),
    /// Run a credential plugin, and keep its reply until shortly before it expires
    Credential(credential::Arguments),
    /// Report what makes a context unusable or unsafe; exits with 3 if there are errors
    Lint(lint::Arguments),
    #[command(flatten)]
    Cluster(Box<cluster::Command>),
    #[command(flatten)]
    Fleet(fleet::Command),
    #[command(flatten)]
    Shell(shell::Command),
}
