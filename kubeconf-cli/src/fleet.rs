//! Commands that plan and apply an inventory.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use kubeconf_core::bindings::puppet;
use kubeconf_core::fleet::{Options, Plan};
use kubeconf_core::host::fleet::Job;
use kubeconf_core::naming::Names;
use kubeconf_core::{Fault, Result, host, text};

use crate::fleet_import::Import;
use crate::output::{self, Format};
use crate::{plan_text, progress};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the entry names for a role on a cluster domain
    Names {
        /// Such as admin or kubelet
        role: String,
        /// Such as cluster.local
        domain: String,
        /// The output format
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
    },
    /// Print an inventory made from Hiera data or a Salt pillar
    #[command(subcommand)]
    Import(Import),
    /// Show what apply would change, and change nothing
    Plan {
        #[command(flatten)]
        run: Run,
        /// Exit with 3 if there is anything to change
        #[arg(long)]
        check: bool,
    },
    /// Write an inventory's kubeconfigs and certificates, and renew or repair them
    Apply {
        #[command(flatten)]
        run: Run,
        /// Print nothing unless something changed or failed
        #[arg(long)]
        quiet: bool,
    },
    /// List credentials by expiry, or sign in with each; exits with 3 if any fails
    Status(crate::status::Arguments),
}

#[derive(Args)]
pub struct Run {
    /// The inventory file, or - for standard input
    inventory: PathBuf,
    /// The output folder, in place of the inventory's output_dir
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Ignore the inventory's owners and Unix groups
    #[arg(long)]
    no_owner: bool,
    /// Delete the files that have left the inventory
    #[arg(long)]
    prune: bool,
    /// Let --prune delete this many kubeconfigs [default: up to a third or four, and never all]
    #[arg(long, value_name = "N")]
    max_delete: Option<usize>,
    /// Take over files that this inventory did not write, keeping valid certificates
    #[arg(long)]
    adopt: bool,
    /// Give every certificate a new key
    #[arg(long)]
    rotate_keys: bool,
    /// Give this user's certificates a new key; repeatable
    #[arg(long, value_name = "USER")]
    rotate_key: Vec<String>,
    /// Change servers, CAs, proxies and issuers without first signing in with them
    #[arg(long)]
    offline: bool,
    /// Show how each kubeconfig changes, with secrets masked
    #[arg(long)]
    diff: bool,
    /// List every file, where more than 20 changes would be grouped by cause
    #[arg(long)]
    verbose: bool,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Names { role, domain, output } => {
                output.print(&Names::for_role(&role, &domain.parse()?)?, |names| {
                    output::table([
                        ["cluster", names.cluster()],
                        ["context", names.context()],
                        ["user", names.user()],
                    ])
                })?;
            }
            Self::Import(import) => import.run()?,
            Self::Plan { run, check } => {
                let plan = run.job()?.plan(&run.options())?;
                let plan = run.print(plan, ["to create", "to update", "to renew", "to delete"])?;
                if !plan.failures.is_empty() {
                    return Ok(ExitCode::FAILURE);
                }
                if check && !plan.changes.is_empty() {
                    return Ok(output::FINDINGS.into());
                }
            }
            Self::Apply { run, quiet } => {
                let (job, line) = (run.job()?, progress::Line::new());
                let report = job.apply(&run.options(), &|progress| line.show(progress));
                drop(line);
                let done = Plan::from(report?);
                if quiet && done.changes.is_empty() && done.failures.is_empty() {
                    return Ok(ExitCode::SUCCESS);
                }
                let words = ["created", "updated", "renewed", "deleted"];
                if !run.print(done, words)?.failures.is_empty() {
                    return Ok(ExitCode::FAILURE);
                }
            }
            Self::Status(arguments) => return arguments.run(),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Reads one call of the Puppet module from standard input, and prints its answer.
pub fn answer_puppet() -> Result<ExitCode> {
    let answer = puppet::answer(&host::read_argument("-".as_ref())?);
    output::print(&text::to_json(&answer)?)?;
    Ok(if answer.error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Run {
    fn job(&self) -> Result<Job> {
        Ok(Job::read(&self.inventory)?.out(self.out.clone()))
    }

    /// Prints `plan`, and on standard error its warnings and a summary in `words`.
    fn print(&self, mut plan: Plan, words: [&str; 4]) -> Result<Plan> {
        let warnings = std::mem::take(&mut plan.warnings);
        plan.failures = plan.failures.into_iter().map(Fault::with_flags).collect();
        self.output.print(&plan, |plan| plan_text::changes(plan, self.verbose))?;
        output::warnings(&warnings);
        plan_text::summarise(&plan, words);
        Ok(plan)
    }

    fn options(&self) -> Options {
        let mut options = Options::default()
            .no_owner(self.no_owner)
            .prune(self.prune)
            .adopt(self.adopt)
            .rotate_keys(self.rotate_keys)
            .rotate_key(&self.rotate_key)
            .offline(self.offline)
            .diff(self.diff);
        options.max_delete = self.max_delete;
        options
    }
}
