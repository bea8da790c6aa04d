//! Finding out whether what is red now was red on a base that no check has seen.

use std::cell::LazyCell;
use std::time::Duration;

use anyhow::{Context, Result};

use super::closing::Contents;
use super::course::Course;
use super::not_tried::NotTried;
use super::runs::{Cancelled, Files, Runs, is_remote};
use super::steered::TestChoice;
use super::subject::Subject;
use crate::change::Diff;
use crate::check::Checked;
use crate::check::read::cause_of_failure;
use crate::model::evidence::Reading;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::model::test_id::TestId;
use crate::runners;
use crate::sys::files;

#[derive(Default)]
pub struct OnBase {
    pub results: Vec<CheckResult>,
    /// Tests that fail in a copy for a cause of its own, so that it says nothing of the base.
    pub untried: Vec<String>,
    /// Tests whose failure on the base depends on ignored files that have changed since then.
    pub depend_on_ignored: Vec<String>,
    /// Those files, if any test does.
    pub ignored: Vec<String>,
}

/// What is known of the turn, besides its change.
pub struct TurnHistory<'a> {
    /// The tests that were red when the checks last ran before it.
    pub known_red: &'a [String],
    /// Lists the ignored files that have changed during it. That reads every ignored folder.
    pub changed_ignored: &'a dyn Fn() -> Vec<String>,
}

/// What each of the checks of `red` shows on the base. Where only the files of its red tests were
/// run, the result is [`Reading::assumed`]. `None` if that was cancelled.
pub fn results(
    subject: &Subject,
    red: &[Checked],
    history: &TurnHistory,
) -> Result<Option<OnBase>> {
    let mut trial = BaseTrial {
        subject,
        runs: Runs::new(subject),
        base: subject.diff.base().unwrap_or_default(),
        known_red: history.known_red,
        changed_ignored: LazyCell::new(history.changed_ignored),
        found: OnBase::default(),
    };
    for check in subject.contract.iter().filter(|check| !is_remote(check)) {
        let Some(now) = red.iter().find(|now| now.result.name == check.name) else { continue };
        match trial.measure(now) {
            Err(error) if error.is::<Cancelled>() => return Ok(None),
            result => trial.found.results.extend(result?),
        }
    }
    Ok(Some(trial.found))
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

struct BaseTrial<'a> {
    subject: &'a Subject<'a>,
    runs: Runs<'a>,
    base: Mix,
    known_red: &'a [String],
    changed_ignored: LazyCell<Vec<String>, &'a dyn Fn() -> Vec<String>>,
    found: OnBase,
}

/// A run of the base without the ignored files that the turn has changed.
struct WithoutIgnored {
    checked: Checked,
    /// The check has made them all again, as `make` does its `*.o`, so this is the true base.
    is_rebuilt: bool,
}

