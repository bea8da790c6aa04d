//! Finding the changed functions that no test runs, for a turn that is to cost only one check.
//!
//! Only the tests that name a changed function or its module run with probes. If they leave a
//! function unrun, only the whole suite can tell, and that runs only if it is quick. Where the
//! answer stays open, nothing is said.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::bench::Bench;
use super::protection::{self, ProbedRuns};
use super::runs::Ran;
use super::subject::Subject;
use crate::check::Setting;
use crate::model::inference::Questions;
use crate::model::pass::CheckResult;
use crate::model::protection::{Protection, Spot};
use crate::model::setback::{self, Setback};

/// A suite that takes no longer than this may run a second time.
const QUICK_SUITE: Duration = Duration::from_secs(5);

pub struct NearbyProtection {
    /// Its `uncalled` are only those that no test names either.
    pub protection: Protection,
    pub ran_out_of_time: bool,
}

/// Without `may_run`, only the source is read. These facts only advise, so no failure is an error.
pub fn measure(subject: &Subject, may_run: bool) -> NearbyProtection {
    let time = subject.time_for_advice();
    let ends = Instant::now() + time;
    let cancelled = || Instant::now() > ends || (subject.setting.cancelled)();
    let setting = Setting { cancelled: &cancelled, ..*subject.setting };
    let asks = Questions { old_tests: false, showing: false, probes: true };
    let mut protection = Protection::default();
    let _ = fill(&Subject { setting: &setting, asks, ..*subject }, may_run, &mut protection);
    NearbyProtection { protection, ran_out_of_time: Instant::now() > ends }
}

fn fill(subject: &Subject, may_run: bool, found: &mut Protection) -> Result<()> {
    let mut bench = Bench::new(subject)?;
    let probes = bench.probes().clone();
    let functions: Vec<_> = probes.spots.iter().filter(|spot| !spot.is_branch).collect();
    if functions.is_empty() {
        return Ok(());
    }
    let nearby = subject.diff.tests_near(&functions);
    let mut unnamed = probes.uncalled.clone();
    unnamed.retain(|function| !nearby.names(function));
    found.uncalled.clone_from(&unnamed);
    let is_open = |spot: &Spot| !spot.is_branch && !unnamed.contains(spot);
    if !may_run || !subject.diff.runs_tests() || !probes.spots.iter().any(is_open) {
        return Ok(());
    }

    bench.chosen = nearby.files;
    let mut seen = ProbedRuns { narrow: bench.narrow_present()?, ..ProbedRuns::default() };
    let was_whole = seen.probed().any(|narrow| has_run_every_test(narrow, subject.now));
    seen.is_complete = was_whole;
    let suites = || setback::suites(subject.now);
    let is_quick = Duration::from_millis(suites().map(|suite| suite.millis).sum()) <= QUICK_SUITE;
    // A runner that takes no orders may stop at an old failure, before the test that matters.
    let runs_to_its_end = seen.narrow.is_some() || suites().all(|suite| suite.exit == Some(0));
    if !seen.is_complete
        && is_quick
        && runs_to_its_end
        && probes.unrun(&seen.fired()).iter().any(is_open)
    {
        protection::run_probes(&mut bench, &mut seen)?;
    }

    let fired = seen.fired();
    let has_run = |function: &Spot| fired.iter().any(|id| probes.spots.get(*id) == Some(function));
    unnamed.retain(|function| !has_run(function));
    // A test that fails only in the copy may have stopped short of the function.
    let is_faithful =
        seen.probed().all(|ran| Setback::of_tests(&ran.checks, subject.now).is_none());
    if seen.is_complete && is_faithful {
        *found = protection::of_runs(&probes, &seen);
    }
    found.uncalled = unnamed;
    Ok(())
}

fn has_run_every_test(narrow: &Ran, now: &[CheckResult]) -> bool {
    setback::suites(now).all(|suite| {
        let ran = narrow.checks.iter().find(|check| check.name == suite.name);
        let ran = ran.and_then(|check| check.reading.ran());
        suite.exit == Some(0) && ran.is_some() && ran == suite.reading.ran()
    })
}
