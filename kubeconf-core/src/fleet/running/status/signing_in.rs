//! The requests of a live status.

use std::panic::resume_unwind;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::contexts::Contexts;
use crate::Result;
use crate::client::checks::sign_in::{SignIn, sign_in_all};
use crate::fleet::inventory::{Issuer, Signer};
use crate::fleet::{Expiry, ExpiryKind, ExpiryState};
use crate::host::Cancel;
use crate::signers::clients::look_up_tokens;
use crate::signers::settings::{Service, Vault, VaultLogin};

/// Signs in with each context, and gives its row. The `rows` of the `issuers`' Vault tokens get Vault's word.
pub(super) fn sign_in(
    contexts: Contexts,
    issuers: &[Issuer],
    rows: &mut [Expiry],
    timeout: Duration,
    cancel: &Cancel,
) -> Result<Vec<Expiry>> {
    let tokens = Vec::from_iter(issuers.iter().filter_map(vault_token));
    let (outcomes, lookups) = std::thread::scope(|scope| {
        let look_up = || look_up_tokens(&tokens, timeout, cancel);
        let lookups = (!tokens.is_empty()).then(|| scope.spawn(look_up));
        let outcomes = sign_in_all(&contexts.targets, timeout, cancel);
        let lookups =
            lookups.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
        (outcomes, lookups)
    });

    for ((_, file), lookup) in tokens.iter().zip(lookups.transpose()?.unwrap_or_default()) {
        let is_its_row = |row: &&mut Expiry| row.kind == ExpiryKind::Token && row.path == *file;
        for row in rows.iter_mut().filter(is_its_row).filter(|row| !row.state.is_failure()) {
            match &lookup {
                Ok(dates) => row.set_dates(dates.start, dates.end, Timestamp::now()),
                Err(error) => judge(row, &SignIn::failed(error.clone().into_first())),
            }
        }
    }
    let (outcomes, mut tried) = (outcomes?, Vec::new());
    for (mut row, place) in contexts.rows {
        if let Some(place) = place {
            judge(&mut row, &outcomes[place]);
        }
        tried.push(row);
    }
    Ok(tried)
}

/// An AppRole is left out, since each login may spend a use of its secret ID.
fn vault_token(issuer: &Issuer) -> Option<(&Vault, &Path)> {
    let Signer::Remote { remote, .. } = &issuer.signer else { return None };
    match &remote.service {
        Service::Vault(vault @ Vault { login: VaultLogin::TokenFile(file), .. }) => {
            Some((vault, file))
        }
        _ => None,
    }
}

fn judge(row: &mut Expiry, outcome: &SignIn) {
    let (state, fault) = match outcome {
        SignIn::Accepted => return,
        SignIn::Rejected(fault) => (ExpiryState::Rejected, fault),
        SignIn::Unreachable(fault) => (ExpiryState::Unreachable, fault),
    };
    (row.state, row.reason) = (state, Some(fault.to_string()));
}
