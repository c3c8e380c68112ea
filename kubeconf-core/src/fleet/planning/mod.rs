//! The planner: from an inventory and what was observed to the changes that would make them match.
//!
//! It works in three stages, each with a file of its name:
//!
//! 1. A [`Situation`] is what the planner is given.
//! 2. A [`Survey`] judges it: the CAs and accounts in `sources`, what each cluster's files `trust`,
//!    the `ownership` of each file, and `adoption`.
//! 3. [`Work`] lists the `changed_files` and what is due for `deleting`, less what is `held_back`.
//!
//! `render` gives each file's contents, `proving` the changes that a run has to try first, and
//! `describe` the public account of it all. A plan only says that a certificate is to be issued,
//! and `apply` makes the key, so no plan holds a secret.

mod adoption;
mod changed_files;
pub(crate) mod deleting;
mod describe;
mod held_back;
mod ownership;
pub(super) mod proving;
pub(super) mod render;
mod situation;
mod sources;
mod survey;
mod trust;
mod work;

use jiff::Timestamp;

pub(super) use deleting::retired_credentials::newly_retired;
pub(super) use describe::describe;
pub(crate) use ownership::earlier_names;
pub(crate) use proving::{Connection, Outcomes};
pub(crate) use situation::Situation;
pub(super) use situation::{Part, Target};
pub(crate) use survey::Survey;
pub(crate) use trust::{issuer_kubeconfigs, referred_cas};
pub(super) use work::Work;
pub(crate) use work::Write;

use super::{Inventory, Observed, Options, Plan};
use crate::Result;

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
    ///
    /// # Errors
    ///
    /// Fails where `apply` would refuse to start: if a file or account that the inventory names is
    /// missing or unusable, a file is in the way
    /// ([`FileNotOurs`](crate::FaultCode::FileNotOurs)), or a cluster's files would trust another
    /// CA or lead to another cluster although nobody asked for that
    /// ([`TrustChange`](crate::FaultCode::TrustChange)).
    pub fn plan(&self, observed: &Observed, options: &Options, now: Timestamp) -> Result<Plan> {
        let survey = Survey::new(Situation { inventory: self, observed, options, now }, vec![]);
        survey.and_then(|survey| plan(&survey)).map_err(|error| self.add_keys(error))
    }
}

pub(crate) fn plan(survey: &Survey<'_>) -> Result<Plan> {
    let work = Work::new(survey)?;
    Ok(describe(survey, &work, &proving::needed(survey, &work)))
}
