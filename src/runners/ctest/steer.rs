//! Steering CTest, which knows no source files.
//!
//! Where a project has its framework's tests discovered, CTest lists each by name, and they are
//! chosen by the names in the chosen files. An entry that runs a whole program always runs.

use std::collections::HashSet;
use std::process::Stdio;

use anyhow::Result;
use serde::Deserialize;

use super::ResultLine;
use crate::runners::reader::scan::Scan;
use crate::runners::steering::orders::Orders;
use crate::runners::steering::report::Line;
use crate::runners::steering::wrapper::{self, Call, Streams, Wrapper};
use crate::syntax::text::plain;

pub const WRAPPER: Wrapper = Wrapper { program: "ctest", subcommands: &[], steer };

/// With options that begin like these, CTest does something else than to run each test once.
const OTHER_MODES: &str = "-N --show-only -S --script -D --dashboard -M --test-model -T \
    --test-action --build-and-test --repeat --print-labels --list-presets --version --help -h -H";

/// These would stop the run early, hide its results, or choose tests by an earlier run.
const DROPPED: &[&str] = &["--stop-on-failure", "-Q", "--quiet", "--rerun-failed", "-F"];

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Entry>,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Entry {
    name: String,
    /// It is missing if the program has not been built.
    #[serde(default)]
    command: Vec<String>,
}

impl Entry {
    /// The argument by which GoogleTest, doctest or Catch2 is told to run a single test.
    fn single_test(&self) -> Option<String> {
        self.command.iter().skip(1).find_map(|argument| {
            let argument = argument.replace('\\', "");
            match argument.split_once('=') {
                Some(("--gtest_filter" | "--test-case", test)) if !test.contains('*') => {
                    Some(test.to_owned())
                }
                _ if argument == self.name => Some(argument),
                _ => None,
            }
        })
    }
}

fn steer(call: &Call) -> Result<Option<i32>> {
    let other_modes: Vec<_> = OTHER_MODES.split_whitespace().collect();
    if call.arguments.iter().any(|argument| argument.starts_with_any(&other_modes)) {
        return Ok(None);
    }
    let mut arguments = call.arguments.clone();
    arguments.retain(|argument| !DROPPED.contains(&argument.as_str()));
    let Some(all) = list(call, &arguments) else { return Ok(None) };
    let wanted = choose(&all, &call.orders);
    let mut report = call.start_report()?;
    if wanted.is_empty() {
        report.write(&Line::End)?;
        return Ok(Some(0));
    }
    if wanted.len() < all.len() {
        arguments = narrow(call, &arguments, &all, &wanted).unwrap_or(arguments);
    }

    let mut command = call.command();
    command.args(arguments);
    let mut unseen: HashSet<_> = wanted.iter().map(|&at| all[at].name.before(" .")).collect();
    let mut has_summary = false;
    let mut written = Ok(());
    let code = wrapper::follow(command, Streams::Stdout, |line| {
        let line = plain(line);
        has_summary |= line.trim_end().fits("{n}% tests passed{} out of {n}");
        if let Some(ResultLine { name, status, .. }) = ResultLine::parse(line.trim())
            && written.is_ok()
        {
            unseen.remove(name);
            written =
                report.write(&Line::Test { name: name.to_owned(), file: None, outcome: status });
        }
    })?;
    written?;
    // A preset may still have stopped the run at a failure.
    if code != 0 && !(has_summary && unseen.is_empty()) {
        return Ok(Some(code));
    }
    if unseen.is_empty() {
        report.write(&Line::End)?;
    }
    Ok(Some(0))
}

/// The tests that these arguments select, without the fixtures that CTest adds for them.
fn list(call: &Call, arguments: &[String]) -> Option<Vec<Entry>> {
    let mut command = call.command();
    command.args(["--show-only=json-v1", "--fixture-exclude-any", ".*"]).args(arguments);
    let output = command.stdin(Stdio::null()).output().ok()?;
    // Notes on programs that were not found may come before it.
    let text = String::from_utf8_lossy(&output.stdout);
    let start = if text.starts_with('{') { 0 } else { text.find("\n{")? };
    let listing: Listing = serde_json::from_str(&text[start..]).ok()?;
    output.status.success().then_some(listing.tests)
}

