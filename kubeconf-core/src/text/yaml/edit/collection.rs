//! Changing, removing and adding the entries of a list or mapping.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::layout::{BLANKS, Entry, Form, Written, indent, line_start, next_line};
use super::splice::Splicer;
use super::{Null, Patch};
use crate::text::yaml::Node;
use crate::text::yaml::emit::emit_at;

/// What becomes of a collection's entries, by their position in the text.
#[derive(Default)]
struct Plan<'a> {
    changed: Vec<(usize, Option<Node<'a>>, &'a Patch)>,
    removed: Vec<usize>,
    added: Vec<(Option<&'a str>, Cow<'a, Value>)>,
}

impl Splicer<'_> {
    /// Applies `patch` inside `node`, unless the node has to be written anew.
    pub(super) fn patch_entries(
        &mut self,
        node: &Written<'_>,
        old: Node<'_>,
        patch: &Patch,
    ) -> bool {
        let entries = node.entries();
        let Some(last) = entries.last() else { return false };
        let is_list = last.key.is_none();
        let plan = match patch {
            Patch::Mapping(keys, null) if !is_list => self.plan_mapping(entries, old, keys, *null),
            // A tag can make a key mean other than it spells, so `node` need not be `old`.
            Patch::List { items, appended } if is_list && entries.len() == old.items().len() => {
                plan_list(old, items, appended)
            }
            _ => return false,
        };
        let mut kept = vec![true; entries.len()];
        plan.removed.iter().for_each(|&index| kept[index] = false);
        let is_emptied = !kept.contains(&true);
        // In `[name: a]` the mapping has no brackets to add between.
        if node.is_flow() && (is_emptied || last.end() == node.range.end) {
            return false;
        }
        for &(index, old, patch) in &plan.changed {
            self.patch(&entries[index].value, self.place(node, &entries[index]), old, patch);
        }
        for entry in plan.removed.iter().map(|&index| &entries[index]) {
            entry.key.iter().chain([&entry.value]).for_each(|child| self.discard(child));
        }
        if node.is_flow() {
            self.finish_flow(entries, &kept, plan);
        } else {
            self.finish_block(node, is_emptied, plan);
        }
        true
    }

    fn plan_mapping<'p>(
        &self,
        entries: &[Entry<'_>],
        old: Node<'p>,
        keys: &'p [(String, Option<Patch>)],
        null: Null,
    ) -> Plan<'p> {
        let mut positions = BTreeMap::<&str, Vec<usize>>::new();
        for (index, entry) in entries.iter().enumerate() {
            positions.entry(self.key(entry)).or_default().push(index);
        }
        let positions = |key: &str| positions.get(key).map_or(&[][..], Vec::as_slice);
        let merged =
            |key: &str| positions("<<").iter().rfind(|&&at| self.brings(&entries[at].value, key));
        // The last to set a key wins, be it written or merged.
        let winner = |key: &str| positions(key).last().filter(|&at| Some(at) > merged(key));
        let mut plan = Plan::default();
        let mut values: BTreeMap<_, _> = old.fields().collect();
        let mut must_unmerge = false;
        for (key, patch) in keys {
            let old = values.remove(&**key);
            if let (Some(patch), Some(&at)) = (patch, winner(key))
                && entries[at].has_colon()
            {
                plan.changed.push((at, old, patch));
                continue;
            }
            plan.removed.extend(positions(key));
            match (patch, merged(key), null) {
                (Some(patch), ..) => plan.added.push((Some(key), patch.apply_to(old))),
                (None, Some(_), Null::IsAbsent) => {
                    plan.added.push((Some(key), Cow::Owned(Value::Null)))
                }
                (None, Some(_), Null::IsValue) => must_unmerge = true,
                (None, None, _) => {}
            }
        }
        if must_unmerge {
            plan.removed.extend(positions("<<"));
            for (key, value) in values.into_iter().filter(|(key, _)| winner(key).is_none()) {
                plan.removed.extend(positions(key));
                plan.added.push((Some(key), Cow::Owned(value.to_value())));
            }
        }
        plan
    }

    fn key<'s>(&'s self, entry: &'s Entry<'_>) -> &'s str {
        match entry.key.as_ref().map(|key| &key.form) {
            Some(Form::Scalar(key)) => key,
            Some(&Form::Alias(id)) => self.anchored(id).and_then(|key| key.text()).unwrap_or(""),
            _ => "",
        }
    }

    /// Whether `<<: source` sets `key`.
    fn brings(&self, source: &Written<'_>, key: &str) -> bool {
        if let Form::Alias(id) = source.form {
            let mut mappings =
                self.anchored(id).into_iter().flat_map(|node| node.items().chain([node]));
            return mappings.any(|mapping| mapping.get(key).is_some());
        }
        source.entries().iter().any(|entry| match self.key(entry) {
            "" | "<<" => self.brings(&entry.value, key),
            written => written == key,
        })
    }

    fn finish_block(&mut self, node: &Written<'_>, is_emptied: bool, plan: Plan<'_>) {
        let (text, entries) = (self.text, node.entries());
        let is_list = entries[0].key.is_none();
        for entry in plan.removed.iter().map(|&index| &entries[index]) {
            match indent(text, entry.start) {
                Some(margin) => self.splice(
                    entry.start - margin.len()..after_entry(text, entry.end(), margin.len()),
                    "",
                ),
                None => self.splice(entry.start..entry.end(), ""),
            }
        }
        if plan.added.is_empty() {
            if is_emptied {
                // The empty brackets go after any anchor or tag.
                let head = &text[node.from..entries[0].start];
                let head = head.split(['#', '\r', '\n']).next().unwrap_or_default();
                let at = node.from + head.trim_end().len();
                self.splice(at..at, if is_list { " []" } else { " {}" });
            }
            return;
        }
        let column = entries[0].start - line_start(text, entries[0].start);
        let at = after_entry(text, node.range.end, column);
        for (key, value) in plan.added {
            let entry = match key {
                Some(key) => Value::from_iter([(key, value.into_owned())]),
                None => Value::Array(vec![value.into_owned()]),
            };
            self.insert_lines(at, emit_at(&entry, column));
        }
    }

    fn finish_flow(&mut self, entries: &[Entry<'_>], kept: &[bool], plan: Plan<'_>) {
        let text = self.text;
        let Some(last_kept) = kept.iter().rposition(|&kept| kept) else { return };
        for index in plan.removed {
            let entry = &entries[index];
            let end = entry.comma.map_or(entry.end(), |comma| comma + 1);
            if index < last_kept {
                let rest = text[end..].trim_start();
                // A comment needs the space before it.
                let end = if rest.starts_with('#') { end } else { text.len() - rest.len() };
                self.splice(entry.start..end, "");
            } else if text[entries[index - 1].end()..entry.start].contains('#') {
                self.splice(entry.start..end, "");
            } else {
                self.splice(text[..entry.start].trim_end().len()..end, "");
            }
        }
        let last = &entries[last_kept];
        let margin = indent(text, last.start);
        let stays_empty = last.value.range.is_empty()
            && last.has_colon()
            && plan.changed.iter().all(|(index, ..)| *index != last_kept);
        // To kubectl, a colon that touches the comma is part of the key.
        if stays_empty && !plan.added.is_empty() {
            self.splice(last.end()..last.end(), " ");
        }
        for (key, value) in plan.added {
            let entry = self.style.entry(key, &value, margin);
            self.splice(last.end()..last.end(), self.style.separator(margin) + &entry);
        }
        if let Some(comma) = last.comma
            && entries[entries.len() - 1].comma.is_none()
        {
            self.splice(comma..comma + 1, "");
        }
    }
}

/// The line after the entry at `column` that ends at `end`. Comments indented under it are its own.
fn after_entry(text: &str, end: usize, column: usize) -> usize {
    let mut at = next_line(text, end);
    while let rest = text[at..].trim_start_matches(BLANKS)
        && rest.starts_with('#')
        && text.len() - rest.len() - at > column
    {
        at = next_line(text, at);
    }
    at
}

fn plan_list<'a>(
    old: Node<'a>,
    items: &'a BTreeMap<usize, Option<Patch>>,
    appended: &'a [Value],
) -> Plan<'a> {
    let mut plan = Plan::default();
    for (index, old) in old.items().enumerate() {
        match items.get(&index) {
            Some(Some(patch)) => plan.changed.push((index, Some(old), patch)),
            Some(None) => plan.removed.push(index),
            None => {}
        }
    }
    plan.added.extend(appended.iter().map(|item| (None, Cow::Borrowed(item))));
    plan
}
