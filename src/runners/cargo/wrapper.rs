//! Steers `cargo test` and `cargo nextest run`.
//!
//! Cargo runs nothing if one target does not compile, so the targets are then tried one by one. The
//! user's choice of packages is kept wherever it can be: fewer packages may mean fewer features,
//! and so another build of the dependencies and other results.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::Result;

use super::arguments::{Arguments, Flag, Runner};
use super::targets::{self, Choice, Target};
use crate::runners::nextest;
use crate::runners::reader::run::{TestStatus, ToolRun};
use crate::runners::reader::scan::Scan;
use crate::runners::steering::report::{Line, ReportFile};
use crate::runners::steering::wrapper::{self, Call, Streams, Wrapper};
use crate::syntax::text::plain;

pub const WRAPPER: Wrapper =
    Wrapper { program: "cargo", subcommands: &["test", "t", "nextest"], steer };

struct Session<'a> {
    call: &'a Call,
    arguments: &'a Arguments,
    targets: &'a [Target],
    report: ReportFile,
    /// As cargo names them: `shop (lib)` or `shop (test "cart")`.
    unbuilt: BTreeSet<String>,
    /// Cargo has ended with this code, and the report does not tell the whole of it.
    incomplete: Option<i32>,
}

fn steer(call: &Call) -> Result<Option<i32>> {
    let Some(arguments) = Arguments::parse(&call.arguments) else { return Ok(None) };
    let Some(targets) = targets::list(call, &arguments) else { return Ok(None) };
    let mut session = Session {
        call,
        arguments: &arguments,
        targets: &targets,
        report: call.start_report()?,
        unbuilt: BTreeSet::new(),
        incomplete: None,
    };
    let choices = targets::choose(&targets, &call.orders);
    let all: Vec<_> = choices.iter().collect();
    if call.orders.only.is_some() || !session.run(&arguments.packages, &arguments.targets, &all)? {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for choice in &choices {
            groups.entry(choice.target.flag()).or_default().push(choice);
        }
        for (flag, group) in groups {
            session.run_group(flag, &group)?;
        }
    }
    if session.incomplete.is_none() {
        session.report.write(&Line::End)?;
    }
    Ok(Some(session.incomplete.unwrap_or(0)))
}

