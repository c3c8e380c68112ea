//! The exact text before and after.

use kubeconf_core::edit::{Document, UserFields};
use kubeconf_core::{ErrorKind, Result};

use crate::{edited, token};

#[track_caller]
fn check(change: impl Fn(&mut Document) -> Result<()>, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        assert_eq!(edited(before, &change).to_text().as_deref(), Ok(*after), "{before}");
        if before.contains('\n') {
            let crlf = edited(&before.replace('\n', "\r\n"), &change).to_text();
            assert_eq!(crlf, Ok(after.replace('\n', "\r\n")), "{before}");
        }
    }
}

#[test]
fn a_value_changes_where_it_is() {
    let cases = [
        ("token: old  # note", "token: new  # note"),
        ("token: 'old'", "token: 'new'"),
        ("token:   \"old\"", "token:   \"new\""),
        ("token:", "token: new"),
        ("token: !!str old", "token: new"),
        ("token: |\n      old\n\n    # note", "token: new\n\n    # note"),
        ("token: a\n    token: b", "token: a\n    token: new"),
        ("username: u\n    odd: 1\n    password: p", "odd: 1\n    token: new"),
        ("{\"token\":#note\n    }", "{\"token\": new #note\n    }"),
        ("{as: b}", "{as: b, token: new}"),
        ("{username: u, as: b, password: p}", "{as: b, token: new}"),
        ("{as: }", "{as: , token: new }"),
        ("{as: , username: u}", "{as: , token: new }"),
        ("{as: b, token, }", "{as: b, token: new, }"),
    ];
    let file =
        |body| format!("# é\nusers:\n- name: a\n  user:\n    {body}\nkind: Config\n---\nx: 1\n");
    for (before, after) in cases {
        check(
            |document| document.set_credentials("a", &token("new")),
            &[(&file(before), &file(after))],
        );
    }
}

#[test]
fn lists_grow_in_the_style_around_them() {
    let block = "users:\n- name: a\n  user:\n    token: t\n";
    let cases = [
        ("users: null\n", block),
        ("users: []", block),
        ("users:\n", block),
        ("users: [] # none\nx: 1\n", "users: # none\n- name: a\n  user:\n    token: t\nx: 1\n"),
        ("# new\n", &format!("# new\napiVersion: v1\nkind: Config\n{block}")),
        ("x: |\n  y", &format!("x: |-\n  y\n{block}")),
        ("x: |2\n  y", &format!("x: |-2\n  y\n{block}")),
        ("x: |\n y\n  ", &format!("x: |-\n y\n  \n{block}")),
        ("x: >\n y\n\n  \n\n", &format!("x: >\n y\n\n  \n{block}\n")),
        ("x: |1\n  \n", &format!("x: |1\n  \n{block}")),
        ("x: >", &format!("x: >-\n{block}")),
        ("x: |+\n  y\n\n", &format!("x: |+\n  y\n\n{block}")),
        (
            "users:\n  - name: b\n    # b's\n# next\n",
            "users:\n  - name: b\n    # b's\n  - name: a\n    user:\n      token: t\n# next\n",
        ),
        ("users: [{name: b}]", "users: [{name: b}, {name: a, user: {token: t}}]"),
        (r#"{"users":[]}"#, r#"{"users":[{"name": "a", "user": {"token": "t"}}]}"#),
        (
            "{\n\t\"users\": null\n}\n",
            "{\n\t\"users\": [\n\t\t{\n\t\t\t\"name\": \"a\",\n\t\t\t\"user\": {\n\t\t\t\t\"token\": \"t\"\n\t\t\t}\n\t\t}\n\t]\n}\n",
        ),
    ];
    check(|document| document.set_credentials("a", &token("t")), &cases);
}

#[test]
fn an_entry_takes_only_its_own_lines_with_it() {
    let cases = [
        (
            "users:\n# one\n- name: a # mine\n# two\n- name: b\n",
            "users:\n# one\n# two\n- name: b\n",
        ),
        ("users: # all\n- name: a\nx: 1\n", "users: [] # all\nx: 1\n"),
        ("users:\n- x: |\n    y\n- name: a\n    # a's\n", "users:\n- x: |\n    y\n"),
        ("users:\n- x: |+\n    y\n\n- name: a\n\n\nz: 1\n", "users:\n- x: |+\n    y\n\nz: 1\n"),
        ("users: [{name: a}, {name: b}]", "users: [{name: b}]"),
        ("users: [{name: b}, {name: a}]", "users: [{name: b}]"),
        ("users:\n- name: a\n  x: &x 1\nw: *x\nz: *x\n", "users: []\nw: &x 1\nz: *x\n"),
    ];
    check(|document| document.remove_user("a"), &cases);
}

#[test]
fn aliases_keep_their_value() {
    let before = "users:\n- name: a\n  user: &u\n    token: t\n- name: b\n  user: *u\n- name: c\n  user:\n    <<: *u\n";
    let anchor = "users:\n- name: a\n  user:\n    token: new\n- name: b\n  user: &u\n    token: t\n- name: c\n  user:\n    <<: *u\n";
    check(|document| document.set_credentials("a", &token("new")), &[(before, anchor)]);
    let alias = before.replace("user: *u", "user:\n    token: new");
    check(|document| document.set_credentials("b", &token("new")), &[(before, &alias)]);
    let cleared = format!("{before}    token: null\n");
    check(|document| document.set_credentials("c", &token("")), &[(before, &cleared)]);
}

#[test]
fn an_inherited_setting_of_a_provider_can_be_removed() {
    let file = |config| {
        format!(
            "x: &x {{a: b, c: d}}\nusers:\n- name: a\n  user:\n    auth-provider:\n      config:\n{config}"
        )
    };
    let before = file("        <<: *x\n        e: f # mine\n");
    let after = file("        e: f # mine\n        c: d\n");
    let fields = UserFields::default().auth_provider_arg("a", None);
    check(|document| document.set_credentials("a", &fields), &[(&before, &after)]);
}

#[test]
fn a_plugin_keeps_what_was_not_set() {
    let file = |env| {
        format!("users:\n- name: a\n  user:\n    exec:\n      env:\n{env}      - name: B # mine\n")
    };
    let fields = UserFields::default().exec_env("A", None);
    check(
        |document| document.set_credentials("a", &fields),
        &[(&file("      - name: A\n"), &file(""))],
    );
}

#[test]
fn renames_take_references_and_unknown_fields_along() {
    let file = |a, b| {
        format!(
            "users:\n- {{name: {a}, x: 1}}\n- {{name: {b}, user: {{as: z}}}}\ncontexts:\n- context: {{user: {a}}}\n"
        )
    };
    let swap = |document: &mut Document| {
        [("a", "c"), ("b", "a"), ("c", "b")]
            .iter()
            .try_for_each(|(old, new)| document.rename_user(old, new))
    };
    check(swap, &[(&file("a", "b"), &file("b", "a"))]);
}

#[test]
fn the_encoding_stays() {
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let file = |name| encode(format!("\u{feff}# 🔑\r\ncontexts:\r\n- name: {name}"));
        let mut document = Document::parse(file("a")).unwrap();
        document.rename_context("a", "no").unwrap();
        assert_eq!(document.to_bytes().unwrap(), file("\"no\""));
    }
}

