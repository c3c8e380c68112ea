//! Whether edited text says what the patch meant, found without copying what did not change.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Patch;
use crate::text::yaml::located::NodeId;
use crate::text::yaml::tree::{Shape, Stored};
use crate::text::yaml::{Node, Tree};

impl Patch {
    /// Whether `new` is `old` after this change, and differs in nothing else.
    pub(crate) fn leads(&self, old: Option<Node<'_>>, new: Option<Node<'_>>) -> bool {
        let shapes = (old.map(Node::shape), new.map(Node::shape));
        match (self, shapes) {
            (Self::Mapping(keys, _), (Some(Shape::Mapping(_)), Some(Shape::Mapping(_)))) => {
                let mut old: BTreeMap<_, _> = old.into_iter().flat_map(Node::fields).collect();
                let mut new: BTreeMap<_, _> = new.into_iter().flat_map(Node::fields).collect();
                keys.iter().all(|(key, patch)| {
                    let (old, new) = (old.remove(&**key), new.remove(&**key));
                    patch
                        .as_ref()
                        .map_or(new.is_none_or(Node::is_null), |patch| patch.leads(old, new))
                }) && old.keys().eq(new.keys())
                    && old.into_values().zip(new.into_values()).all(is_unchanged)
            }
            (Self::List { items, appended }, (Some(Shape::List(_)), Some(Shape::List(_)))) => {
                let mut old = old.into_iter().flat_map(Node::items).enumerate();
                let mut new = new.into_iter().flat_map(Node::items);
                old.all(|(at, old)| match items.get(&at) {
                    Some(Some(patch)) => patch.leads(Some(old), new.next()),
                    Some(None) => true,
                    None => new.next().is_some_and(|new| is_unchanged((old, new))),
                }) && are_same(appended, new)
            }
            _ => is_same(&self.apply_to(old), new),
        }
    }
}

impl Tree<'_> {
    /// Makes the value of a top-level `key` null.
    pub(crate) fn forget(&mut self, key: &str) {
        let position = self.root().fields().position(|(name, _)| name == key);
        if let (Some(position), Shape::Mapping(children)) = (position, self.root().shape()) {
            let value = children.start as usize + 2 * position + 1;
            self.children[value] = self.nodes.len() as NodeId;
            self.nodes.push(Stored { line: 0, shape: Shape::Plain("".into()) });
        }
    }
}

/// An alias that takes over an anchor is the one case where a value stays and its spelling does not.
fn is_unchanged((old, new): (Node<'_>, Node<'_>)) -> bool {
    is_spelled_alike((old, new)) || old.to_value() == new.to_value()
}

fn is_spelled_alike((a, b): (Node<'_>, Node<'_>)) -> bool {
    match (a.shape(), b.shape()) {
        (Shape::Plain(a), Shape::Plain(b)) | (Shape::Text(a), Shape::Text(b)) => a == b,
        (Shape::List(left), Shape::List(right)) | (Shape::Mapping(left), Shape::Mapping(right)) => {
            let children = a.tree.children(left).iter().zip(b.tree.children(right));
            left.len() == right.len()
                && children.map(|(&x, &y)| (a.tree.node(x), b.tree.node(y))).all(is_spelled_alike)
        }
        _ => false,
    }
}

/// Equal, but for keys that are null in one and absent from the other.
fn is_same(value: &Value, node: Option<Node<'_>>) -> bool {
    let Some(node) = node else { return value.is_null() };
    match (value, node.shape()) {
        (Value::Object(entries), Shape::Mapping(_)) => {
            let is_set = |key: &str| entries.get(key).is_some_and(|value| !value.is_null());
            let found = node.fields().filter(|(key, _)| is_set(key)).count();
            found == entries.values().filter(|value| !value.is_null()).count()
                && node.fields().all(|(key, written)| is_same(&value[key], Some(written)))
        }
        (Value::Array(items), Shape::List(_)) => are_same(items, node.items()),
        (Value::String(text), Shape::Text(written)) => text == written,
        _ => *value == node.to_value(),
    }
}

fn are_same<'a>(values: &[Value], mut nodes: impl Iterator<Item = Node<'a>>) -> bool {
    values.iter().all(|value| nodes.next().is_some_and(|node| is_same(value, Some(node))))
        && nodes.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::yaml::Dialect;
    use crate::text::yaml::edit::Null;

    #[test]
    fn any_other_difference_is_noticed() {
        let items = [(0, None), (1, Some(Patch::Replace("b".into())))].into();
        let list = Patch::list(items, vec!["d".into()]);
        let patch = Patch::Mapping(vec![("x".into(), list), ("v".into(), None)], Null::IsAbsent);
        let old = Tree::parse("{x: [gone, a, c], v: 1, z: {k: [1]}}", Dialect::Kubectl).unwrap();
        let leads = |text: &str| {
            patch.leads(Some(old.root()), Some(Tree::parse(text, Dialect::Kubectl).unwrap().root()))
        };
        let good = "{x: [b, 'c', d], v: null, z: {k: [1]}}";
        assert!(leads(good));
        let damage = [
            ("b", "a"),
            ("'c'", "e"),
            (", d", ""),
            (", d", ", d, d"),
            ("null", "1"),
            ("z", "w"),
            ("k", "l"),
            ("[1]", "['1']"),
            ("[1]", "[1, 1]"),
        ];
        for (from, to) in damage {
            assert!(!leads(&good.replace(from, to)), "{from} to {to}");
        }
    }
}
