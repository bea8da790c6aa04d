//! Finding out whether what is red now was red on a base that no check has seen.

use anyhow::Result;

use super::closing::Contents;
use super::confined::ConfinedCopy;
use super::runs::is_remote;
use super::steered::Selection;
use crate::change::{Diff, TestFile};
use crate::check::read::cause_of_failure;
use crate::check::{Checked, Setting};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::Reading;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::model::test_id::TestId;
use crate::runners;
use crate::sys::{files, progress};

#[derive(Default)]
pub struct OnBase {
    pub results: Vec<CheckResult>,
    /// Tests that fail in a copy for a cause of its own, so that it says nothing of the base.
    pub untried: Vec<String>,
}

/// What each of the checks of `red` shows on the base. Where only the files of its red tests were
/// run, the result is [`Reading::assumed`]. `None` if that was cancelled.
pub fn results(
    definition: &Definition,
    setting: &Setting,
    diff: &Diff,
    red: &[Checked],
) -> Result<Option<OnBase>> {
    let Some(base) = diff.base() else {
        let results = red.iter().map(|now| now.result.clone()).collect();
        return Ok(Some(OnBase { results, untried: Vec::new() }));
    };
    let mut due = Vec::new();
    for check in definition.contract().into_iter().filter(|check| !is_remote(check)) {
        let Some(now) = red.iter().find(|now| now.result.name == check.name) else { continue };
        let old_tests = old_red_tests(diff, &now.result);
        // If only new tests are red, the base has nothing to say.
        if old_tests.as_ref().is_none_or(|tests| !tests.is_empty()) {
            due.push((check, now, old_tests));
        }
    }
    if due.is_empty() {
        return Ok(Some(OnBase::default()));
    }
    let step = setting.start_trial("base");
    let Some(copy) = ConfinedCopy::new(definition, setting)? else { return Ok(None) };
    let mut lab = BaseLab { copy, setting, diff, base, untried: Vec::new() };
    let mut results = Vec::new();
    for (check, now, old_tests) in &due {
        let Some(result) = lab.measure(check, now, old_tests.as_deref())? else { break };
        results.push(result);
    }
    let is_complete = results.len() == due.len();
    // A linter leaves no database behind, so only the tests need the closing run.
    due.retain(|(_, now, _)| !now.result.is_static);
    let suites: Vec<_> = due.into_iter().map(|(check, ..)| check).collect();
    // The results do not depend on that run, so a failure to start it changes nothing.
    let _ = lab.copy.close(&suites, setting.cancelled);
    if !is_complete {
        return Ok(None);
    }
    progress::finish(step);
    Ok(Some(OnBase { results, untried: lab.untried }))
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
    untried: Vec<String>,
}

impl BaseLab<'_> {
    /// `None` if it was cancelled.
    fn measure(
        &mut self,
        check: &Check,
        now: &Checked,
        red_tests: Option<&[String]>,
    ) -> Result<Option<CheckResult>> {
        let reading = &now.result.reading;
        if let Some(tests) = red_tests
            && reading.tools.iter().any(|tool| runners::is_steered(tool))
            && let Some(files) = self.diff.files_of(tests)
            && let Some(failing) = self.red_on_base(check, now, tests, files)?
        {
            return Ok(Some(green_but_for(failing, &now.result)));
        }
        let Some(on_base) = self.run(check, &self.base.clone(), None)? else { return Ok(None) };
        let mut red = reading.failing.clone();
        red.retain(|test| on_base.result.reading.failing.contains(test));
        if red.is_empty() || now.result.is_static {
            return Ok(Some(on_base.result));
        }
        // This run is also the closing one, which the copy would need anyway.
        let Some(present) = self.run(check, &Mix::new(), None)? else { return Ok(None) };
        let (alike, untried): (Vec<_>, Vec<_>) =
            red.into_iter().partition(|test| self.fails_alike(test, now, &present));
        if untried.is_empty() {
            return Ok(Some(on_base.result));
        }
        self.untried.extend(untried);
        Ok(Some(green_but_for(alike, &now.result)))
    }

    /// Those of `tests` that fail on the base. `None` if their files alone cannot tell.
    fn red_on_base(
        &mut self,
        check: &Check,
        now: &Checked,
        tests: &[String],
        files: Vec<TestFile>,
    ) -> Result<Option<Vec<String>>> {
        let checks = vec![check.name.clone()];
        let selection = Selection { checks, only: Some(files), ..Selection::default() };
        let Some(on_base) = self.run_steered(check, &self.base.clone(), &selection)? else {
            return Ok(None);
        };
        let on_base = on_base.result.reading;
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
        let is_faithful = green.iter().all(|test| present.result.reading.failing.contains(test))
            && red.iter().all(|test| self.fails_alike(test, now, &present));
        Ok(is_faithful.then_some(red))
    }

    /// Whether the present files fail a test in the copy as they do in the user's tree. A test that
    /// needs something outside the project is red in every copy, whatever the base was like.
    fn fails_alike(&self, test: &String, now: &Checked, in_copy: &Checked) -> bool {
        let (real, copied) = (&now.result.reading, &in_copy.result.reading);
        let [from, to] = [self.copy.root(), self.setting.root].map(files::resolve);
        let output = in_copy.output.replace(&*from.to_string_lossy(), &to.to_string_lossy());
        let cause = cause_of_failure(real, test, &now.output);
        let has_same_cause = cause.is_some() && cause == cause_of_failure(copied, test, &output);
        copied.failing.contains(test) && (has_same_cause || copied.fingerprint == real.fingerprint)
    }

    /// `None` unless the runner gave a report of its own.
    fn run_steered(
        &mut self,
        check: &Check,
        mix: &Mix,
        selection: &Selection,
    ) -> Result<Option<Checked>> {
        let checked = self.run(check, mix, Some(selection))?;
        Ok(checked.filter(|checked| checked.result.reading.is_reported))
    }

    /// `None` if it was cancelled.
    fn run(
        &mut self,
        check: &Check,
        mix: &Mix,
        selection: Option<&Selection>,
    ) -> Result<Option<Checked>> {
        self.copy.lay(mix, Contents::of(mix))?;
        let checked = self.copy.run(std::slice::from_ref(check), self.setting, None, selection)?;
        Ok(checked.and_then(|mut one| one.pop()))
    }
}

/// A result for the base, of which only these red tests are known.
fn green_but_for(failing: Vec<String>, now: &CheckResult) -> CheckResult {
    let why = format!("{} of the red tests failed; the rest is not known", failing.len());
    let (name, hidden, tools) = (now.name.clone(), now.hidden, now.reading.tools.clone());
    let reading = Reading { why, tools, runs_tests: true, ..Reading::assumed(failing) };
    CheckResult { name, hidden, reading, ..CheckResult::default() }
}
