//! Finding out whether what is red now was red on a base that no check has seen.

use anyhow::Result;

use super::closing::Contents;
use super::confined::ConfinedCopy;
use super::runs::is_remote;
use super::steered::Selection;
use crate::change::{Diff, TestFile};
use crate::check::Setting;
use crate::model::definition::{Check, Definition};
use crate::model::evidence::Reading;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::model::test_id::TestId;
use crate::runners;
use crate::sys::progress;

/// What each of the checks of `red` shows on the base. Where only the files of its red tests were
/// run, the result is [`Reading::assumed`]. `None` if that was cancelled.
pub fn results(
    definition: &Definition,
    setting: &Setting,
    diff: &Diff,
    red: &[&CheckResult],
) -> Result<Option<Vec<CheckResult>>> {
    let Some(base) = diff.base() else {
        return Ok(Some(red.iter().map(|&now| now.clone()).collect()));
    };
    let mut due = Vec::new();
    for check in definition.contract().into_iter().filter(|check| !is_remote(check)) {
        let Some(&now) = red.iter().find(|now| now.name == check.name) else { continue };
        let old_tests = old_red_tests(diff, now);
        // If only new tests are red, the base has nothing to say.
        if old_tests.as_ref().is_none_or(|tests| !tests.is_empty()) {
            due.push((check, now, old_tests));
        }
    }
    if due.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let step = setting.start_trial("base");
    let Some(copy) = ConfinedCopy::new(definition, setting)? else { return Ok(None) };
    let mut lab = BaseLab { copy, setting, diff, base };
    let mut results = Vec::new();
    for (check, now, old_tests) in &due {
        let Some(result) = lab.measure(check, now, old_tests.as_deref())? else { break };
        results.push(result);
    }
    let is_complete = results.len() == due.len();
    // A linter leaves no database behind, so only the tests need the closing run.
    due.retain(|(_, now, _)| !now.is_static);
    let suites: Vec<_> = due.into_iter().map(|(check, ..)| check).collect();
    // The results do not depend on that run, so a failure to start it changes nothing.
    let _ = lab.copy.close(&suites, setting.cancelled);
    if !is_complete {
        return Ok(None);
    }
    progress::finish(step);
    Ok(Some(results))
}

/// The red tests that the base may have. `None` if the check is red for more than named tests.
fn old_red_tests(diff: &Diff, now: &CheckResult) -> Option<Vec<String>> {
    let reading = &now.reading;
    let tests: Vec<_> = reading.failed_tests().map(str::to_owned).collect();
    let names_all_failures = reading.runs_tests
        && !tests.is_empty()
        && tests.len() == reading.failing.len()
        && reading.failed <= Some(tests.len() as u64)
        && reading.findings.unwrap_or(0) == 0;
    if !names_all_failures || now.exit.is_none() || diff.code_may_skip() {
        return None;
    }
    let is_new = |test: &String| {
        diff.edits().iter().any(|edit| edit.is_new_test() && edit.is_of(&TestId::of(test)))
    };
    Some(tests.into_iter().filter(|test| !is_new(test)).collect())
}

struct BaseLab<'a> {
    copy: ConfinedCopy,
    setting: &'a Setting<'a>,
    diff: &'a Diff<'a>,
    base: Mix,
}

impl BaseLab<'_> {
    /// `None` if it was cancelled.
    fn measure(
        &mut self,
        check: &Check,
        now: &CheckResult,
        red_tests: Option<&[String]>,
    ) -> Result<Option<CheckResult>> {
        if let Some(tests) = red_tests
            && now.reading.tools.iter().any(|tool| runners::is_steered(tool))
            && let Some(files) = self.diff.files_of(tests)
            && let Some(failing) = self.red_on_base(check, tests, files)?
        {
            let why = format!("{} of the red tests failed; the rest was not run", failing.len());
            let (name, hidden, tools) = (now.name.clone(), now.hidden, now.reading.tools.clone());
            let reading = Reading { why, tools, runs_tests: true, ..Reading::assumed(failing) };
            return Ok(Some(CheckResult { name, hidden, reading, ..CheckResult::default() }));
        }
        self.copy.lay(&self.base, Contents::Other)?;
        let checked = self.copy.run(std::slice::from_ref(check), self.setting, None, None)?;
        Ok(checked.and_then(|mut one| one.pop()).map(|checked| checked.result))
    }

    /// Those of `tests` that fail on the base. `None` if their files alone cannot tell.
    fn red_on_base(
        &mut self,
        check: &Check,
        tests: &[String],
        files: Vec<TestFile>,
    ) -> Result<Option<Vec<String>>> {
        let checks = vec![check.name.clone()];
        let selection = Selection { checks, only: Some(files), ..Selection::default() };
        let Some(on_base) = self.run_steered(check, &self.base.clone(), &selection)? else {
            return Ok(None);
        };
        let (red, green): (Vec<_>, Vec<_>) =
            tests.iter().cloned().partition(|test| on_base.failing.contains(test));
        if !green.iter().all(|test| on_base.passing.contains(test)) {
            return Ok(None);
        }
        // A test may fail only after one in another file has run, and then it passes in both runs.
        // This run is also the closing one, which the copy would need anyway.
        let Some(present) = self.run_steered(check, &Mix::new(), &selection)? else {
            return Ok(None);
        };
        Ok(green.iter().all(|test| present.failing.contains(test)).then_some(red))
    }

    /// `None` unless the runner gave a report of its own.
    fn run_steered(
        &mut self,
        check: &Check,
        mix: &Mix,
        selection: &Selection,
    ) -> Result<Option<Reading>> {
        self.copy.lay(mix, Contents::of(mix))?;
        let contract = std::slice::from_ref(check);
        let checked = self.copy.run(contract, self.setting, None, Some(selection))?;
        let reading = checked.and_then(|mut one| one.pop()).map(|checked| checked.result.reading);
        Ok(reading.filter(|reading| reading.is_reported))
    }
}
