//! Inventories made from other tools' data.

mod hiera;
mod pillar;

use std::net::Ipv6Addr;
use std::num::NonZeroU16;

use serde::Serialize;
use serde_json::{Value, json};

pub use hiera::{HieraOptions, hiera};
pub use pillar::{PILLAR_SSL_DIR, pillar};

use super::Inventory;
use crate::Key::Name;
use crate::text::yaml;
use crate::{Error, Fault, Location, Result};

/// Where Wikimedia's class and the Salt formula both put their files.
const OUTPUT_DIR: &str = "/etc/kubernetes";

/// The order in which an inventory's keys read best.
const KEY_ORDER: [&str; 9] = [
    "version",
    "output_dir",
    "include_admin",
    "embed",
    "user_defaults",
    "rbac_groups",
    "issuers",
    "clusters",
    "services",
];

/// An inventory, and what its user should know before applying it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// The inventory, which holds no secret.
    pub inventory: Value,
    /// One sentence each.
    pub warnings: Vec<String>,
}

impl Imported {
    /// Refuses an inventory that `plan` would refuse, and warns of what it would warn of.
    ///
    /// The user has not seen the inventory, so a fault has its keys there, and no line.
    fn checked(mut inventory: Value, mut warnings: Vec<String>) -> Result<Self> {
        drop_nulls(&mut inventory);
        // On a single line, no message can point from one line to another.
        match Inventory::parse(inventory.to_string(), "/") {
            Ok(parsed) => warnings.extend(parsed.warnings),
            Err(error) => Error::check(error.into_iter().map(naming_its_entry).collect())?,
        }
        Ok(Self { inventory, warnings })
    }

    /// The inventory as YAML that Salt and Puppet read the same way.
    pub fn to_yaml(&self) -> String {
        let section = |key: &str| Some(yaml::emit(&json!({ key: self.inventory.get(key)? })));
        KEY_ORDER.into_iter().filter_map(section).collect()
    }
}

/// A fault inside a service, cluster or issuer does not say which, since its line usually does.
fn naming_its_entry(fault: Fault) -> Fault {
    let entry = match &fault.keys[..] {
        [Name(top), _, Name(name), _, ..] if top == "services" => {
            format!("in the service {name:?}, ")
        }
        [Name(top), Name(name), _, ..] if top == "clusters" => format!("in the cluster {name:?}, "),
        [Name(top), Name(name), _, ..] if top == "issuers" => format!("in the issuer {name:?}, "),
        _ => String::new(),
    };
    Fault { message: entry + &fault.message, location: Location::default(), ..fault }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(entries) => entries.retain(|_, value| {
            drop_nulls(value);
            !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// `key` is where the data has `host`.
fn server_url(key: &str, host: &str, port: NonZeroU16) -> Result<String, Fault> {
    match host.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        Ok(address) => Ok(format!("https://[{address}]:{port}")),
        Err(_) if is_word(host) => Ok(format!("https://{host}:{port}")),
        Err(_) => Err(Fault::invalid(format!("{key} is not a host name or an IP address"))
            .remedy("write it with no scheme, port or path")),
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
