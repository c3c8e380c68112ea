//! Looks up keys in Hiera files, and gathers the faults of their values.

use std::collections::BTreeMap;
use std::mem::take;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::fleet::inventory::check_in_order;
use crate::text::yaml::{Decoded, Dialect, Located, Node, Position, Tree, add_keys};
use crate::{Error, Fault, Result};

pub(super) type Text = Option<Located<String>>;

pub(super) struct Data<'a> {
    /// The files, the strongest first.
    pub trees: &'a [(&'a Path, Tree<'a>)],
    /// Each with the Hiera key that it is under.
    pub faults: Vec<(&'a str, Fault)>,
    pub warnings: Vec<String>,
}

impl<'a> Data<'a> {
    pub fn files_with(&self, key: &'a str) -> impl Iterator<Item = (&'a Path, Node<'a>)> + use<'a> {
        self.trees.iter().filter_map(move |(file, tree)| Some((*file, tree.root().get(key)?)))
    }

    /// The value of `key`. `finish` says whether it may have keys that `T` lacks.
    pub fn lookup<T: DeserializeOwned + Default>(
        &mut self,
        key: &'a str,
        finish: fn(Decoded<T>) -> Result<T>,
    ) -> Result<T> {
        let mut files = self.files_with(key);
        let Some((file, node)) = files.next() else { return Ok(T::default()) };
        for (later, _) in files {
            let (file, later) = (file.display(), later.display());
            self.warnings.push(format!(
                "{key} is taken from {file}, which comes first, and not from {later}"
            ));
        }
        node.decode_under(key).and_then(finish).map_err(|error| error.in_file(file))
    }

    pub fn refuse(&mut self, key: &'a str, position: Position, fault: Fault) {
        self.faults.push((key, fault.about(position)));
    }

    /// Fails with the faults so far, each in the file that gave its key.
    pub fn check(&mut self, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for (key, fault) in take(&mut self.faults) {
            let index = self.trees.iter().position(|(_, tree)| tree.root().get(key).is_some());
            by_file.entry(index).or_default().push(fault);
        }
        let mut all = by_file.remove(&None).unwrap_or_default();
        for (index, (file, bytes)) in files.iter().enumerate() {
            let mut faults = by_file.remove(&Some(index)).unwrap_or_default();
            add_keys(bytes.as_ref(), Dialect::Hiera, &mut faults);
            all.extend(faults.into_iter().flat_map(|fault| Error::from(fault).in_file(file)));
        }
        check_in_order(all)
    }

    pub fn is_literal(&mut self, key: &'a str, text: &Located<String>) -> bool {
        let is_literal = !text.contains("%{");
        if !is_literal {
            let fault =
                Fault::invalid("this value has an interpolation, which only Puppet can resolve");
            self.refuse(
                key,
                text.position(),
                fault.remedy("write the value out, or pass what `puppet lookup` gives"),
            );
        }
        is_literal
    }

    /// `None` also for a value that is refused.
    pub fn text(&mut self, key: &'a str, text: &Text) -> Option<String> {
        text.as_ref().filter(|text| self.is_literal(key, text)).map(|text| text.value.clone())
    }

    pub fn number<T: std::str::FromStr>(
        &mut self,
        (key, text): (&'a str, &Text),
        what: &str,
    ) -> Option<T> {
        let text = text.as_ref().filter(|text| self.is_literal(key, text))?;
        let fault = || {
            Fault::invalid(format!("{:?} is not {what}", text.value))
                .remedy("write a whole number above 0")
        };
        text.parse().map_err(|_| self.refuse(key, text.position(), fault())).ok()
    }
}
