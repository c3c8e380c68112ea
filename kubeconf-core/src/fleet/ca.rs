//! What is known of an issuer's CA.

use super::output_folder::state::digest;
use crate::pki::{Authority, Certificate, Chain};

pub(crate) struct Ca {
    /// `None` for a remote CA, and one that is yet to be created.
    pub authority: Option<Authority>,
    /// Those that may sign; `None` for a remote CA that the inventory does not name.
    pub certificates: Option<Vec<Certificate>>,
    /// Changes when certificates should be issued again.
    pub digest: String,
}

impl Ca {
    pub fn local(authority: Authority) -> Self {
        let own = authority.certificate();
        let digest =
            digest([own].into_iter().chain(authority.intermediates()).map(Certificate::der));
        Self { certificates: Some(vec![own.clone()]), digest, authority: Some(authority) }
    }

    pub fn to_create() -> Self {
        Self { authority: None, certificates: Some(vec![]), digest: String::new() }
    }

    /// Whether this CA signed `chain`; `None` if that cannot be told.
    pub fn signed(&self, chain: &Chain) -> Option<bool> {
        let path = chain.certificates();
        let links = path.windows(2).take_while(|pair| pair[0].is_issued_by(&pair[1])).count();
        // A local issuer signs directly; a remote one may be named by a CA further up.
        let candidates = &path[..if self.authority.is_some() { 1 } else { links + 1 }];
        let cas = self.certificates.as_ref()?;
        Some(candidates.iter().any(|certificate| cas.iter().any(|ca| certificate.is_issued_by(ca))))
    }
}

/// Whether `new` claims the CA of `old`, and leads to a root through the same intermediates.
pub(crate) fn has_same_cas(old: &Chain, new: &Chain) -> bool {
    new.has_issuer_of(old.leaf()) && new.certificates()[1..] == old.certificates()[1..]
}
