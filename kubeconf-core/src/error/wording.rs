//! Messages for a program whose users type flags.
//!
//! Every message is written once, for a caller of the library: "pass `adopt`". A program with flags
//! rewords it on the way out, to "pass --adopt". Only the whole phrases below change, since a name
//! alone may be a key of a file, or something that a plugin said.

/// Advice that differs by more than a name: as the library gives it, and with flags.
const ADVICE: &[(&str, &str)] = &[
    ("KUBECONFIG, or pass its path", "KUBECONFIG, or with --kubeconfig"),
    ("KUBECONFIG, name a file, or give `server`", "KUBECONFIG, or pass --kubeconfig or --server"),
    ("set current-context, or give `context`", "choose one with `use-context` or --context"),
    ("set it, or name a context", "choose one with `use-context`"),
    ("say that it is `trusted`", "leave out --untrusted"),
    ("again from a raw view", "again with `view --raw`"),
    (
        "only with the `client` feature, and in a trusted file that `load` has read",
        "only in a trusted file",
    ),
    ("or pass raw bytes", "or add --set-raw-bytes"),
    ("use `set_credentials`", "use `set-credentials`"),
    ("such as a raw, minified view", "such as `view --minify --raw` prints"),
    ("give it a `cluster`", "give it one with `set-context --cluster`"),
    ("give it a `user`", "give it one with `set-context --user`"),
    ("merge with `overwrite` and the `name`", "merge with --overwrite --name"),
];

/// Phrases in which each name in backticks is a flag.
const WITH_SETTINGS: &[&str] = &[
    // Reading.
    "by name with `cluster`",
    "by name with `user`",
    "add `raw` to get it",
    "leave out `dir`",
    "pass the file as `kubeconfig`",
    // Editing and merging.
    "give `auth_provider`",
    "give `exec_command`",
    "`embed_certs` has nothing",
    "give `certificate_authority`",
    "give `client_certificate` or `client_key`",
    "`name` needs one context",
    "`server` needs one cluster",
    "say with `name` which context",
    "leave out `overwrite`",
    "with `overwrite`",
    // Generating.
    "`lifetime` has no unit",
    "`renew_before` has no unit",
    "`context` needs an admin's",
    "`service_account` needs an admin's",
    "`via` gets a new credential",
    "name it with `via`",
    "give `via`",
    "give `ca_cert` too",
    "give `ca_key` too",
    "give `client_certificate` too",
    "give `client_key` too",
    "give `server` if it is not",
    "give `user` for a person, or `service_account`",
    "give either `service_account`, or `user`",
    "so use `service_account`",
    "the API server's address as `server`",
    "the cluster's CA as `certificate_authority`",
    "the proxy to use as `proxy_url`",
    // Fleets.
    "pass `adopt`",
    "with `adopt` and `rotate_keys`",
    "with `adopt`",
    "pass `no_owner`",
    "pass `offline`",
    "pass `out`",
    "pass `rotate_keys`",
    "`rotate_key` names",
    "with `prune` and `max_delete`",
    "with `prune`",
    "and `max_delete` allows",
    "give `max_delete`",
    "through `cfssl`",
];

/// A message or a warning of this crate, with its settings named as flags.
pub fn with_flags(message: &str) -> String {
    let mut message = message.to_owned();
    for (advice, reworded) in ADVICE {
        if message.contains(advice) {
            message = message.replace(advice, reworded);
        }
    }
    for phrase in WITH_SETTINGS {
        if message.contains(phrase) {
            message = message.replace(phrase, &spell_as_flags(phrase));
        }
    }
    message
}

/// Turns "give `max_delete`" into "give --max-delete".
fn spell_as_flags(phrase: &str) -> String {
    let mut spelled = String::new();
    for (index, part) in phrase.split('`').enumerate() {
        let is_name = index % 2 == 1;
        if is_name {
            spelled += "--";
            spelled += &part.replace('_', "-");
        } else {
            spelled += part;
        }
    }
    spelled
}
