//! What becomes of files that an inventory wrote and no longer asks for.

use std::collections::HashSet;

use super::layout::PairFiles;
use super::observed::Found;
use super::survey::Survey;

/// A record of the state file that the inventory no longer has a use for.
pub(crate) struct Leftover<'a> {
    /// The file that the record is listed under.
    pub record: &'a str,
    /// Those of its files that are still there.
    pub files: Vec<String>,
    /// `None` for an orphan, which stays.
    pub reason_to_delete: Option<&'static str>,
}

impl<'a> Survey<'a> {
    /// Kubeconfigs come before the files that they use.
    pub fn leftovers(&self) -> Vec<Leftover<'a>> {
        let (inventory, written) = (self.inventory, self.written());
        // A CA that was created here may now be named by its path, like any other.
        let named = inventory
            .inputs()
            .filter_map(|input| input.path.strip_prefix(&self.observed.folder).ok()?.to_str());
        let wanted: HashSet<&str> = inventory.files().chain(named).collect();
        let pruned = self.options.prune.then_some("it left the inventory");
        let leftover = |record: &'a String, mut files: Vec<String>, reason_to_delete| {
            // A link or folder that has taken a file's place is not ours to delete.
            files.retain(|file| match self.observed.files.get(file) {
                Some(Found::File { .. } | Found::Unreadable(_)) => !wanted.contains(file.as_str()),
                Some(Found::Folder | Found::Other) | None => false,
            });
            Leftover { record, files, reason_to_delete }
        };
        let pair = |record: &'a String, reason| {
            leftover(record, PairFiles::beside(record).both().map(Into::into).into(), reason)
        };
        let is_unwanted = |file: &&String| !wanted.contains(file.as_str());

        let mut leftovers = Vec::new();
        let (mut of_absent, mut of_orphans) = (HashSet::new(), HashSet::new());
        for (file, record) in written.kubeconfigs.iter().filter(|(file, _)| is_unwanted(file)) {
            let is_absent =
                record.service.as_ref().is_some_and(|service| inventory.absent.contains(service));
            let config = leftover(
                file,
                vec![file.clone()],
                is_absent.then_some("its service is absent").or(pruned),
            );
            if is_absent {
                of_absent.extend(&record.certificate);
            } else if !config.files.is_empty() {
                of_orphans.extend(&record.certificate);
            }
            leftovers.push(config);
        }
        leftovers.extend(written.certificates.keys().filter(is_unwanted).map(|file| {
            let is_retired = of_absent.contains(file) && !of_orphans.contains(file);
            pair(file, is_retired.then_some("only absent services used it").or(pruned))
        }));
        leftovers.extend(written.authorities.keys().filter(is_unwanted).map(|file| {
            let users = self
                .observed
                .state
                .inventories
                .values()
                .filter(|it| it.authorities.contains_key(file));
            if users.count() > 1 { leftover(file, vec![], None) } else { pair(file, pruned) }
        }));
        leftovers
    }
}
