//! What a merge copies besides the entries' known fields, and what it has to leave out.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Merge;
use super::incoming::Incoming;
use super::placing::Placed;
use crate::edit::document::Imported;
use crate::edit::section::Section;
use crate::model::Extensions;

const KNOWN_KEYS: [&str; 6] =
    ["clusters", "users", "contexts", "current-context", "preferences", "extensions"];

/// The fields in which the target's entry may differ from the source's that it stands for.
const SETTINGS: [&str; 5] =
    ["namespace", "proxy-url", "tls-server-name", "disable-compression", "extensions"];

impl Merge<'_> {
    /// A new entry gets its source's unknown fields and comments. An old one stays as it is written.
    pub(super) fn copy_extras<T: Section>(&mut self, placed: &[Placed<'_>]) {
        let (mut items, mut comments) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (at, source) in self.sources.iter().enumerate() {
            items.extend(source.source.items(T::LIST).map(|(name, item)| ((at, name), item)));
            for comment in &self.comments[at] {
                if let [list, name, ..] = &comment.path[..]
                    && list == T::LIST
                {
                    comments.entry((at, name.clone())).or_default().push(comment.clone());
                }
            }
        }
        let target = self.target.source.clone();
        let own: HashMap<_, _> = target
            .items(T::LIST)
            .filter_map(|(name, item)| Some((self.target.name_now::<T>(name)?.to_owned(), item)))
            .collect();
        for &Placed { source, was, ref now, .. } in placed {
            let (Some(item), Some(entry)) =
                (items.get(&(source, was)), T::of(&self.sources[source].original).get(was))
            else {
                continue;
            };
            let key = (T::ENTRY_KIND, now.clone());
            match own.get(now).copied().or(self.target.imported.get(&key).map(Imported::item)) {
                Some(there) if has_more(&item.to_value(), &entry.item(was), &there.to_value()) => {
                    let what = format!("the unknown fields of the {} {was:?}", T::KIND);
                    self.warn(
                        source,
                        format!("{what} are left out, as the target has that entry already"),
                    );
                }
                Some(_) => {}
                None => {
                    let comments = comments.remove(&(source, was.into())).unwrap_or_default();
                    let (source, position) =
                        (self.sources[source].source.clone(), item.locate(()).position());
                    self.target.imported.insert(key, Imported { source, position, comments });
                }
            }
        }
    }

    /// Names the settings that a source has, where the target keeps its own.
    pub(super) fn warn_of_settings<T: Section>(
        &mut self,
        incoming: &[Incoming<'_, T>],
        placed: &[Placed<'_>],
    ) {
        for (new, Placed { now, .. }) in incoming.iter().zip(placed) {
            let kept = &T::of(&self.target.config)[now];
            if *kept == new.entry {
                continue;
            }
            let (kept, offered) = (json!(kept), json!(new.entry));
            let differs = |key: &&str| {
                !offered[key].is_null() && offered[key] != "default" && offered[key] != kept[key]
            };
            let keys: Vec<_> = SETTINGS.into_iter().filter(differs).collect();
            if !keys.is_empty() {
                let (kind, keys) = (T::KIND, keys.join(" and "));
                self.warn(
                    new.source,
                    format!("the {kind} {now:?} does not take this file's {keys}"),
                );
            }
        }
    }

    pub(super) fn copy_top_level(&mut self, source: usize) {
        let (document, target) = (&self.sources[source], &mut self.target.config);
        let (new, warnings) = (&document.config, &mut self.report.warnings);
        target.preferences.colors |= new.preferences.colors;
        let mut add = |extensions: &mut Extensions, new: &Extensions| {
            for (name, extension) in new {
                // Its name is how a tool finds an extension, so it cannot be given another.
                if *extensions.entry(name.clone()).or_insert_with(|| extension.clone())
                    != *extension
                {
                    warnings.push(format!(
                        "{}: the extension {name:?} is left out, as the target has another of that name",
                        document.location(0)
                    ));
                }
            }
        };
        add(&mut target.extensions, &new.extensions);
        add(&mut target.preferences.extensions, &new.preferences.extensions);
        let tree = document.source.tree();
        warnings.extend(tree.later_document.map(|line| {
            let place = document.location(line);
            format!(
                "{place}: a second YAML document starts here, and is left out as kubectl ignores it"
            )
        }));
        warnings.extend(tree.repeated_keys().map(|mut fault| {
            fault.location.file = document.location(0).file;
            fault.to_string()
        }));
        self.copy_unknown_keys(source);
    }

    fn copy_unknown_keys(&mut self, source: usize) {
        let (source, target) = (&self.sources[source], self.target.source.clone());
        let own: HashMap<_, _> = target.tree().root().fields().collect();
        for (key, value) in source.source.tree().root().fields() {
            let is_type = ["kind", "apiVersion"].iter().any(|name| name.eq_ignore_ascii_case(key));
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
                    "{}: an unknown top-level key is left out, as the target has another value for it",
                    source.location(line)
                ));
            }
        }
    }
}

/// Whether `written` says something that is neither in what the model `read` of it, nor `there`.
fn has_more(written: &Value, read: &Value, there: &Value) -> bool {
    match written {
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| has_more(value, &read[key], &there[key]))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .any(|(at, item)| read.is_null() && has_more(item, read, &there[at])),
        Value::Null | Value::Bool(false) => false,
        _ => read.is_null() && written != "" && written != there,
    }
}
