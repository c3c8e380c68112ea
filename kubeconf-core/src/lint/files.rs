//! Reading each kubeconfig, and what is wrong with it as a document.

use std::collections::HashSet;
use std::path::Path;

use super::Code;
use super::report::Findings;
use crate::loading::Environment;
use crate::yaml::{Dialect, Tree};
use crate::{Fault, Kubeconfig, LoadingRules, Result, text};

pub(super) struct Files {
    /// Those that parse, strongest first.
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
    let mut existing = HashSet::new();
    rules.read_each(environment, |file, bytes| {
        existing.extend(file.map(Path::to_owned));
        let mut add = |code, mut fault: Fault| {
            fault.location.file = file.map(Into::into);
            findings.add(code, fault);
        };
        let code = if bytes.is_ok() { Code::ParseError } else { Code::UnreadableConfig };
        match (bytes.and_then(|bytes| parse(bytes, &mut add)), file) {
            (Ok(config), Some(file)) => files.configs.push(config.with_file(file)),
            (Ok(config), None) => files.configs.push(config),
            (Err(error), _) => {
                files.are_complete = false;
                error.into_iter().for_each(|fault| add(code, fault));
            }
        }
    });

    let listed = rules.files_in(environment);
    for file in listed.iter().map(|file| environment.absolute(file)) {
        if !existing.contains(&file) {
            let fault = Fault::invalid("the file does not exist, and is passed over");
            findings.add(Code::SkippedConfig, fault.at(&*file).remedy("check the path"));
        }
    }
    if files.are_complete && files.configs.iter().all(is_empty) {
        let location = files.configs.first().map(|config| config.origin.location());
        let fault = Fault::invalid("there is no cluster, user or context")
            .at(location.unwrap_or_default())
            .remedy("name a kubeconfig with --kubeconfig or KUBECONFIG");
        findings.add(Code::EmptyConfig, fault);
    }
    files
}

fn parse(bytes: &[u8], add: &mut impl FnMut(Code, Fault)) -> Result<Kubeconfig> {
    let text = text::decode(bytes)?;
    let tree = Tree::parse(&text, Dialect::Kubectl)?;
    if let Some(line) = tree.later_document {
        let fault = Fault::invalid("only the first YAML document is read, and this is a later one")
            .at(line)
            .remedy("save each as a file, and join them with `kubeconf merge`");
        add(Code::IgnoredDocument, fault);
    }
    let decoded = Kubeconfig::from_tree(&tree)?;
    // An alias brings one written key to many places.
    let mut seen = HashSet::new();
    for unknown in decoded.unknown_keys.iter().filter(|it| seen.insert((it.line, &it.key))) {
        add(Code::UnknownKey, unknown.fault());
    }
    decoded.lenient()
}

fn is_empty(config: &Kubeconfig) -> bool {
    config.clusters.is_empty() && config.users.is_empty() && config.contexts.is_empty()
}
