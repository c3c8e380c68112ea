//! Many files are loaded by several threads, which must change nothing.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kubeconf_core::loading::{Environment, Snapshot};
use kubeconf_core::{Loaded, LoadingRules, Overrides, Result};

use crate::explanation;

struct Threads(usize, Snapshot);

impl Environment for Threads {
    fn threads(&self) -> usize {
        self.0
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        Environment::variable(&self.1, name)
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.1.read(path)
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.1.absolute(path)
    }

    fn now(&self) -> jiff::Timestamp {
        self.1.now()
    }
}

/// Loads 200 files, of which every tenth is missing.
fn load(threads: usize, text: fn(usize) -> String) -> Result<Loaded> {
    let name = |number| format!("/{number}");
    let present = (0..200).filter(|number| number % 10 != 0);
    let files = present.fold(Snapshot::default(), |files, at| files.file(name(at), text(at)));
    LoadingRules::Files((0..200).map(|at| name(at).into()).collect())
        .load_in(Threads(threads, files))
}

#[test]
fn the_first_file_still_wins_and_the_rest_are_hidden_in_order() {
    let text = |number: usize| {
        let name = number / 60;
        let current = if number > 70 { format!("c{name}") } else { "''".into() };
        format!(
            "current-context: {current}
clusters: [{{name: k{name}, cluster: {{server: 'https://{name}.test'}}}}]
contexts: [{{name: c{name}, context: {{cluster: k{name}, namespace: n{number}}}}}]"
        )
    };
    let alone = load(1, text).unwrap();
    assert_eq!(alone.resolve(&Overrides::new()).unwrap().namespace, "n61");
    for threads in [0, 2, 3, 8] {
        let shared = load(threads, text).unwrap();
        assert_eq!((shared.config(), shared.files()), (alone.config(), alone.files()));
        for context in ["", "c0", "c2", "c3"] {
            let explain = |loaded: &Loaded| {
                explanation(&loaded.resolve(&Overrides::new().context(context)).unwrap())
            };
            assert_eq!(explain(&shared), explain(&alone));
        }
    }
}

#[test]
fn faults_come_in_the_order_of_the_files() {
    let text = |number| if number % 41 == 1 { "users: 1".into() } else { String::new() };
    let [alone, shared] = [1, 4].map(|threads| load(threads, text).unwrap_err());
    assert_eq!(alone.faults().len(), 5);
    assert_eq!(shared.to_string(), alone.to_string());
}
