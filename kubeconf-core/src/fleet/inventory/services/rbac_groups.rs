//! The Kubernetes groups that `rbac_groups` gives a user.

use std::collections::{HashMap, HashSet};

use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{GroupRule, Text};
use crate::pki::Subject;
use crate::text::yaml::Located;

pub(crate) struct GroupRules<'a> {
    rules: &'a [Located<GroupRule>],
    by_name: HashMap<&'a str, Vec<usize>>,
    /// Each pattern with a star, its rule, and whether it has matched anyone.
    by_pattern: Vec<(&'a str, usize, bool)>,
    /// The users that have been asked about.
    users: HashSet<&'a str>,
}

impl<'a> GroupRules<'a> {
    pub fn new(rules: &'a [Located<GroupRule>], check: &mut Checker<'_>) -> Self {
        let (mut by_name, mut by_pattern) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, rule) in rules.iter().enumerate() {
            if rule.users.is_none() || rule.add.is_none() {
                let cause = "a rule of rbac_groups needs both `users` and `add`";
                check.missing(
                    rule.position(),
                    cause,
                    "write it like {users: [ci], add: [builders]}",
                );
            }
            rule.add.iter().flatten().for_each(|group| check.printable("group", group));
            for pattern in rule.users.iter().flatten() {
                if pattern.contains('*') {
                    by_pattern.push((pattern.as_str(), index, false));
                } else {
                    by_name.entry(pattern.as_str()).or_default().push(index);
                }
            }
        }
        Self { rules, by_name, by_pattern, users: HashSet::new() }
    }

    /// The groups of the rules come before the user's `own`.
    pub fn subject(&mut self, user: &'a str, own: &[Text]) -> Subject {
        self.users.insert(user);
        let mut matching = self.by_name.get(user).cloned().unwrap_or_default();
        for (pattern, index, has_matched) in &mut self.by_pattern {
            if matches(pattern, user) {
                *has_matched = true;
                matching.push(*index);
            }
        }
        matching.sort_unstable();
        let groups = matching.into_iter().flat_map(|index| self.rules[index].add.iter().flatten());
        Subject::new(user, groups.chain(own).map(|group| group.as_str()))
    }

    /// A warning for each name or pattern that has matched no user, unless there are no users.
    pub fn unmatched(&self) -> Vec<String> {
        let patterns = self.by_pattern.iter().filter(|(.., has_matched)| !has_matched);
        let names = self.by_name.keys().filter(|name| !self.users.contains(*name));
        let unmatched = patterns.map(|(pattern, ..)| pattern).chain(names);
        let unmatched = std::collections::BTreeSet::from_iter(unmatched);
        let warnings = unmatched.into_iter().filter(|_| !self.users.is_empty()).map(|pattern| {
            format!(
                "{pattern:?} in rbac_groups matches no user; write a user's `name`, in which only * \
                 stands for other text"
            )
        });
        warnings.collect()
    }
}

/// `*` stands for any text, and `pattern` has at least one.
fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let (start, end) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let middle = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    middle.is_some_and(|middle| {
        parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

#[test]
fn a_star_stands_for_any_text() {
    for (pattern, name) in [("*", "a"), ("*-deploy", "-deploy"), ("a*b*c", "abbc"), ("a**", "a")] {
        assert!(matches(pattern, name), "{pattern}");
    }
    for (pattern, name) in [("*-deploy", "a-deployer"), ("a*a", "a"), ("*b*c*", "cb")] {
        assert!(!matches(pattern, name), "{pattern}");
    }
}
