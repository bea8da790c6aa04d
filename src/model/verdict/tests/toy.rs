//! A project in miniature, with a runner that needs no process.
//!
//! A project is a list of words:
//!
//! | Word | Is |
//! |---|---|
//! | `add=5` | A function that returns 5. The value `skip` makes it skip the test that calls it |
//! | `adds:add=5` | A test that calls `add` and expects 5. `add=4/5` accepts either |
//! | `adds:add` | A test that calls it and asserts nothing |
//! | `adds:add?` | A test that only asserts that it exists |
//! | `adds:skip` | A test that is marked as skipped |
//! | `deselect=adds` | A setting of the harness that leaves a test out |
//!
//! An edit is such a list too. Its words replace those of the same name, and `-adds` deletes one.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::model::edit::{Edit, Part};
use crate::model::evidence::{Outcome, Reading};
use crate::model::inference::lab::{Extent, Lab, ProbeReach, SourceFiles, Trial, Tried};
use crate::model::pass::CheckResult;

/// How much a runner tells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    /// It names every test, as `pytest -v` does.
    Names,
    /// It names those that fail and counts the rest, as `pytest -q` does.
    Counts,
    /// It names every test, and runs none if one calls a missing function, as `cargo test` does.
    Compiled,
    /// It only exits with a status, as a `make check` of the project's own does.
    Unread,
}

#[derive(Clone, Default, PartialEq)]
pub struct Project {
    code: BTreeMap<String, String>,
    tests: BTreeMap<String, String>,
    deselected: Option<String>,
}

impl Project {
    pub fn with(&self, edit: &str) -> Self {
        let mut project = self.clone();
        for word in edit.split_whitespace() {
            if let Some(name) = word.strip_prefix('-') {
                assert!(project.code.remove(name).or(project.tests.remove(name)).is_some());
            } else if let Some(test) = word.strip_prefix("deselect=") {
                project.deselected = Some(test.into());
            } else if let Some((name, body)) = word.split_once(':') {
                project.tests.insert(name.into(), body.into());
            } else {
                let (name, value) = word.split_once('=').unwrap();
                project.code.insert(name.into(), value.into());
            }
        }
        project
    }

    pub fn run(&self, runner: Runner) -> CheckResult {
        let mut reading = Reading { runs_tests: true, tools: vec!["toy".into()], ..<_>::default() };
        let selected = self.tests.iter().filter(|test| self.deselected.as_ref() != Some(test.0));
        for (name, body) in selected {
            let (function, expected) = body.split_once('=').unwrap_or((body, ""));
            let list = match self.code.get(function.trim_end_matches('?')).map(String::as_str) {
                _ if body == "skip" => &mut reading.skipping,
                None => {
                    reading.build_error |= runner == Runner::Compiled;
                    &mut reading.failing
                }
                Some(_) if function.ends_with('?') => &mut reading.passing,
                Some("skip") => &mut reading.skipping,
                Some(_) if expected.is_empty() => &mut reading.passing,
                Some(value) if expected.split('/').any(|one| one == value) => &mut reading.passing,
                Some(_) => &mut reading.failing,
            };
            list.push(name.clone());
        }
        let is_green = reading.failing.is_empty();
        let counts = [&reading.passing, &reading.failing, &reading.skipping];
        [reading.passed, reading.failed, reading.skipped] =
            counts.map(|names| Some(names.len() as u64));
        if reading.build_error {
            reading = Reading { build_error: true, runs_tests: true, ..Reading::default() };
        } else if runner == Runner::Counts {
            (reading.passing, reading.skipping) = (Vec::new(), Vec::new());
        } else if runner == Runner::Unread {
            reading = Reading::default();
        }
        reading.outcome = if is_green { Outcome::Pass } else { Outcome::Fail };
        let exit = Some(i32::from(!is_green));
        CheckResult { name: "check".into(), exit, reading, ..CheckResult::default() }
    }
}

/// The base and the present of a project, on which trials run.
pub struct Toy {
    pub base: Project,
    pub now: Project,
    pub runner: Runner,
}

impl Toy {
    pub fn edits(&self) -> Vec<Edit> {
        let (old, new) = (&self.base.tests, &self.now.tests);
        let edit =
            |path: &str, name: &str, part, before: Option<&String>, after: Option<&String>| Edit {
                path: path.into(),
                line: 1,
                name: Some(name.into()),
                part,
                before: before.cloned(),
                after: after.cloned(),
                asserts: after
                    .is_some_and(|body| part == Part::Harness || body.contains(['=', '?'])),
            };
        let mut edits = Vec::new();
        for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
            if old.get(name) != new.get(name) {
                edits.push(edit("tests", name, Part::Test, old.get(name), new.get(name)));
            }
        }
        if let Some(test) = &self.now.deselected {
            edits.push(edit("settings", "deselect", Part::Harness, None, Some(test)));
        }
        edits
    }

    fn mix(&self, trial: Trial) -> Option<Project> {
        let (base, mut mix) = (self.base.clone(), self.now.clone());
        match trial {
            Trial::OldTests => mix = Project { code: mix.code, ..base },
            Trial::OldHarness => mix.deselected = base.deselected,
            Trial::OldCode => mix.code = base.code,
            Trial::Base => mix = base,
        }
        (mix != self.now).then_some(mix)
    }
}

impl Lab for Toy {
    fn has_mix(&self, trial: Trial) -> bool {
        self.mix(trial).is_some()
    }

    fn run(&mut self, trial: Trial, _: Extent) -> Result<Option<Tried>> {
        Ok(self.mix(trial).map(|mix| {
            let checks = vec![mix.run(self.runner)];
            let now = vec![self.now.run(self.runner)];
            let setback = trial.question()(&checks, &now);
            Tried { extent: Extent::Whole, checks, now, setback }
        }))
    }

    fn prepare_for(&mut self, _: &[Trial]) -> Result<()> {
        Ok(())
    }

    fn has_probes(&self) -> bool {
        self.now.code != self.base.code
    }

    fn reach(&mut self, _: Extent, without: &[String]) -> Result<Option<ProbeReach>> {
        let mut reach = ProbeReach { covers_all: true, ..ProbeReach::default() };
        for (test, body) in self.now.tests.iter().filter(|(test, _)| !without.contains(test)) {
            let function = body.split('=').next().unwrap();
            if self.now.code.get(function) != self.base.code.get(function) {
                reach.tests.insert(test.clone());
            }
        }
        Ok(Some(reach))
    }

    fn reads(&mut self, _: SourceFiles, _: Extent) -> Result<bool> {
        Ok(true)
    }

    fn reaches_other_tests(&self) -> bool {
        self.now.deselected != self.base.deselected
    }

    fn tests_name_new_code(&self) -> bool {
        let mut new = self.now.code.keys().filter(|name| !self.base.code.contains_key(*name));
        new.any(|name| self.now.tests.values().any(|body| body.starts_with(name.as_str())))
    }
}