#[test]
fn a_key_is_found_by_what_it_means() {
    // The second key is base64, and so is not `contexts`.
    let text = "contexts: [{name: a}, {name: b}]\n!!binary contexts: [x]\n";
    let renamed = edited(text, |document| document.rename_context("b", "c")).to_text().unwrap();
    assert_eq!(renamed, text.replace("name: b", "name: c"));
}

#[test]
fn a_result_that_would_mean_something_else_is_refused() {
    // Without the entry between them, the comment would become a line of the scalar.
    let text = "users:\n- name: a\n  x: |\n    y\n- name: b\n\n    # note\n";
    let error = edited(text, |document| document.remove_user("b")).to_bytes().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    // kubectl ignores what follows the null, but would not after a mapping.
    let error =
        edited("~ # a\n# b\n  \"c\": d", |document| document.set_credentials("a", &token("t")))
            .to_bytes();
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Invalid);
    // kubectl takes `b` for a key, though it does not start its line.
    let text = "    a: [\n    x\n  ]b:\n   y\n";
    let error =
        edited(text, |document| document.set_credentials("a", &token("t"))).to_bytes().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
}

#[cfg(feature = "host")]
#[test]
fn an_editor_holds_the_lock_until_it_is_dropped_on_any_thread() {
    use kubeconf_core::host::{EditOptions, Editor};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config");
    let at_once = || EditOptions::default().lock_timeout(Default::default());
    let first = Editor::open(&path, at_once()).unwrap();
    assert_eq!(Editor::open(&path, at_once()).err().unwrap().kind(), ErrorKind::Locked);
    std::thread::spawn(move || drop(first)).join().unwrap();

    let mut second = Editor::open(&path, at_once()).unwrap();
    second.document_mut().set_credentials("a", &token("t")).unwrap();
    std::fs::write(&path, "# by a program that takes no lock").unwrap();
    assert_eq!(second.commit().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
