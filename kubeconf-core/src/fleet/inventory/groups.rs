//! The groups that `rbac_groups` gives a user.

use std::collections::HashMap;

use super::schema::GroupRule;
use crate::pki::Subject;
use crate::yaml::Located;

pub(super) struct GroupRules<'a> {
    rules: &'a [Located<GroupRule>],
    by_name: HashMap<&'a str, Vec<usize>>,
    by_pattern: Vec<(&'a str, usize)>,
}

impl<'a> GroupRules<'a> {
    pub fn new(rules: &'a [Located<GroupRule>]) -> Self {
        let (mut by_name, mut by_pattern) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, rule) in rules.iter().enumerate() {
            for pattern in rule.users.iter().flatten() {
                if pattern.contains('*') {
                    by_pattern.push((pattern.as_str(), index));
                } else {
                    by_name.entry(pattern.as_str()).or_default().push(index);
                }
            }
        }
        Self { rules, by_name, by_pattern }
    }

    pub fn subject(&self, user: &str) -> Subject {
        let mut matching = self.by_name.get(user).cloned().unwrap_or_default();
        let patterns = self.by_pattern.iter().filter(|(pattern, _)| matches(pattern, user));
        matching.extend(patterns.map(|(_, index)| index));
        matching.sort_unstable();
        let groups = matching.into_iter().flat_map(|index| self.rules[index].add.iter().flatten());
        Subject::new(user, groups.map(|group| group.as_str()))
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
