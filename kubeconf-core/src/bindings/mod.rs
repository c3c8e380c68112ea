//! What only the command and the Python package need. It may change in any release.

#[cfg(feature = "client")]
pub use crate::client::transport::runtime::finish_saving;
#[cfg(feature = "client")]
pub use crate::client::transport::trust::system_cas::system_cas;
#[cfg(feature = "client")]
pub use crate::client::{
    relay::{Line, Listener, Relay},
    snapshot::{Snapshot, proxy_url},
};
pub use crate::edit::commands::declared::{
    Entries, ensure_absent, ensure_contents, ensure_present,
};
pub use crate::error::with_flags;
pub use crate::formats::shell::{Shell, Variables};
#[cfg(feature = "pki")]
pub use crate::generate::settings::Settings as GenerateSettings;
#[cfg(feature = "host")]
pub use crate::host::edit::exposure::{holds_secret, protect_standard_output};
#[cfg(feature = "host")]
pub use crate::host::private_files::{usable_runtime_folder, write_private_file};
#[cfg(feature = "host")]
pub use crate::host::programs::cached_plugin::{Relayed, run_cached};
pub use crate::loading::pickle::Sources;
pub use crate::loading::pickle::{restore_target, store_target};
pub use crate::loading::plugins::{cached_reply::Kept, exec_credential::parse_reply, oidc::Tokens};
pub use crate::loading::resolving::overrides::{
    FLAGS, Flag, Setter, keyword_overrides, parse_timeout,
};
pub use crate::loading::views::summary::CertificateSummary;
pub use crate::loading::views::summary::{cluster_summaries, user_summaries};
pub use crate::model::values::{Values, check_unmasked};
pub use crate::text::yaml::to_yaml;

#[cfg(all(feature = "fleet", feature = "host"))]
pub mod puppet;
#[cfg(feature = "pki")]
pub mod terraform;

#[cfg(all(feature = "fleet", feature = "host"))]
pub use crate::fleet::running::{KubeEnv, WrittenKubeconfig, written_kubeconfigs};
#[cfg(feature = "pki")]
pub use crate::signers::answers;
