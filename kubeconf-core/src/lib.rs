#![doc = include_str!("guide.md")]
// The layers below `host` are functions of values; clippy.toml lists what that rules out.
#![cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
// Helpers that only another feature calls are dead without it; the full build finds real dead code.
#![cfg_attr(not(all(feature = "client", feature = "fleet")), allow(dead_code, unused_imports))]

// The three jobs are to read, to edit and to generate.
pub mod edit;
#[cfg(feature = "pki")]
pub mod generate;
pub mod loading;
pub mod naming;

// These are built on them.
#[doc(hidden)]
pub mod bindings;
#[cfg(feature = "clap")]
pub mod clap;
#[cfg(feature = "fleet")]
pub mod fleet;
mod formats;
#[cfg(feature = "pki")]
pub mod lint;
#[cfg(feature = "pki")]
mod signers;

// These reach the network and this machine.
#[cfg(feature = "client")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod client;
#[cfg(feature = "host")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod host;

// Everything else stands on these.
mod error;
pub mod model;
pub mod pki;
pub mod text;

pub use edit::Document;
pub use error::{Error, ErrorKind, Fault, FaultCode, Key, Location, Result};
#[cfg(feature = "gotemplate")]
pub use formats::gotemplate;
#[cfg(feature = "jsonpath")]
pub use formats::jsonpath;
pub use formats::openshift;
#[cfg(feature = "host")]
pub use host::load;
pub use loading::{Loaded, LoadingRules, Overrides, Target};
pub use model::{Kubeconfig, Secret};
#[doc(inline)]
pub use text::limits;

#[cfg(all(doctest, feature = "client"))]
#[doc = include_str!("../../README.md")]
mod readme {}
