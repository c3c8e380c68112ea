//! kubectl's flags in a program of one's own.

use clap::{CommandFactory, Parser, Subcommand};
use kubeconf_core::Overrides;
use kubeconf_core::clap::{Flags, without_values};

/// Our own words.
#[derive(Parser, Debug)]
#[command(mut_arg("--server", |flag| flag.short(None)))]
struct Program {
    #[command(flatten)]
    kube: Flags,
    /// Our own format
    #[arg(short, long)]
    output: Option<String>,
    #[arg(short)]
    silent: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand, Debug)]
enum Action {
    Grant { user: String },
}

fn parse(line: &str) -> Result<Program, clap::Error> {
    Program::try_parse_from(line.split(' '))
}

#[test]
fn flags_stand_on_either_side_of_a_subcommand_and_leave_the_programs_own_alone() {
    let program = parse("p -s -o wide -n a -n b --cache-plugin grant eve --context c").unwrap();
    let expected = Overrides::new().namespace("b").cache_plugin(true).context("c");
    assert_eq!(program.kube.overrides(), expected.named_as_flags());
    assert!(program.silent && program.output.as_deref() == Some("wide"));
    assert!(matches!(program.action, Action::Grant { user } if user == "eve"));
}

#[test]
fn the_help_keeps_the_programs_own_words_apart() {
    let help = Program::command().render_help().to_string();
    let (own, connection) = help.split_once("Connection:").unwrap();
    assert!(own.starts_with("Our own words") && own.contains("Our own format"), "{help}");
    assert!(connection.contains("--kubeconfig <FILE>") && connection.contains("-n, --namespace"));
}

#[test]
fn a_secret_is_in_no_usage_error_and_no_debug_text() {
    for line in [
        "p --token Bearer hunter2 grant eve",
        "p grant eve --token Bearer hunter2",
        "p grant eve --as-user-extra hunter2",
    ] {
        let message = without_values(parse(line).unwrap_err()).to_string();
        assert!(!message.contains("hunter2"), "{message}");
    }
    assert!(!format!("{:?}", parse("p --token hunter2 grant eve").unwrap()).contains("hunter2"));
}
