//! What the tests of the signers share.

use std::time::Duration;

use kubeconf_core::Result;
use kubeconf_core::client::signers;
use kubeconf_core::pki::remote::Signer;
use kubeconf_core::pki::{Chain, PrivateKey, Request, Subject};
use serde_json::{Value, json};

use crate::peers::{ApiServer, Scratch};

pub const LIFETIME: Duration = Duration::from_secs(7200);

/// Requests for certificates, all for one key.
#[derive(Clone)]
pub struct Batch {
    pub key: PrivateKey,
    pub requests: Vec<Request>,
}

impl Batch {
    pub fn new(subjects: impl IntoIterator<Item = Subject>) -> Self {
        let key = PrivateKey::generate().unwrap();
        let request = |subject| Request::new(&subject, &key, LIFETIME).unwrap();
        Self { requests: subjects.into_iter().map(request).collect(), key }
    }

    pub fn of(prefix: &str, count: usize) -> Self {
        Self::new(users(prefix, count))
    }

    pub fn sign(&self, signer: &Signer) -> Vec<Result<Chain>> {
        signers::sign(signer, &self.requests, &signers::SignOptions::default())
    }

    /// The user and the sorted groups that the server tells kubectl for `chain`.
    pub fn whoami(&self, api: &ApiServer, chain: &Chain) -> Value {
        let scratch = Scratch::new();
        let pair = scratch.write("pair.pem", chain.to_pem() + self.key.to_pem().expose());
        scratch.config(api.cluster(), json!({"client-certificate": pair, "client-key": pair}));
        let mut user = api.kubectl_whoami(&scratch);
        user["groups"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        json!([user["username"], user["groups"]])
    }
}

pub fn users(prefix: &str, count: usize) -> impl Iterator<Item = Subject> {
    (0..count).map(move |number| Subject::new(format!("{prefix}-{number}"), ["view"]))
}

pub fn lifetime(chain: &Chain) -> i64 {
    chain.leaf().not_after().as_second() - chain.leaf().not_before().as_second()
}