/// The places in `all` of the tests that are to run.
fn choose(all: &[Entry], orders: &Orders) -> Vec<usize> {
    let singles: Vec<_> = all.iter().map(Entry::single_test).collect();
    let titles = chosen_titles(orders, &singles);
    let is_chosen = |single: &Option<String>| match (single, &titles) {
        (Some(single), Some(titles)) => titles.iter().any(|title| single.contains(title)),
        _ => true,
    };
    let is_left_out = |entry: &Entry| orders.without.contains(&entry.name);
    (0..all.len()).filter(|&at| is_chosen(&singles[at]) && !is_left_out(&all[at])).collect()
}

/// The chosen tests' own titles, without their suites, which CTest spells otherwise for typed tests.
/// `None` if all tests must run, as when CTest does not list one of them by name.
fn chosen_titles<'a>(orders: &'a Orders, singles: &[Option<String>]) -> Option<Vec<&'a str>> {
    let mut titles = Vec::new();
    for file in orders.only.as_ref()? {
        if file.tests.is_empty() {
            return None;
        }
        titles.extend(file.tests.iter().map(|test| test.after_last(" > ").after_last(".")));
    }
    let is_listed = |title: &&str| singles.iter().flatten().any(|single| single.contains(title));
    titles.iter().all(is_listed).then_some(titles)
}

/// Arguments that select just the wanted tests. CTest is asked whether they do, since it counts
/// differently under some options, and the user may have chosen by number too.
fn narrow(
    call: &Call,
    arguments: &[String],
    all: &[Entry],
    wanted: &[usize],
) -> Option<Vec<String>> {
    let numbers: Vec<_> = wanted.iter().map(|at| (at + 1).to_string()).collect();
    let narrowed = [&["-I".to_owned(), format!("0,0,0,{}", numbers.join(","))], arguments].concat();
    let listed = list(call, &narrowed)?;
    listed.iter().eq(wanted.iter().map(|&at| &all[at])).then_some(narrowed)
}

#[cfg(test)]
mod tests {
    use crate::runners::ctest::TOOL;
    use crate::runners::steering::testing::{Sample, without};

    /// The entries that discovery makes for each framework, with a script for the compiled program.
    const PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(sample NONE)
enable_testing()
set(unit sh ${CMAKE_SOURCE_DIR}/unit.sh)
add_test(NAME slow COMMAND ${unit})
add_test(NAME Sums.Fails COMMAND ${unit} --gtest_filter=Sums.Fails)
add_test(NAME Sums.Adds COMMAND ${unit} --gtest_filter=Sums.Adds)
add_test(NAME "it rounds" COMMAND ${unit} "it rounds")
add_test(NAME waits COMMAND ${unit} --test-case=waits)
add_test(NAME whole COMMAND ${unit})
set_tests_properties(waits PROPERTIES DISABLED ON)
"#;

    const UNIT: &str = r#"[ -z "$LOOPHOOK_STEERING" ] && [ "$1" != --gtest_filter=Sums.Fails ]"#;

    #[test]
    #[ignore = "needs the tools of .ci/tools"]
    fn ctest_takes_orders() {
        let sample = Sample::new(&[("CMakeLists.txt", PROJECT), ("unit.sh", UNIT)]);
        assert_eq!(sample.run("cmake -S . -B build").code, 0);
        sample.assert_names_match(&TOOL, "ctest --test-dir build");

        let line = "cd build && ctest -E slow --stop-on-failure -Q";
        let all = [
            "failed Sums.Fails",
            "passed whole",
            "passed it rounds",
            "passed Sums.Adds",
            "skipped waits",
        ];
        sample.steer(line, &sample.only(&["a.cc: Sums.Fails"])).assert_reports(&all[..2]);
        sample.steer(line, &sample.only(&["a.cc: rounds"])).assert_reports(&all[1..3]);
        sample.steer(line, &sample.only(&["a.cc: rounds Unlisted"])).assert_reports(&all);
        sample.steer(line, &without(&["Sums.Fails"])).assert_reports(&all[1..]);
        sample.steer("ctest --test-dir build -R whole", &without(&["whole"])).assert_reports(&[]);
        sample.steer("ctest --test-dir build -N", &without(&[])).assert_reports(&["no report"]);
    }
}
