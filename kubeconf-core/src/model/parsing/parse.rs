//! From text to a kubeconfig.

use std::path::Path;

use super::damage;
use crate::model::Kubeconfig;
use crate::model::config::{TYPE_KEYS, is_type_key};
use crate::text::yaml::{Decoded, Dialect, Tree};
use crate::{Fault, FaultCode, Result, text};

impl Kubeconfig {
    /// Reads YAML or JSON as kubectl does. Unknown fields are kept, and later documents are ignored.
    ///
    /// # Errors
    /// If the text is malformed or past a limit, or a value has the wrong type. Each fault has its line.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        let tree = Tree::parse(&text, Dialect::Kubectl)?;
        let decoded = Self::from_tree(&tree)?;
        let has_unknown_fields = !decoded.unknown_keys.is_empty();
        let mut config = decoded.lenient()?;
        if has_unknown_fields {
            config.keep_unknown_fields(tree.root());
        }
        Ok(config)
    }

    /// Like [`parse`](Self::parse), for the contents of `file`: errors name it, and relative paths start beside it.
    ///
    /// # Errors
    /// The same as for `parse`.
    pub fn parse_file(file: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let file = file.as_ref();
        Ok(Self::parse(bytes).map_err(|error| error.in_file(file))?.with_file(file))
    }

    /// Leaves the unknown fields out, for callers that have the tree and so need no copy of them.
    pub(crate) fn from_tree(tree: &Tree<'_>) -> Result<Decoded<Self>> {
        check_type(tree)?;
        let mut decoded = tree.root().decode::<Self>()?;
        decoded
            .unknown_keys
            .retain(|unknown| !(unknown.is_beside("current-context") && is_type_key(&unknown.key)));
        decoded.value.note_damage(tree, !decoded.unknown_keys.is_empty());
        Ok(decoded)
    }
}

/// kubectl ignores the case of these two keys, and of no others.
fn check_type(tree: &Tree<'_>) -> Result<(), Fault> {
    let root = tree.root();
    for (name, expected) in TYPE_KEYS {
        let stated = root
            .entries()
            .filter(|(key, _)| key.text().is_some_and(|key| key.eq_ignore_ascii_case(name)));
        // Of several spellings, the last in sorted order counts.
        if let Some((key, value)) = stated.max_by_key(|(key, _)| key.text())
            && !value.is_null()
            && !value.text().is_some_and(|text| text.is_empty() || text == expected)
        {
            let cause = match root.get("kind").and_then(|kind| kind.text()) {
                Some("Status") => "it is an API server's error reply".into(),
                Some(kind @ ("Secret" | "ConfigMap" | "ExecCredential" | "List")) => {
                    format!("its kind is {kind}")
                }
                _ => format!("its {name} is not {expected}"),
            };
            let fault =
                Fault::new(FaultCode::Malformed, format!("this is not a kubeconfig: {cause}"))
                    .at(key.line())
                    .under([name])
                    .remedy(format!(
                        "check that this is the right file, which has `{name}: {expected}`"
                    ));
            let mangled = text::mangled::document(tree.text).or_else(|| damage::wrapped(root));
            return Err(mangled
                .or_else(|| text::mangled::near(tree.text, key.line()))
                .unwrap_or(fault));
        }
    }
    Ok(())
}
