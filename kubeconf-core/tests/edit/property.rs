//! `set`, `unset` and the deletes. tests/edit/ compares them with kubectl.

use kubeconf_core::FaultCode;
use kubeconf_core::edit::{Document, Edit, PropertyValue};

use crate::edited;

const TEXT: &str = "\
# mine
contexts:
- name: admin.cluster.local
  context: {cluster: a, user: a}  # kept
users:
- name: a
  user:
    note: unknown
    token: 'old'  # renewed daily
    exec: {command: login}
";

#[test]
fn only_the_property_changes() {
    let document = edited(TEXT, |document| {
        document.set("users.a.token", "new\n")?;
        document.unset("users.a.exec")
    });
    let expected = TEXT.replace("old", "new").replace("    exec: {command: login}\n", "");
    assert_eq!(document.to_text().unwrap(), expected);
}

#[test]
fn a_defined_name_may_hold_a_fields_name() {
    let document = edited(TEXT, |document| document.set("contexts.admin.cluster.local.user", "b"));
    assert_eq!(document.to_text().unwrap(), TEXT.replace("user: a}", "user: b}"));
    let document = edited(TEXT, |document| document.unset("contexts.admin.cluster.local"));
    assert!(document.config().contexts.is_empty());
}

#[test]
fn a_field_beats_an_entry_of_the_same_spelling() {
    let text = "contexts: [{name: a, context: {user: u}}, {name: a.user}]";
    let document = edited(text, |document| document.unset("contexts.a.user"));
    assert_eq!(document.config().contexts.len(), 2);
    assert_eq!(document.config().contexts["a"].user, "");
}

#[test]
fn embedded_data_is_base64_unless_it_is_raw() {
    let raw = PropertyValue::Raw(b"\xff\n".to_vec().into());
    for value in [raw, "/wo=".into()] {
        let document = edited("", |document| document.set("users.a.client-key-data", value));
        assert_eq!(document.config().users["a"].client_key_data.expose(), b"\xff\n");
    }
}

#[test]
fn a_mistake_changes_nothing_and_shows_no_value() {
    let cases = [
        ("hunter2", "users.a.token"),
        ("users.a.token=hunter2", "x"),
        ("users.a.token.hunter2", "x"),
        ("users.a.hunter2", "x"),
        ("users.a.tokn", "hunter2"),
        ("users.a.token", "hunter2\nmore"),
        ("users.a.token", ""),
        ("users.a.token", "\n"),
        ("users.a.token", "**********"),
        ("users.a.exec", "hunter2"),
        ("users.a.auth-provider.config.token", "hunter2"),
        ("users.new.client-key-data", "hunter2"),
        ("users..token", "hunter2"),
        ("users", "hunter2"),
        ("clusters.new.disable-compression", "hunter2"),
        ("preferences.hunter2", "true"),
        ("current-context.hunter2", "x"),
    ];
    for (property, value) in cases {
        let mut document = Document::parse(TEXT).unwrap();
        let error = document.set(property, value).unwrap_err();
        assert_eq!(error.code(), FaultCode::InvalidValue, "{property}");
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error:?}");
        assert!(!document.is_changed());
    }
    let mut document = Document::parse(TEXT).unwrap();
    let key = "-----BEGIN PRIVATE KEY-----\nhunter2\n";
    let mut code =
        |edit: Edit| edit.apply(std::slice::from_mut(&mut document), 0).unwrap_err().code();
    assert_eq!(code(Edit::Set("users.a.client-key".into(), key.into())), FaultCode::ContentsAsPath);
    assert_eq!(code(Edit::Unset("users.a.token=hunter2".into())), FaultCode::InvalidValue);
    assert_eq!(code(Edit::Unset("users.b.token".into())), FaultCode::UserNotFound);
}

#[test]
fn several_names_go_together_or_not_at_all() {
    let mut documents = ["users: [{name: a}, {name: b}]", "users: [{name: a}, {name: c}]"]
        .map(|text| Document::parse(text).unwrap());
    let delete = |names: [&str; 3]| Edit::DeleteUsers(names.map(Into::into).into());
    let error = delete(["a", "b", "d"]).apply(&mut documents, 0).unwrap_err();
    assert_eq!(error.code(), FaultCode::UserNotFound);
    assert!(!documents.iter().any(Document::is_changed));
    delete(["a", "c", "a"]).apply(&mut documents, 0).unwrap();
    let left = documents
        .each_ref()
        .map(|document| Vec::from_iter(document.config().users.keys().cloned()));
    assert_eq!(left, [["b"], ["a"]]);
}
