//! Recognising a source's plugin in a user that the target's owner has added to since.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use super::Merge;
use super::incoming::Incoming;
use crate::edit::identity::{Endpoint, Id, copy_credentials};
use crate::edit::plugin_login::{command_line, copy_login, variables};
use crate::model::{Entry, User};

/// So many of the users that run one command on one cluster are compared, to keep the time linear.
const MOST_COMPARED: usize = 100;

/// The credentials beside a plugin, and its program and arguments.
type Command = (Id, (PathBuf, Vec<String>));

impl<'a> Merge<'a> {
    /// Gives each incoming user the plugin of the target's user that is the same login, so that the
    /// two then match. With `only`, no other user of the target counts.
    pub(super) fn recognise_plugins(
        &mut self,
        users: &mut [Incoming<'a, User>],
        only: Option<&str>,
    ) {
        let mut offers = HashMap::<(Endpoint, Command), Vec<usize>>::new();
        for (at, new) in users.iter().enumerate() {
            if let Some(key) = new.endpoint().zip(self.command(&new.entry)) {
                offers.entry(key).or_default().push(at);
            }
        }
        if offers.is_empty() {
            return;
        }
        let mut own = BTreeMap::<(Endpoint, Command), Vec<String>>::new();
        for (name, contexts) in self.logins() {
            if only.is_none_or(|only| only == name)
                && let Some(command) = self.command(&self.target.config.users[&name].clone())
            {
                for endpoint in contexts.into_keys().flatten() {
                    own.entry((endpoint, command.clone())).or_default().push(name.clone());
                }
            }
        }
        let mut settled = HashSet::new();
        for (key, names) in own {
            let Some(offers) = offers.get(&key) else { continue };
            let pairs = self.pair_up(users, offers, &names);
            // A user that some source has exactly takes no other's settings.
            let is_same = |(at, name): &&(usize, &String)| {
                self.has_same_plugin(&users[*at].entry, &self.target.config.users[*name])
            };
            settled.extend(pairs.iter().filter(is_same).map(|(_, name)| name.to_string()));
            for (at, name) in pairs {
                let may_update = self.overwrite && settled.insert(name.clone());
                self.share_plugin(&mut users[at], name, may_update);
            }
        }
    }

    fn command(&mut self, user: &User) -> Option<Command> {
        let line = command_line(user.exec.as_ref()?, &self.target.original.origin);
        Some((self.identifier.credentials(&User { exec: None, ..user.clone() }), line))
    }

    fn has_same_plugin(&self, one: &User, other: &User) -> bool {
        let origin = &self.target.original.origin;
        one.located(origin).exec == other.located(origin).exec
    }

    /// For each of `offers`, the one of the target's users `names` that has all of its variables.
    fn pair_up<'n>(
        &self,
        users: &[Incoming<'a, User>],
        offers: &[usize],
        names: &'n [String],
    ) -> Vec<(usize, &'n String)> {
        fn variables_of(user: &User) -> BTreeMap<&str, &str> {
            user.exec.as_ref().map(variables).unwrap_or_default()
        }
        let offered: HashSet<_> = offers.iter().map(|at| variables_of(&users[*at].entry)).collect();
        let own =
            names.iter().take(MOST_COMPARED).map(|name| (name, &self.target.config.users[name]));
        let own: Vec<_> = own.map(|(name, user)| (name, user, variables_of(user))).collect();
        let mut pairs = Vec::new();
        for &at in offers {
            let (new, given) = (&users[at], users[at].qualified_name());
            let wanted = variables_of(&new.entry);
            // Variables that another of the sources' users has are that login, and no additions.
            let fitting = own.iter().filter(|(_, _, has)| {
                *has == wanted
                    || (!offered.contains(has)
                        && wanted.iter().all(|(name, value)| has.get(name) == Some(value)))
            });
            let closest = fitting.min_by_key(|(name, user, has)| {
                (
                    !self.has_same_plugin(user, &new.entry),
                    *has != wanted,
                    *name != new.name,
                    **name != given,
                )
            });
            pairs.extend(closest.map(|(name, ..)| (at, *name)));
        }
        pairs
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
