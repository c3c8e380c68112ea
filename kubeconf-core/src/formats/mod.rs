//! Other programs' forms: kubectl's templates, shell code and OpenShift's settings.

#[cfg(feature = "gotemplate")]
pub mod gotemplate;
#[cfg(feature = "jsonpath")]
pub mod jsonpath;
pub mod openshift;
#[cfg(any(feature = "gotemplate", feature = "jsonpath"))]
pub(crate) mod picking;
pub(crate) mod shell;
