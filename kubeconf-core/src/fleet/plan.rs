//! The files to write and delete, each with its reason.

use jiff::Timestamp;

use super::access::{self, Access};
use super::inventory::Trust;
use super::observed::Found;
use super::parallel::in_parallel;
use super::render::{Part, Target};
use super::renewal::{Verdict, is_near};
use super::retire::Retirement;
use super::survey::Survey;
use super::{Action, Change, Inventory, Observed, Options, Plan, layout, seal};
use crate::Result;
use crate::edit::masked_diff;

pub(crate) struct Work<'a> {
    /// CAs, then each key just before its certificate, then the kubeconfigs that need them.
    pub writes: Vec<Write<'a>>,
    pub retirement: Retirement<'a>,
    pub unchanged: usize,
}

pub(crate) struct Write<'a> {
    pub file: &'a str,
    pub target: Target,
    /// Set if the file keeps its contents, and only gets this owner and mode.
    pub repair: Option<Access>,
    action: Action,
    reason: String,
}

impl Inventory {
    /// What `apply` would do to the folder that was `observed`, at the time `now`.
    ///
    /// ```
    /// use kubeconf_core::fleet::{Inventory, Observed, Options};
    ///
    /// let inventory = Inventory::parse(
    ///     "version: 1
    /// include_admin: true
    /// issuers: {lab: {local: {create: true}}}
    /// clusters: {east: {server: 'https://api.example.org', issuer: lab}}",
    ///     "/etc/kubeconf",
    /// )?;
    /// let now = "2030-01-01T00:00:00Z".parse().unwrap();
    /// let plan = inventory.plan(&Observed::empty("/srv"), &Options::default(), now)?;
    /// assert_eq!(plan.changes[4].path.to_str(), Some("/srv/admin-east.config"));
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn plan(&self, observed: &Observed, options: &Options, now: Timestamp) -> Result<Plan> {
        let survey = Survey::new(self, vec![], observed, options, now)?;
        Ok(survey.describe(&survey.work()))
    }
}

