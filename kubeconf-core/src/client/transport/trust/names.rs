//! The names in a server's chain, by Go's rules: which hosts they cover, and which a CA may vouch for.

use std::net::IpAddr;

use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName::{self, DNSName, IPAddress, RFC822Name, URI};
use x509_parser::extensions::{GeneralSubtree, NameConstraints, ParsedExtension};

use crate::client::transport::failure::{Failure, Stage};
use crate::pki::certificate::names::{is_domain, mailbox, uri_host};
use crate::pki::certificate::x509;

/// Go's limit on the work for one CA.
const MOST_COMPARISONS: usize = 250_000;
const NAMES_SHOWN: usize = 12;

/// The common name is not among them, since Go no longer looks at it.
pub(crate) fn of<'c, 'a>(certificate: &'c X509Certificate<'a>) -> &'c [GeneralName<'a>] {
    for extension in x509::extensions(certificate) {
        if let ParsedExtension::SubjectAlternativeName(names) = extension.parsed_extension() {
            return &names.general_names;
        }
    }
    &[]
}

pub(super) fn check_host(server: &X509Certificate<'_>, host: &str) -> Result<(), Failure> {
    let wanted = host.parse::<IpAddr>().ok().map(|address| address.to_canonical());
    let is_match = |name: &GeneralName<'_>| match (name, wanted) {
        (IPAddress(bytes), Some(_)) => address(bytes) == wanted,
        (DNSName(pattern), None) => covers(pattern, host),
        _ => false,
    };
    if of(server).iter().any(is_match) {
        return Ok(());
    }
    let hosts = of(server).iter().filter(|name| matches!(name, DNSName(_) | IPAddress(_)));
    let hosts: Vec<_> = hosts.map(describe).collect();
    let (instead, remedy) = if hosts.is_empty() {
        ("since it lists no hosts".into(), "have it issued with subject alternative names")
    } else {
        let more = if hosts.len() > NAMES_SHOWN { " and more" } else { "" };
        let shown = hosts[..hosts.len().min(NAMES_SHOWN)].join(", ");
        (format!("but for {shown}{more}"), "use one of its names, or set tls-server-name")
    };
    let cause = format!("the server's certificate is not valid for name {host:?}, {instead}");
    Err(Failure::new(Stage::Tls, cause).remedy(remedy))
}

/// A wildcard stands for the whole first label.
fn covers(pattern: &str, host: &str) -> bool {
    let bare = host.strip_suffix('.').unwrap_or(host);
    match (pattern.strip_prefix("*."), bare.split_once('.')) {
        (Some(parent), Some((_, rest))) => parent.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(bare) || pattern.eq_ignore_ascii_case(host),
    }
}

/// A name in the certificates `beneath` the CA that its constraints rule out.
pub(super) fn forbidden(
    ca: &X509Certificate<'_>,
    beneath: &[X509Certificate<'_>],
) -> Option<String> {
    let constraints =
        x509::extensions(ca).iter().find_map(|extension| match extension.parsed_extension() {
            ParsedExtension::NameConstraints(constraints) => Some(constraints),
            _ => None,
        })?;
    let mut names = beneath.iter().flat_map(of);
    if names.clone().count() * x509::constrained_names(constraints).count() > MOST_COMPARISONS {
        return Some("too many to check".into());
    }
    names.find(|name| !is_allowed(name, constraints)).map(describe)
}

/// Go holds a name only to the constraints of its own kind, and knows four kinds.
fn is_allowed(name: &GeneralName<'_>, constraints: &NameConstraints<'_>) -> bool {
    let verdicts = |list: &Option<Vec<GeneralSubtree<'_>>>, is_exclusion| -> Vec<bool> {
        let list = list.iter().flatten();
        list.filter_map(|subtree| falls_under(name, &subtree.base, is_exclusion)).collect()
    };
    let is_well_formed = match name {
        DNSName(domain) => is_domain(domain),
        RFC822Name(address) => mailbox(address).is_some(),
        _ => true,
    };
    let permitted = verdicts(&constraints.permitted_subtrees, false);
    is_well_formed
        && !verdicts(&constraints.excluded_subtrees, true).contains(&true)
        && (permitted.is_empty() || permitted.contains(&true))
}

/// `None` if the two are of different kinds.
fn falls_under(name: &GeneralName<'_>, base: &GeneralName<'_>, is_exclusion: bool) -> Option<bool> {
    Some(match (name, base) {
        (DNSName(domain), DNSName(base)) => is_within(domain, base, is_exclusion),
        (IPAddress(address), IPAddress(base)) => {
            let (network, mask) = base.split_at(base.len() / 2);
            let mut bytes = address.iter().zip(network).zip(mask);
            address.len() == network.len() && bytes.all(|((a, b), mask)| a & mask == b & mask)
        }
        (RFC822Name(address), RFC822Name(base)) => {
            let (local, domain) = mailbox(address)?;
            match mailbox(base) {
                Some(only) => local == only.0 && domain.eq_ignore_ascii_case(only.1),
                None => is_within(domain, base, is_exclusion),
            }
        }
        (URI(uri), URI(base)) => {
            let host = uri_host(uri).unwrap_or_default();
            let is_address = host.starts_with('[') || host.parse::<IpAddr>().is_ok();
            // Without a domain to compare, any constraint rules it out.
            if host.is_empty() || is_address {
                is_exclusion
            } else {
                is_within(host, base, is_exclusion)
            }
        }
        _ => return None,
    })
}

/// A `base` with a leading dot has only the names beneath it.
fn is_within(domain: &str, base: &str, is_exclusion: bool) -> bool {
    let parent = base.strip_prefix('.').unwrap_or(base);
    let (labels, wanted) = (domain.split('.').count(), parent.split('.').count());
    let is_deep_enough = labels > wanted || (labels == wanted && parent == base);
    // A wildcard may stand for the excluded name, so Go leaves out that name's first label.
    let is_loose = is_exclusion && domain.starts_with('*') && labels > 1;
    let mut pairs = domain.rsplit('.').zip(parent.rsplit('.')).take(wanted - usize::from(is_loose));
    base.is_empty() || (is_deep_enough && pairs.all(|(a, b)| a.eq_ignore_ascii_case(b)))
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    Some(short.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_canonical())
}

fn describe(name: &GeneralName<'_>) -> String {
    match name {
        DNSName(text) | RFC822Name(text) | URI(text) => format!("{text:?}"),
        IPAddress(bytes) => address(bytes).map(|address| address.to_string()).unwrap_or_default(),
        _ => String::new(),
    }
}
