//! The keys that lead to a value, which are looked up only when there is a fault.

use std::collections::HashMap;

use super::Dialect;
use super::located::{NodeId, Position};
use super::tree::{Node, Tree};
use crate::text::{self, REDACTED};
use crate::{Fault, Key};

impl Fault {
    /// Like [`at`](Self::at), and lets [`add_keys`] tell the value from others on its line.
    pub(crate) fn about(self, position: Position) -> Self {
        Self { node: (position.line > 0).then_some(position.node), ..self.at(position.line) }
    }
}

/// Gives its keys to each of `faults` that is about the document in `bytes` and has none yet.
pub(crate) fn add_keys(bytes: &[u8], dialect: Dialect, faults: &mut [Fault]) {
    let mut search = Search::default();
    for fault in
        faults.iter_mut().filter(|fault| fault.keys.is_empty() && fault.location.file.is_none())
    {
        if let Some(node) = fault.node.take() {
            search.by_node.entry(node).or_default().push(fault);
        }
    }
    if !search.by_node.is_empty()
        && let Ok(text) = text::decode(bytes)
        && let Ok(tree) = Tree::parse(&text, dialect)
    {
        search.is_visited = vec![false; tree.nodes.len()];
        search.visit(tree.root(), &mut Vec::new());
    }
}

/// The step to the item at `index` of the list that `list` leads to.
pub(crate) fn item_key(list: &[Key], index: usize, name: Option<&str>) -> Key {
    match (list, name) {
        ([Key::Name(list)], Some(name))
            if matches!(&**list, "clusters" | "contexts" | "users")
                && text::key_unless_secret(name) != REDACTED =>
        {
            name.into()
        }
        _ => index.into(),
    }
}

#[derive(Default)]
struct Search<'a> {
    by_node: HashMap<NodeId, Vec<&'a mut Fault>>,
    /// An alias leads to a node again, and the first way there is where it is written.
    is_visited: Vec<bool>,
}

impl Search<'_> {
    fn visit(&mut self, node: Node<'_>, keys: &mut Vec<Key>) {
        if std::mem::replace(&mut self.is_visited[node.id as usize], true) {
            return;
        }
        for fault in self.by_node.remove(&node.id).into_iter().flatten() {
            fault.keys.clone_from(keys);
        }
        for (key, value) in node.entries() {
            keys.push(text::key_unless_secret(key.text().unwrap_or_default()).into());
            self.visit(key, keys);
            self.visit(value, keys);
            keys.pop();
        }
        for (index, item) in node.items().enumerate() {
            keys.push(item_key(keys, index, item.name()));
            self.visit(item, keys);
            keys.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys_of(text: &str, fault: Fault) -> serde_json::Value {
        let mut faults = [fault];
        add_keys(text.as_bytes(), Dialect::Settings, &mut faults);
        json!(faults[0].keys)
    }

    #[test]
    fn a_position_tells_the_values_of_one_line_apart() {
        let text = "{a: &shared [x, {b: y}], c: *shared}";
        let tree = Tree::parse(text, Dialect::Settings).unwrap();
        let value = tree.root().get("c").unwrap().items().nth(1).unwrap().get("b").unwrap();
        let fault = Fault::invalid("").about(value.locate(()).position());
        assert_eq!(keys_of(text, fault), json!(["a", 1, "b"]));
    }
}
