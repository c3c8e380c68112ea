//! Files as other tools write them, from the workspace's `tests/read/cases`.
//!
//! A folder's `expected.json` is what kubectl printed. Where kubectl refuses, `case.json` has our code.

use std::fs;
use std::path::{Path, PathBuf};

use kubeconf_core::loading::{Snapshot, View};
use kubeconf_core::{Kubeconfig, LoadingRules, Result};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Case {
    kubeconfig: Vec<String>,
    args: Vec<String>,
    code: Option<String>,
    /// The JSON pointers at which we depart from kubectl, with our values.
    #[serde(default)]
    departures: serde_json::Map<String, Value>,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Adds what is in `folder` to `snapshot`, as if the case's folder `root` were `/`.
fn with_files(snapshot: Snapshot, root: &Path, folder: &Path) -> Snapshot {
    children(folder).fold(snapshot, |snapshot, path| match path.is_dir() {
        true => with_files(snapshot, root, &path),
        false => snapshot.file(path.strip_prefix(root).unwrap(), fs::read(&path).unwrap()),
    })
}

fn view(case: &Case, folder: &Path) -> Result<Kubeconfig> {
    let has = |flag| case.args.iter().any(|argument| argument == flag);
    let context = case.args.iter().find_map(|flag| flag.strip_prefix("--context=")).map(Into::into);
    let mut view = View::default().raw(true).minify(has("--minify")).flatten(has("--flatten"));
    view.context = context;
    let listed = Snapshot::default().variable("KUBECONFIG", case.kubeconfig.join(":"));
    LoadingRules::Default.load_in(with_files(listed, folder, folder))?.view(&view)
}

#[test]
fn each_case_gives_what_kubectl_printed_or_its_code() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/read/cases");
    assert!(children(&cases).count() > 40);
    for folder in children(&cases) {
        let read = |name| fs::read(folder.join(name)).unwrap();
        let case: Case = serde_json::from_slice(&read("case.json")).unwrap();
        let outcome = view(&case, &folder);
        if let Some(code) = case.code {
            let fault = outcome.unwrap_err().faults()[0].clone();
            assert_eq!(fault.code.to_string(), code, "{folder:?}");
            assert!(fault.location.line.is_some() && !fault.keys.is_empty(), "{folder:?}");
            continue;
        }
        let mut expected: Value = serde_json::from_slice(&read("expected.json")).unwrap();
        for (pointer, ours) in case.departures {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            expected.pointer_mut(parent).unwrap()[key] = ours;
        }
        assert_eq!(json!(outcome.unwrap()), expected, "{folder:?}");
    }
}