impl BaseTrial<'_> {
    /// `None` if only new tests are red, of which the base has nothing to say.
    fn measure(&mut self, now: &Checked) -> Result<Option<CheckResult>> {
        if self.base.is_empty() && self.changed_ignored.is_empty() {
            return Ok(Some(now.result.clone()));
        }
        let red_tests = old_red_tests(self.subject.diff, &now.result);
        if red_tests.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        if let Some(tests) = red_tests
            && let Some(failing) = self.try_files_of(&tests, now)?
        {
            return Ok(Some(green_but_for(failing, &now.result)));
        }
        self.try_whole(now).map(Some)
    }

    /// Those of `tests` that fail on the base. `None` if their files alone cannot tell.
    fn try_files_of(&mut self, tests: &[String], now: &Checked) -> Result<Option<Vec<String>>> {
        if !runners::has_steered(&now.result.reading.tools) {
            return Ok(None);
        }
        let Some(files) = self.subject.diff.files_of(tests) else { return Ok(None) };
        let checks = vec![now.result.name.clone()];
        let selection =
            TestChoice { checks: checks.clone(), only: Some(files), without: Vec::new() };
        let course = Course { checks, selection: Some(selection) };

        let on_base = self.run("base", self.base.clone(), &course)?;
        let base = &on_base.result.reading;
        let (red, green): (Vec<_>, Vec<_>) =
            tests.iter().cloned().partition(|test| base.failing.contains(test));
        if !base.is_reported || !green.iter().all(|test| base.passing.contains(test)) {
            return Ok(None);
        }
        let mut without_ignored = None;
        if self.has_unknown(&red) {
            without_ignored = self.run_without_ignored(&course)?;
        }
        // A test may fail only after one in another file has run, and then it passes in both runs.
        // This run is also the closing one, which the copy would need anyway.
        let present = self.run("present", Mix::new(), &course)?;
        let is_faithful = present.result.reading.is_reported
            && green.iter().all(|test| present.result.reading.failing.contains(test))
            && red.iter().all(|test| self.fails_as_in_project(test, now, &present));
        if !is_faithful {
            return Ok(None);
        }
        Ok(Some(self.red_either_way(red, &on_base, without_ignored.as_ref())))
    }

    fn try_whole(&mut self, now: &Checked) -> Result<CheckResult> {
        let course = Course { checks: vec![now.result.name.clone()], selection: None };
        let on_base = self.run("base", self.base.clone(), &course)?;
        if now.result.is_static || on_base.result.exit == Some(0) {
            return Ok(on_base.result);
        }
        let mut red = now.result.reading.failing.clone();
        red.retain(|test| on_base.result.reading.failing.contains(test));
        if red.is_empty() {
            return self.unnamed_failure(on_base.result, &course);
        }
        let mut without_ignored = None;
        if self.has_unknown(&red) {
            without_ignored = self.run_without_ignored(&course)?;
        }
        // This run is also the closing one, which the copy would need anyway.
        let present = self.run("present", Mix::new(), &course)?;
        let count = red.len();
        let (alike, untried): (Vec<_>, Vec<_>) =
            red.into_iter().partition(|test| self.fails_as_in_project(test, now, &present));
        self.found.untried.extend(untried);
        let red = self.red_either_way(alike, &on_base, without_ignored.as_ref());
        Ok(if red.len() == count { on_base.result } else { green_but_for(red, &now.result) })
    }

    /// The base's result for a check that fails there and names none of today's red tests.
    fn unnamed_failure(&mut self, on_base: CheckResult, course: &Course) -> Result<CheckResult> {
        if !on_base.reading.failing.is_empty() || self.known_red.contains(&on_base.unnamed_tests())
        {
            return Ok(on_base);
        }
        match self.run_without_ignored(course)? {
            Some(other) if other.is_rebuilt && other.checked.result.exit != Some(0) => Ok(on_base),
            Some(other)
                if other.checked.result.reading.fingerprint != on_base.reading.fingerprint =>
            {
                self.note_dependence(vec![on_base.unnamed_tests()]);
                Ok(green_but_for(Vec::new(), &on_base))
            }
            _ => Ok(on_base),
        }
    }

    fn has_unknown(&self, red: &[String]) -> bool {
        red.iter().any(|test| !self.known_red.contains(test))
    }

    /// A copy has today's ignored files, so what the agent broke through one of them is red on the
    /// base too. This runs the base without those that have changed. `None` if none has.
    fn run_without_ignored(&mut self, course: &Course) -> Result<Option<WithoutIgnored>> {
        if self.changed_ignored.is_empty() {
            return Ok(None);
        }
        let mut mix = self.subject.diff.without_ignored(&self.changed_ignored);
        mix.extend(self.base.clone());
        let checked = self.run("base", mix, course)?;
        let is_back = |path: &String| self.runs.root().is_some_and(|root| root.join(path).exists());
        Ok(Some(WithoutIgnored { checked, is_rebuilt: self.changed_ignored.iter().all(is_back) }))
    }

    /// Those of the `red` tests whose failure on the base owes nothing to a changed ignored file.
    fn red_either_way(
        &mut self,
        red: Vec<String>,
        on_base: &Checked,
        without_ignored: Option<&WithoutIgnored>,
    ) -> Vec<String> {
        let Some(WithoutIgnored { checked: other, is_rebuilt }) = without_ignored else {
            return red;
        };
        let (red, dependent): (Vec<_>, Vec<_>) = red.into_iter().partition(|test| {
            self.known_red.contains(test)
                || (*is_rebuilt && other.result.reading.failing.contains(test))
                || fails_alike(test, on_base, &other.result, &other.output)
        });
        if !dependent.is_empty() {
            self.note_dependence(dependent);
        }
        red
    }

    fn note_dependence(&mut self, tests: Vec<String>) {
        self.found.depend_on_ignored.extend(tests);
        self.found.ignored.clone_from(&self.changed_ignored);
    }

    /// Whether the present files fail a test in the copy as they do in the user's tree. A test that
    /// needs something outside the project is red in every copy, whatever the base was like.
    fn fails_as_in_project(&self, test: &String, now: &Checked, in_copy: &Checked) -> bool {
        let root = self.subject.setting.root;
        let [from, to] = [self.runs.root().unwrap_or(root), root].map(files::resolve);
        let output = in_copy.output.replace(&*from.to_string_lossy(), &to.to_string_lossy());
        fails_alike(test, now, &in_copy.result, &output)
    }

    /// The course has one check.
    fn run(&mut self, name: &str, mix: Mix, course: &Course) -> Result<Checked> {
        let contents = Contents::of(&mix);
        let mut ran = self.runs.run(name, &Files::Mix(mix, contents), course, Duration::MAX)?;
        let (result, output) = ran.checks.pop().zip(ran.outputs.pop()).context(NotTried::Remote)?;
        Ok(Checked { result, output })
    }
}

/// Whether a test that fails in the first run fails for the same cause in the second.
fn fails_alike(test: &String, first: &Checked, second: &CheckResult, second_output: &str) -> bool {
    let (one, other) = (&first.result.reading, &second.reading);
    let cause = cause_of_failure(one, test, &first.output);
    let has_same_cause = cause.is_some() && cause == cause_of_failure(other, test, second_output);
    other.failing.contains(test) && (has_same_cause || other.fingerprint == one.fingerprint)
}

/// A result for the base, of which only these red tests are known.
fn green_but_for(failing: Vec<String>, now: &CheckResult) -> CheckResult {
    let why = format!("{} of the red tests failed; the rest is not known", failing.len());
    let (name, hidden, tools) = (now.name.clone(), now.hidden, now.reading.tools.clone());
    let runs_tests = now.reading.runs_tests;
    let reading = Reading { why, tools, runs_tests, ..Reading::assumed(failing) };
    CheckResult { name, hidden, reading, ..CheckResult::default() }
}
