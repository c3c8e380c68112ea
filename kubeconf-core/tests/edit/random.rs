//! Any batch of edits can be written into any style. `to_text` reads its result back.

use kubeconf_core::edit::{ClusterFields, ContextFields, Document, UserFields};
use kubeconf_core::{Kubeconfig, text};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{seeded, token};

const TANGLED: &str = "%YAML 1.1
---
x-shared: &shared {server: &url 'https://a', tls-server-name: a}  # é
clusters:
  - name: &a a
    cluster: &cluster
      <<: *shared
      certificate-authority-data: |
        YWJj

  -   # b
    ? name
    : b
    cluster: {proxy-url: *url, server: b, <<: [*cluster, {odd: 1}], }
users: !!seq
- &first
  name: *a
  user: &login
    username: u
    exec: &exec
      apiVersion: client.authentication.k8s.io/v1beta1
      args: &args [a,
        b]
      env:
      - {name: A, value: a}
- <<: *first
  name: b
- {name: c, user: {exec: *exec, as-groups: *args}}
contexts: [name: a,   # one
  {name: b, context: {cluster: *a, user: b}}
  ]
current-context: *a
...
---
later: true";

fn styles() -> Vec<String> {
    let config = Kubeconfig::parse(TANGLED).unwrap();
    let json = [text::to_json(&config).unwrap(), serde_json::to_string(&config).unwrap()];
    let yaml = [TANGLED, "", "{}", "null", "---\n", &config.to_yaml(), config.to_yaml().trim_end()]
        .map(String::from);
    let ends = |text: String| ["\n", "\r\n", "\r"].map(|end| text.replace('\n', end));
    json.into_iter()
        .chain(yaml)
        .chain(std::iter::repeat_n(TANGLED.into(), 6))
        .flat_map(ends)
        .collect()
}

fn apply(document: &mut Document, kind: u8, name: &str, value: &str) -> kubeconf_core::Result<()> {
    let user = |fields: fn(&mut UserFields, &str)| {
        let mut all = UserFields::default();
        fields(&mut all, value);
        all
    };
    match kind {
        0 => document.use_context(name),
        1 => document.rename_context(name, value),
        2 => document.rename_cluster(name, value),
        3 => document.rename_user(name, value),
        4 => document.remove_context(name, true),
        5 => document.remove_cluster(name),
        6 => document.remove_user(name),
        7 => document.set_context(name, &ContextFields::default().namespace(value)),
        8 => document.set_cluster(name, &ClusterFields::default().server(value)),
        9 => document.set_cluster(name, &ClusterFields::default().certificate_authority(value)),
        10 => document.set_credentials(name, &token(value)),
        11 => document
            .set_credentials(name, &user(|fields, value| fields.exec_command = Some(value.into()))),
        12 => document.set_credentials(
            name,
            &user(|fields, value| fields.exec_api_version = Some(value.into())),
        ),
        13 => document.set_credentials(
            name,
            &user(|fields, value| {
                fields.exec_args = Some(value.split(' ').map(Into::into).collect())
            }),
        ),
        _ => document.set_credentials(
            name,
            &user(|fields, value| {
                fields.exec_env = [("A".into(), None), (value.into(), Some(value.into()))].into()
            }),
        ),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_edit_is_refused(
        mut text in select(styles()),
        batches in prop::collection::vec(prop::collection::vec((
            0..15u8,
            select(&["a", "b", "c", "no"][..]),
            select(&["", "a", "b", "c", "no", "b c d", "1e3", "x: #'\"\\\n\u{85}🔑", "<<"][..]),
        ), 1..5), 1..5),
    ) {
        let is_json = |text: &str| serde_json::from_str::<serde_json::Value>(text).is_ok();
        let was_json = text.starts_with('{');
        for batch in batches {
            let mut document = Document::parse(&text).unwrap();
            for (kind, name, value) in batch {
                let before = document.config().clone();
                if apply(&mut document, kind, name, value).is_err() {
                    prop_assert_eq!(document.config(), &before);
                }
            }
            text = document.to_text().map_err(|error| TestCaseError::fail(format!("{error}\n{text}")))?;
            prop_assert_eq!(&Kubeconfig::parse(&text).unwrap(), document.config());
            prop_assert_eq!(document.diff().unwrap().is_empty(), !document.is_changed());
            prop_assert!(!was_json || is_json(&text), "{}", text);
        }
    }
}
