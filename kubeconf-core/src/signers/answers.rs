//! What a remote signer answers, and the checks that the answer has to pass.

use jiff::Timestamp;
use serde_json::Value;

use super::tokens::{Token, TokenRequest};
use crate::pki::{Certificate, Chain, Request};
use crate::text::jwt::Claims;
use crate::{Fault, FaultCode, Result};

/// The chain that a signer gave for `request` as PEM.
pub fn pem_chain(request: &Request, pem: &[u8]) -> Result<Chain> {
    Chain::parse(pem).map_err(|error| {
        request.refusal(&format!("is unreadable: {}", error.faults()[0].message)).into()
    })
}

/// The certificate in Vault's `answer`, with the intermediates that lead to one of `known`.
pub fn vault_chain(answer: &Value, known: &[Certificate]) -> Option<Chain> {
    let data = &answer["data"];
    let parse = |pem: &Value| Certificate::parse(pem.as_str()?).ok();
    let leaf = parse(&data["certificate"])?;
    let cas = data["ca_chain"].as_array().into_iter().flatten().chain([&data["issuing_ca"]]);
    let mut cas = Vec::from_iter(cas.filter_map(parse));
    // A cross-signed CA is offered once for each root, and the issuer's `ca` chooses.
    let is_ours = |offered: &Certificate| known.iter().any(|ca| offered.is_issued_by(ca));
    let ours = Vec::from_iter(
        cas.iter().filter(|offered| is_ours(offered)).map(Certificate::name_and_key),
    );
    cas.retain(|offered| is_ours(offered) || !ours.contains(&offered.name_and_key()));
    Some(Chain::build(leaf, &cas))
}

/// Checks `given` against its request, and completes it from `known`, the CAs that may have signed.
pub fn accept(
    request: &Request,
    given: &Chain,
    known: &[Certificate],
    now: Timestamp,
) -> Result<Chain> {
    request.check(given, now)?;
    let signed_by_ours = |link: &Certificate| known.iter().any(|ca| link.is_issued_by(ca));
    if !known.is_empty() && !given.certificates().iter().any(signed_by_ours) {
        let flaw = format!("is from another CA, {}", given.leaf().issuer());
        return Err(request.refusal(&flaw).remedy("check the signer's settings and `ca`").into());
    }
    let chain = Chain::build(given.leaf().clone(), &[given.certificates(), known].concat());
    if chain != *given {
        request.check(&chain, now)?;
    }
    Ok(chain)
}

/// The token in an API server's `answer` to `request`.
pub fn token(request: &TokenRequest, answer: &Value, now: Timestamp) -> Result<Token, Fault> {
    let status = &answer["status"];
    let refuse =
        |flaw: &str| Fault::new(FaultCode::RequestRefused, format!("the token returned {flaw}"));
    let token = status["token"].as_str();
    let token = token.filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
    let Some((token, claims)) = token.and_then(|token| Some((token, Claims::of(token)?))) else {
        return Err(refuse("is not a JWT").remedy("check that the URL is that of an API server"));
    };
    if claims.text("sub") != Some(&request.user()) {
        return Err(refuse("is for another user"));
    }
    let stated = status["expirationTimestamp"].as_str().and_then(|time| time.parse().ok());
    match stated.into_iter().chain(claims.time("exp")).min() {
        Some(not_after) if not_after > now => Ok(Token { secret: token.into(), not_after }),
        Some(end) => Err(refuse(&format!("expired on {end}")).remedy("check the clocks")),
        None => Err(refuse("has no expiry")),
    }
}
