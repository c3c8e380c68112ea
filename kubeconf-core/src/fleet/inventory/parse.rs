//! From the text of an inventory to its files, with every fault that is found on the way.

use std::path::{Path, PathBuf};

use super::checker::Checker;
use super::{DEFAULT_NAME, Inventory, Signer, check_in_order, kubeconfigs, schema};
use crate::text::yaml;
use crate::text::yaml::{Dialect, Tree};
use crate::{Fault, FaultCode, Result, text};

impl Inventory {
    /// Reads YAML or JSON. Relative paths start at the absolute path `base`.
    ///
    /// # Errors
    ///
    /// Fails with every fault in the text, each with its line and keys. The files that it names
    /// are not read until it is planned.
    pub fn parse(bytes: impl AsRef<[u8]>, base: impl AsRef<Path>) -> Result<Self> {
        let (inventory, faults) =
            Self::examine(bytes.as_ref(), &|path| path_clean::clean(base.as_ref().join(path)))?;
        check_in_order(faults).map(|()| inventory)
    }

    /// As much of the inventory as makes sense, for callers that go on to find faults in the files it names.
    ///
    /// `locate` makes a path absolute.
    pub(crate) fn examine(
        bytes: &[u8],
        locate: &dyn Fn(&str) -> PathBuf,
    ) -> Result<(Self, Vec<Fault>)> {
        let text = text::decode(bytes)?;
        let mut decoded =
            Tree::parse(&text, Dialect::Settings)?.root().decode::<schema::Document>()?;
        // In `user_defaults` the nearest key would be `group`, which is the Unix group of the files.
        let groups = decoded
            .unknown_keys
            .extract_if(.., |unknown| unknown.key == "groups" && unknown.is_beside("owner"));
        let remedy = "give every user a Kubernetes group with a rule of `rbac_groups`, such as \
                      {users: [\"*\"], add: [GROUP]}";
        decoded.faults.extend(groups.map(|key| key.fault().remedy(remedy)));
        let (document, faults) = decoded.with_all_faults();
        let mut check = Checker::new(locate, faults);
        match &document.version {
            None => {
                let fault = Fault::new(FaultCode::MissingKey, "the inventory has no version");
                check.faults.push(fault.at(1).under(["version"]).remedy("add `version: 1`"));
            }
            Some(version) if version.value != "1" => {
                let fault = Fault::invalid("this release reads only inventories of version 1");
                return Err(fault
                    .at(version.line)
                    .under(["version"])
                    .remedy("write `version: 1`, or upgrade kubeconf")
                    .into());
            }
            Some(_) => {}
        }
        document.name.iter().for_each(|name| check.printable("name", name));
        let mut inventory = Self {
            name: document.name.as_ref().map_or(DEFAULT_NAME, |name| name).into(),
            output_dir: check.optional_path(&document.output_dir).map(|path| path.value),
            issuers: document
                .issuers
                .iter()
                .map(|(name, issuer)| check.issuer(name, issuer))
                .collect(),
            ..Self::default()
        };
        kubeconfigs::expand(&document, &mut inventory, &mut check);
        for cluster in &inventory.clusters {
            if let Some(Signer::Remote { remote, .. }) =
                cluster.issuer.map(|at| &mut inventory.issuers[at].signer)
            {
                remote.servers.push(cluster.entry.server.clone());
            }
        }
        yaml::add_keys(bytes, Dialect::Settings, &mut check.faults);
        for &(index, key) in &check.empty_keys {
            check.faults[index].keys.push(key.into());
        }
        let Checker { faults, warnings, owners, groups, .. } = check;
        Ok((Self { owners, groups, warnings, source: bytes.into(), ..inventory }, faults))
    }
}
