//! Whether a file of the inventory has to change, and why.
//!
//! This is decided before anything is signed, so that `apply` reports just what `plan` did.

use super::render;
use super::situation::{Part, Target};
use super::survey::Survey;
use crate::Kubeconfig;
use crate::edit::masked_diff_with;
use crate::fleet::output_folder::observed::Found;
use crate::fleet::output_folder::{access, digest_line};
use crate::fleet::renewal::Verdict;
use crate::fleet::report::difference;
use crate::fleet::report::reason::Reason;
use crate::fleet::{Action, Observed};
use crate::generate::login::renewal::Cause;

pub(super) fn change(survey: &Survey<'_>, file: &str, target: Target) -> Option<(Action, Reason)> {
    let (action, mut reason) = action(survey, file, target)?;
    if matches!(target, Target::Config(_)) && survey.situation.options.diff {
        let new = render::contents(survey, target, file);
        reason.diff = diff(survey.situation.observed, file, &new);
    }
    Some((action, reason))
}

/// How the kubeconfig `file` differs from `new`, with secrets masked and certificates named.
pub(super) fn diff(observed: &Observed, file: &str, new: &[u8]) -> Option<String> {
    let old = observed.contents(file).unwrap_or_default();
    let [old, new] = [digest_line::body(old).unwrap_or(old), new].map(String::from_utf8_lossy);
    let path = observed.folder.join(file);
    Some(masked_diff_with(&old, &new, &path, difference::certificates_in_diff))
        .filter(|diff| !diff.is_empty())
}

fn action(survey: &Survey<'_>, file: &str, target: Target) -> Option<(Action, Reason)> {
    let is_ours = survey.owners.is_ours(file);
    let Some(found) = survey.situation.observed.files.get(file) else {
        let cause = match target {
            _ if is_ours => "it is missing",
            Target::Authority(..) => "the issuer has no CA yet",
            _ => "it is new in the inventory",
        };
        return Some((Action::Create, Reason::of([cause])));
    };
    let mut reason = Reason::default();
    if let Target::Identity(index, part) = target
        && let Verdict::Issue(renewal) = &survey.verdicts[index]
        && (part == Part::Certificate || renewal.kept_key.is_none())
    {
        add_renewal(&mut reason, "", &renewal.reason);
        return Some((Action::Renew, reason));
    }
    if !is_ours {
        reason.add("it is adopted");
    }
    match found {
        Found::File { contents, access } => {
            match target {
                Target::Config(index) => compare(survey, index, contents.expose(), &mut reason),
                Target::Authority(index, _) if is_ours && survey.new_cas.contains(&index) => {
                    reason.add("its creation was interrupted");
                }
                _ => {}
            }
            if is_ours {
                for drift in access::drift(*access, survey.situation.access(target)) {
                    reason.add(drift);
                }
            }
        }
        _ if is_ours => reason.add("it was replaced by a link or another kind of file"),
        _ => {}
    }
    (!reason.is_empty()).then_some((Action::Update, reason))
}

/// Adds each way in which `contents` are not those of the kubeconfig with this `index`.
fn compare(survey: &Survey<'_>, index: usize, contents: &[u8], reason: &mut Reason) {
    let config = &survey.situation.inventory.configs[index];
    let wanted = render::kubeconfig(survey, config);
    let renewal = match config.identity.map(|identity| &survey.verdicts[identity]) {
        Some(Verdict::Issue(renewal)) if config.login.embed => Some(renewal),
        _ => None,
    };
    match renewal {
        Some(renewal) => {
            let identities = &survey.situation.inventory.identities;
            let kind = config.identity.map_or("", |identity| identities[identity].kind());
            add_renewal(reason, &format!("it embeds a {kind} that is renewed: "), &renewal.reason);
        }
        // An idle run ends here, having parsed nothing.
        None if digest_line::body(contents) == Some(wanted.to_yaml().as_bytes()) => return,
        None => {}
    }
    let is_whole = |config: &Kubeconfig| {
        !config.clusters.is_empty() && !config.users.is_empty() && !config.contexts.is_empty()
    };
    let Some(old) = Kubeconfig::parse(contents).ok().filter(is_whole) else {
        return reason.add("it is not a whole kubeconfig");
    };
    for change in difference::between(&old, &wanted) {
        let is_renewed = renewal.is_some()
            && match &*change.field {
                "client-certificate-data" | "client-key-data" => true,
                "token" => change.old.is_some() && change.new.is_some(),
                _ => false,
            };
        reason.add_field(change, is_renewed);
    }
    if reason.is_empty() {
        reason.add("its text was edited");
    }
}

fn add_renewal(reason: &mut Reason, start: &str, cause: &Cause) {
    let summary = match cause {
        Cause::Expired(_) => "the certificate has expired",
        Cause::Expiring(_) => "the certificate expires within renew_before",
        _ => return reason.add(format!("{start}{cause}")),
    };
    reason.add_detailed(&format!("{start}{cause}"), format!("{start}{summary}"));
}
