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

use super::run::{Log, Runs};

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

pub struct Tool {
    pub name: &'static str,
    pub kind: Kind,
    /// How it is called: a program, perhaps with a subcommand or a flag. A test runner that is
    /// called must show a result.
    pub commands: &'static [&'static str],
    /// Text from the lines that open, fail and sum up a run. The reader runs only if one occurs or
    /// the tool is called, and these lines survive when a huge output is cut.
    pub marks: &'static [&'static str],
    pub read: fn(&Log, &mut Runs),
    /// The last part of a name that the reader recorded.
    pub short_name: fn(&str) -> &str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A test runner that prints one summary each time it is called.
    Tests,
    /// A test runner that prints a summary for each binary, package or module.
    TestsInParts,
    Lint,
}

impl Tool {
    pub fn is_marked_in(&self, text: &str) -> bool {
        self.marks
            .iter()
            .any(|mark| text.starts_with(mark.trim_start_matches('\n')) || text.contains(mark))
    }
}
