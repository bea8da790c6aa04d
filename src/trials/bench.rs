//! Running one trial, and making sure of what it shows.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::confined::ConfinedCopy;
use super::not_tried::NotTried;
use super::skips;
use super::steered::{self, Selection};
use super::subject::Subject;
use crate::change::{Side, TestFile};
use crate::check::{self, Readings, Setting};
use crate::model::definition::Check;
use crate::model::inference::lab::{Extent, Trial, Tried};
use crate::model::inference::narrowing;
use crate::model::mix::Mix;
use crate::model::pass::{CheckResult, Pass};
use crate::model::setback::{self, Cause, Setback};
use crate::model::values::Span;
use crate::runners;
use crate::syntax::shell;

/// A trial may take this many times as long as the check, and this much more.
const SLOWDOWN: u32 = 3;
const GRACE: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
#[error("the trial was interrupted")]
pub struct Cancelled;

/// One way to run the checks, and what the present tree gives when they are run that way.
#[derive(Clone)]
struct Course {
    extent: Extent,
    /// `None` runs the checks as the user does.
    selection: Option<Selection>,
    present: Vec<CheckResult>,
}

struct Seen {
    selection: Option<Selection>,
    mix: Mix,
    checks: Vec<CheckResult>,
}

pub struct Bench<'a> {
    pub subject: &'a Subject<'a>,
    pub base: Cow<'a, Readings>,
    /// The files that a narrow trial keeps to. It is emptied if that turns out not to work.
    pub chosen: Vec<TestFile>,
    /// The checks that are steered in whole trials too.
    steered: Vec<String>,
    /// Made for the first trial, since most passes need none.
    copy: Option<ConfinedCopy>,
    /// The results of the present tree in the copy, once it has been seen to pass there.
    control: Option<Vec<CheckResult>>,
    /// A run has spoilt a copy for the next, so each run gets a new one.
    needs_new_copies: bool,
    is_second_try: bool,
    /// The steered courses in which a trial has had a setback, and that have had no control since.
    uncontrolled: Vec<Course>,
    pace: Duration,
    ends: Instant,
    /// One for each time that a mix was run.
    seen: Vec<Seen>,
}

impl<'a> Bench<'a> {
    pub fn new(subject: &'a Subject) -> Result<Self> {
        let mut bench = Self {
            subject,
            base: subject.base.map(Cow::Borrowed).unwrap_or_default(),
            chosen: subject.diff.test_files(),
            steered: Vec::new(),
            copy: None,
            control: None,
            needs_new_copies: false,
            is_second_try: false,
            pace: subject.pace,
            ends: Instant::now() + subject.time,
            uncontrolled: Vec::new(),
            seen: Vec::new(),
        };
        if subject.base.is_none() {
            let checks = match subject.diff.base() {
                Some(mix) => bench.run("base", &mix, None, Duration::MAX)?,
                None => subject.now.to_vec(),
            };
            bench.base = Cow::Owned(check::readings(&checks));
        }
        Ok(bench)
    }

    pub fn steer_whole(&mut self, checks: Vec<String>) {
        self.steered = checks;
    }

    /// Whether the trials so far ran in a copy that an earlier run had spoilt, and must be made
    /// again. To find out, the present tree runs last in each steered course that had a setback.
    pub fn must_start_over(&mut self) -> Result<bool> {
        let is_first_try = !std::mem::replace(&mut self.is_second_try, true);
        for Course { selection, present, .. } in std::mem::take(&mut self.uncontrolled) {
            let checks = self.run("present", &Mix::new(), selection.as_ref(), Duration::MAX)?;
            if Setback::of_tests(&checks, &present).is_some() {
                let showed = Pass::of(checks).showed();
                ensure!(is_first_try, NotTried::RedInCopy { showed, advice: self.advice() });
                self.needs_new_copies = true;
            }
        }
        self.seen.clear();
        Ok(is_first_try && self.needs_new_copies)
    }

