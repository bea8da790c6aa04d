//! Finding out whether the checks run certain tests, where their output names no test that passes.
//!
//! A runner that takes orders is asked for the tests of those files. For any other, the checks run
//! once without each file. If that changes nothing, they never ran the file's tests.

use anyhow::Result;

use super::closing::Contents;
use super::course::Course;
use super::runs::{Files, Runs};
use super::steered::TestChoice;
use super::subject::Subject;
use crate::change::TestFile;
use crate::model::evidence::Reading;
use crate::model::pass::CheckResult;
use crate::model::setback;
use crate::model::table::Table;
use crate::model::test_id::TestId;
use crate::runners;
use crate::syntax::source::language;

#[derive(Default)]
pub struct Collection {
    /// What the steered runners have reported of the files' tests in a copy.
    pub reports: Vec<Reading>,
    /// The paths of the files that some other runner was seen to run, without naming their tests.
    pub run_unnamed: Vec<String>,
}

/// `suites` are the checks that name no passes.
pub fn find(subject: &Subject, suites: &[&CheckResult], files: &[TestFile]) -> Result<Collection> {
    let (mut runs, mut found) = (Runs::new(subject), Collection::default());
    let names = |suites: &[&CheckResult]| suites.iter().map(|suite| suite.name.clone()).collect();

    let mut steered = suites.to_vec();
    steered.retain(|suite| runners::has_steered(&suite.reading.tools));
    let mut is_all_reported = false;
    if !steered.is_empty() {
        found.reports = reports(&mut runs, names(&steered), Some(files.to_vec()))?;
        // A class in another file may inherit a test, and then only that file collects it.
        if !files.iter().all(|file| is_reported(file, &found.reports)) {
            found.reports = reports(&mut runs, names(&steered), None)?;
        }
        let is_whole = |reading: &Reading| {
            let has_other_runner =
                reading.tools.iter().any(|tool| runners::is_unsteered_runner(tool));
            !reading.partial && !reading.build_error && !has_other_runner
        };
        is_all_reported = found.reports.len() == suites.len() && found.reports.iter().all(is_whole);
    }

    let whole = Course { checks: names(suites), selection: None };
    let has_counts =
        suites.iter().all(|suite| suite.reading.runs_tests && suite.reading.ran().is_some());
    let mut trials = Vec::new();
    for TestFile { path, .. } in files {
        // A recipe may run shell scripts beside its runner, and no report would name those.
        if is_all_reported && language(path).is_some() {
            continue;
        }
        // A compiler rejects a broken file even if its tests never run, so counts tell more.
        let mix = if has_counts && !path.ends_with(".sh") {
            subject.diff.with_emptied(path)
        } else {
            subject.diff.with_broken(path)
        };
        let ran = runs.recall("collection", &Files::Mix(mix, Contents::PresentCode), &whole, 0)?;
        trials.push((path, ran));
    }
    for (path, without) in trials {
        let with = runs.recall("present", &Files::present(), &whole, 0)?;
        if setback::pairs(&without.checks, &with.checks).any(|(one, other)| one.differs_from(other))
        {
            found.run_unnamed.push(path.clone());
        }
    }
    Ok(found)
}

/// The runners' own reports on the present tree, of the tests in `only` or else of all.
fn reports(
    runs: &mut Runs,
    checks: Vec<String>,
    only: Option<Vec<TestFile>>,
) -> Result<Vec<Reading>> {
    let selection = TestChoice { checks: checks.clone(), only, without: Vec::new() };
    let course = Course { checks, selection: Some(selection) };
    let ran = runs.recall("collection", &Files::present(), &course, 0)?;
    let readings = ran.checks.iter().map(|check| &check.reading);
    Ok(readings.filter(|reading| reading.is_reported).cloned().collect())
}

/// True also if no runner has taken the orders, since a wider run would then report no more.
fn is_reported(file: &TestFile, reports: &[Reading]) -> bool {
    let table = Table::of(reports);
    let has = |name: &String| table.rows().any(|(test, _)| TestId::of(test).is(&file.path, name));
    reports.is_empty() || language(&file.path).is_none() || file.tests.iter().all(has)
}
