//! Inventories made from other tools' data.

mod hiera;
mod hiera_issuer;
mod pillar;

use serde::Serialize;
use serde_json::{Value, json};

pub use hiera::hiera;
pub use hiera_issuer::HieraOptions;
pub use pillar::{PILLAR_SSL_DIR, pillar};

use super::Inventory;
use crate::{Error, Fault, Location, Result, yaml};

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
    /// Refuses an inventory that `plan` would refuse.
    fn checked(mut inventory: Value, warnings: Vec<String>) -> Result<Self> {
        drop_nulls(&mut inventory);
        let imported = Self { inventory, warnings };
        if let Err(error) = Inventory::parse(imported.to_yaml(), "/") {
            // Its lines are those of a text that the user has not seen.
            let restate = |fault: Fault| {
                let cause = fault.message.split(", on lines ").next().unwrap_or_default();
                Fault {
                    message: format!("in the imported inventory, {cause}"),
                    location: Location::default(),
                    ..fault
                }
            };
            Error::check(error.into_iter().map(restate).collect())?;
        }
        Ok(imported)
    }

    /// The inventory as YAML that Salt and Puppet read the same way.
    pub fn to_yaml(&self) -> String {
        let section = |key: &str| Some(yaml::emit(&json!({ key: self.inventory.get(key)? })));
        KEY_ORDER.into_iter().filter_map(section).collect()
    }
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

fn server_url(host: &str, port: &str) -> String {
    match host.parse::<std::net::Ipv6Addr>() {
        Ok(_) => format!("https://[{host}]:{port}"),
        Err(_) => format!("https://{host}:{port}"),
    }
}
