//! The changes that have to be proved: those to how a kubeconfig in use reaches its cluster, or to
//! what vouches for its credential. This says what to try and judges the answers; `running` signs in.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use super::render;
use super::situation::{Situation, Target, some_of};
use super::survey::Survey;
use super::trust::{Trusted, server_of};
use super::work::Work;
use crate::fleet::Observed;
use crate::fleet::inventory::{ConfigFile, Credential};
use crate::fleet::output_folder::digest_line;
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::{Found, pair_paths};
use crate::fleet::output_folder::state::{CertificateRecord, digest};
use crate::fleet::parallel::in_parallel;
use crate::fleet::renewal::Verdict;
use crate::fleet::report::difference;
use crate::model::{Cluster, User};
use crate::pki::Chain;
use crate::{Fault, FaultCode};

/// One change, and the kubeconfigs of one cluster that it is made to.
pub(crate) struct Proof {
    change: String,
    /// The first is the likeliest to work today, and is tried for them all.
    pub configs: Vec<usize>,
}

/// What to sign in with. It names no plugin, and its paths are absolute.
pub(crate) struct Connection {
    pub cluster: Cluster,
    pub user: User,
}

/// What becomes of a change, once the old and the new connection have been tried.
pub(crate) enum Judgement {
    Proved,
    /// It goes ahead, with this warning.
    Unchecked(String),
    Held(Fault),
}

/// The proofs that `work` needs. A run that is offline needs none.
pub(crate) fn needed(survey: &Survey<'_>, work: &Work<'_>) -> Vec<Proof> {
    let Situation { inventory, options, .. } = survey.situation;
    if options.offline || work.writes.is_empty() {
        return Vec::new();
    }
    let changes = in_parallel(&candidates(survey, work), |&index| {
        let config = &inventory.configs[index];
        let change = change(survey, config)?;
        let key = (config.cluster, &config.server, change, voucher(survey.situation, config));
        Some((key, (promise(survey.situation, config), index)))
    });
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (key, config) in changes.into_iter().flatten() {
        alike.entry(key).or_default().push(config);
    }
    let mut proofs = Vec::new();
    for ((_, _, change, _), mut configs) in alike {
        configs.sort_by_key(|(promise, _)| std::cmp::Reverse(*promise));
        proofs.push(Proof { change, configs: configs.iter().map(|(_, index)| *index).collect() });
    }
    proofs
}

/// The kubeconfigs that may change in such a way. A routine renewal has none, and so parses nothing.
fn candidates(survey: &Survey<'_>, work: &Work<'_>) -> Vec<usize> {
    let situation @ Situation { inventory, observed, .. } = survey.situation;
    let mut rewritten = HashSet::new();
    for write in &work.writes {
        let Target::Config(index) = write.target else { continue };
        let record = situation.written().kubeconfigs.get(write.file);
        let has_same_pair = record
            .is_some_and(|old| old.certificate == inventory.configs[index].record.certificate);
        if !has_same_pair || write.reason.changed_fields().next().is_some() {
            rewritten.insert(index);
        }
    }
    let is_candidate = |index: &usize| {
        let config = &inventory.configs[*index];
        let renewal = config.identity.and_then(|identity| survey.verdicts[identity].renewal());
        (rewritten.contains(index) || renewal.is_some_and(|renewal| renewal.changes_issuer))
            && observed.files.contains_key(&config.file)
            && !work.held.configs.contains(index)
    };
    (0..inventory.configs.len()).filter(is_candidate).collect()
}

/// The change in words, if it is one that has to be proved.
fn change(survey: &Survey<'_>, config: &ConfigFile) -> Option<String> {
    let observed = survey.situation.observed;
    let (old, old_user) = observed.current_entries(&config.file)?;
    let new = render::cluster(survey, config, config.login.embed);
    let mut parts = Vec::new();
    for field in difference::in_route(&old, &new) {
        if field.field != "server" || server_of(&old) != server_of(&new) {
            parts.push(field.to_string());
        }
    }
    let [old_cas, new_cas] = [&old, &new].map(|entry| Trusted::as_far_as_known(entry, observed));
    if !old_cas.is_same(&new_cas) {
        parts.push(format!("trust in {} → {}", old_cas.name(), new_cas.name()));
    }
    parts.extend(change_of_login(survey, config, &old_user));
    (!parts.is_empty()).then(|| parts.join(", and "))
}

