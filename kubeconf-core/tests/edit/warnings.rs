//! An edit says what it leaves unusable.

use kubeconf_core::edit::{ContextFields, Document, Edit, UserFields};

use crate::{edited, token};

const CONFIG: &str = "
clusters: [{name: c, cluster: {server: 'https://east'}}]
users: [{name: u, user: {client-certificate: a.crt, client-key: a.key}}]
contexts: [{name: x, context: {cluster: c, user: u}}, {name: overlay, context: {cluster: elsewhere}}]
current-context: x";

fn warnings(change: impl FnOnce(&mut Document) -> kubeconf_core::Result<()>) -> usize {
    edited(CONFIG, change).warnings().len()
}

#[test]
fn a_context_that_cannot_work() {
    let set = |name, values: [Option<&str>; 3]| {
        let mut fields = ContextFields::default();
        [fields.cluster, fields.user, fields.namespace] = values.map(|value| value.map(Into::into));
        warnings(|document| document.set_context(name, &fields))
    };
    assert_eq!(set("x", [Some("typo"), Some("typo"), Some("Not Valid")]), 3);
    assert_eq!(set("new", [None, None, None]), 1);
    assert_eq!(set("new", [Some("c"), Some("u"), Some("web")]), 0);
    assert_eq!(set("overlay", [None, None, Some("web")]), 0);
    assert_eq!(warnings(|document| document.remove_cluster("c")), 1);
    assert_eq!(warnings(|document| document.remove_context("x", true)), 1);
    assert_eq!(warnings(|document| document.rename_user("u", "v")), 0);
}

#[test]
fn a_user_that_cannot_work_as_it_was_set() {
    assert_eq!(warnings(|document| document.set_credentials("u", &token("outranked"))), 1);
    assert_eq!(warnings(|document| document.set_credentials("new", &token("alone"))), 0);
    let plugin = |command: Option<&str>| {
        let mut fields =
            UserFields::default().exec_api_version("client.authentication.k8s.io/v1beta1");
        fields.exec_command = command.map(Into::into);
        fields
    };
    assert_eq!(warnings(|document| document.set_credentials("new", &plugin(Some("login")))), 0);
    assert_eq!(warnings(|document| document.set_credentials("new", &plugin(Some("")))), 1);
    let edit = Edit::SetCredentials("new".into(), plugin(None));
    assert_eq!(edit.apply(&mut [Document::parse(CONFIG).unwrap()], 0).unwrap().len(), 1);
}

#[test]
#[cfg(feature = "host")]
fn an_edit_of_a_file_gives_its_warnings_or_the_callers_error() {
    use kubeconf_core::host::{EditOptions, edit_with};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config");
    std::fs::write(&path, CONFIG).unwrap();
    let failed = edit_with(&path, EditOptions::default(), |document| {
        document.remove_user("u")?;
        Ok::<u16, Box<dyn std::error::Error>>("no port".parse()?)
    });
    assert!(failed.unwrap_err().is::<std::num::ParseIntError>());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), CONFIG);

    let (_, outcome) =
        edit_with(&path, EditOptions::default(), |document| document.remove_user("u")).unwrap();
    assert_eq!(
        outcome.warnings,
        [r#"the context "x" refers to the user "u", which is not defined"#]
    );
}
