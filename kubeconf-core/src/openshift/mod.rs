//! What OpenShift's controllers set beside a kubeconfig: connection overrides, and the variables
//! of deployer pods. Their CA bundles are made by `pki::bundle`.

#[cfg(feature = "pki")]
mod deployer;
mod overrides;

#[cfg(feature = "pki")]
pub use deployer::{Deployer, POD_TOKEN_FILE, Variable};
pub use overrides::ConnectionOverrides;
