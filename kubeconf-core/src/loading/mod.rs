//! Finds out which server to talk to, and as whom, by kubectl's rules.
//!
//! [`LoadingRules`] say which files or text to read. Loading merges them into a [`Loaded`], and
//! resolving that with [`Overrides`] gives a [`Target`]: one server and one identity. All of this
//! sees files and variables through an [`Environment`], so a test can pass a [`Snapshot`].
//!
//! ```
//! use kubeconf_core::loading::{LoadingRules, Overrides, Snapshot};
//!
//! let machine = Snapshot::default().variable("HOME", "/home/me").file("/home/me/.kube/config", "
//! clusters: [{name: east, cluster: {server: 'https://east.example.org'}}]
//! contexts: [{name: prod, context: {cluster: east, namespace: shop}}]
//! ");
//! let target = LoadingRules::Default.load_in(machine)?.resolve(&Overrides::new().context("prod"))?;
//! assert_eq!(target.namespace, "shop");
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

mod attribution;
mod authentication;
pub(crate) mod entries;
mod environment;
mod exec_credential;
mod explain;
mod flatten;
pub(crate) mod free_names;
mod joined;
mod kept;
mod kuberc;
mod layers;
mod loaded;
pub(crate) mod meaning;
mod merge;
mod mismatch;
pub(crate) mod near_misses;
mod oidc;
pub(crate) mod overrides;
mod paths;
mod plugin;
mod plugin_policy;
mod pod;
mod provider;
mod provider_forms;
mod reply;
mod resolve;
mod rules;
pub(crate) mod runs;
mod selection;
pub(crate) mod server;
mod settings;
pub(crate) mod stored;
mod stored_target;
pub(crate) mod summary;
mod target;
mod trace;
pub(crate) mod untrusted;
pub(crate) mod validate;
mod view;

pub(crate) use authentication::{check_token, read_token};
pub use environment::{Environment, Snapshot};
pub(crate) use exec_credential::EXEC_INFO;
pub use explain::{Dropped, Explained, Explanation};
pub use kept::Kept;
pub use loaded::Loaded;
pub use oidc::{Oidc, Tokens};
pub use overrides::Overrides;
pub(crate) use plugin::PLUGIN_EXTENSION;
pub use plugin::Plugin;
pub use plugin_policy::PluginPolicy;
pub use provider::ProviderBlock;
pub use reply::Reply;
pub use rules::LoadingRules;
pub use settings::Settings;
pub use target::{Authentication, ClientCertificate, Impersonation, Pem, Target};
pub use trace::Source;
pub use view::{ContextSummary, View};
