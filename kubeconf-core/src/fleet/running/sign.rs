//! Issues the certificates and tokens that a plan asks for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::progress::{Counter, Listener, Stage};
use crate::fleet::applying::{Issued, Order};
use crate::fleet::inventory::Signer;
use crate::fleet::output_folder::observed::placed;
use crate::fleet::parallel::in_parallel;
use crate::host::Cancel;
use crate::pki::Request;
use crate::signers::settings;
use crate::{Fault, Result};

/// The new pairs, and why the others could not be had.
pub(super) fn sign(
    orders: &[Order<'_>],
    now: Timestamp,
    listener: Listener<'_>,
) -> (Vec<Issued>, Vec<Fault>) {
    let counter = listener.start(Stage::Signing, orders.len());
    let mut by_remote = BTreeMap::<_, Vec<_>>::new();
    for order in orders {
        if matches!(order.issuer.signer, Signer::Remote { .. } | Signer::Tokens(_)) {
            by_remote.entry(order.identity.issuer).or_default().push(order);
        }
    }
    // Each signer has a thread, so that one that is down does not hold up the others.
    let outcomes: Vec<(&Order<'_>, Result<Issued>)> = std::thread::scope(|scope| {
        let remotes = by_remote.values().map(|orders| {
            (orders, scope.spawn(|| ask_issuer(orders, &counter, listener.cancel())))
        });
        let remotes: Vec<_> = remotes.collect();
        let local =
            in_parallel(orders, |order| order.sign_locally(now).inspect(|_| counter.advance()));
        let local = orders.iter().zip(local).filter_map(|(order, outcome)| Some((order, outcome?)));
        let remote = remotes.into_iter().flat_map(|(orders, thread)| {
            orders
                .iter()
                .copied()
                .zip(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        local.chain(remote).collect()
    });

    let mut issued = Vec::new();
    let mut failed = BTreeMap::new();
    for (order, outcome) in outcomes {
        match outcome {
            Ok(pair) => issued.push(pair),
            Err(error) => {
                failed
                    .entry((order.identity.issuer, error.to_string()))
                    .or_insert((order, error, 0))
                    .2 += 1
            }
        }
    }
    let failures = failed.into_values().flat_map(|(order, error, count)| {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let (issuer, user) = (order.issuer, &order.identity.subject.user);
        placed(
            error,
            &format!(
                "the issuer {:?} gave no {} for {user:?}{others}: ",
                issuer.name,
                order.identity.kind()
            ),
            issuer.position,
        )
    });
    (issued, failures.collect())
}

/// `orders` are all of one remote issuer's.
fn ask_issuer(
    orders: &[&Order<'_>],
    counter: &Counter<'_>,
    cancel: &Cancel,
) -> Vec<Result<Issued>> {
    match orders.first().map(|order| &order.issuer.signer) {
        Some(Signer::Remote { remote, .. }) => sign_remotely(remote, orders, counter, cancel),
        Some(Signer::Tokens(api)) => {
            let requests = Vec::from_iter(orders.iter().filter_map(|it| it.identity.token.clone()));
            let tokens = request_tokens(api, &requests, || counter.advance(), cancel);
            orders
                .iter()
                .zip(tokens)
                .map(|(order, token)| Ok(order.accept_token(&token?)))
                .collect()
        }
        _ => vec![],
    }
}

fn sign_remotely(
    signer: &settings::Signer,
    orders: &[&Order<'_>],
    counter: &Counter<'_>,
    cancel: &Cancel,
) -> Vec<Result<Issued>> {
    let sign_all = || {
        let request = |order: &&Order<'_>| {
            let key = order.key()?;
            Ok((Request::new(&order.identity.subject, &key, order.identity.lifetime)?, key))
        };
        let (requests, keys): (Vec<_>, Vec<_>) =
            orders.iter().map(request).collect::<Result<_>>()?;
        let cas = orders.first().and_then(|order| order.ca.certificates.as_deref());
        let answers = ask(signer, cas.unwrap_or_default(), &requests, || counter.advance(), cancel);
        let answers = answers.into_iter().zip(keys).zip(orders);
        Ok(answers.map(|((chain, key), order)| order.accept(&chain?, &key)).collect())
    };
    sign_all().unwrap_or_else(|error| vec![Err(error); orders.len()])
}

#[cfg(feature = "client")]
use crate::signers::clients::{request_tokens, sign_with_cas as ask};

#[cfg(not(feature = "client"))]
fn ask(
    _: &settings::Signer,
    _: &[crate::pki::Certificate],
    requests: &[Request],
    _: impl Fn(),
    _: &Cancel,
) -> Vec<Result<crate::pki::Chain>> {
    without_client(requests.len())
}

#[cfg(not(feature = "client"))]
fn request_tokens(
    _: &settings::TokenApi,
    requests: &[settings::TokenRequest],
    _: impl Fn(),
    _: &Cancel,
) -> Vec<Result<settings::Token>> {
    without_client(requests.len())
}

#[cfg(not(feature = "client"))]
fn without_client<T: Clone>(count: usize) -> Vec<Result<T>> {
    let fault = Fault::new(crate::FaultCode::NotIssued, "this build has no remote signers");
    vec![Err(fault.remedy("enable kubeconf-core's `client` feature").into()); count]
}