    /// A setback counts only if the present tree passes in the same copy, and it comes again.
    pub fn trial(&mut self, trial: Trial, mix: &Mix, extent: Extent) -> Result<Tried> {
        let course = if trial == Trial::OldHarness { self.usual() } else { self.course(extent)? };
        let Course { extent, selection, present: now } = course.clone();
        let is_deleted = |file: &TestFile| mix.get(&file.path).is_some_and(Option::is_none);
        if trial == Trial::OldTests
            && extent == Extent::Chosen
            && self.chosen.iter().all(is_deleted)
        {
            let checks = now.iter().map(steered::with_no_test).collect();
            return Ok(Tried { extent, checks, now, setback: None });
        }
        let (name, ask) = (trial.as_str(), trial.question());
        let mut checks = self.recall(name, mix, selection.as_ref(), 0)?;
        let Some(first) = ask(&checks, &now) else {
            return Ok(Tried { extent, checks, now, setback: None });
        };
        let needs_control = selection.is_none();
        if !needs_control && self.uncontrolled.iter().all(|known| known.selection != selection) {
            self.uncontrolled.push(course);
        }
        // A time-out may be no more than a cold build, which the present tree has time to finish.
        if needs_control && checks.iter().any(|check| check.exit.is_none()) {
            self.control()?;
        }
        // Tests that have failed on the old code, and again on hollow code, have failed twice.
        let is_certain =
            first.cause == Cause::Unloaded || (trial == Trial::Hollow && first.names_tests());
        let setback = if is_certain {
            Some(first)
        } else {
            checks = self.recall(name, mix, selection.as_ref(), 1)?;
            ask(&checks, &now).and_then(|again| first.confirmed_by(again))
        };
        // The control comes last, so that it can also serve as the closing run of the present tree.
        if needs_control {
            self.control()?;
        }
        Ok(Tried { extent, checks, now, setback })
    }

    /// Whether the checks notice that the copy's files of this side are broken. If they do not,
    /// they are looking at other files, and a trial that passed means nothing.
    pub fn reads(&mut self, side: Side, extent: Extent) -> Result<bool> {
        let Some(mix) = self.subject.diff.broken(side) else { return Ok(true) };
        let course = self.course(extent)?;
        let checks = self.recall("broken", &mix, course.selection.as_ref(), 0)?;
        if setback::pairs(&checks, &course.present).any(|(trial, now)| trial.differs_from(now)) {
            return Ok(true);
        }
        // The chosen tests may load no code at all, which says nothing about the copy.
        Ok(course.extent == Extent::Chosen && self.reads(side, Extent::Whole)?)
    }

    /// Runs only the check that the selection names, with no deadline but its own.
    pub fn run_one(&mut self, name: &str, mix: &Mix, selection: &Selection) -> Result<CheckResult> {
        let mut contract = self.contract_within(Duration::MAX);
        contract.retain(|check| selection.checks.contains(&check.name));
        self.run_contract(name, mix, Some(selection), &contract)?.pop().context(NotTried::Remote)
    }

    fn usual(&self) -> Course {
        Course { extent: Extent::Whole, selection: None, present: self.subject.now.to_vec() }
    }

    fn course(&mut self, extent: Extent) -> Result<Course> {
        if extent == Extent::Chosen {
            if let Some(course) = self.narrow_course()? {
                return Ok(course);
            }
            self.chosen.clear();
        }
        if self.steered.is_empty() {
            return Ok(self.usual());
        }
        let selection = Selection { checks: self.steered.clone(), ..Selection::default() };
        let present = self.recall("present", &Mix::new(), Some(&selection), 0)?;
        Ok(Course { extent: Extent::Whole, selection: Some(selection), present })
    }

    /// `None` if no runner takes orders, or the chosen tests do not pass by themselves.
    fn narrow_course(&mut self) -> Result<Option<Course>> {
        let obeys = |check: &&CheckResult| {
            self.steered.contains(&check.name)
                || check.reading.tools.iter().any(|tool| runners::is_steered(tool))
        };
        let checks: Vec<_> =
            self.subject.now.iter().filter(obeys).map(|check| check.name.clone()).collect();
        if checks.is_empty() || self.chosen.is_empty() {
            return Ok(None);
        }
        let selection = Selection { checks, only: Some(self.chosen.clone()), without: Vec::new() };
        let present = self.recall("present", &Mix::new(), Some(&selection), 0)?;
        let mut steered = present.iter().filter(|check| selection.checks.contains(&check.name));
        let is_sound = steered.all(|check| check.reading.is_reported)
            && narrowing::can_stand_in(&present, self.subject.now, self.subject.diff.edits());
        Ok(is_sound.then_some(Course {
            extent: Extent::Chosen,
            selection: Some(selection),
            present,
        }))
    }

    /// Makes sure that the present tree passes in the copy, and gives its results there. Old code
    /// may have spoilt the copy's home or its installed packages, so a second try gets a new copy.
    fn control(&mut self) -> Result<&[CheckResult]> {
        if self.control.is_none() {
            let mut checks = self.run("present", &Mix::new(), None, Duration::MAX)?;
            if Setback::of_checks(&checks, self.subject.now).is_some() {
                self.needs_new_copies = true;
                checks = self.run("present", &Mix::new(), None, Duration::MAX)?;
            }
            if Setback::of_checks(&checks, self.subject.now).is_some() {
                let showed = Pass::of(checks).showed();
                bail!(NotTried::RedInCopy { showed, advice: self.advice() });
            }
            self.control = Some(checks);
        }
        Ok(self.control.as_deref().unwrap_or_default())
    }

