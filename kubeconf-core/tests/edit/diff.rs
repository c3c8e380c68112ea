//! What a dry run shows.

use crate::{edited, token};

#[test]
fn a_changed_secret_is_a_changed_line() {
    let text = "users:\n- name: a\n  user:\n    token: hunter2\n";
    assert_eq!(
        edited(text, |document| document.set_credentials("a", &token("hunter3"))).diff().unwrap(),
        "--- -\n+++ -\n@@ -1,4 +1,4 @@\n users:\n - name: a\n   user:\n-    token: REDACTED\n+    token: REDACTED\n"
    );
}

#[test]
fn no_style_shows_a_secret_in_context() {
    for rest in [
        "users: [{name: a, user: {token: hunter2}}]",
        "users: [{\"user\": {\"password\": \"hunter2\"}}]",
        "users:\n- user: {token: \"x\n    hunter2\"}",
        "users:\n- user:\n    token: | # hunter2\n      hunter2",
        "users: [{user: {token: hunter2, token: x}}]",
        "users: [{user: {token:hunter2}}]",
        "users: [{user: {password: !hunter2 }}]",
        "users: [{user: {exec: {args: [--token, hunter2], env: [{name: A, value: hunter2}]}}}]",
        "users: [{user: {auth-provider: {config: {id-token: hunter2}}}}]",
        "clusters: [{cluster: {server: 'https://me:hunter2@host'}}]",
        "x: &t hunter2\nusers: [{user: {token: *t}}]",
        "name: hunter2",
        "# token: hunter2",
        "---\ntoken: hunter2",
        "---\n'hunter2",
    ] {
        let text = format!("contexts: [{{name: old}}]\n{rest}\n");
        let diff = edited(&text, |document| document.rename_context("old", "new")).diff().unwrap();
        assert!(diff.contains("+contexts: [{name: new}]") && !diff.contains("hunter2"), "{diff}");
        assert_eq!(diff.lines().count(), 4 + text.lines().count().min(4), "{diff}");
    }
}
