//! A target's credentials, from its files, its plugin or its oidc issuer. Callers find them in `host`.

mod export;
mod sharing;
mod source;
mod target_methods;

pub use source::{Credential, Credentials};
