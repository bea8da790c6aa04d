//! The readers. To add a tool, write a file with a `TOOL` and list it in [`TOOLS`]. Where each line
//! speaks for itself, the reader is a table of [`Rules`](super::rules::Rules).

mod ava;
mod bats;
mod biome;
mod bun;
mod cargo;
mod ctest;
mod deno;
mod dotnet;
mod eslint;
mod go;
mod go_vet;
mod golangci;
mod gradle;
mod jest;
mod junit_core;
mod maven;
mod minitest;
mod mix;
mod mocha;
mod mypy;
mod nextest;
mod node;
mod phpunit;
mod playwright;
mod prove;
mod pytest;
mod rspec;
mod ruff;
mod rustc;
mod swift;
mod tap;
mod test_unit;
mod tsc;
mod unittest;
mod vitest;

use super::run::Tool;

pub const TOOLS: &[&Tool] = &[
    &ava::TOOL,
    &bats::TOOL,
    &biome::TOOL,
    &bun::TOOL,
    &cargo::TOOL,
    &ctest::TOOL,
    &deno::TOOL,
    &dotnet::TOOL,
    &eslint::TOOL,
    &go::TOOL,
    &go_vet::TOOL,
    &golangci::TOOL,
    &gradle::TOOL,
    &jest::TOOL,
    &junit_core::TOOL,
    &maven::TOOL,
    &minitest::TOOL,
    &mix::TOOL,
    &mocha::TOOL,
    &mypy::TOOL,
    &nextest::TOOL,
    &node::TOOL,
    &phpunit::TOOL,
    &playwright::TOOL,
    &prove::TOOL,
    &pytest::TOOL,
    &rspec::TOOL,
    &ruff::TOOL,
    &rustc::TOOL,
    &swift::TOOL,
    &tap::TOOL,
    &test_unit::TOOL,
    &tsc::TOOL,
    &unittest::TOOL,
    &vitest::TOOL,
];
