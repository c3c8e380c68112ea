//! Issues the certificates and tokens that a plan asks for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::progress::{Counter, Listener, Stage};
use crate::fleet::applying::{Issued, Order};
use crate::fleet::output_folder::observed::placed;
use crate::fleet::parallel::in_parallel;
use crate::host::Cancel;
use crate::{Fault, Result};

/// The new pairs, and why the others could not be had.
pub(super) fn sign(
    orders: &[Order<'_>],
    now: Timestamp,
    listener: Listener<'_>,
) -> (Vec<Issued>, Vec<Fault>) {
    let counter = listener.start(Stage::Signing, orders.len());
    let mut by_remote = BTreeMap::<_, Vec<_>>::new();
    for order in orders.iter().filter(|order| order.issuer.is_remote()) {
        by_remote.entry(order.identity.issuer).or_default().push(order);
    }
    let mut outcomes = Vec::new();
    // Each signer has a thread, so that one that is down does not hold up the others.
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for orders in by_remote.values() {
            threads.push((orders, scope.spawn(|| ask_issuer(orders, &counter, listener.cancel))));
        }
        let local =
            in_parallel(orders, |order| order.sign_locally(now).inspect(|_| counter.advance()));
        for (order, outcome) in orders.iter().zip(local) {
            outcomes.extend(outcome.map(|outcome| (order, outcome)));
        }
        for (orders, thread) in threads {
            let answers = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcomes.extend(orders.iter().copied().zip(answers));
        }
    });

    // Those who fail alike are reported together, under the first one's name.
    let (mut issued, mut failed) = (Vec::new(), BTreeMap::new());
    for (order, outcome) in outcomes {
        match outcome {
            Ok(pair) => issued.push(pair),
            Err(error) => {
                let alike = failed.entry((order.identity.issuer, error.to_string()));
                let (_, _, count) = alike.or_insert((order, error, 0));
                *count += 1;
            }
        }
    }
    let mut failures = Vec::new();
    for (Order { identity, issuer, .. }, error, count) in failed.into_values() {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let (name, kind, user) = (&issuer.name, identity.kind(), &identity.subject.user);
        let context = format!("the issuer {name:?} gave no {kind} for {user:?}{others}: ");
        failures.extend(placed(error, &context, issuer.position));
    }
    (issued, failures)
}

/// `orders` are all of one remote issuer's.
#[cfg(feature = "client")]
fn ask_issuer(
    orders: &[&Order<'_>],
    counter: &Counter<'_>,
    cancel: &Cancel,
) -> Vec<Result<Issued>> {
    use crate::fleet::inventory::Signer;
    use crate::pki::Request;
    use crate::signers::clients::{SignOptions, request_tokens, sign_with_cas};

    let advance = || counter.advance();
    let options = SignOptions::default().cancel(cancel.clone()).on_issued(&advance);
    let mut outcomes = Vec::new();
    match &orders[0].issuer.signer {
        Signer::Tokens(api) => {
            let requests =
                Vec::from_iter(orders.iter().filter_map(|order| order.identity.token.clone()));
            for (order, token) in orders.iter().zip(request_tokens(api, &requests, &options)) {
                outcomes.push(token.map(|token| order.accept_token(&token)));
            }
        }
        Signer::Remote { remote, .. } => {
            let request = |order: &&Order<'_>| {
                let key = order.key()?;
                Ok((Request::new(&order.identity.subject, &key, order.identity.lifetime)?, key))
            };
            let (requests, keys): (Vec<_>, Vec<_>) = match orders.iter().map(request).collect() {
                Ok(made) => made,
                Err(error) => return vec![Err(error); orders.len()],
            };
            let cas = orders[0].ca.certificates.as_deref().unwrap_or_default();
            let chains = sign_with_cas(remote, cas, &requests, &options);
            for ((order, key), chain) in orders.iter().zip(keys).zip(chains) {
                outcomes.push(chain.and_then(|chain| order.accept(&chain, &key)));
            }
        }
        Signer::Local(_) | Signer::Created(_) => {}
    }
    outcomes
}

#[cfg(not(feature = "client"))]
fn ask_issuer(orders: &[&Order<'_>], _: &Counter<'_>, _: &Cancel) -> Vec<Result<Issued>> {
    let fault = Fault::new(crate::FaultCode::NotIssued, "this build has no remote signers");
    vec![Err(fault.remedy("enable kubeconf-core's `client` feature").into()); orders.len()]
}
