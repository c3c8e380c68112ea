//! Where clap needs help: kubectl's switches, and errors that would repeat a misplaced secret.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};
use clap::{Arg, ArgAction, builder::BoolishValueParser};

const HIDDEN: &str = "...";

/// `#[arg(switch = ())]` makes a flag take kubectl's forms: `--raw`, `--raw=true` and `--raw=false`.
pub trait Switch {
    fn switch(self, _: ()) -> Self;
}

impl Switch for Arg {
    fn switch(self, (): ()) -> Self {
        self.action(ArgAction::SetTrue)
            .value_parser(BoolishValueParser::new())
            .value_name("BOOL")
            .hide_possible_values(true)
            .hide_default_value(true)
            .num_args(0..=1)
            .require_equals(true)
    }
}

/// `error` without the value that it is about. A flag's name stays.
pub fn without_values(mut error: Error) -> Error {
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(argument))) => {
            let is_flag = argument.starts_with('-')
                && argument.chars().all(|c| c.is_ascii_lowercase() || c == '-');
            if !is_flag {
                error.insert(ContextKind::InvalidArg, ContextValue::String(HIDDEN.into()));
                let tip = "it is not shown, as it may be a secret; quote a value that has spaces, \
                    and put -- before one that starts with a dash";
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
        }
        (ErrorKind::ValueValidation | ErrorKind::TooManyValues, _) => {
            error.insert(ContextKind::InvalidValue, ContextValue::String(HIDDEN.into()));
        }
        _ => {}
    }
    error
}
