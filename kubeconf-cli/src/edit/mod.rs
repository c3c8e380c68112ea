//! Commands that change kubeconfigs.

mod confirmation;
pub mod fields;
mod merge;
pub mod writing;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use kubeconf_core::edit::{ContextFields, Edit, PropertyValue};
use kubeconf_core::{Fault, FaultCode, LoadingRules, Result};

use self::fields::{ClusterFlags, UserFlags};
use self::writing::Writing;
use crate::global_flags::GlobalFlags;
use crate::usage::Switch;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a context the current one
    #[command(alias = "use")]
    UseContext {
        /// The context
        #[arg(value_name = "CONTEXT")]
        name: String,
        #[command(flatten)]
        target: Target,
    },
    /// Set fields of a context, creating it if need be
    SetContext {
        /// The context
        #[arg(value_name = "CONTEXT", required_unless_present = "current")]
        name: Option<String>,
        /// Change the current context
        #[arg(long, switch = ())]
        current: bool,
        /// The name of its cluster
        #[arg(long, value_name = "NAME")]
        cluster: Option<String>,
        /// The name of its user
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Its namespace
        #[arg(short, long)]
        namespace: Option<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Set fields of a cluster, creating it if need be
    SetCluster {
        /// The cluster
        #[arg(value_name = "CLUSTER")]
        name: String,
        #[command(flatten)]
        flags: ClusterFlags,
        #[command(flatten)]
        target: Target,
    },
    /// Set fields of a user, creating it if need be
    SetCredentials {
        /// The user
        #[arg(value_name = "USER")]
        name: String,
        #[command(flatten)]
        flags: Box<UserFlags>,
        #[command(flatten)]
        target: Target,
    },
    /// Give a context another name
    RenameContext {
        /// Its name now
        #[arg(value_name = "CONTEXT")]
        old: String,
        /// Its new name
        new: String,
        #[command(flatten)]
        target: Target,
    },
    /// Remove contexts
    DeleteContext {
        /// The contexts
        #[arg(value_name = "CONTEXT", required = true)]
        names: Vec<String>,
        /// Also remove their clusters and users, once no context in any listed file refers to them
        #[arg(long)]
        cascade: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Remove clusters
    DeleteCluster {
        /// The clusters
        #[arg(value_name = "CLUSTER", required = true)]
        names: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Remove users
    DeleteUser {
        /// The users
        #[arg(value_name = "USER", required = true)]
        names: Vec<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Set one property, and nothing else
    Set {
        /// Such as current-context, clusters.NAME.server or users.NAME.token
        property: String,
        /// Its value; embedded data is base64. Put -- before one that starts with a dash
        value: OsString,
        /// Take embedded data as it is, and not as base64
        #[arg(long, switch = ())]
        set_raw_bytes: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Clear one property, or remove the entry that it names
    Unset {
        /// Such as current-context, users.NAME.exec or contexts.NAME
        property: String,
        #[command(flatten)]
        target: Target,
    },
    /// Merge kubeconfigs, refreshing renewed credentials and renaming entries whose names clash
    Merge(merge::Arguments),
}

#[derive(Args)]
pub struct Target {
    /// The one kubeconfig to change, in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    kubeconfig: Option<OsString>,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    global: GlobalFlags,
}

impl Command {
    pub fn run(self, as_kubectl: bool) -> Result<ExitCode> {
        let (edit, Target { kubeconfig, writing, global }) = match self {
            Self::UseContext { name, target } => (Edit::UseContext(name), target),
            Self::SetContext { name, current, cluster, user, namespace, target } => {
                if name.is_some() == current {
                    let message = "give either a context's name or --current";
                    return Err(Fault::new(FaultCode::InvalidValue, message).into());
                }
                let mut fields = ContextFields::default();
                fields.cluster = cluster;
                fields.user = user;
                fields.namespace = namespace;
                (Edit::SetContext(name, fields), target)
            }
            Self::SetCluster { name, flags, target } => {
                (Edit::SetCluster(name, flags.read()?), target)
            }
            Self::SetCredentials { name, flags, target } => {
                (Edit::SetCredentials(name, flags.read()?), target)
            }
            Self::RenameContext { old, new, target } => (Edit::RenameContext(old, new), target),
            Self::DeleteContext { names, cascade, target } => {
                (Edit::DeleteContexts { names, cascade }, target)
            }
            Self::DeleteCluster { names, target } => (Edit::DeleteClusters(names), target),
            Self::DeleteUser { names, target } => (Edit::DeleteUsers(names), target),
            Self::Set { property, value, set_raw_bytes, target } => {
                (Edit::Set(property, property_value(value, set_raw_bytes)?), target)
            }
            Self::Unset { property, target } => (Edit::Unset(property), target),
            Self::Merge(arguments) => return arguments.run(),
        };
        let file = kubeconfig.as_deref().map(Path::new);
        let rules = LoadingRules::from_argument(file)?;
        let mut outcome = edit.run(&rules, writing.options())?;
        outcome.warnings.extend(global.warning());
        crate::output::name_flags_in(&mut outcome.warnings);
        writing.report(&outcome, &outcome, || {
            confirmation::lines(&edit, &outcome, &rules, file, as_kubectl)
        })
    }
}

fn property_value(value: OsString, is_raw: bool) -> Result<PropertyValue, Fault> {
    if is_raw {
        return Ok(PropertyValue::Raw(value.into_encoded_bytes().into()));
    }
    let fault = || Fault::new(FaultCode::InvalidValue, "the value is not UTF-8");
    value.to_str().map(PropertyValue::from).ok_or_else(|| fault().remedy("give it as text"))
}