impl Session<'_> {
    /// Runs the chosen targets that one flag, such as `--lib`, selects.
    fn run_group(&mut self, flag: Flag, group: &[&Choice]) -> Result<()> {
        let namesakes: Vec<_> = self.targets.iter().filter(|other| other.flag() == flag).collect();
        let is_alone = namesakes.len() == 1;
        let are_alike = namesakes.iter().all(|other| other.is_selected && !other.has_own_harness);
        let flag = [flag];
        if (is_alone || are_alike)
            && !group.iter().any(|choice| self.lacks_its_library(choice.target))
            && (self.run(&self.arguments.packages, &flag, group)? || is_alone)
        {
            return Ok(());
        }
        for &choice in group {
            if !self.lacks_its_library(choice.target) {
                self.run(&[Flag::new("-p", Some(&choice.target.package))], &flag, &[choice])?;
            }
        }
        Ok(())
    }

    /// Each of a package's targets would compile its broken library once more.
    fn lacks_its_library(&self, target: &Target) -> bool {
        self.unbuilt.contains(&format!("{} (lib)", target.package))
    }

    /// Calls cargo once, and returns whether the tests were built.
    fn run(&mut self, packages: &[Flag], targets: &[Flag], choices: &[&Choice]) -> Result<bool> {
        let mut command = self.arguments.cargo(self.call);
        let (subcommand, tool): (&[&str], _) = match self.arguments.runner {
            Runner::CargoTest => (&["test"], &super::TOOL),
            Runner::Nextest => (&["nextest", "run"], &nextest::TOOL),
        };
        command.args(subcommand).arg("--no-fail-fast");
        command.args(
            packages.iter().chain(targets).chain(&self.arguments.others).flat_map(Flag::words),
        );
        match self.arguments.runner {
            Runner::CargoTest => self.instruct_harness(&mut command, choices),
            Runner::Nextest => self.instruct_nextest(&mut command, choices),
        }
        let mut output = String::new();
        let code = wrapper::follow(command, Streams::Both, |line| output.push_str(&plain(line)))?;
        let runs = tool.read_alone(tool.commands[0], &output);

        if code != 0 && runs.is_empty() {
            let unbuilt = unbuilt_targets(&output);
            for name in &unbuilt {
                if self.unbuilt.insert(name.clone()) {
                    self.report.write(&Line::Unloaded { name: name.clone() })?;
                }
            }
            if !unbuilt.is_empty() {
                return Ok(false);
            }
            // The user's own command passes over a target whose features are not turned on.
            if output.contains("` requires the features: ") && targets != self.arguments.targets {
                return Ok(true);
            }
        }
        for run in &runs {
            self.report_tests(run, choices)?;
        }
        let is_explained = code == 0 || runs.iter().any(|run| !run.failing.is_empty());
        let has_own_harness = choices.iter().any(|choice| choice.target.has_own_harness);
        // Cargo names each target that failed, also one that printed nothing that we can read.
        let failed_targets = output.matches(" failed, to rerun pass `").count();
        let red_runs = runs.iter().filter(|run| !run.failing.is_empty()).count();
        if !is_explained
            || !runs.iter().all(names_every_test)
            || has_own_harness && failed_targets > red_runs
        {
            self.incomplete = self.incomplete.max(Some(code));
        }
        Ok(true)
    }

    /// The harness runs each test that any filter matches, so ours cannot narrow the user's own.
    fn instruct_harness(&self, command: &mut Command, choices: &[&Choice]) {
        command.env("CARGO_TERM_QUIET", "false").env("RUST_TEST_NOCAPTURE", "0");
        command.arg("--").args(&self.arguments.for_harness);
        let has_own_harness = choices.iter().any(|choice| choice.target.has_own_harness);
        if has_own_harness || self.arguments.filters_by_name() {
            return;
        }
        let filters: Option<Vec<_>> = choices.iter().map(|choice| choice.filters.clone()).collect();
        let filters = filters.unwrap_or_default().concat();
        // `--skip` needs `--exact` to spare longer names, and that would change every other filter.
        let skips_some = self.arguments.for_harness.iter().any(|word| word.starts_with("--skip"));
        let red = self.call.orders.without.iter().filter(|name| !name.contains(' '));
        let skips: Vec<_> = red.map(|name| format!("--skip={name}")).collect();
        if !filters.is_empty() {
            command.args(filters);
        } else if !skips.is_empty() && !skips_some {
            command.arg("--exact").args(skips);
        }
    }

    fn instruct_nextest(&self, command: &mut Command, choices: &[&Choice]) {
        // An older nextest ignores a variable that it does not know, but would refuse the flag.
        command.env("NEXTEST_NO_TESTS", "pass").env("NEXTEST_STATUS_LEVEL", "skip");
        command.env("NEXTEST_FINAL_STATUS_LEVEL", "none");
        let binaries = choices.iter().map(|choice| (binary_id(choice.target), &choice.filters));
        let filterset =
            nextest::filterset(binaries, &self.call.orders.without, &self.arguments.filtersets);
        command.args(["-E", &filterset, "--"]).args(&self.arguments.for_harness);
    }

    fn report_tests(&mut self, run: &ToolRun, choices: &[&Choice]) -> Result<()> {
        for (name, outcome) in TestStatus::of_each(run) {
            // nextest also calls a test skipped that our filterset has left out.
            let is_filtered = self.arguments.runner == Runner::Nextest
                && !choices.iter().any(|choice| is_chosen_in_nextest(choice, name));
            if !is_filtered && !self.call.orders.leaves_out(name) {
                self.report.write(&Line::Test { name: name.to_owned(), file: None, outcome })?;
            }
        }
        Ok(())
    }
}

fn unbuilt_targets(output: &str) -> Vec<String> {
    let errors = output.lines().filter_map(|line| line.scan("error: could not compile `{}`{}"));
    let name = |[package, rest]: [&str; 2]| match rest.scan(" ({}){}") {
        Some([target]) => format!("{package} ({target})"),
        None => package.to_owned(),
    };
    errors.map(name).collect()
}

/// A crash ends a binary early, and what a test's child prints can garble the line of a result.
fn names_every_test(run: &ToolRun) -> bool {
    let named_passes = run.passing.len() as u64;
    run.finished && run.void.is_none() && Some(named_passes) >= run.counts.passed
}

/// What nextest calls the target, in front of each of its tests.
fn binary_id(target: &Target) -> String {
    let Target { package, kind, name, .. } = target;
    match *kind {
        "lib" => package.clone(),
        "test" => format!("{package}::{name}"),
        _ => format!("{package}::{kind}/{name}"),
    }
}

fn is_chosen_in_nextest(choice: &Choice, name: &str) -> bool {
    let (binary, test) = name.split_once(' ').unwrap_or_default();
    let matches = |filters: &Vec<String>| filters.iter().any(|filter| test.contains(filter));
    binary == binary_id(choice.target) && choice.filters.as_ref().is_none_or(matches)
}
