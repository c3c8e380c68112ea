//! Entries that an earlier file hides with different ones.

use std::collections::{HashMap, HashSet};

use super::Code;
use super::referenced::{Digest, Referenced, digest_of};
use super::report::Findings;
use crate::Kubeconfig;
use crate::loading::sources::equivalence::Referent;
use crate::model::{Cluster, Context, Entry, Origin, User, redact};

const REMEDY: &str = "rename one of the two, or use the files apart";

pub(super) struct Shadowing<'a> {
    merged: &'a Kubeconfig,
    referenced: &'a Referenced<'a>,
    /// By the entry's address, since one entry may be compared with thousands.
    meanings: HashMap<*const Origin, Digest>,
}

impl<'a> Shadowing<'a> {
    pub fn new(merged: &'a Kubeconfig, referenced: &'a Referenced<'a>) -> Self {
        Self { merged, referenced, meanings: HashMap::new() }
    }

    pub fn check(&mut self, own: &'a Kubeconfig, findings: &mut Findings) {
        let mut misled = self.check_kind::<Cluster>(Code::ShadowedCluster, own, findings);
        misled.extend(self.check_kind::<User>(Code::ShadowedUser, own, findings));
        for (name, context) in &own.contexts {
            let winner = &self.merged.contexts[name];
            let parts =
                |context: &'a Context| [&context.cluster, &context.user, &context.namespace];
            if parts(winner) != parts(context) && !misled.contains(name) {
                hidden(name, context, winner, findings);
            }
        }
    }

    /// Returns the contexts that get another entry of this kind than their own file gives them.
    fn check_kind<T: Referent>(
        &mut self,
        code: Code,
        own: &'a Kubeconfig,
        findings: &mut Findings,
    ) -> HashSet<&'a String> {
        let (mut misled, mut reported) = (HashSet::new(), HashSet::new());
        for (name, context) in &own.contexts {
            // The context itself may be hidden too, by one that names other entries.
            let (meant_name, got_name) = (T::name(context), T::name(&self.merged.contexts[name]));
            if let Some(meant) = T::all(own).get(meant_name)
                && let Some(got) = T::all(self.merged).get(got_name)
                && self.differ((meant_name, meant), (got_name, got))
            {
                let message = format!(
                    "it gets the {} {:?} of {}, which differs from this file's at line {}",
                    T::KIND,
                    redact::text(got_name),
                    got.origin().location(),
                    meant.origin().line,
                );
                findings.about(name, context).report(code, T::KIND, message, REMEDY);
                misled.insert(name);
                reported.insert(meant_name);
            }
        }
        for (name, entry) in T::all(own) {
            let winner = &T::all(self.merged)[name];
            if !reported.contains(name) && self.differ((name, entry), (name, winner)) {
                hidden(name, entry, winner, findings);
            }
        }
        misled
    }

    fn differ<T: Referent>(
        &mut self,
        (name, one): (&str, &'a T),
        (other_name, other): (&str, &'a T),
    ) -> bool {
        let is_same_entry = name == other_name && one.origin().file == other.origin().file;
        !is_same_entry && self.meaning(one) != self.meaning(other)
    }

    fn meaning<T: Referent>(&mut self, entry: &'a T) -> Digest {
        *self.meanings.entry(entry.origin()).or_insert_with(|| {
            let normal = entry
                .clone()
                .normalized(&|origin, file, data| identity(self.referenced, origin, file, data));
            digest_of(&serde_json::to_vec(&normal).expect("every key of the model is text"))
        })
    }
}

fn hidden<T: Entry>(name: &str, entry: &T, winner: &T, findings: &mut Findings) {
    let message = format!("the different one at {} hides it", winner.origin().location());
    findings.about(name, entry).report(Code::ShadowedEntry, "name", message, REMEDY);
}

/// The digest of a file or of embedded data, or else the path of the file that cannot be read.
fn identity(referenced: &Referenced<'_>, origin: &Origin, file: &str, data: &[u8]) -> Vec<u8> {
    match referenced.contents(origin, file, data) {
        Ok(Some(contents)) => contents.meaning().into(),
        _ if file.is_empty() => Vec::new(),
        _ => referenced.path(origin, file).into_os_string().into_encoded_bytes(),
    }
}
