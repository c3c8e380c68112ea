//! The services and users that have `ensure: absent`, whose files are to be deleted.

use crate::fleet::inventory::Inventory;
use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{self, Text};
use crate::fleet::output_folder::state::ConfigRecord;

/// What a service that is absent, or has absent users, still says of their files.
#[derive(Debug)]
pub(crate) struct AbsentService {
    /// False if only the users below are absent.
    is_whole: bool,
    pub namespace: String,
    /// Each absent user's name, and the stem of its files' names.
    pub users_and_stems: Vec<[String; 2]>,
}

/// What is absent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Absence {
    Service,
    User,
}

impl Absence {
    pub fn reason_for_kubeconfig(self) -> &'static str {
        match self {
            Self::Service => "its service is absent",
            Self::User => "its user is absent",
        }
    }

    pub fn reason_for_credential(self) -> &'static str {
        match self {
            Self::Service => "only absent services used it",
            Self::User => "its user is absent",
        }
    }
}

impl AbsentService {
    /// `None` for a service that is present with all its users.
    pub(crate) fn of(service: &schema::Service, namespace: &str) -> Option<Self> {
        let is_whole = service.is_absent();
        let mut users_and_stems = Vec::new();
        for user in service.usernames.iter().flatten() {
            if let (Some(name), Some(stem)) = (&user.name, user.stem())
                && (is_whole || user.is_absent())
            {
                users_and_stems.push([name.value.clone(), stem.value.clone()]);
            }
        }
        let has_absence = is_whole || !users_and_stems.is_empty();
        has_absence.then(|| Self { is_whole, namespace: namespace.into(), users_and_stems })
    }
}

impl Inventory {
    /// Looks under the key of `services` that the kubeconfig came from, and those that its cluster has now.
    pub(crate) fn absence(&self, record: &ConfigRecord) -> Option<Absence> {
        let [recorded_key, service] = record.service.as_ref()?;
        let present_keys = self.service_keys.get(&record.cluster).into_iter().flatten();
        for key in std::iter::once(recorded_key).chain(present_keys) {
            let Some(absent) = self.absent.get(&[key.clone(), service.clone()]) else { continue };
            if absent.is_whole {
                return Some(Absence::Service);
            }
            if absent.users_and_stems.iter().any(|[_, stem]| *stem == record.stem) {
                return Some(Absence::User);
            }
        }
        None
    }
}

impl Checker<'_> {
    pub fn ensure(&mut self, ensure: &Option<Text>) {
        if let Some(ensure) = ensure
            && !["present", "absent"].contains(&ensure.as_str())
        {
            let cause = format!("ensure cannot be {:?}", ensure.value);
            self.refuse(ensure.position(), cause, "write one of present, absent");
        }
    }
}