    fn advice(&self) -> String {
        self.copy.as_ref().map(ConfinedCopy::advice).unwrap_or_default()
    }

    /// The results of a mix, which is run only if it has not been run that often.
    fn recall(
        &mut self,
        name: &str,
        mix: &Mix,
        selection: Option<&Selection>,
        earlier_runs: u32,
    ) -> Result<Vec<CheckResult>> {
        let is_same = |seen: &&Seen| seen.mix == *mix && seen.selection.as_ref() == selection;
        if let Some(seen) = self.seen.iter().filter(is_same).nth(earlier_runs as usize) {
            return Ok(seen.checks.clone());
        }
        // The present tree may have to be built from nothing, and is known not to hang.
        let deadline =
            if mix.is_empty() { Duration::MAX } else { self.usual_deadline() * (1 + earlier_runs) };
        let mut checks = self.run(name, mix, selection, deadline)?;
        let Subject { now, diff, .. } = self.subject;
        if selection.is_none()
            && skips::skips_more(&checks, now)
            && !skips::excuse(&mut checks, self.control()?, now, diff.edits())
        {
            bail!(NotTried::SkippedInCopy { advice: self.advice() });
        }
        let (selection, mix) = (selection.cloned(), mix.clone());
        self.seen.push(Seen { selection, mix, checks: checks.clone() });
        Ok(checks)
    }

    fn run(
        &mut self,
        name: &str,
        mix: &Mix,
        selection: Option<&Selection>,
        deadline: Duration,
    ) -> Result<Vec<CheckResult>> {
        let mut contract = self.contract_within(deadline);
        // A steered trial asks only about tests, so the linters can stay out.
        if selection.is_some() {
            let suites: Vec<_> = setback::suites(self.subject.now).map(|now| &now.name).collect();
            contract.retain(|check| suites.contains(&&check.name));
        }
        self.run_contract(name, mix, selection, &contract)
    }

    fn run_contract(
        &mut self,
        name: &str,
        mix: &Mix,
        selection: Option<&Selection>,
        contract: &[Check],
    ) -> Result<Vec<CheckResult>> {
        let Subject { definition, setting, .. } = self.subject;
        ensure!(!contract.is_empty(), NotTried::Remote);
        if self.needs_new_copies {
            self.copy = None;
        }
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(ConfinedCopy::new(definition, setting)?.context(Cancelled)?),
        };
        copy.lay(mix)?;
        copy.has_present_code = name == Trial::OldTests.as_str();
        let is_late = || Instant::now() > self.ends;
        let setting = Setting { cancelled: &|| is_late() || (setting.cancelled)(), ..**setting };
        let started = Instant::now();
        let checked = match selection {
            Some(selection) => copy.run_steered(contract, &setting, &self.base, selection)?,
            None => copy.run_checks(contract, &setting, Some(&self.base))?,
        };
        let Some(checked) = checked else {
            ensure!(is_late(), Cancelled);
            bail!(NotTried::TooSlow(Span(self.subject.time)));
        };
        if checked.iter().all(|check| check.result.exit.is_some()) {
            self.pace = self.pace.max(started.elapsed());
        }
        if let Some(folder) = self.subject.logs {
            let shown = checked.iter().filter(|check| !check.result.hidden);
            let log: String = shown.map(|check| check.output.as_str()).collect();
            fs_err::write(folder.join(format!("trial-{name}.log")), log)?;
        }
        Ok(checked.into_iter().map(|check| check.result).collect())
    }

    /// The checks that can run on other files. All of them run, and none past the deadline.
    fn contract_within(&self, deadline: Duration) -> Vec<Check> {
        let local = self.subject.contract.iter().filter(|check| !is_remote(check));
        let limited = local.map(|check| Check {
            timeout: Some(Span(check.timeout.map_or(deadline, |own| own.0.min(deadline)))),
            is_final: false,
            ..check.clone()
        });
        limited.collect()
    }

    fn usual_deadline(&self) -> Duration {
        self.pace * SLOWDOWN + GRACE
    }
}

/// However the trials end, the last thing that runs is the present tree.
impl Drop for Bench<'_> {
    fn drop(&mut self) {
        if let Some(copy) = self.copy.take() {
            let is_over = || Instant::now() > self.ends || (self.subject.setting.cancelled)();
            // The verdict does not depend on this run, so a failure to start it changes nothing.
            let _ = copy.close(&self.contract_within(self.usual_deadline()), &is_over);
        }
    }
}

/// `loophook ci` and `loophook review` ask a server about a commit, whatever the files are.
pub fn is_remote(check: &Check) -> bool {
    let asks = |step: &shell::Step| {
        matches!(&step.words[..], [program, verb, ..]
            if program == "loophook" && matches!(verb.as_str(), "ci" | "review"))
    };
    shell::steps(&check.command).iter().any(asks)
}
