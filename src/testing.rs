//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// The settings of every property test: quick, and the same cases each time.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A file of code that is hard to probe, from `tests/fixtures/probes`.
pub fn hard_case(name: &str) -> String {
    let path = format!("{}/tests/fixtures/probes/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}
