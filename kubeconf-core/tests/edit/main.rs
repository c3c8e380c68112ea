//! Editing and merging documents in memory.

mod diff;
mod merge;
mod property;
mod random;
mod refresh;
mod text;
mod warnings;

use kubeconf_core::edit::{Document, UserFields};
use proptest::test_runner::{Config, RngSeed};

fn edited(text: &str, change: impl FnOnce(&mut Document) -> kubeconf_core::Result<()>) -> Document {
    let mut document = Document::parse(text).unwrap();
    change(&mut document).unwrap();
    document
}

fn token(value: &str) -> UserFields {
    UserFields::default().token(value)
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
