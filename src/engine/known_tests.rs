//! Gathers what is known of the tests that the checker's table may name.
//!
//! Many runners print only a dot for a test that passes. Such a test is found in the source, but
//! the check may never collect it, so it counts as passed only once a trial has seen it run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::contract::{self, Baseline};
use super::examine;
use super::inspect::GuardedBase;
use super::source_tests::{self, SourceTest};
use crate::change::TestFile;
use crate::model::claims::{self, KnownTests};
use crate::model::pass::{CheckResult, Pass};
use crate::model::requirement::Claim;
use crate::model::test_id::TestId;
use crate::store::runs::Run;
use crate::trials::collection::{self, Collection};

/// The tests on the files of a green pass, as far as a table needs them.
pub struct CitedTests<'a> {
    /// It is not abridged.
    pass: &'a Pass,
    /// The tests in the table that the source has, and that no run has named.
    unseen: Vec<SourceTest>,
}

impl<'a> CitedTests<'a> {
    pub fn of(run: &Run, pass: &'a Pass, claims: &[Claim]) -> Result<Self> {
        let mut cited = Self { pass, unseen: Vec::new() };
        // A test that ran has passed if its runner has named all the failures, and not this one.
        let names_its_failures = |check: &&CheckResult| {
            check.exit == Some(0) || !(check.reading.failing.is_empty() || check.reading.partial)
        };
        let silent = cited.silent_suites();
        if claims.iter().all(|claim| claim.tests.is_empty())
            || silent.is_empty()
            || !silent.iter().all(names_its_failures)
            || !examine::can_show(run, &run.frozen()?.definition)?
        {
            return Ok(cited);
        }
        let seen = cited.named_by_runs();
        cited.unseen = source_tests::mentioned_in(run, pass, claims)?;
        cited.unseen.retain(|test| {
            ![&seen.passed, &seen.failed, &seen.not_run].iter().any(|tests| test.is_among(tests))
        });

        // Only the tests on which a row of the table rests are worth a trial.
        let presumed = cited.presumed();
        let rows =
            claims.iter().filter_map(|claim| claims::verify(claim, &presumed, &|_| true).ok());
        let mut written: Vec<_> = rows.flat_map(|row| row.evidence).collect();
        let means = |test: &String, name: &str| TestId::of(test).is_called(name);
        written.retain(|name| !seen.passed.iter().any(|test| means(test, name)));
        cited.unseen.retain(|test| {
            test.printed_names().iter().any(|test| written.iter().any(|name| means(test, name)))
        });
        Ok(cited)
    }

    pub fn needs_a_trial(&self) -> bool {
        !self.unseen.is_empty()
    }

    /// Takes the unseen tests to have passed. No approval may rest on this.
    pub fn presumed(&self) -> KnownTests {
        let mut known = self.named_by_runs();
        known.passed.extend(self.unseen.iter().flat_map(SourceTest::printed_names));
        known
    }

    /// Runs a trial if there are unseen tests. Where that fails, they count as not run.
    pub fn tried(&self, run: &Run, cancelled: &dyn Fn() -> bool) -> KnownTests {
        let mut known = self.named_by_runs();
        if !self.needs_a_trial() {
            return known;
        }
        let Collection { reports, run_unnamed } = self.collect(run, cancelled).unwrap_or_default();
        let has_unnamed_skips =
            self.silent_suites().iter().any(|CheckResult { reading, .. }| {
                reading.skipped.is_none_or(|count| count > reading.skipping.len() as u64)
            });
        // A test may fail or skip itself only because it is in a copy, so the check itself says
        // whether it passed. The trial says that the check collects it.
        let mut collected = Vec::new();
        for report in &reports {
            collected.extend(report.passing.iter().cloned());
            collected.extend(report.failed_tests().map(str::to_owned));
            if !has_unnamed_skips {
                collected.extend(report.skipping.iter().cloned());
            }
        }
        let is_reported = |test: &SourceTest| {
            test.is_among(&collected)
                || reports.iter().any(|report| test.is_among(&report.skipping))
        };
        for test in &self.unseen {
            let has_passed = if is_reported(test) {
                test.is_among(&collected)
            } else {
                run_unnamed.contains(&test.path) && !(has_unnamed_skips && test.may_skip)
            };
            let list = if has_passed { &mut known.passed } else { &mut known.not_run };
            list.extend(test.printed_names());
        }
        // An inherited test goes by the name of the class that inherits it.
        collected.retain(|test| !known.failed.contains(test));
        known.passed.extend(collected);
        known
    }

    fn collect(&self, run: &Run, cancelled: &dyn Fn() -> bool) -> Result<Collection> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for test in &self.unseen {
            by_path.entry(test.path.clone()).or_default().push(test.name.clone());
        }
        let files: Vec<_> =
            by_path.into_iter().map(|(path, tests)| TestFile { path, tests }).collect();
        let (definition, baseline) = (run.frozen()?.definition, Baseline::of(run)?.readings);
        let (checks, contract) = (&self.pass.checks, definition.contract());
        let Some(guarded) = GuardedBase::of(run, &definition, &baseline, checks)? else {
            return Ok(Collection::default());
        };
        let diff = guarded.diff(self.pass.tree_after())?;
        contract::for_run(run, cancelled, |setting| {
            let subject = examine::subject(run, &definition, &contract, setting, checks, &diff);
            collection::find(&subject, &self.silent_suites(), &files)
        })
    }

    fn named_by_runs(&self) -> KnownTests {
        let trials = self.pass.trials.clone().unwrap_or_default();
        let mut known = KnownTests {
            passed: [&trials.passed_new[..], &trials.shown].concat(),
            failed: Vec::new(),
            not_run: trials.protection.unrun_tests,
            passed_new: trials.passed_new,
            shown: trials.shown,
        };
        for CheckResult { reading, .. } in self.suites() {
            known.passed.extend_from_slice(&reading.passing);
            known.failed.extend_from_slice(&reading.failing);
            known.not_run.extend_from_slice(&reading.skipping);
        }
        known
    }

    /// Hidden checks are left out, so that their tests' names cannot be learnt by guessing.
    fn suites(&self) -> impl Iterator<Item = &'a CheckResult> {
        self.pass.checks.iter().filter(|check| {
            let is_linter = !check.reading.runs_tests && !check.reading.tools.is_empty();
            !check.hidden && !check.is_static && !is_linter
        })
    }

    /// The suites that do not name every test that passes.
    fn silent_suites(&self) -> Vec<&'a CheckResult> {
        self.suites().filter(|check| !check.reading.names_all()).collect()
    }
}
