//! Whether a chain keeps to its CAs' certificate policies (RFC 5280, section 6.1).
//!
//! Like Go, we ask for no policy ourselves. So it matters only whether any is left at the end of the
//! chain, and the RFC's tree comes down to its deepest level.

use std::collections::HashSet;

use const_oid::db::rfc5280::ANY_POLICY;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::ParsedExtension;

use crate::pki::certificate::x509;

const ANY: &[u8] = ANY_POLICY.as_bytes();

/// What one certificate says. Each number is how many certificates may follow before a rule applies.
#[derive(Default)]
struct Terms<'a> {
    policies: HashSet<&'a [u8]>,
    /// Policies of the issuer, and what the subject calls each.
    mappings: Vec<(&'a [u8], &'a [u8])>,
    until_required: Option<u32>,
    until_no_mapping: Option<u32>,
    until_no_any: Option<u32>,
}

impl<'a> Terms<'a> {
    fn of(certificate: &'a X509Certificate<'_>) -> Self {
        let mut terms = Self::default();
        for extension in x509::extensions(certificate) {
            match extension.parsed_extension() {
                ParsedExtension::CertificatePolicies(list) => {
                    terms.policies = list.iter().map(|one| one.policy_id.as_bytes()).collect();
                }
                ParsedExtension::PolicyMappings(list) => {
                    for pair in &list.mappings {
                        let (from, to) = (&pair.issuer_domain_policy, &pair.subject_domain_policy);
                        terms.mappings.push((from.as_bytes(), to.as_bytes()));
                    }
                }
                ParsedExtension::PolicyConstraints(constraints) => {
                    terms.until_required = constraints.require_explicit_policy;
                    terms.until_no_mapping = constraints.inhibit_policy_mapping;
                }
                ParsedExtension::InhibitAnyPolicy(any) => terms.until_no_any = Some(any.skip_certs),
                _ => {}
            }
        }
        terms
    }

    /// The policies that hold for this certificate, given those that its issuer `allows`.
    fn valid(&self, allows: &HashSet<&'a [u8]>, any_counts: bool) -> HashSet<&'a [u8]> {
        let mut valid = self.policies.clone();
        valid.retain(|policy| *policy != ANY && (allows.contains(policy) || allows.contains(ANY)));
        if any_counts && self.policies.contains(ANY) {
            valid.extend(allows);
        }
        valid
    }
}

/// `cas` go up from the server's certificate, and leave out the trusted one, whose terms Go ignores.
pub(super) fn are_met(server: &X509Certificate<'_>, cas: &[X509Certificate<'_>]) -> bool {
    let mut allowed = HashSet::from([ANY]);
    let [mut until_required, mut until_no_mapping, mut until_no_any] = [u32::MAX; 3];
    for ca in cas.iter().rev() {
        let terms = Terms::of(ca);
        // A CA's certificate for its own next key does not count as a step.
        let is_self_issued = ca.subject.as_raw() == ca.issuer.as_raw();
        let valid = terms.valid(&allowed, until_no_any > 0 || is_self_issued);
        allowed = valid.clone();
        for (from, _) in &terms.mappings {
            allowed.remove(from);
        }
        for &(from, to) in terms.mappings.iter().filter(|_| until_no_mapping > 0) {
            if from == ANY || to == ANY {
                return false;
            } else if valid.contains(from) || valid.contains(ANY) {
                allowed.insert(to);
            }
        }
        let next = |left: u32, limit: Option<u32>| {
            left.saturating_sub((!is_self_issued).into()).min(limit.unwrap_or(u32::MAX))
        };
        until_required = next(until_required, terms.until_required);
        until_no_mapping = next(until_no_mapping, terms.until_no_mapping);
        until_no_any = next(until_no_any, terms.until_no_any);
    }
    let terms = Terms::of(server);
    let is_required = until_required <= 1 || terms.until_required == Some(0);
    !is_required || !terms.valid(&allowed, until_no_any > 0).is_empty()
}
