//! What the tests talk to.

mod apiserver;
mod certificates;
mod programs;
mod scratch;
mod servers;

pub use apiserver::{ApiServer, SERVER_NAME, TOKEN};
pub use certificates::{Ca, Pair};
pub use programs::{Running, eventually, find, free_port, run};
pub use scratch::{Scratch, with};
pub use servers::{Answer, Proxy, Scripted, server_config};
