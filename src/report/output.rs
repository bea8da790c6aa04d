//! A check's output, as the agent is shown it. It is fenced, so that nothing in it can pass for
//! our own words.

use crate::check::read::excerpt;
use crate::model::evidence::Outcome;
use crate::model::pass::{CheckResult, Pass};
use crate::store::runs::Run;
use crate::syntax::text::{clip, fenced};

/// For all checks together.
const ROOM: usize = 800;

/// The first error of each red check, and where its log is.
pub fn errors(run: &Run, pass: &Pass) -> Vec<String> {
    let room = ROOM.max(500 * red(pass).count()) / red(pass).count().max(1);
    let show = |check: &CheckResult| {
        let reading = &check.reading;
        let is_of_tests = reading.runs_tests && reading.failed > Some(0);
        let source = if pass.checks.len() > 1 { clip(&check.name, 60) } else { "the check".into() };
        match excerpt::shorten(&reading.excerpt, is_of_tests, room).as_str() {
            "" => log(run, check),
            error => format!("Output of {source}:\n{}\n{}", fenced(error), log(run, check)),
        }
    };
    red(pass).map(show).collect()
}

pub fn logs(run: &Run, pass: &Pass) -> Vec<String> {
    red(pass).map(|check| log(run, check)).collect()
}

fn red(pass: &Pass) -> impl Iterator<Item = &CheckResult> {
    pass.checks
        .iter()
        .filter(|check| !check.hidden && check.reading.outcome != Outcome::Pass)
        .take(3)
}

fn log(run: &Run, check: &CheckResult) -> String {
    format!("Full log: {}", run.folder.join(&check.log).display())
}
