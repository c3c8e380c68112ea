//! Nothing that an untrusted kubeconfig names is opened, and a snapshot never reaches the host.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use kubeconf_core::loading::{Environment, Snapshot, View};
use kubeconf_core::{FaultCode, LoadingRules, Overrides, Result};
use serde_json::json;

use crate::{config, fault, in_pod};

/// Fails the test if anything but `/config` is so much as looked for.
#[derive(Clone)]
struct Watched(String);

impl Environment for Watched {
    fn variable(&self, name: &str) -> Option<OsString> {
        panic!("${name} was read")
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        assert_eq!(path, "/config");
        Ok(self.0.clone().into())
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}

/// A cluster's fields, a user's fields, and the key that reaches into the machine.
const REFERENCES: [(&str, &str, &str); 7] = [
    ("certificate-authority: /host", "", "certificate-authority"),
    ("", "client-certificate: /host, client-key-data: aw==", "client-certificate"),
    ("", "client-certificate-data: Yw==, client-key: /host", "client-key"),
    ("", "token: x, tokenFile: /host", "tokenFile"),
    ("", "exec: {command: /host, apiVersion: client.authentication.k8s.io/v1beta1}", "exec"),
    ("", "token: x, exec: {command: sh}", "exec"),
    (
        "",
        "auth-provider: {name: oidc, config: {idp-certificate-authority: /host}}",
        "auth-provider",
    ),
];

#[test]
fn resolving_flattening_and_lint_refuse_each_reference_unopened() {
    for (cluster, user, key) in REFERENCES {
        let text = config(cluster, user);
        let keys = match cluster {
            "" => json!(["users", "u", "user", key]),
            _ => json!(["clusters", "c", "cluster", key]),
        };
        let environment = Watched(text.clone());
        for rules in
            [LoadingRules::text(&text), LoadingRules::File("/config".into()).trusted(false)]
        {
            let loaded = rules.load_in(environment.clone()).unwrap();
            let flattened = loaded.view(&View::default().flatten(true));
            for error in [loaded.resolve(&Overrides::new()).unwrap_err(), flattened.unwrap_err()] {
                assert_eq!(fault(&error), (FaultCode::Untrusted, keys.clone()));
            }
            assert!(loaded.view(&View::default()).is_ok());
            #[cfg(feature = "pki")]
            {
                use kubeconf_core::lint::{Code, check};
                let found = check(&rules, &environment, &Default::default()).findings;
                assert_eq!(
                    found.iter().filter(|finding| finding.code == Code::UntrustedReference).count(),
                    1
                );
            }
        }
    }
}

#[test]
fn overrides_stay_trusted_and_replace_what_would_be_refused() {
    let rules = LoadingRules::text(config("certificate-authority: /host", "tokenFile: /host"));
    let loaded = rules.load_in(Snapshot::default().file("/mine", "mine")).unwrap();
    let overrides = Overrides::new().token_file("/mine");
    assert_eq!(loaded.resolve(&overrides).unwrap_err().code(), FaultCode::Untrusted);
    let target = loaded.resolve(&overrides.certificate_authority("/mine")).unwrap();
    assert_eq!(target.token().unwrap().expose(), "mine");
}

#[test]
fn there_is_no_falling_back_to_the_pod_or_a_variable() {
    let pod = in_pod(Snapshot::default());
    for environment in [pod.clone(), Snapshot::default().variable("KUBERNETES_MASTER", "https://m")]
    {
        let resolve =
            |rules: LoadingRules| rules.load_in(environment.clone())?.resolve(&Overrides::new());
        assert_eq!(resolve(LoadingRules::text("")).unwrap_err().code(), FaultCode::NoConfiguration);
        assert!(resolve(LoadingRules::text("").trusted(true)).is_ok());
    }
    let loaded = LoadingRules::text("").load_in(pod).unwrap();
    assert_eq!(loaded.resolve(&Overrides::new().server("https://a")).unwrap().namespace, "default");
}

#[cfg(feature = "host")]
#[test]
fn a_target_from_a_snapshot_reads_no_real_file_and_runs_no_plugin() {
    let folder = tempfile::TempDir::new().unwrap();
    let (file, ran) = (folder.path().join("file"), folder.path().join("ran"));
    std::fs::write(&file, "real").unwrap();
    let credential = |user: String, snapshot| {
        let loaded = LoadingRules::text(config("", &user)).trusted(true).load_in(snapshot)?;
        let credentials = loaded.resolve(&Overrides::new())?.credentials();
        credentials.get().and_then(|_| credentials.get())
    };
    let fallback = credential(format!("token: x, tokenFile: {file:?}"), Snapshot::default());
    assert_eq!(fallback.unwrap().token.unwrap().expose(), "x");
    let pair = format!("client-certificate: {file:?}, client-key: {file:?}");
    let (_, key) = credential(pair, Snapshot::default().file(&file, "held"))
        .unwrap()
        .certificate_and_key
        .unwrap();
    assert_eq!(key.expose(), b"held");
    let plugin = format!(
        "exec: {{command: touch, args: [{ran:?}], apiVersion: client.authentication.k8s.io/v1beta1}}"
    );
    assert_eq!(
        credential(plugin, Snapshot::default()).unwrap_err().code(),
        FaultCode::PluginFailed
    );
    assert!(!ran.exists());
}

#[test]
fn a_refusal_shows_no_line_that_yaml_joined_to_a_name() {
    let text = "users:\n- name: me\n    token:zqxj\n  user: {tokenFile: /host}";
    let loaded = LoadingRules::text(text).load_in(Snapshot::default()).unwrap();
    let resolved = loaded.resolve(&Overrides::new().server("https://a").user("me token:zqxj"));
    let flattened = loaded.view(&View::default().flatten(true));
    for error in [resolved.unwrap_err(), flattened.unwrap_err()] {
        assert_eq!(error.code(), FaultCode::Untrusted);
        assert!(!format!("{error:?}").contains("zqxj"), "{error:?}");
    }
}

#[cfg(feature = "client")]
#[test]
fn a_target_from_a_snapshot_takes_its_proxy_from_there() {
    let snapshot = Snapshot::default().variable("HTTPS_PROXY", "http://proxy.test:3128");
    let loaded = LoadingRules::text(config("", "")).load_in(snapshot).unwrap();
    let settings = loaded.resolve(&Overrides::new()).unwrap().client_config().unwrap();
    assert_eq!(settings.proxy_url.as_ref().unwrap().host(), Some("proxy.test"));
}
