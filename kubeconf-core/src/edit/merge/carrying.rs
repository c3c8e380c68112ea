//! What a merge brings along that the model does not know: unknown fields and comments.

use std::collections::HashMap;

use serde_json::Value;

use super::{Merge, label};
use crate::edit::Document;
use crate::edit::document::Imported;
use crate::edit::section::Section;

const KNOWN_KEYS: [&str; 6] =
    ["clusters", "users", "contexts", "current-context", "preferences", "extensions"];

/// Where an entry of a source has gone.
pub(super) struct Placed<'a> {
    pub(super) source: usize,
    pub(super) was: &'a str,
    pub(super) now: String,
}

impl Merge<'_> {
    /// A new entry gets all that its source has. One that was there already stays as it is written.
    pub(super) fn carry<T: Section>(&mut self, placed: Vec<Placed<'_>>) {
        let (mut items, mut comments) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (at, source) in self.sources.iter().enumerate() {
            items.extend(source.source.items(T::LIST).map(|(name, item)| ((at, name), item)));
            for comment in &self.comments[at] {
                if let [list, name, ..] = &comment.path[..]
                    && list == T::LIST
                {
                    comments.entry((at, &**name)).or_default().push(comment.clone());
                }
            }
        }
        let target = self.target.source.clone();
        let own: HashMap<_, _> = target.items(T::LIST).collect();
        for Placed { source, was, now } in placed {
            let document = &self.sources[source];
            let (Some(item), Some(entry)) =
                (items.get(&(source, was)), T::of(&document.original).get(was))
            else {
                continue;
            };
            let (written, read, key) = (item.to_value(), entry.item(was), (T::KIND, now));
            let there = own.get(&*key.1).map(|item| item.to_value());
            match there.as_ref().or(self.target.imported.get(&key).map(|it| &it.written)) {
                Some(there) if has_more(&written, &read, there) => {
                    self.report.warnings.push(format!(
                        "{}: the unknown fields of the {} {was:?} are left out, as the target has that entry already",
                        label(document),
                        T::KIND
                    ))
                }
                Some(_) => {}
                None => {
                    let comments = comments.remove(&(source, was)).unwrap_or_default();
                    self.target.imported.insert(key, Imported { written, read, comments });
                }
            }
        }
    }

    pub(super) fn carry_top_level(&mut self, source: &Document) {
        let target = self.target.source.clone();
        let own: HashMap<_, _> = target.tree().root().fields().collect();
        for (key, value) in source.source.tree().root().fields() {
            let is_type = ["kind", "apiVersion"].iter().any(|it| it.eq_ignore_ascii_case(key));
            if is_type || KNOWN_KEYS.contains(&key) || value.is_null() {
                continue;
            }
            let (line, value) = (value.line(), value.to_value());
            let is_kept = match own.get(key) {
                Some(own) => own.to_value() == value,
                None => {
                    *self.target.imported_keys.entry(key.into()).or_insert(value.clone()) == value
                }
            };
            if !is_kept {
                self.report.warnings.push(format!(
                    "{}:{line}: an unknown top-level key is left out, as the target has another value for it",
                    label(source)
                ));
            }
        }
    }
}

/// Whether `written` says something that is neither in what the model `read` of it, nor `there`.
fn has_more(written: &Value, read: &Value, there: &Value) -> bool {
    match written {
        Value::Object(fields) => {
            fields.iter().any(|(key, it)| has_more(it, &read[key], &there[key]))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .any(|(at, it)| read.is_null() && has_more(it, read, &there[at])),
        Value::Null | Value::Bool(false) => false,
        _ => read.is_null() && written != "" && written != there,
    }
}