fn change_of_login(survey: &Survey<'_>, config: &ConfigFile, old: &User) -> Option<String> {
    let situation @ Situation { inventory, observed, .. } = survey.situation;
    let old_chain = chain(old, observed);
    let Some(index) = config.identity else {
        let new = render::user(survey, config, config.login.embed);
        let is_renewal = match (&old_chain, chain(&new, observed)) {
            (Some(old), Some(new)) => config.login.embed && new.has_issuer_of(old.leaf()),
            _ => false,
        };
        let is_beyond_proof = runs_plugin(old) && runs_plugin(&new);
        let is_changed = *old != new && !is_renewal && !is_beyond_proof;
        return is_changed.then(|| format!("other credentials for {:?}", config.names.user()));
    };
    let issuer = inventory.identities[index].issuer;
    let (ca, verdict) = (&survey.sources.cas[issuer], &survey.verdicts[index]);
    let is_kept = match (verdict, &old_chain) {
        (Verdict::Keep { pair, .. }, Some(old)) => {
            Chain::parse(&*pair.certificate).is_ok_and(|kept| kept.leaf() == old.leaf())
        }
        _ => false,
    };
    let is_changed = match old_chain.and_then(|chain| ca.signed(&chain)) {
        _ if is_kept => false,
        Some(false) => true,
        Some(true) if ca.authority.is_some() => false,
        _ => {
            old_pair(situation, config).is_none_or(|(_, record)| record.issuer != ca.digest)
                || verdict.renewal().is_some_and(|renewal| renewal.changes_issuer)
        }
    };
    let (kind, name) = (inventory.identities[index].kind(), &inventory.issuers[issuer].name);
    is_changed.then(|| format!("{kind}s from a new or changed issuer, {name:?}"))
}

fn chain(user: &User, observed: &Observed) -> Option<Chain> {
    match pair_paths(user) {
        [Some(path), _] if user.client_certificate_data.is_empty() => {
            Chain::parse(observed.at(&path)?).ok()
        }
        _ => Chain::parse(&*user.client_certificate_data).ok(),
    }
}

fn runs_plugin(user: &User) -> bool {
    user.exec.is_some() || user.auth_provider.is_some()
}

/// The file and record of the certificate or token that the kubeconfig was last written with.
fn old_pair<'a>(
    situation: Situation<'a>,
    config: &ConfigFile,
) -> Option<(&'a String, &'a CertificateRecord)> {
    let written = situation.written();
    written.certificates.get_key_value(written.kubeconfigs.get(&config.file)?.certificate.as_ref()?)
}

/// Kubeconfigs with the same voucher stand or fall together, as far as one request can tell.
fn voucher<'a>(situation: Situation<'a>, config: &ConfigFile) -> &'a str {
    match &config.login.credential {
        Credential::Issued(()) => old_pair(situation, config).map_or("", |(_, old)| &old.issuer),
        Credential::Files(_) | Credential::Pem(_) => "certificate files",
        Credential::Token(_) => "token",
        Credential::TokenFile(_) => "token file",
        Credential::Plugin(_) | Credential::Oidc(_) => "plugin",
    }
}

/// Sorts higher for a kubeconfig that is likelier to work. A spoiled one must not speak for the rest.
fn promise(situation: Situation<'_>, config: &ConfigFile) -> (bool, Option<Timestamp>, bool) {
    let observed = situation.observed;
    let is_intact = observed.contents(&config.file).is_some_and(digest_line::is_intact);
    let Some((file, record)) = old_pair(situation, config) else {
        let user = observed.current_user(&config.file);
        let end = user.and_then(|user| chain(&user, observed)).map(|chain| chain.not_after());
        return (is_intact, end, false);
    };
    let files = PairFiles::beside(file);
    let has = |file: &str, recorded: &String| {
        observed.contents(file).is_some_and(|contents| digest([contents]) == *recorded)
    };
    let has_pair = has(&files.key, &record.key) && has(&files.certificate, &record.certificate);
    (is_intact && (has_pair || config.login.embed), record.not_after, has_pair)
}

