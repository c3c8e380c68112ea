//! A status in Prometheus's text format.
//!
//! The metrics have no time of their own, so the same files give the same text. The alert for a
//! stale file goes by the node exporter's.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Expiry, ExpiryKind};
use crate::Error;
use crate::text::printable;

const FAILURE: &str = "kubeconf_failure";
const FAILURE_HELP: &str = "1 for what a client cannot use, with its state.";

/// The metrics of a status, for the node exporter's textfile collector or a Pushgateway.
///
/// `kubeconf_expiry_timestamp_seconds` has each expiry that matters, and `kubeconf_failure` is 1 for each row
/// that [fails](super::ExpiryState::is_failure).
pub fn to_prometheus(rows: &[Expiry]) -> String {
    // Prometheus refuses a repeated series, so rows with the same labels give their earliest end.
    let (mut expiries, mut failures) = (BTreeMap::new(), BTreeMap::new());
    for row in rows {
        let labels = labels(row);
        if row.state.is_failure() {
            failures.insert(format!("{labels},state=\"{}\"", row.state), 1);
        }
        if let Some(end) = row.not_after.filter(|_| !row.is_replaced()).map(|end| end.as_second()) {
            let earliest = expiries.entry(labels).or_insert(end);
            *earliest = end.min(*earliest);
        }
    }
    gauge("kubeconf_expiry_timestamp_seconds", "When a certificate, CA or token expires.", expiries)
        + &gauge(FAILURE, FAILURE_HELP, failures)
}

/// The metrics of a status that could not be had: one `kubeconf_failure`, and the error as a comment.
///
/// Without any series, a monitor would take it that all is well.
pub fn failure_to_prometheus(error: &Error) -> String {
    let file = error.faults()[0].location.file.as_ref().map(|file| file.to_string_lossy());
    let path = label("path", &file.unwrap_or_default());
    let series = format!(r#"{path},kind="status",subject="",state="error""#);
    let comment = format!("# error: {}\n", printable(&error.faults()[0].to_string()));
    comment + &gauge(FAILURE, FAILURE_HELP, BTreeMap::from([(series, 1)]))
}

fn gauge(name: &str, help: &str, samples: BTreeMap<String, i64>) -> String {
    let mut text = format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
    for (labels, value) in samples {
        let _ = writeln!(text, "{name}{{{labels}}} {value}");
    }
    text
}

fn labels(row: &Expiry) -> String {
    let (path, kind) = (row.path.to_string_lossy(), row.kind.to_string());
    let labels = [
        ("path", Some(&*path)),
        ("kind", Some(&kind)),
        ("subject", Some(&row.subject)),
        ("kubeconfig", row.kubeconfig.as_deref()),
        ("entry", row.entry.as_deref()),
        ("context", row.context.as_deref()),
        // A CA and its successor often share a name. A client's would start a series at each renewal.
        ("fingerprint", row.fingerprint.as_deref().filter(|_| row.kind == ExpiryKind::Ca)),
    ];
    let labels = labels.into_iter().filter_map(|(name, value)| Some(label(name, value?)));
    Vec::from_iter(labels).join(",")
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", printable(value).replace('\\', r"\\").replace('"', "\\\""))
}
