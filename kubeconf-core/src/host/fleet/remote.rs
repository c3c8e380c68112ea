//! Certificates from remote signers.

use super::progress::Counter;
use crate::fleet::batch::Order;
use crate::fleet::sources::Pair;
use crate::{ErrorKind, Fault, Result};

pub(super) fn sign(orders: &[&Order<'_>], _: &Counter<'_>) -> Vec<Result<Pair>> {
    vec![
        Err(Fault::new(ErrorKind::Signer, "this build has no remote signers").into());
        orders.len()
    ]
}