impl Proof {
    fn sample<'a>(&self, survey: &Survey<'a>) -> &'a ConfigFile {
        &survey.situation.inventory.configs[self.configs[0]]
    }

    /// What a plan says of it.
    pub fn describe(&self, survey: &Survey<'_>) -> String {
        let cluster = &survey.situation.inventory.clusters[self.sample(survey).cluster].name.value;
        let count = self.configs.len();
        let plural = if count == 1 { "" } else { "s" };
        format!("{count} kubeconfig{plural} of the cluster {cluster:?}: {}", self.change)
    }

    /// The old connection and the new. What is new is embedded, since it is not on disk yet.
    pub fn connections(&self, survey: &Survey<'_>) -> [Connection; 2] {
        let config = self.sample(survey);
        let is_embedded = config.login.embed || config.identity.is_some();
        let has_cas = !survey.trusted[config.cluster].pem.is_empty();
        let new_user = render::user(survey, config, is_embedded);
        let old = survey.situation.observed.current_entries(&config.file);
        let (old_cluster, mut old_user) = old.unwrap_or_default();
        if !may_send_token_file(survey.situation, config, &old_user, &new_user) {
            old_user.token_file.clear();
        }
        [
            Connection::new(old_cluster, old_user),
            Connection::new(render::cluster(survey, config, has_cas), new_user),
        ]
    }

    /// Takes the outcome of signing in with each of the [`connections`](Self::connections).
    pub fn judge(&self, survey: &Survey<'_>, [old, new]: [Result<(), Fault>; 2]) -> Judgement {
        let Err(refusal) = new else { return Judgement::Proved };
        let config = self.sample(survey);
        let is_plugin =
            matches!(config.login.credential, Credential::Plugin(_) | Credential::Oidc(_));
        let was_reached =
            |fault: &Fault| matches!(fault.code, FaultCode::Unauthorized | FaultCode::Expired);
        let unchecked = |why: &str| {
            let change = self.describe(survey);
            Judgement::Unchecked(format!("this change was not checked, as {why}: {change}"))
        };
        if is_plugin && was_reached(&refusal) {
            return unchecked("the server answers but no plugin is run");
        }
        // Where each user has a credential of its own, the refusal of one says nothing of the others.
        let is_one_issuers_certificate =
            config.identity.is_some_and(|index| survey.identity(index).token.is_none());
        let may_work_for_others =
            is_plugin || (self.configs.len() > 1 && !is_one_issuers_certificate);
        match old {
            Ok(()) => Judgement::Held(self.lock_out(survey, &refusal)),
            Err(fault) if may_work_for_others && was_reached(&fault) && !was_reached(&refusal) => {
                Judgement::Held(self.lock_out(survey, &refusal))
            }
            Err(_) => unchecked(&format!(
                "neither the old nor the new settings sign in ({})",
                refusal.message
            )),
        }
    }

    fn lock_out(&self, survey: &Survey<'_>, refusal: &Fault) -> Fault {
        let inventory = survey.situation.inventory;
        let cluster = &inventory.clusters[self.sample(survey).cluster].name;
        let mut files = Vec::from_iter(self.configs.iter().map(|at| &*inventory.configs[*at].file));
        files.sort_unstable();
        let cause = format!(
            "a change is not made to {}, since the cluster {:?} works without it and not with it; \
             the change is {}; the answer was {}",
            some_of(&files),
            cluster.value,
            self.change,
            refusal.message
        );
        let remedy = format!(
            "{}, or undo the change; to make it unchecked, pass `offline`",
            refusal.remedy.as_deref().unwrap_or("prepare the cluster for it"),
        );
        Fault::new(FaultCode::WouldLockOut, cause).about(cluster.position()).remedy(remedy)
    }
}

/// Whoever can edit a kubeconfig could otherwise have any file of the caller's sent to any server.
fn may_send_token_file(
    situation: Situation<'_>,
    config: &ConfigFile,
    old: &User,
    new: &User,
) -> bool {
    let observed = situation.observed;
    let is_callers_alone = match observed.files.get(&config.file) {
        Some(Found::File { access, .. }) => {
            access.owner == Some(observed.caller.0) && access.mode & 0o022 == 0
        }
        _ => false,
    };
    let issued = old_pair(situation, config).map(|(file, _)| observed.reference(file));
    is_callers_alone
        || old.token_file == new.token_file
        || issued.is_some_and(|issued| issued == old.token_file)
}

impl Connection {
    fn new(mut cluster: Cluster, mut user: User) -> Self {
        let paths = [
            (&cluster.origin, &mut cluster.certificate_authority),
            (&user.origin, &mut user.client_certificate),
            (&user.origin, &mut user.client_key),
            (&user.origin, &mut user.token_file),
        ];
        for (origin, path) in paths.into_iter().filter(|(_, path)| !path.is_empty()) {
            *path = origin.resolve_path(path).to_string_lossy().into();
        }
        Self { cluster, user: User { exec: None, auth_provider: None, ..user } }
    }
}
