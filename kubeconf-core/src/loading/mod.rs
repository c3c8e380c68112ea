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

pub(crate) mod explaining;
pub(crate) mod pickle;
pub(crate) mod plugins;
mod provider_block;
pub(crate) mod resolving;
pub(crate) mod sources;
mod target;
pub(crate) mod views;

pub use explaining::explain::{Dropped, Explained, Explanation};
pub use explaining::trace::Source;
pub(crate) use plugins::cached_reply::Kept;
pub(crate) use plugins::credential::Reply;
pub(crate) use plugins::exec_credential::EXEC_INFO;
pub use plugins::oidc::Oidc;
pub(crate) use plugins::oidc::Tokens;
pub(crate) use plugins::plugin::PLUGIN_EXTENSION;
pub use plugins::plugin::Plugin;
pub use plugins::policy::PluginPolicy;
pub use provider_block::ProviderBlock;
pub(crate) use resolving::authentication::{check_token, read_token};
pub use resolving::overrides::Overrides;
pub use sources::environment::{Environment, Snapshot};
pub use sources::loaded::Loaded;
pub use sources::rules::LoadingRules;
pub use target::{Authentication, ClientCertificate, Impersonation, Pem, Target};
pub use views::settings::Settings;
pub use views::view::{ContextSummary, View};
