//! What OpenShift's controllers set beside a kubeconfig: connection overrides, and the variables
//! of deployer pods. Their CA bundles are made by `pki::bundle`.

mod deployer;
mod overrides;

pub use deployer::{Deployer, POD_TOKEN_FILE, Variable};
pub use overrides::ConnectionOverrides;
