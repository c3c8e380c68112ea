//! Text on its way in from files and out to terminals and programs.

pub(crate) mod address;
pub(crate) mod base64;
mod decoding;
pub mod duration;
mod hex;
mod json;
pub(crate) mod jwt;
pub mod limits;
pub(crate) mod mangled;
mod masking;
mod paths;
mod tokens;
mod url;
pub(crate) mod yaml;

pub(crate) use decoding::decode;
pub(crate) use hex::hex;
pub use json::to_json;
pub(crate) use json::{json_as_yaml, small_json, unwritable};
pub(crate) use masking::{
    REDACTED, has_password, has_secret, is_contents, is_kubeconfig, is_secret_field,
    key_unless_secret, path_unless_secret, sets_secret_field,
};
pub(crate) use paths::{IS_WINDOWS, check_path, listed_path_mistake};
pub(crate) use tokens::token_mistake;
pub(crate) use url::Url;

pub use crate::error::printing::printable;
pub(crate) use crate::error::printing::{is_unprintable, nearest};
