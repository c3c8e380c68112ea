//! kubectl's switches, for clap's derive.

use clap::Arg;

/// `#[arg(switch = ())]` makes a flag take kubectl's forms: `--raw`, `--raw=true` and `--raw=false`.
pub trait Switch {
    fn switch(self, _: ()) -> Self;
}

impl Switch for Arg {
    fn switch(self, (): ()) -> Self {
        kubeconf_core::clap::switch(self)
    }
}
