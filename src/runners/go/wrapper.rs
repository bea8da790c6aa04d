//! Steers `go test`.
//!
//! `-run` holds for all the packages of a call, so each package of which only some tests are chosen
//! gets a call of its own. A panic ends a package, so another call runs the tests behind it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::Result;
use serde_json::Value;

use super::arguments::Arguments;
use super::packages::{self, GoPackage};
use super::{TOOL, package_line};
use crate::runners::reader::run::TestStatus;
use crate::runners::reader::scan::Scan;
use crate::runners::steering::report::{Line, ReportFile};
use crate::runners::steering::wrapper::{self, Call, Streams, Wrapper};

pub const WRAPPER: Wrapper = Wrapper { program: "go", subcommands: &["test"], steer };

/// Linux allows an argument 128 KiB. A package with more tests than fit runs whole.
const LONGEST_PATTERN: usize = 100_000;

/// One call of `go test`.
struct Batch {
    packages: Vec<String>,
    /// The top-level tests. `None` is all of them.
    tests: Option<Vec<String>>,
}

struct Session<'a> {
    call: &'a Call,
    arguments: &'a Arguments,
    packages: &'a BTreeMap<String, GoPackage>,
    report: ReportFile,
    waiting: VecDeque<Batch>,
    /// Go has failed, and neither a test nor a build is the cause.
    crash_code: Option<i32>,
    /// A panic has ended a test before its other subtests ran.
    lacks_subtests: bool,
}

fn steer(call: &Call) -> Result<Option<i32>> {
    let Some(arguments) = Arguments::parse(&call.arguments) else { return Ok(None) };
    // Our own `-run` would override one that is set there.
    let defaults = call.command().args(["env", "GOFLAGS"]).output()?.stdout;
    if String::from_utf8_lossy(&defaults).contains("run=") {
        return Ok(None);
    }
    let Some(packages) = packages::list(call, &arguments) else { return Ok(None) };
    let mut session = Session {
        call,
        arguments: &arguments,
        packages: &packages,
        report: call.start_report()?,
        waiting: first_batches(call, &arguments, &packages),
        crash_code: None,
        lacks_subtests: false,
    };
    while let Some(batch) = session.waiting.pop_front() {
        session.run(&batch)?;
    }
    if session.crash_code.is_none() && !session.lacks_subtests {
        session.report.write(&Line::End)?;
    }
    Ok(Some(session.crash_code.unwrap_or(0)))
}

fn first_batches(
    call: &Call,
    arguments: &Arguments,
    packages: &BTreeMap<String, GoPackage>,
) -> VecDeque<Batch> {
    let (mut batches, mut whole) = (VecDeque::new(), Vec::new());
    for (name, package) in packages {
        let Some(mut tests) = package.chosen_tests(&call.orders) else {
            whole.push(name.clone());
            continue;
        };
        tests.retain(|test| arguments.selects(test));
        if tests.join("|").len() > LONGEST_PATTERN {
            whole.push(name.clone());
        } else if !tests.is_empty() {
            batches.push_back(Batch { packages: vec![name.clone()], tests: Some(tests) });
        }
    }
    if !whole.is_empty() {
        batches.push_back(Batch { packages: whole, tests: None });
    }
    // The recipe's next step may read the profile, so it must exist.
    if batches.is_empty() && arguments.has_flag("coverprofile") {
        let first = packages.keys().take(1).cloned().collect();
        batches.push_back(Batch { packages: first, tests: Some(Vec::new()) });
    }
    batches
}

impl Session<'_> {
    fn run(&mut self, batch: &Batch) -> Result<()> {
        let mut command = self.call.command();
        // `-count` turns the cache off. The user's own count comes later, and wins.
        command.args(["test", "-count=1"]).args(&self.arguments.flags);
        command.args(["-v", "-failfast=false", &self.arguments.run_flag(batch.tests.as_deref())]);
        command.args(&batch.packages).args(&self.arguments.for_tests);

        let mut unanswered: BTreeSet<_> = batch.packages.iter().cloned().collect();
        let mut outputs = BTreeMap::<String, String>::new();
        let mut explanations = Vec::new();
        let code = wrapper::follow(command, Streams::Stdout, |line| {
            let (speaker, text) = unframed(line);
            let output = outputs.entry(speaker).or_default();
            output.push_str(&text);
            if let Some((verdict, package, _)) = package_line(text.trim_end())
                && unanswered.remove(package)
            {
                let is_explained = self.report_package(batch, package, &std::mem::take(output));
                if verdict == "FAIL" || is_explained.is_err() {
                    explanations.push(is_explained);
                }
            }
        })?;
        let explanations = explanations.into_iter().collect::<Result<Vec<_>>>()?;

        // Some versions of go give up on every package if the imports of one cannot be found.
        unanswered.retain(|package| self.packages[package].has_test_files());
        if !unanswered.is_empty() && !explanations.is_empty() {
            self.waiting.push_back(Batch { packages: Vec::from_iter(unanswered), tests: None });
        }
        if code != 0 && explanations.is_empty() || explanations.contains(&false) {
            self.crash_code = Some(code);
        }
        Ok(())
    }

    /// Returns whether a failed test or build explains a failure of the package.
    fn report_package(&mut self, batch: &Batch, name: &str, output: &str) -> Result<bool> {
        let Some(run) = TOOL.read_alone("go test -v", output).pop() else { return Ok(false) };
        if run.build_error {
            self.report.write(&Line::Unloaded { name: name.to_owned() })?;
            return Ok(true);
        }
        let package = &self.packages[name];
        let mut finished = BTreeSet::new();
        for (full_name, outcome) in TestStatus::of_each(&run) {
            let test = full_name.after_last(" ");
            finished.insert(test.before("/"));
            self.lacks_subtests |=
                run.partial && outcome == TestStatus::Failed && test.contains('/');
            if !self.call.orders.leaves_out(full_name) {
                let file = package.file_of(test);
                self.report.write(&Line::Test { name: full_name.to_owned(), file, outcome })?;
            }
        }
        if run.partial && !run.failing.is_empty() {
            let mut rest =
                batch.tests.clone().unwrap_or_else(|| package.tests().cloned().collect());
            let count = rest.len();
            rest.retain(|test| !finished.contains(test.as_str()));
            if rest.len() == count {
                return Ok(false);
            }
            rest.retain(|test| self.arguments.selects(test));
            if !rest.is_empty() {
                self.waiting
                    .push_back(Batch { packages: vec![name.to_owned()], tests: Some(rest) });
            }
        }
        if run.void.is_some() {
            self.crash_code.get_or_insert(0);
        }
        Ok(!run.failing.is_empty())
    }
}

/// With `-json` the packages speak in turns, and each line says whose it is.
fn unframed(line: &str) -> (String, String) {
    match serde_json::from_str::<Value>(line) {
        Ok(event) if event["Action"].is_string() => {
            let field = |name: &str| event[name].as_str().unwrap_or_default().to_owned();
            (field("Package"), field("Output"))
        }
        _ => (String::new(), line.to_owned()),
    }
}
