//! A plan, or the report of a run, as text for a person to review.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use kubeconf_core::fleet::{Action, Change, Plan};
use kubeconf_core::text::printable;

use crate::output;

/// More changes than this are grouped by cause.
const MOST_UNGROUPED: usize = 20;
/// A group names this many of its files.
const MOST_NAMED: usize = 5;
const ORPHAN: &str = "it left the inventory; --prune deletes it";

struct Page {
    text: String,
    has_colour: bool,
}

pub fn changes(plan: &Plan, verbose: bool) -> String {
    let has_colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    let mut page = Page { text: String::new(), has_colour };
    if verbose || plan.changes.len() <= MOST_UNGROUPED {
        for change in &plan.changes {
            page.line(Some(change.action), &change.path.to_string_lossy(), &change.reason);
            page.diff(change);
        }
    } else {
        page.by_cause(plan);
    }
    if verbose || plan.orphans.len() <= MOST_UNGROUPED {
        plan.orphans.iter().for_each(|path| page.line(None, &path.to_string_lossy(), ORPHAN));
    } else {
        page.line(None, &format!("{} files", plan.orphans.len()), ORPHAN);
        page.examples(&plan.orphans, |page, path| page.path(path));
    }
    for check in &plan.checks {
        let _ = writeln!(page.text, "check  {}", printable(check));
    }
    page.text
}

/// Prints the failures and a count of each action, for which there are `words`.
pub fn summarise(plan: &Plan, words: [&str; 4]) {
    plan.failures.iter().for_each(|fault| output::message(format_args!("error: {fault}")));
    let actions = [Action::Create, Action::Update, Action::Renew, Action::Delete];
    let counts =
        actions.map(|action| plan.changes.iter().filter(|change| change.action == action).count());
    let counts = counts
        .into_iter()
        .zip(words)
        .chain([(plan.orphans.len(), "orphaned")])
        .filter(|(count, _)| *count > 0);
    let counts: String = counts.map(|(count, word)| format!("{count} {word}, ")).collect();
    output::message(format_args!("files: {counts}{} unchanged", plan.unchanged));
}

impl Page {
    fn by_cause(&mut self, plan: &Plan) {
        let mut with_diff = HashSet::new();
        for set in plan.by_cause() {
            let files = match (set.changes.len(), set.are_kubeconfigs) {
                (1, true) => "1 kubeconfig".into(),
                (1, false) => "1 file".into(),
                (count, true) => format!("{count} kubeconfigs"),
                (count, false) => format!("{count} certificates and keys"),
            };
            self.line(Some(set.action), &files, &set.cause);
            self.examples(&set.changes, |page, change| {
                page.path(&change.path);
                if with_diff.insert(change.path.clone()) {
                    page.diff(change);
                }
            });
        }
    }

    /// Shows all of a few `files`, and one of many.
    fn examples<T>(&mut self, files: &[T], mut show: impl FnMut(&mut Self, &T)) {
        let (named, others) =
            files.split_at(if files.len() > MOST_NAMED { 1 } else { files.len() });
        named.iter().for_each(|file| show(self, file));
        if !others.is_empty() {
            let _ = writeln!(self.text, "       and {} more, which --verbose lists", others.len());
        }
    }

    /// An orphan has no action.
    fn line(&mut self, action: Option<Action>, files: &str, reason: &str) {
        let style = self.style(match action {
            Some(Action::Create) => AnsiColor::Green,
            Some(Action::Update) => AnsiColor::Yellow,
            Some(Action::Renew) => AnsiColor::Cyan,
            Some(Action::Delete) => AnsiColor::Red,
            None => AnsiColor::Magenta,
        });
        let action = action.map_or("orphan", Action::as_str);
        let (files, reason) = (printable(files), printable(reason));
        let _ = writeln!(self.text, "{style}{action:6}{style:#} {files}: {reason}");
    }

    fn path(&mut self, path: &Path) {
        let _ = writeln!(self.text, "       {}", printable(&path.to_string_lossy()));
    }

    fn diff(&mut self, change: &Change) {
        for line in change.diff.iter().flat_map(|diff| diff.lines()) {
            let style = match line.as_bytes().first() {
                Some(b'+') => self.style(AnsiColor::Green),
                Some(b'-') => self.style(AnsiColor::Red),
                _ => Style::new(),
            };
            let _ = writeln!(self.text, "{style}{line}{style:#}");
        }
    }

    fn style(&self, colour: AnsiColor) -> Style {
        if self.has_colour { colour.on_default() } else { Style::new() }
    }
}
