//! What is amiss in a kubeconfig that kubectl reads all the same, kept to explain later failures.

use std::borrow::Cow;
use std::sync::Arc;

use crate::model::origin::Damage;
use crate::model::{Kubeconfig, Origin};
use crate::text::yaml::{Node, Tree, key_id};
use crate::text::{self, REDACTED, mangled};
use crate::{Fault, FaultCode, Location};

impl Kubeconfig {
    /// Notes the damage in the `tree` that this was decoded from.
    pub(super) fn note_damage(&mut self, tree: &Tree<'_>, has_unknown_keys: bool) {
        let whole_file = has_unknown_keys.then(|| self.why_useless(tree)).flatten();
        if whole_file.is_none() && tree.joined_values().len() == 0 {
            return;
        }
        let damage = Arc::new(Damage {
            joined: tree.joined_values().map(|(text, joined)| (key_id(text), joined)).collect(),
            stray_lines: tree
                .joined_values()
                .map(|(_, joined)| (joined.line, joined.stray_line))
                .collect(),
            whole_file,
        });
        self.origins_mut().for_each(|origin| origin.damage = Some(damage.clone()));
    }

    /// Fails if copying from this would spread damage: it is mangled, or a name has a stray line.
    pub(crate) fn check_undamaged(&self) -> Result<(), Fault> {
        let origin = &self.origin;
        let Some(damage) = &origin.damage else { return Ok(()) };
        origin.why_useless().map_or(Ok(()), Err)?;
        let references =
            self.contexts.values().flat_map(|context| [&context.cluster, &context.user]);
        let names = self.clusters.keys().chain(self.users.keys()).chain(self.contexts.keys());
        let mut all = names.chain(references).chain([&self.current_context]);
        let Some(joined) = all.find_map(|name| damage.joined.get(&key_id(name))) else {
            return Ok(());
        };
        let mut fault =
            Fault::invalid("").at(Location { file: origin.file.clone(), line: Some(joined.line) });
        origin.blame_stray_line(&mut fault);
        Err(fault)
    }

    fn why_useless(&self, tree: &Tree<'_>) -> Option<Fault> {
        let root = tree.root();
        if let (Some(_), Some(server)) = (root.get("clusters"), root.get("server"))
            && self.clusters.values().all(|cluster| cluster.server.is_empty())
        {
            let fault = Fault::new(FaultCode::Mangled, "the file has lost its indentation");
            return Some(fault.at(server.line()).remedy("copy it again, from the raw file"));
        }
        let is_empty =
            self.clusters.is_empty() && self.users.is_empty() && self.contexts.is_empty();
        is_empty.then(|| mangled::document(tree.text).or_else(|| wrapped(root))).flatten()
    }
}

/// The fault of a document that has a kubeconfig among its values, as Secrets and API replies do.
pub(crate) fn wrapped(root: Node<'_>) -> Option<Fault> {
    let key = key_of_kubeconfig(root, 3)?;
    let name = text::key_unless_secret(key.text()?);
    let message = format!("the kubeconfig is inside another document, under the key {name:?}");
    let remedy = "save that value alone, decoded if it is base64";
    Some(Fault::new(FaultCode::Mangled, message).at(key.line()).remedy(remedy))
}

fn key_of_kubeconfig(node: Node<'_>, depth: usize) -> Option<Node<'_>> {
    // An alias may bring a large mapping to many places, and a wrapper has few keys.
    node.entries().take(32).find_map(|(key, value)| match value.text() {
        Some(text) => text::is_kubeconfig(text).then_some(key),
        None if value.get("clusters").is_some() => Some(key),
        None if depth == 0 => None,
        None => key_of_kubeconfig(value.items().next().unwrap_or(value), depth - 1),
    })
}

impl Origin {
    /// A `value` that was read here, without any wrongly indented line that YAML joined to it.
    pub(crate) fn unjoined<'a>(&self, value: &'a str) -> Cow<'a, str> {
        match self.damage.as_ref().and_then(|damage| damage.joined.get(&key_id(value))) {
            Some(joined) => {
                let words = value.split_whitespace().take(joined.words);
                words.chain([REDACTED]).collect::<Vec<_>>().join(" ").into()
            }
            None => value.into(),
        }
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.damage.is_some()
    }

    /// If `fault` is about a value with a stray line, it now names that cause and not the value.
    pub(crate) fn blame_stray_line(&self, fault: &mut Fault) {
        let stray_line = || self.damage.as_ref()?.stray_lines.get(&fault.location.line?);
        if let Some(line) = stray_line().filter(|_| fault.location.file == self.file) {
            fault.message =
                format!("YAML joins line {line} to this value, as it is indented further");
            fault.remedy = Some("correct that line's indentation, or the quotes above it".into());
        }
    }

    /// Why the file defines nothing of use, if its form says so.
    pub(crate) fn why_useless(&self) -> Option<Fault> {
        let mut fault = self.damage.as_ref()?.whole_file.clone()?;
        fault.location.file.clone_from(&self.file);
        Some(fault)
    }
}