impl<'a> Survey<'a> {
    pub fn work(&self) -> Work<'a> {
        let inventory = self.inventory;
        let parts = |files: &'a layout::PairFiles| {
            files.both().into_iter().zip([Part::Key, Part::Certificate])
        };
        let authorities = inventory.issuers.iter().enumerate().flat_map(|(index, issuer)| {
            let files = issuer.created_files().into_iter().flat_map(parts);
            files.map(move |(file, part)| (file, Target::Authority(index, part)))
        });
        let identities = inventory.identities.iter().enumerate().flat_map(|(index, identity)| {
            parts(&identity.files).map(move |(file, part)| (file, Target::Identity(index, part)))
        });
        let configs = inventory.configs.iter().enumerate();
        let configs = configs.map(|(index, config)| (config.file.as_str(), Target::Config(index)));
        let targets: Vec<_> = authorities.chain(identities).chain(configs).collect();
        let writes = in_parallel(&targets, |&(file, target)| {
            let (action, reason) = self.change(file, target)?;
            Some(Write { file, target, repair: None, action, reason })
        });
        let writes: Vec<_> = writes.into_iter().flatten().collect();
        Work { unchanged: targets.len() - writes.len(), writes, retirement: self.retirement(&[]) }
    }

    /// What is left of `write` without a new certificate: owner and mode need no signer.
    pub fn repair(&self, write: Write<'a>) -> Option<Write<'a>> {
        let found = self.observed.files.get(write.file).filter(|_| self.is_ours(write.file));
        let Found::File { access: found, .. } = found? else { return None };
        let mut wanted = self.access(write.target);
        if let Target::Config(index) = write.target {
            // Its old contents may embed a key, or be another user's, so it gains no such readers.
            let old = self.written().kubeconfigs.get(write.file)?;
            wanted.mode &= found.mode | 0o660;
            if old.certificate != self.inventory.configs[index].record.certificate {
                wanted = Access { mode: wanted.mode & (found.mode | 0o600), ..*found };
            }
        }
        let reason = Vec::from_iter(access::drift(*found, wanted)).join(", and ");
        let repair = Write { repair: Some(wanted), action: Action::Update, reason, ..write };
        (!repair.reason.is_empty()).then_some(repair)
    }

    /// Why the state file is replaced even if it says what it should.
    pub fn state_drift(&self) -> Option<String> {
        let of = |mode| Access { owner: None, group: None, mode };
        access::drift(of(self.observed.state_mode?), of(layout::STATE_MODE)).next()
    }

    fn change(&self, file: &str, target: Target) -> Option<(Action, String)> {
        let Some(found) = self.observed.files.get(file) else {
            let reason = match target {
                _ if self.is_ours(file) => "it is missing",
                Target::Authority(..) => "the issuer has no CA yet",
                _ => "it is new in the inventory",
            };
            return Some((Action::Create, reason.into()));
        };
        if let Target::Identity(index, part) = target
            && let Verdict::Issue(renewal) = &self.verdicts[index]
            && (part == Part::Certificate || renewal.kept_key.is_none())
        {
            return Some((Action::Renew, renewal.reason.clone()));
        }
        let reason = match found {
            _ if !self.is_ours(file) => "it is adopted".into(),
            Found::File { contents, access } => {
                let contents = self.content_drift(file, target, contents.expose());
                let drift: Vec<_> = contents
                    .into_iter()
                    .chain(access::drift(*access, self.access(target)))
                    .collect();
                (!drift.is_empty()).then(|| drift.join(", and "))?
            }
            _ => "it was replaced by a link or another kind of file".into(),
        };
        Some((Action::Update, reason))
    }

    fn content_drift(&self, file: &str, target: Target, contents: &[u8]) -> Option<String> {
        match target {
            Target::Authority(index, _) => {
                self.is_to_create(index).then(|| "its creation was interrupted".into())
            }
            Target::Identity(..) => None,
            Target::Config(index) => {
                let config = &self.inventory.configs[index];
                match config.identity.map(|identity| &self.verdicts[identity]) {
                    Some(Verdict::Issue(renewal)) if config.login.embed => {
                        Some(format!("it embeds a certificate that is renewed: {}", renewal.reason))
                    }
                    _ => (Some(&*self.contents(target, file)) != seal::body(contents))
                        .then(|| "its content differs from the inventory".into()),
                }
            }
        }
    }

    /// The public account of `work`.
    pub fn describe(&self, work: &Work<'_>) -> Plan {
        let path = |file: &str| self.observed.folder.join(file);
        let writes = work.writes.iter().map(|write| {
            let diff = match write.target {
                Target::Config(_) if self.options.diff && write.repair.is_none() => {
                    self.diff(write.file, &self.contents(write.target, write.file))
                }
                _ => None,
            };
            Change {
                action: write.action,
                path: path(write.file),
                reason: write.reason.clone(),
                diff,
            }
        });
        let state = self.state_drift().map(|reason| Change {
            action: Action::Update,
            path: path(layout::STATE),
            reason,
            diff: None,
        });
        let changes = state.into_iter().chain(writes).collect();
        let mut plan = Plan { changes, unchanged: work.unchanged, ..Plan::default() };
        for leftover in &work.retirement.leftovers {
            for file in &leftover.files {
                let Some(reason) = leftover.reason_to_delete else {
                    plan.orphans.push(path(file));
                    continue;
                };
                let has_diff = self.options.diff && layout::split(file).0.is_empty();
                let diff = has_diff.then(|| self.diff(file, b"")).flatten();
                plan.changes.push(Change {
                    action: Action::Delete,
                    path: path(file),
                    reason: reason.into(),
                    diff,
                });
            }
        }
        plan.warnings = [&self.inventory.warnings[..], &self.sources.warnings].concat();
        plan.warnings.extend(self.warnings_about_cas().chain(self.warnings_about_adoption()));
        plan.warnings.extend_from_slice(&work.retirement.warnings);
        plan
    }

    fn diff(&self, file: &str, new: &[u8]) -> Option<String> {
        let old = self.observed.contents(file).unwrap_or_default();
        let [old, new] = [seal::body(old).unwrap_or(old), new].map(String::from_utf8_lossy);
        Some(masked_diff(&old, &new, &self.observed.folder.join(file)))
            .filter(|diff| !diff.is_empty())
    }

    fn warnings_about_cas(&self) -> impl Iterator<Item = String> {
        self.inventory.issuers.iter().enumerate().filter_map(|(index, issuer)| {
            if let Some(files) = issuer.created_files()
                && (self.is_to_create(index) || self.created.contains(&index))
            {
                let is_trusted_for_servers =
                    self.inventory.clusters.iter().any(|it| matches!(it.trust, Trust::Created(of) if of == index));
                return Some(format!(
                    "the CA of {:?} is new, so it is trusted by no cluster yet; add {} to the API servers' --client-ca-file{}",
                    issuer.name,
                    self.observed.folder.join(&files.certificate).display(),
                    if is_trusted_for_servers { ", and set the clusters' `ca` unless it signs their certificates too" } else { "" },
                ));
            }
            let end = self.sources.cas[index].authority.as_ref()?.not_after();
            is_near(end, issuer.lifetime, self.now).then(|| format!("the CA of {:?} expires on {end}, and its certificates with it; replace it before then", issuer.name))
        })
    }
}
