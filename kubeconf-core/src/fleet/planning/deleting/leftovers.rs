//! What becomes of files that an inventory wrote and no longer asks for.
//!
//! A created CA is not among them: it cannot be made again, and anything may be signing with it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::pruning;
use crate::Fault;
use crate::fleet::Observed;
use crate::fleet::inventory::{Absence, ConfigFile};
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::Found;
use crate::fleet::output_folder::state::{Written, digest};
use crate::fleet::output_folder::{digest_line, layout};
use crate::fleet::planning::situation::Situation;
use crate::fleet::planning::survey::Survey;

#[derive(Default)]
pub(crate) struct Retirement {
    /// Kubeconfigs come before the files that they use.
    pub leftovers: Vec<Leftover>,
    /// Files that someone has changed or replaced, which are no longer ours.
    pub strays: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// Why pruning was asked for and does not happen.
    pub refusal: Option<Fault>,
    /// The next value of [`Written::count_when_refused`].
    pub count_when_refused: Option<usize>,
}

/// A record of the state file that the inventory no longer has a use for.
pub(crate) struct Leftover {
    /// The file that the record is listed under.
    pub record: String,
    /// Those of its files that are still there, and still ours.
    pub files: Vec<String>,
    /// `None` for an orphan, which stays.
    pub reason_to_delete: Option<&'static str>,
}

impl Leftover {
    /// Whether nothing is left of it after this run.
    pub fn ends(&self) -> bool {
        self.reason_to_delete.is_some() || self.files.is_empty()
    }
}

/// `stalled` are the kubeconfigs that stay as they were, because they are held.
pub(crate) fn retirement(survey: &Survey<'_>, stalled: &[&ConfigFile]) -> Retirement {
    let situation @ Situation { inventory, observed, options, .. } = survey.situation;
    let mut retirement = retire(survey, stalled, None);
    let orphans = retirement.leftovers.iter().filter(|leftover| !leftover.ends());
    let count = orphans.filter(|orphan| layout::is_kubeconfig(&orphan.record)).count();
    if count > 0 {
        let earlier = situation.written().count_when_refused;
        let wanted = inventory.configs.iter().map(|config| &config.file);
        let unwanted = retirement.leftovers.iter().map(|leftover| &leftover.record);
        let kubeconfigs = wanted.chain(unwanted).filter(|file| layout::is_kubeconfig(file));
        let present = kubeconfigs.filter(|file| observed.files.contains_key(*file));
        let total = present.count().min(earlier.unwrap_or(usize::MAX));
        if let Some(refusal) = pruning::refusal(situation, count, total) {
            retirement.count_when_refused = options.prune.then_some(total).or(earlier);
            retirement.refusal = options.prune.then_some(refusal);
            return retirement;
        }
    }
    // While a file is held, an orphan may be all that works.
    if options.prune && stalled.is_empty() && !retirement.leftovers.is_empty() {
        return retire(survey, stalled, Some("it left the inventory"));
    }
    retirement
}

/// Orphans are deleted only if there is a reason, `pruned`.
fn retire(
    survey: &Survey<'_>,
    stalled: &[&ConfigFile],
    pruned: Option<&'static str>,
) -> Retirement {
    let situation @ Situation { inventory, observed, .. } = survey.situation;
    let (mut own, mut others) = (vec![situation.written(), &survey.recovered.written], Vec::new());
    for (name, written) in observed.state.others(&inventory.name) {
        let is_own = stalled.is_empty() && survey.owners.is_earlier_name(name);
        if is_own { own.push(written) } else { others.push(written) }
    }
    let wanted: HashSet<&str> = inventory.files().collect();
    let strays = own.iter().flat_map(|written| &written.strays).filter(|file| {
        observed.files.contains_key(*file)
            && !wanted.contains(file.as_str())
            && !survey.owners.writers.contains_key(*file)
    });
    let mut retirement = Retirement { strays: strays.cloned().collect(), ..Retirement::default() };

    let named = LazyCell::new(|| inventory.named_paths());
    let is_named = |file: &String| {
        observed.named.contains(file) || named.contains(&*observed.folder.join(file))
    };
    let stalled =
        stalled.iter().filter_map(|config| situation.written().kubeconfigs.get(&config.file));
    let mut in_use: HashSet<_> = stalled.flat_map(|record| record.certificates()).collect();
    let (mut of_absent, mut of_orphans) = (HashMap::new(), HashSet::new());
    for (file, record) in unwanted(&own, |written| &written.kubeconfigs, &wanted) {
        let absence = inventory.absence(record);
        let why_absent = absence.map(Absence::reason_for_kubeconfig);
        if is_named(file) {
            in_use.extend(&record.certificate);
            retirement.warnings.extend(
                why_absent
                    .map(|why| format!("{file} stays though {why}, as the inventory names it")),
            );
            continue;
        }
        let reason = why_absent.or(pruned);
        let config = retirement.leftover(observed, file, [(file, None)], reason);
        if let Some(absence) = absence {
            of_absent.extend(record.certificates().map(|file| (file, absence)));
        } else if observed.contents(file).is_some() || !config.ends() {
            of_orphans.extend(&record.certificate);
        }
        retirement.leftovers.push(config);
    }
    for (file, record) in unwanted(&own, |written| &written.certificates, &wanted) {
        let PairFiles { certificate, key } = PairFiles::beside(file);
        if in_use.contains(file) || [file, &key].into_iter().any(is_named) {
            continue;
        }
        let pair = if others.iter().any(|other| other.certificates.contains_key(file)) {
            if of_orphans.contains(file) && pruned.is_none() {
                continue;
            }
            // The last inventory to let go of a pair deletes it.
            Leftover { record: file.clone(), files: vec![], reason_to_delete: None }
        } else {
            let absence = of_absent.get(file).filter(|_| !of_orphans.contains(file));
            let reason = absence.copied().map(Absence::reason_for_credential).or(pruned);
            let files = [(&key, Some(&record.key)), (&certificate, Some(&record.certificate))];
            let mut pair = retirement.leftover(observed, file, files, reason);
            // A token's one file is listed as both.
            pair.files.dedup();
            pair
        };
        retirement.leftovers.push(pair);
    }
    retirement.warnings.extend(retirement.strays.iter().map(|file| {
        format!(
            "{} has left the inventory, but no digest shows that it is as kubeconf wrote it, so it \
             stays; it may hold credentials, so delete it or move it away",
            observed.folder.join(file).display()
        )
    }));
    retirement
}

impl Retirement {
    /// Each of `files` comes with its digest, unless that is on its own last line.
    fn leftover<const N: usize>(
        &mut self,
        observed: &Observed,
        record: &str,
        files: [(&String, Option<&String>); N],
        reason_to_delete: Option<&'static str>,
    ) -> Leftover {
        let mut leftover = Leftover { record: record.into(), files: vec![], reason_to_delete };
        for (file, recorded) in files {
            match observed.files.get(file) {
                Some(Found::File { contents, .. }) => {
                    let is_intact = match recorded {
                        Some(recorded) => *recorded == digest([contents.expose()]),
                        None => digest_line::is_intact(contents.expose()),
                    };
                    if is_intact && !self.strays.contains(file) {
                        leftover.files.push(file.clone());
                    } else {
                        self.strays.insert(file.clone());
                    }
                }
                Some(Found::Unreadable(fault)) => {
                    leftover.files.push(file.clone());
                    self.warnings.extend(leftover.reason_to_delete.take().map(|_| {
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
    own.iter()
        .flat_map(|written| kind(written))
        .filter(|(file, _)| !wanted.contains(file.as_str()))
        .collect()
}
