//! Lint.

use kubeconf_core::host::Host;
use kubeconf_core::lint::{Options, check_each};
use pyo3::prelude::*;

use crate::call::{Plain, call_plain};
use crate::input::{Several, Span};
use crate::loading::Rules;

#[pyfunction]
pub fn lint(
    py: Python<'_>,
    each: Vec<Rules>,
    trusted: Option<bool>,
    ignore: Several<String>,
    expires_within: Option<Span>,
) -> Plain<'_> {
    call_plain(py, |_| {
        let ignore: Vec<_> = ignore.0.iter().map(|code| code.parse()).collect::<Result<_, _>>()?;
        let options =
            Options::default().ignore(ignore).expires_within(expires_within.map(|span| span.0));
        let each: Vec<_> = each.into_iter().map(|rules| rules.trusted(trusted)).collect();
        let report = check_each(&each, &Host, &options);
        let lines: Vec<_> = report.findings.iter().map(ToString::to_string).collect();
        Ok((report, lines))
    })
}
