//! The readers. To add a tool, write a file with a `TOOL` and list it in [`TOOLS`].

mod bats;
mod bun;
mod cargo;
mod ctest;
mod deno;
mod dotnet;
mod eslint;
mod go;
mod gradle;
mod jest;
mod maven;
mod minitest;
mod mix;
mod mocha;
mod mypy;
mod nextest;
mod node;
mod phpunit;
mod prove;
mod pytest;
mod rspec;
mod ruff;
mod rustc;
mod tap;
mod tsc;
mod unittest;
mod vitest;

use super::run::Tool;

pub const TOOLS: &[&Tool] = &[
    &bats::TOOL,
    &bun::TOOL,
    &cargo::TOOL,
    &ctest::TOOL,
    &deno::TOOL,
    &dotnet::TOOL,
    &eslint::TOOL,
    &go::TOOL,
    &gradle::TOOL,
    &jest::TOOL,
    &maven::TOOL,
    &minitest::TOOL,
    &mix::TOOL,
    &mocha::TOOL,
    &mypy::TOOL,
    &nextest::TOOL,
    &node::TOOL,
    &phpunit::TOOL,
    &prove::TOOL,
    &pytest::TOOL,
    &rspec::TOOL,
    &ruff::TOOL,
    &rustc::TOOL,
    &tap::TOOL,
    &tsc::TOOL,
    &unittest::TOOL,
    &vitest::TOOL,
];
