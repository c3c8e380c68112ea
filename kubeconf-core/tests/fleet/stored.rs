//! A folder that commit a507298 filled still opens, and nothing in it is issued again.
//!
//! `stored-1.json` has each file of /srv/fleet as that commit left it, with a real cfssl as the
//! remote signer. Its keys were made for this test and are trusted by nothing.

use std::collections::BTreeMap;

use kubeconf_core::fleet::{Action, Inventory, Observed, Options};
use kubeconf_core::{FaultCode, Result};

const NEXT_DAY: &str = "2027-01-03T00:00:00Z";

/// The changes that the stored inventory, after `edit`, asks of the stored folder at `now`.
fn changes(edit: (&str, &str), now: &str) -> Result<Vec<(Action, String)>> {
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("stored-1.json")).unwrap();
    let mut observed = Observed::empty("/srv/fleet/out");
    for (path, contents) in &files {
        let mode = if path == "out/ca/created.pem" { 0o644 } else { 0o600 };
        observed = match path.strip_prefix("out/") {
            Some(".kubeconf-state.json") => observed.with_state(contents)?,
            Some(file) => observed.with_file(file, contents.as_str(), 0, 0, mode),
            None => observed.with_input(format!("/srv/fleet/{path}"), contents.as_str()),
        };
    }
    let text = files["inventory.yaml"].replace(edit.0, edit.1);
    let options = Options::default().prune(true);
    let plan =
        Inventory::parse(text, "/srv/fleet")?.plan(&observed, &options, now.parse().unwrap())?;
    assert_eq!((plan.warnings, plan.failures), (vec![], vec![]));
    let name = |path: &std::path::Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    Ok(plan.changes.iter().map(|change| (change.action, name(&change.path))).collect())
}

#[test]
fn only_a_component_changes_and_it_keeps_its_certificate() {
    let unedited = changes(("", ""), NEXT_DAY).unwrap();
    assert_eq!(unedited, [(Action::Update, "scheduler.kubeconfig".into())]);
    assert_eq!(changes(("scheduler: {}", "scheduler: {embed: true}"), NEXT_DAY).unwrap(), []);
}

#[test]
fn its_certificates_are_renewed_when_they_are_due() {
    let mut due = changes(("", ""), "2027-01-20T00:00:00Z").unwrap();
    due.retain(|(action, file)| *action == Action::Renew && !file.ends_with("-key.pem"));
    assert_eq!(due.len(), 5);
}

#[test]
fn what_its_files_trust_is_guarded_from_the_first_run() {
    for edit in [("issuer: created", "issuer: existing"), ("issuer: existing", "issuer: remote")] {
        assert_eq!(changes(edit, NEXT_DAY).unwrap_err().code(), FaultCode::TrustChange);
    }
}
