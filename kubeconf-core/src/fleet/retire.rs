//! What becomes of files that an inventory wrote and no longer asks for.
//!
//! A created CA is not among them: it cannot be made again, and anything may be signing with it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::inventory::ConfigFile;
use super::layout::PairFiles;
use super::observed::Found;
use super::seal;
use super::state::{Written, digest};
use super::survey::Survey;

#[derive(Default)]
pub(crate) struct Retirement<'a> {
    /// Kubeconfigs come before the files that they use.
    pub leftovers: Vec<Leftover<'a>>,
    /// Files that someone has changed or replaced, which are no longer ours.
    pub strays: BTreeSet<String>,
    pub warnings: Vec<String>,
}

/// A record of the state file that the inventory no longer has a use for.
pub(crate) struct Leftover<'a> {
    /// The file that the record is listed under.
    pub record: &'a str,
    /// Those of its files that are still there, and still ours.
    pub files: Vec<String>,
    /// `None` for an orphan, which stays.
    pub reason_to_delete: Option<&'static str>,
}

impl Leftover<'_> {
    /// Whether nothing is left of it after this run.
    pub fn ends(&self) -> bool {
        self.reason_to_delete.is_some() || self.files.is_empty()
    }
}

impl<'a> Survey<'a> {
    /// `held` are the kubeconfigs that stay as they were, because their signer failed.
    pub fn retirement(&self, held: &[&ConfigFile]) -> Retirement<'a> {
        let Self { inventory, observed, .. } = *self;
        // After a failure, an orphan may be all that works.
        let pruned = (self.options.prune && held.is_empty()).then_some("it left the inventory");
        let former = self.owners.former.iter().filter(|_| held.is_empty());
        let (mut own, mut others) = (vec![self.written()], Vec::new());
        for (name, written) in observed.state.others(&inventory.name) {
            let is_former = former.clone().any(|(former, _)| *former == name);
            if is_former { own.push(written) } else { others.push(written) }
        }
        let wanted: HashSet<&str> = inventory.files().collect();
        let configs = unwanted(&own, |it| &it.kubeconfigs, &wanted);
        let pairs = unwanted(&own, |it| &it.certificates, &wanted);

        let mut retirement = Retirement::default();
        let strays = own.iter().flat_map(|it| &it.strays).filter(|file| {
            observed.files.contains_key(*file)
                && !wanted.contains(file.as_str())
                && !self.owners.writers.contains_key(*file)
        });
        retirement.strays.extend(strays.cloned());

        let held = held.iter().filter_map(|it| self.written().kubeconfigs.get(&it.file));
        let mut in_use: HashSet<_> = held.flat_map(|record| record.certificates()).collect();
        let (mut of_absent, mut of_orphans) = (HashSet::new(), HashSet::new());
        for (file, record) in configs {
            let is_absent = inventory.is_absent(record);
            if observed.named.contains(file) {
                in_use.extend(&record.certificate);
                retirement.warnings.extend(is_absent.then(|| {
                    format!("{file} stays though its service is absent, as the inventory names it")
                }));
                continue;
            }
            let reason = is_absent.then_some("its service is absent").or(pruned);
            let config = self.leftover(file, [(file, None)], reason, &mut retirement);
            if is_absent {
                of_absent.extend(record.certificates());
            } else if observed.contents(file).is_some() || !config.ends() {
                of_orphans.extend(&record.certificate);
            }
            retirement.leftovers.push(config);
        }
        for (file, record) in pairs {
            let PairFiles { certificate, key } = PairFiles::beside(file);
            if in_use.contains(file) || [file, &key].iter().any(|it| observed.named.contains(*it)) {
                continue;
            }
            let pair = if others.iter().any(|other| other.certificates.contains_key(file)) {
                if of_orphans.contains(file) && pruned.is_none() {
                    continue;
                }
                // The last inventory to let go of a pair deletes it.
                Leftover { record: file, files: vec![], reason_to_delete: None }
            } else {
                let is_retired = of_absent.contains(file) && !of_orphans.contains(file);
                let reason = is_retired.then_some("only absent services used it").or(pruned);
                let files = [(&key, Some(&record.key)), (&certificate, Some(&record.certificate))];
                self.leftover(file, files, reason, &mut retirement)
            };
            retirement.leftovers.push(pair);
        }
        retirement.warnings.extend(retirement.strays.iter().map(|file| {
            format!(
                "{} has left the inventory, but is not as kubeconf wrote it, so it stays; it may \
                 hold credentials, so delete it or move it away",
                observed.folder.join(file).display()
            )
        }));
        retirement
    }

    /// Each of `files` comes with its digest, unless it has a seal.
    fn leftover<const N: usize>(
        &self,
        record: &'a str,
        files: [(&String, Option<&String>); N],
        reason_to_delete: Option<&'static str>,
        retirement: &mut Retirement<'a>,
    ) -> Leftover<'a> {
        let mut leftover = Leftover { record, files: vec![], reason_to_delete };
        for (file, recorded) in files {
            match self.observed.files.get(file) {
                Some(Found::File { contents, .. }) => {
                    let is_intact = match recorded {
                        Some(recorded) => *recorded == digest([contents.expose()]),
                        None => seal::is_intact(contents.expose()),
                    };
                    if is_intact && !retirement.strays.contains(file) {
                        leftover.files.push(file.clone());
                    } else {
                        retirement.strays.insert(file.clone());
                    }
                }
                Some(Found::Unreadable(fault)) => {
                    leftover.files.push(file.clone());
                    retirement.warnings.extend(leftover.reason_to_delete.take().map(|_| {
                        format!("{}, so it stays, as it may not be kubeconf's", fault.message)
                    }));
                }
                // A link or folder that has taken a file's place is not ours to delete.
                Some(Found::Folder | Found::Other) | None => {}
            }
        }
        leftover
    }
}

fn unwanted<'a, T>(
    own: &[&'a Written],
    kind: fn(&Written) -> &BTreeMap<String, T>,
    wanted: &HashSet<&str>,
) -> BTreeMap<&'a String, &'a T> {
    own.iter().flat_map(|it| kind(it)).filter(|(file, _)| !wanted.contains(file.as_str())).collect()
}
