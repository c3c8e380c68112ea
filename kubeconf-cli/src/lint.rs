//! `lint`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueHint};
use kubeconf_core::bindings::with_flags;
use kubeconf_core::host::Host;
use kubeconf_core::lint::{self, Code, Options, Report};
use kubeconf_core::text::duration;
use kubeconf_core::{LoadingRules, Result};

use crate::output::{self, Format};

#[derive(Args)]
pub struct Arguments {
    /// Kubeconfigs to check, each on its own; - is standard input [default: $KUBECONFIG or ~/.kube/config, merged]
    #[arg(value_name = "PATH", value_hint = ValueHint::FilePath)]
    paths: Vec<OsString>,
    /// The same as a PATH
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Vec<OsString>,
    /// The kubeconfigs are someone else's: they may name no local file and no plugin
    #[arg(long)]
    untrusted: bool,
    /// Leave out the findings with these codes
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ignore: Vec<Code>,
    /// Warn this long before an expiry, such as 60d [default: a third of the lifetime, 30d at most]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    expires_within: Option<Duration>,
    /// How to print the findings
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let Self { paths, kubeconfig, untrusted, ignore, expires_within, output } = self;
        let default = (paths.is_empty() && kubeconfig.is_empty()).then_some(None);
        let paths =
            kubeconfig.iter().chain(&paths).map(|path| Some(Path::new(path))).chain(default);
        let rules = |path| Ok(LoadingRules::from_argument(path)?.trusted(!untrusted));
        let each: Vec<_> = paths.map(rules).collect::<Result<_>>()?;
        let options = Options::default().ignore(ignore).expires_within(expires_within);
        let mut report = lint::check_each(&each, &Host, &options);
        for finding in &mut report.findings {
            finding.remedy = with_flags(&finding.remedy);
        }
        output.print(&report, lines)?;
        if output == Format::Text && !report.findings.is_empty() {
            output::message(format_args!(
                "errors: {}, warnings: {}",
                report.errors, report.warnings
            ));
        }
        Ok(if report.errors > 0 { output::FINDINGS.into() } else { ExitCode::SUCCESS })
    }
}

fn lines(report: &Report) -> String {
    report.findings.iter().map(|finding| format!("{finding}\n")).collect()
}
