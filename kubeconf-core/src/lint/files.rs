//! Reading each kubeconfig, and what is wrong with it as a document.

use std::collections::HashSet;
use std::path::Path;

use super::report::Findings;
use super::{Code, keys, permissions};
use crate::loading::Environment;
use crate::loading::explaining::near_misses;
use crate::text::yaml::{Dialect, Tree};
use crate::{Fault, Kubeconfig, LoadingRules, Location, Result, text};

pub(super) struct Files {
    /// The kubeconfigs that parse, in the order in which they are merged.
    pub configs: Vec<Kubeconfig>,
    /// Whether every file that exists is among them.
    pub are_complete: bool,
}

pub(super) fn read(
    rules: &LoadingRules,
    environment: &dyn Environment,
    findings: &mut Findings,
) -> Files {
    let mut files = Files { configs: Vec::new(), are_complete: true };
    let mut seen = HashSet::new();
    rules.read_each(&rules.files_in(environment), environment, |file, bytes| {
        // `KUBECONFIG` may spell one path in two ways.
        if file.is_some_and(|file| !seen.insert(file.to_owned())) {
            return;
        }
        let code = if bytes.is_ok() { Code::ParseError } else { Code::UnreadableConfig };
        let bytes = bytes.as_deref().map_err(Clone::clone);
        let contents = *bytes.as_ref().unwrap_or(&&[][..]);
        let parsed = bytes.and_then(|bytes| parse(file, bytes, findings));
        if let Some(file) = file {
            permissions::check(file, contents, parsed.as_ref().ok(), environment, findings);
        }
        match (parsed, file) {
            (Ok(config), Some(file)) => files.configs.push(config.with_file(file)),
            (Ok(config), None) => files.configs.push(config),
            (Err(error), _) => {
                files.are_complete = false;
                error.into_iter().for_each(|fault| findings.add(code, placed(fault, file)));
            }
        }
    });

    for written in rules.files_in(environment) {
        let file = environment.absolute(&written);
        if seen.insert(file.clone()) {
            let fault = near_misses::misspelled(&written, environment).unwrap_or_else(|| {
                Fault::invalid("the file does not exist, and is passed over")
                    .remedy("check the path")
            });
            findings.add(Code::SkippedConfig, placed(fault, Some(&file)));
        }
    }
    let mangled: Vec<_> =
        files.configs.iter().filter_map(|config| config.origin.why_useless()).collect();
    files.are_complete &= mangled.is_empty();
    mangled.into_iter().for_each(|fault| findings.add(Code::EmptyConfig, fault));
    if files.are_complete && files.configs.iter().all(is_empty) {
        let location = files.configs.first().map(|config| config.origin.location());
        let fault = Fault::invalid("there is no cluster, user or context")
            .at(location.unwrap_or_default())
            .remedy("name a kubeconfig, or set KUBECONFIG");
        findings.add(Code::EmptyConfig, fault);
    }
    files
}

fn parse(file: Option<&Path>, bytes: &[u8], findings: &mut Findings) -> Result<Kubeconfig> {
    let text = text::decode(bytes)?;
    let tree = Tree::parse(&text, Dialect::Kubectl)?;
    note_plugin_lines(&tree, file, findings);
    let mut add = |code, fault| findings.add(code, placed(fault, file));
    tree.repeated_keys().for_each(|fault| add(Code::RepeatedKey, fault));
    if let Some(line) = tree.later_document {
        let fault = Fault::invalid("only the first YAML document is read, and this is a later one")
            .at(line)
            .remedy("save each as a file, and join them with `kubeconf merge`");
        add(Code::IgnoredDocument, fault);
    }
    let decoded = Kubeconfig::from_tree(&tree)?;
    // An alias brings one written key to many places.
    let mut seen = HashSet::new();
    for unknown in
        decoded.unknown_keys.iter().filter(|unknown| seen.insert((unknown.line, &unknown.key)))
    {
        add(Code::UnknownKey, keys::fault(unknown));
    }
    decoded.lenient()
}

/// The model has the lines of an entry's own keys only.
fn note_plugin_lines(tree: &Tree<'_>, file: Option<&Path>, findings: &mut Findings) {
    let items = tree.root().get("users").into_iter().flat_map(|users| users.items());
    let settings = items.filter_map(|item| item.get("user")).flat_map(|user| user.entries());
    for (key, plugin) in settings.filter(|(key, _)| key.text() == Some("exec")) {
        let location = Location { file: file.map(Into::into), ..key.line().into() };
        for (key, _) in plugin.entries() {
            let name = key.text().unwrap_or_default().into();
            findings.plugin_lines.insert((location.clone(), name), key.line());
        }
    }
}

fn placed(mut fault: Fault, file: Option<&Path>) -> Fault {
    let is_shown =
        |file: &&Path| text::check_path(file).is_ok() && !text::has_secret(&file.to_string_lossy());
    fault.location.file = file.filter(is_shown).map(Into::into);
    fault
}

fn is_empty(config: &Kubeconfig) -> bool {
    config.clusters.is_empty() && config.users.is_empty() && config.contexts.is_empty()
}
