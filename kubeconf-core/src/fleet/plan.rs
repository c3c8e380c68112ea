//! The files to write and delete, each with its reason.

use jiff::Timestamp;

use super::access::Access;
use super::inventory::Trust;
use super::observed::Found;
use super::parallel::in_parallel;
use super::render::{Part, Target};
use super::renewal::{Verdict, is_near};
use super::retire::Leftover;
use super::survey::Survey;
use super::{Action, Change, Inventory, Observed, Options, Plan, layout};
use crate::Result;
use crate::edit::masked_diff;

pub(crate) struct Work<'a> {
    /// CAs, then each key just before its certificate, then the kubeconfigs that need them.
    pub writes: Vec<Write<'a>>,
    pub leftovers: Vec<Leftover<'a>>,
    pub unchanged: usize,
}

pub(crate) struct Write<'a> {
    pub file: &'a str,
    pub target: Target,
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
            Some(Write { file, target, action, reason })
        });
        let writes: Vec<_> = writes.into_iter().flatten().collect();
        Work { unchanged: targets.len() - writes.len(), writes, leftovers: self.leftovers() }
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
                    .chain(access_drift(*access, self.access(target)))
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
                    _ => (self.contents(target, file) != contents)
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
                Target::Config(_) if self.options.diff => {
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
        let mut plan =
            Plan { changes: writes.collect(), unchanged: work.unchanged, ..Plan::default() };
        for leftover in &work.leftovers {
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
        plan.warnings =
            self.inventory.warnings.iter().cloned().chain(self.warnings_about_cas()).collect();
        plan
    }

    fn diff(&self, file: &str, new: &[u8]) -> Option<String> {
        let [old, new] =
            [self.observed.contents(file).unwrap_or_default(), new].map(String::from_utf8_lossy);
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

fn access_drift(found: Access, wanted: Access) -> impl Iterator<Item = String> {
    let account = |what: &str, found: Option<u32>, wanted: Option<u32>| {
        let (found, wanted) = found.zip(wanted).filter(|(found, wanted)| found != wanted)?;
        Some(format!("its {what} is {found}, not {wanted}"))
    };
    let mode = (found.mode != wanted.mode)
        .then(|| format!("its mode is {:04o}, not {:04o}", found.mode, wanted.mode));
    [mode, account("owner", found.owner, wanted.owner), account("group", found.group, wanted.group)]
        .into_iter()
        .flatten()
}
