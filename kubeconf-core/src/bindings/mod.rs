//! What only the command and the Python package need. It may change in any release.

#[cfg(feature = "client")]
pub use crate::client::{
    relay::{Line, Listener, Relay},
    snapshot::{Snapshot, proxy_url},
};
pub use crate::edit::declared::Entries;
pub use crate::error::name_settings_as_flags;
#[cfg(feature = "pki")]
pub use crate::generate::settings::Settings as GenerateSettings;
pub use crate::loading::overrides::{FLAGS, Flag, Setter, parse_timeout};
pub use crate::loading::{stored::Sources, summary::CertificateSummary};
#[cfg(feature = "host")]
pub use crate::machine::edit::exposure::{holds_secret, protect_standard_output};
#[cfg(feature = "host")]
pub use crate::machine::private::{usable_runtime_folder, write_private_file};
#[cfg(feature = "client")]
pub use crate::transport::{runtime::finish_saving, system_cas::system_cas};
pub use crate::values::{Values, check_unmasked};
pub use crate::yaml::to_yaml;

#[cfg(all(feature = "fleet", feature = "host"))]
pub mod puppet;
#[cfg(feature = "pki")]
pub mod terraform;
