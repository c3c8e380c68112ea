//! Traces a fault in an imported inventory, a text that the user has not seen, to the data.

use std::collections::HashMap;

use crate::yaml::{Dialect, Node, Tree};
use crate::{Error, Fault, Location, Result};

/// Finding a fault's place takes a search of the data, and few faults are shown.
const MOST_TRACED: usize = 1000;

/// `origin` gives the place in the data of the value that some keys and indexes lead to in `yaml`.
pub(super) fn trace(
    error: Error,
    yaml: &str,
    origin: impl Fn(&[&str]) -> Option<Location>,
) -> Result<Vec<Fault>> {
    let tree = Tree::parse(yaml, Dialect::Settings)?;
    let lines = error.faults().iter().take(MOST_TRACED).filter_map(|fault| fault.location.line);
    let mut trails = lines.map(|line| (line, vec![])).collect();
    find_trails(tree.root(), &mut vec![], &mut trails);
    let restate = |fault: Fault| {
        let trail = fault.location.line.and_then(|line| trails.get(&line));
        let trail = Vec::from_iter(trail.into_iter().flatten().map(String::as_str));
        let subject = match trail[..] {
            ["services", _, name, ..] => format!("the service {name:?}"),
            ["clusters", name, ..] => format!("the cluster {name:?}"),
            ["issuers", name, ..] => format!("the issuer {name:?}"),
            _ => "the imported inventory".into(),
        };
        let cause = fault.message.split(", on lines ").next().unwrap_or_default();
        let message =
            if cause.contains(&subject) { cause.into() } else { format!("in {subject}, {cause}") };
        Fault { message, location: origin(&trail).unwrap_or_default(), ..fault }
    };
    Ok(error.into_iter().map(restate).collect())
}

/// The line of what `trail` leads to from `node`, or of as much of the way as there is.
pub(super) fn line_of(mut node: Node<'_>, trail: &[&str]) -> u32 {
    let mut line = node.line();
    for step in trail {
        let Some((_, found, child)) = children(node).find(|(name, ..)| name == step) else { break };
        (line, node) = (found, child);
    }
    line
}

fn find_trails(node: Node<'_>, trail: &mut Vec<String>, by_line: &mut HashMap<u32, Vec<String>>) {
    for (name, line, child) in children(node) {
        trail.push(name);
        by_line.entry(line).and_modify(|found| found.clone_from(trail));
        find_trails(child, trail, by_line);
        trail.pop();
    }
}

/// Each key or index, its line and its value.
fn children(node: Node<'_>) -> impl Iterator<Item = (String, u32, Node<'_>)> {
    let entries =
        node.entries().map(|(key, it)| (key.text().unwrap_or_default().into(), key.line(), it));
    entries.chain(node.items().enumerate().map(|(index, it)| (index.to_string(), it.line(), it)))
}
