//! What a mapping's keys come to: merges, repeats, and keys that are not text.

use std::collections::HashMap;

use super::Dialect;
use super::located::NodeId;
use super::report::describe_key;
use super::scalar::Meaning;
use super::syntax::fault;
use super::tree::{Shape, Tree};
use crate::text::key_unless_secret;
use crate::{Fault, FaultCode};

/// Up to this many keys, comparing each pair is quicker than hashing.
const FEW_KEYS: usize = 16;

/// No more repeated keys than this are reported.
const MOST_REPEATS: usize = 10_000;

impl Tree<'_> {
    /// Whether a mapping's keys are few, distinct and all text, so that nothing needs resolving.
    pub(super) fn has_simple_keys(&self, children: &[NodeId]) -> bool {
        let keys = || children.iter().step_by(2).map(|&id| self.node(id));
        children.len() <= 2 * FEW_KEYS
            && keys().enumerate().all(|(index, key)| {
                matches!(key.shape(), Shape::Text(_))
                    && keys().take(index).all(|earlier| earlier.text() != key.text())
            })
    }

    /// Applies merges and repeated keys.
    pub(super) fn resolve_keys(&mut self, written: &[NodeId]) -> Result<Vec<[NodeId; 2]>, Fault> {
        let mut assignments = Vec::with_capacity(written.len() / 2);
        for pair in written.chunks_exact(2) {
            if matches!(self.node(pair[0]).shape(), Shape::Plain(key) if key == "<<") {
                assignments
                    .extend(self.merged_entries(pair[1])?.into_iter().map(|entry| (entry, true)));
            } else {
                assignments.push(([self.text_key(pair[0])?, pair[1]], false));
            }
        }
        let strict = self.dialect == Dialect::Settings;
        let mut entries = Vec::<[NodeId; 2]>::with_capacity(assignments.len());
        let mut seen = HashMap::with_capacity(assignments.len());
        let mut overwritten = Vec::new();
        for (entry, merged) in assignments {
            let key = self.node(entry[0]);
            let name = key.text().unwrap_or_default();
            let (index, written) = seen.entry(name).or_insert_with(|| {
                entries.push(entry);
                (entries.len() - 1, None::<[NodeId; 2]>)
            });
            match (*written, merged) {
                (Some(_), true) if strict => continue,
                (Some([first, _]), false) if strict => {
                    let first = self.node(first).line();
                    let message = format!("{} is already set at line {first}", describe_key(name));
                    let fault = fault(key.line(), message, "keep one of the two");
                    let fault =
                        fault.with_code(FaultCode::Repeated).under([key_unless_secret(name)]);
                    return Err(Fault { keys_in_message: 1, ..fault });
                }
                (Some([first, value]), false) if self.is_lost(value, entry[1]) => {
                    overwritten.push((first, key.line()));
                }
                _ => {}
            }
            entries[*index] = entry;
            if !merged {
                *written = Some(entry);
            }
        }
        self.overwritten.extend(overwritten);
        Ok(entries)
    }

    /// Whether anything goes when `new` overwrites `old`. A second `kind: Config` loses nothing.
    fn is_lost(&self, old: NodeId, new: NodeId) -> bool {
        let (old, new) = (self.node(old), self.node(new));
        match old.text() {
            Some(text) => !old.is_null() && !text.is_empty() && new.text() != Some(text),
            None => old.items().len() + old.entries().len() > 0,
        }
    }

    /// A fault for each value that was lost to a repeat of its key.
    pub(crate) fn repeated_keys(&self) -> impl Iterator<Item = Fault> {
        self.overwritten.iter().take(MOST_REPEATS).map(|&(key, repeat)| {
            let key = self.node(key);
            let name = describe_key(key.text().unwrap_or_default());
            let message = format!("{name} is set again at line {repeat}, so this value is ignored");
            fault(
                key.line(),
                message,
                "keep one of the two; to join files, give each to `kubeconf merge`",
            )
            .with_code(FaultCode::Repeated)
        })
    }

    /// The entries that `<<: value` brings, the strongest last.
    fn merged_entries(&self, value: NodeId) -> Result<Vec<[NodeId; 2]>, Fault> {
        let value = self.node(value);
        let sources = match value.shape() {
            Shape::List(_) => value.items().collect(),
            _ => vec![value],
        };
        if !sources.iter().all(|source| matches!(source.shape(), Shape::Mapping(_))) {
            return Err(fault(
                value.line(),
                "<< merges something that is not a mapping",
                "give it a mapping, or a list of them",
            ));
        }
        Ok(sources
            .iter()
            .rev()
            .flat_map(|source| source.entries())
            .map(|(key, value)| [key.id, value.id])
            .collect())
    }

    /// kubectl turns number and boolean keys into the text that JSON has for them.
    fn text_key(&mut self, id: NodeId) -> Result<NodeId, Fault> {
        let key = self.node(id);
        let text = match key.meaning() {
            None | Some(Meaning::Null) => {
                return Err(fault(
                    key.line(),
                    "a key is empty, null, a list or a mapping",
                    "use text as the key, and expand any {{ template }} first",
                ));
            }
            Some(Meaning::Text) => return Ok(id),
            Some(_) if self.dialect != Dialect::Kubectl => return Ok(id),
            Some(Meaning::Bool(value)) => value.to_string(),
            Some(Meaning::Signed(value)) => value.to_string(),
            Some(Meaning::Unsigned(value)) => value.to_string(),
            Some(Meaning::Float(value)) => (value as f32).to_string(),
        };
        Ok(self.push(key.line(), Shape::Text(text.into())))
    }
}
