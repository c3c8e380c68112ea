//! The syntax that Go asks of the names in a certificate.

/// Any visible ASCII will do, in labels that are not empty. So will no name at all.
pub(crate) fn is_domain(name: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_graphic());
    name.is_empty() || name.split('.').all(is_label)
}

/// The parts before and after the `@`. Quoted ones, which Go reads too, are not read.
pub(crate) fn mailbox(address: &str) -> Option<(&str, &str)> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c);
    let is_word = |word: &str| !word.is_empty() && word.chars().all(is_plain);
    let (local, domain) = address.split_once('@')?;
    (local.split('.').all(is_word) && is_domain(domain)).then_some((local, domain))
}

/// The host of a URI without its port, which is empty for one such as a URN. `None` if it is malformed.
pub(crate) fn uri_host(uri: &str) -> Option<&str> {
    if !uri.is_ascii() || uri.contains(|c: char| c.is_ascii_control()) || uri.starts_with(':') {
        return None;
    }
    let Some(rest) = uri.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//")) else {
        return Some("");
    };
    let authority = rest.split(['/', '?', '#']).next()?;
    let address = authority.rsplit('@').next()?;
    let (host, port) = match address.rsplit_once(':') {
        Some(parts) if !address.ends_with(']') => parts,
        _ => (address, ""),
    };
    (is_domain(host) && port.bytes().all(|b| b.is_ascii_digit())).then_some(host)
}
