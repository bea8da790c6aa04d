//! What we know of each test runner, linter and build tool, in a file of its own.
//!
//! A `TOOL` reads a tool's output, and is listed in [`TOOLS`]. Where no line needs another as
//! context, it is a table of [`LineRules`](reader::rules::LineRules). A `DETECTOR` finds the tool's
//! command from a project's files, and is listed in [`DETECTORS`]. Where one choice is made among
//! several tools of a language, the detector is in that language's file. A `SELECTION` names the
//! arguments with which an agent may run some of the tests unasked, and is listed in
//! [`SELECTIONS`].

mod ava;
mod bats;
mod biome;
mod bun;
pub mod calls;
mod cargo;
mod ctest;
mod deno;
mod dotnet;
mod eslint;
mod go;
mod go_vet;
mod golangci;
mod gradle;
mod javascript;
mod jest;
mod junit_core;
mod just;
mod jvm;
mod make;
mod maven;
mod minitest;
mod mix;
mod mocha;
mod mypy;
mod nextest;
mod node;
mod npm;
mod npm_calls;
mod php;
mod phpunit;
mod playwright;
pub mod project;
mod prove;
pub mod pytest;
pub mod python;
pub mod reader;
mod rewriting;
mod rspec;
mod ruby;
mod ruff;
mod rustc;
pub mod selection;
pub mod shim;
pub mod steering;
mod swift;
mod tap;
mod test_unit;
mod tsc;
mod unittest;
pub mod vitest;

use project::Detector;
use reader::run::{ToolKind, ToolReader};
use selection::SelectionRules;
use steering::hook::Hook;
use steering::wrapper::Wrapper;

pub const TOOLS: &[&ToolReader] = &[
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

pub const SELECTIONS: &[&SelectionRules] = &[
    &ava::SELECTION,
    &bats::SELECTION,
    &bun::SELECTION,
    &cargo::SELECTION,
    &ctest::SELECTION,
    &deno::SELECTION,
    &dotnet::SELECTION,
    &go::SELECTION,
    &gradle::SELECTION,
    &jest::SELECTION,
    &maven::SELECTION,
    &minitest::SELECTION,
    &mix::SELECTION,
    &mocha::SELECTION,
    &nextest::SELECTION,
    &node::SELECTION,
    &phpunit::SELECTION,
    &playwright::SELECTION,
    &pytest::SELECTION,
    &rspec::SELECTION,
    &swift::SELECTION,
    &unittest::SELECTION,
    &vitest::SELECTION,
];

/// Within an ecosystem, the first that finds a command wins. So what a project declares (a target,
/// a recipe, a script) comes before what its language implies.
pub const DETECTORS: &[&Detector] = &[
    &make::DETECTOR,
    &just::DETECTOR,
    &npm::SCRIPT,
    &php::COMPOSER_SCRIPT,
    &deno::DETECTOR,
    &cargo::DETECTOR,
    &go::DETECTOR,
    &maven::DETECTOR,
    &gradle::DETECTOR,
    &mix::DETECTOR,
    &dotnet::DETECTOR,
    &swift::DETECTOR,
    &ruby::DETECTOR,
    &php::DETECTOR,
    &python::DETECTOR,
    &ctest::DETECTOR,
    &npm::INSTALLED_TOOL,
];

/// Guesses, for a folder that has nothing better.
pub const LAST_RESORTS: &[&Detector] = &[&python::DEFAULT_LINTER, &make::CHECK_TARGET];

/// The runners that can be [steered](steering). Any other runs whole, and is read by its output.
pub const HOOKS: &[Hook] =
    &[javascript::steer, python::steer::steer, rspec::steer, |folder, env| {
        WRAPPERS.iter().try_for_each(|wrapper| wrapper.install(folder, env))
    }];

fn is_steered(tool: &str) -> bool {
    TOOLS.iter().any(|known| known.name == tool && known.is_steered)
}

/// Whether any of these tools takes orders.
pub fn has_steered(tools: &[String]) -> bool {
    tools.iter().any(|tool| is_steered(tool))
}

/// Whether the tool runs tests, and takes no orders. TAP does not count, since a steered Node
/// prints it.
pub fn is_unsteered_runner(tool: &str) -> bool {
    let is_unsteered = |known: &&ToolReader| known.kind != ToolKind::Lint && !known.is_steered;
    tool != tap::TOOL.name && TOOLS.iter().any(|known| known.name == tool && is_unsteered(known))
}

/// Whether these tools load each test file afresh, so that one cannot change what another sees.
pub fn isolates_files(tools: &[String]) -> bool {
    let isolates = |tool: &String| ["jest", "vitest", "node --test"].contains(&tool.as_str());
    tools.iter().any(isolates) && tools.iter().all(|tool| isolates(tool) || !is_steered(tool))
}

/// The runners that load no code of ours, and are steered by a wrapper on the `PATH`.
pub const WRAPPERS: &[&Wrapper] =
    &[&cargo::wrapper::WRAPPER, &ctest::steer::WRAPPER, &go::wrapper::WRAPPER];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_that_reports_in_parts_is_still_a_runner() {
        assert!(is_unsteered_runner(maven::TOOL.name));
        for tool in [go::TOOL.name, tap::TOOL.name, mypy::TOOL.name] {
            assert!(!is_unsteered_runner(tool), "{tool}");
        }
    }
}
