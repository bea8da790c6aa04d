//! What loops, evidence and verdicts are. No I/O and no clock.

pub mod advice;
pub mod definition;
pub mod evidence;
pub mod exit_when;
pub mod finding;
pub mod host;
pub mod item;
pub mod journal;
pub mod judge;
pub mod outline;
pub mod pass;
pub mod preset;
pub mod progress;
pub mod shell;
pub mod skill;
pub mod tally;
pub mod text;
pub mod values;
pub mod yaml;

/// The settings of every property test: quick, and the same cases each time.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
