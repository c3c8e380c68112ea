//! Certificates made without kubeconf.

use std::fs;
use std::path::{Path, PathBuf};

use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};

/// The files of a certificate and its key.
#[derive(Clone)]
pub struct Pair {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Pair {
    /// The body of a kubeconfig's user.
    pub fn user(&self) -> Value {
        json!({"client-certificate": self.cert, "client-key": self.key})
    }

    pub fn read(&self) -> [String; 2] {
        [&self.cert, &self.key].map(|file| fs::read_to_string(file).unwrap())
    }
}

/// A CA that keeps `NAME.crt` and `NAME.key`, for itself and what it signs, in one folder.
pub struct Ca {
    pub files: Pair,
    issuer: Issuer<'static, KeyPair>,
}

impl Ca {
    pub fn new(folder: &Path, name: &str) -> Self {
        Self::custom(folder, name, None, |_| {})
    }

    pub fn intermediate(&self, name: &str) -> Self {
        Self::custom(self.folder(), name, Some(self), |_| {})
    }

    pub fn custom(
        folder: &Path,
        name: &str,
        parent: Option<&Self>,
        change: impl FnOnce(&mut CertificateParams),
    ) -> Self {
        let mut fields = named(name, &[]);
        fields.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        change(&mut fields);
        let (files, key) = write(folder, name, &fields, parent);
        Self { files, issuer: Issuer::new(fields, key) }
    }

    pub fn client(&self, user: &str) -> Pair {
        self.custom_client(user, |_| {})
    }

    pub fn custom_client(&self, user: &str, change: impl FnOnce(&mut CertificateParams)) -> Pair {
        let mut fields = named(user, &[]);
        fields.extended_key_usages = vec![ClientAuth];
        change(&mut fields);
        write(self.folder(), user, &fields, Some(self)).0
    }

    pub fn expired_client(&self, user: &str) -> Pair {
        self.custom_client(user, |params| params.not_after = rcgen::date_time_ymd(2001, 1, 1))
    }

    /// A certificate for the loopback addresses and `api.test`.
    pub fn server(&self, name: &str) -> Pair {
        let mut fields = named(name, &["127.0.0.1", "::1", super::SERVER_NAME]);
        fields.extended_key_usages = vec![ServerAuth];
        write(self.folder(), name, &fields, Some(self)).0
    }

    fn folder(&self) -> &Path {
        self.files.cert.parent().unwrap()
    }
}

fn named(name: &str, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<String> = hosts.iter().map(ToString::to_string).collect();
    let mut fields = CertificateParams::new(hosts).unwrap();
    fields.distinguished_name.push(DnType::CommonName, name);
    fields
}

fn write(
    folder: &Path,
    name: &str,
    fields: &CertificateParams,
    by: Option<&Ca>,
) -> (Pair, KeyPair) {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let certificate = match by {
        Some(ca) => fields.signed_by(&key, &ca.issuer),
        None => fields.self_signed(&key),
    };
    let [cert, key_file] = ["crt", "key"].map(|ending| folder.join(name).with_extension(ending));
    fs::write(&cert, certificate.unwrap().pem()).unwrap();
    fs::write(&key_file, key.serialize_pem()).unwrap();
    (Pair { cert, key: key_file }, key)
}
