//! What every signer does with an answer.

use jiff::Timestamp;

use super::SignOptions;
use crate::Result;
use crate::pki::{Certificate, Chain, Request};
use crate::signers::answers;

/// Checks a signer's answer against its request, and completes its chain.
pub(super) struct Accept<'a> {
    /// The CAs that may have signed, if that is known.
    pub cas: Vec<Certificate>,
    pub options: &'a SignOptions<'a>,
}

impl Accept<'_> {
    pub fn answer(&self, request: &Request, pem: &[u8]) -> Result<Chain> {
        self.chain(request, &answers::pem_chain(request, pem)?)
    }

    pub fn chain(&self, request: &Request, given: &Chain) -> Result<Chain> {
        answers::accept(request, given, &self.cas, Timestamp::now())
            .inspect(|_| self.options.note_issued())
    }
}
