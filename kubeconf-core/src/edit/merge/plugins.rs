//! Recognising a source's plugin in a user that the target's owner has added to since.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Merge;
use super::incoming::Incoming;
use crate::edit::identity::{Endpoint, Id, copy_credentials};
use crate::edit::plugin_login::{command_line, copy_login, variables};
use crate::model::{Entry, Exec, User};

/// So many of the users that run one command on one cluster are compared, to keep the time linear.
const MOST_COMPARED: usize = 100;

type Variables<'a> = BTreeMap<&'a str, &'a str>;

/// Who runs each command on each cluster.
#[derive(Default)]
struct Plugins<'a> {
    /// The target's users.
    own: HashMap<(Endpoint, Id), Vec<String>>,
    /// The variables of the sources' users.
    offered: HashSet<(Endpoint, Id, Variables<'a>)>,
}

impl<'a> Merge<'a> {
    /// Gives each incoming user the plugin of the target's user that is the same login, so that the
    /// two then match. With `only`, no other user of the target counts.
    pub(super) fn recognise_plugins(
        &mut self,
        users: &mut [Incoming<'a, User>],
        only: Option<&str>,
    ) {
        let commands: Vec<_> = users.iter().map(|new| self.command(&new.entry)).collect();
        let mut plugins = Plugins::default();
        for (new, command) in users.iter().zip(&commands) {
            let Some(command) = *command else { continue };
            for &endpoint in &new.endpoints {
                plugins.offered.insert((endpoint, command, variables_of(&new.entry)));
            }
        }
        if plugins.offered.is_empty() {
            return;
        }
        for (name, contexts) in self.logins() {
            if only.is_none_or(|only| only == name)
                && let Some(command) = self.command(&self.target.config.users[&name].clone())
            {
                for endpoint in contexts.into_keys().flatten() {
                    plugins.own.entry((endpoint, command)).or_default().push(name.clone());
                }
            }
        }
        let (mut same_logins, mut settled) = (Vec::new(), HashSet::new());
        for (new, command) in users.iter().zip(commands) {
            let name = command.and_then(|command| self.same_login(new, command, &plugins));
            // A user that some source has exactly takes no other's settings.
            settled.extend(name.clone().filter(|name| self.has_same_plugin(name, &new.entry)));
            same_logins.push(name);
        }
        for (new, name) in users.iter_mut().zip(same_logins) {
            if let Some(name) = name {
                let may_update = self.overwrite && settled.insert(name.clone());
                self.share_plugin(new, &name, may_update);
            }
        }
    }

    /// The same for two users with one program and its arguments, and the same other credentials.
    fn command(&mut self, user: &User) -> Option<Id> {
        let (program, args) = command_line(user.exec.as_ref()?, &self.target.original.origin);
        let exec = Some(Exec::new(program.to_string_lossy()).args(args));
        Some(self.identifier.credentials(&User { exec, ..user.clone() }))
    }

    fn has_same_plugin(&self, name: &str, new: &User) -> bool {
        let origin = &self.target.original.origin;
        self.target.config.users[name].located(origin).exec == new.located(origin).exec
    }

    /// The target's user that runs the `command` of `new` on its clusters, with all of its variables.
    fn same_login(
        &self,
        new: &Incoming<'a, User>,
        command: Id,
        plugins: &Plugins<'_>,
    ) -> Option<String> {
        let own_variables = |name: &str| variables_of(&self.target.config.users[name]);
        let wanted = variables_of(&new.entry);
        let mut candidates = BTreeSet::new();
        let mut clusters_served = HashMap::<Variables<'_>, HashSet<Endpoint>>::new();
        for &endpoint in &new.endpoints {
            for name in
                plugins.own.get(&(endpoint, command)).into_iter().flatten().take(MOST_COMPARED)
            {
                let own = own_variables(name);
                let has_wanted = wanted.iter().all(|(name, value)| own.get(name) == Some(value));
                // Variables that another of the sources' users has are that login, and no additions.
                if own == wanted
                    || (has_wanted && !plugins.offered.contains(&(endpoint, command, own)))
                {
                    candidates.insert(name.as_str());
                    clusters_served.entry(own_variables(name)).or_default().insert(endpoint);
                }
            }
        }
        let given = new.qualified_name();
        let closest = candidates.into_iter().min_by_key(|&name| {
            let count = clusters_served[&own_variables(name)].len();
            let differs = (!self.has_same_plugin(name, &new.entry), own_variables(name) != wanted);
            (Reverse(count), differs, name != new.name, name != given)
        });
        closest.map(Into::into)
    }

    /// Both get one plugin: the target's, which with `may_update` takes the source's other settings.
    fn share_plugin(&mut self, new: &mut Incoming<'a, User>, name: &str, may_update: bool) {
        let own = self.target.config.users.entry(name.into()).or_default();
        let mut updated = own.clone();
        copy_login(&new.entry, &mut updated, &self.target.original.origin);
        if may_update {
            own.clone_from(&updated);
        }
        let version = |user: &User| user.exec.as_ref().map(|exec| exec.api_version.clone());
        let keeps_version = version(own) != version(&updated);
        copy_credentials(own, &mut new.entry);
        if keeps_version {
            self.warn(
                new.source,
                format!("the user {name:?} does not take this file's apiVersion"),
            );
        }
        new.is_known = true;
    }
}

fn variables_of(user: &User) -> Variables<'_> {
    user.exec.as_ref().map(variables).unwrap_or_default()
}
