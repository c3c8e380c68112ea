//! A certificate with the intermediates that a server needs to verify it.

use jiff::Timestamp;

use super::Certificate;
use crate::Result;

/// What a client presents: its certificate, then any intermediate CAs.
///
/// ```
/// # use kubeconf_core::pki::{Authority, Chain, PrivateKey, Subject};
/// # let now = "2030-01-01T00:00:00Z".parse().unwrap();
/// # let day = std::time::Duration::from_secs(86_400);
/// let ca = Authority::create("example-ca", day, now)?;
/// let issued = ca.issue(&Subject::new("ci", ["view"]), &PrivateKey::generate()?, day, now)?;
/// let chain = Chain::parse(issued.to_pem())?;
/// assert_eq!(chain.leaf().subject().user, "ci");
/// assert_eq!(chain.certificates().len(), 1); // A root is left out.
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Eq)]
pub struct Chain {
    certificates: Vec<Certificate>,
    /// The leaf's CA, even a root, if the chain was built with it.
    issuer: Option<Certificate>,
}

impl PartialEq for Chain {
    fn eq(&self, other: &Self) -> bool {
        self.certificates == other.certificates
    }
}

impl Chain {
    /// The certificates of a PEM file, as they stand.
    ///
    /// # Errors
    ///
    /// As for [`Certificate::parse_all`].
    pub fn parse(pem: impl AsRef<[u8]>) -> Result<Self> {
        Certificate::parse_all(pem).map(|certificates| Self { certificates, issuer: None })
    }

    /// `leaf`, then the way up from it through `cas`. Roots are left out, as servers have their own.
    pub fn build(leaf: Certificate, cas: &[Certificate]) -> Self {
        let above = issuers(&leaf, cas);
        let issuer = above.first().cloned();
        Self { issuer, ..Self::of(leaf, above.into_iter().filter(|ca| !ca.is_root())) }
    }

    pub(super) fn of(leaf: Certificate, above: impl IntoIterator<Item = Certificate>) -> Self {
        Self { certificates: [leaf].into_iter().chain(above).collect(), issuer: None }
    }

    /// Whether the leaf's CA also signed `other`.
    ///
    /// Successive CAs often share a name, and old ones have no key identifier. So the signature
    /// decides where the CA is known.
    pub(crate) fn has_issuer_of(&self, other: &Certificate) -> bool {
        match &self.issuer {
            Some(ca) => other.claims_issuer(ca),
            None => other.has_issuer_of(self.leaf()),
        }
    }

    /// The client's own certificate.
    pub fn leaf(&self) -> &Certificate {
        &self.certificates[0]
    }

    /// Every certificate, the leaf first.
    pub fn certificates(&self) -> &[Certificate] {
        &self.certificates
    }

    /// When the first of them expires.
    pub fn not_after(&self) -> Timestamp {
        self.certificates.iter().map(Certificate::not_after).fold(Timestamp::MAX, Timestamp::min)
    }

    /// The contents of a certificate file.
    pub fn to_pem(&self) -> String {
        self.certificates.iter().map(Certificate::to_pem).collect()
    }
}

/// Real chains have two or three CAs; the bound keeps the search linear, and ends a cycle.
const MAX_ISSUERS: usize = 10;

/// The issuer of `certificate`, that one's issuer and so on, as far as `cas` has them.
pub(super) fn issuers(certificate: &Certificate, cas: &[Certificate]) -> Vec<Certificate> {
    let parent = |child: &&Certificate| {
        let candidates = if child.is_root() { &[] } else { cas };
        candidates.iter().filter(|ca| child.claims_issuer(ca)).max_by_key(|ca| ca.not_after())
    };
    std::iter::successors(Some(certificate), parent).skip(1).take(MAX_ISSUERS).cloned().collect()
}
