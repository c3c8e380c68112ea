//! What the planner is given, and what follows from that alone.

use jiff::Timestamp;

use crate::fleet::output_folder::access::{Access, Readers};
use crate::fleet::output_folder::state::Written;
use crate::fleet::output_folder::{access, layout};
use crate::fleet::{Inventory, Observed, Options};
use crate::{Fault, FaultCode};

/// How many files a message about many of them names.
const FILES_NAMED: usize = 5;

#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub inventory: &'a Inventory,
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub now: Timestamp,
}

/// A file of the inventory: a part of the issuer, identity or kubeconfig with this index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Authority(usize, Part),
    Identity(usize, Part),
    Config(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Key,
    Certificate,
}

impl<'a> Situation<'a> {
    /// What the state file has on record under the inventory's name.
    pub fn written(&self) -> &'a Written {
        self.observed.state.of(&self.inventory.name)
    }

    /// The owner, Unix group and mode that a file should have.
    pub fn access(&self, target: Target) -> Access {
        let Self { inventory, observed, .. } = self;
        let readers = match target {
            Target::Authority(_, Part::Key) => &Readers::PRIVATE,
            Target::Authority(_, Part::Certificate) => &Readers::PUBLIC,
            // Anyone who once read a key that is kept could go on using it with a public certificate.
            Target::Identity(index, _) => &inventory.identities[index].readers,
            Target::Config(index) => &inventory.configs[index].login.readers,
        };
        let (user, group) = observed.caller;
        let Readers { owner, group: named_group, mode } = readers;
        if self.options.no_owner {
            return Access { owner: owner.is_none().then_some(user), group: None, mode: *mode };
        }
        Access {
            owner: Some(owner.as_ref().map_or(user, |name| observed.owners[name])),
            // Some systems give a new file its folder's group, which matters only if that group can read it.
            group: match named_group {
                Some(name) => Some(observed.groups[name]),
                None => (mode & 0o060 != 0).then_some(group),
            },
            mode: *mode,
        }
    }

    /// Why the state file is replaced even if it says what it should.
    pub fn state_drift(&self) -> Option<String> {
        let of = |mode| Access { owner: None, group: None, mode };
        access::drift(of(self.observed.state_mode?), of(layout::STATE_MODE)).next()
    }

    /// A fault about `files` of the output folder, whose names end the sentence `cause`.
    pub fn conflict(&self, cause: &str, files: &[&str], remedy: &str) -> Fault {
        Fault::new(FaultCode::FileNotOurs, format!("{cause} {}", some_of(files)))
            .at(&*self.observed.folder)
            .remedy(remedy)
    }
}

/// Names the first few of `files`, and counts the rest.
pub(super) fn some_of(files: &[&str]) -> String {
    let named = files[..files.len().min(FILES_NAMED)].join(", ");
    match files.len().saturating_sub(FILES_NAMED) {
        0 => named,
        more => format!("{named} and {more} more files"),
    }
}
