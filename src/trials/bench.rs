//! Running one trial, and repeating it where a failure may be chance.
//!
//! Every trial is compared with a run of the present tree. That run carries the probes and comes
//! last, so one run says which changed code the tests reach, proves that the copy works, and leaves
//! the present schema in any database.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::closing::Contents;
use super::course::Course;
use super::not_tried::NotTried;
use super::runs::{Files, ProbeOptions, Ran, Runs};
use super::skips;
use super::steered::{self, TestChoice};
use super::subject::Subject;
use crate::change::{Probes, TestFile};
use crate::model::inference::lab::{Extent, Trial, Tried};
use crate::model::inference::narrowing;
use crate::model::mix::Mix;
use crate::model::pass::{CheckResult, Pass};
use crate::model::setback::{self, Cause, Setback};
use crate::runners;

pub struct Bench<'a> {
    pub subject: &'a Subject<'a>,
    pub runs: Runs<'a>,
    /// The files that a narrow trial keeps to. It is emptied if that turns out not to work.
    pub chosen: Vec<TestFile>,
    /// An unchanged file of tests that runs together with the chosen ones.
    companion: Option<TestFile>,
    /// The checks that are steered in whole trials too.
    pub steered: Vec<String>,
    /// The mix of each [`Trial`], once it has been asked for.
    mixes: [OnceCell<Option<Rc<Mix>>>; 4],
    reaches_others: OnceCell<bool>,
    /// `None` if no probes are wanted, or none would build.
    pub instruments: Option<ProbeOptions>,
    /// The tests have done as usual with these instruments.
    have_probes_built: bool,
    /// A trial's setback counts only if the present tree passes the same checks after it.
    owed_controls: Vec<Checks>,
}

/// What a run is to check.
#[derive(Clone, Copy)]
pub enum Checks {
    /// Every check, as the user runs it.
    All,
    Tests(Extent),
}

impl Checks {
    /// A harness may hold a linter or a threshold, so its trial runs more than the tests.
    fn of(trial: Trial, extent: Extent) -> Self {
        if trial == Trial::OldHarness { Self::All } else { Self::Tests(extent) }
    }
}

/// A course, and what the present tree gives on it.
pub struct Reference {
    pub extent: Extent,
    pub course: Course,
    pub present: Vec<CheckResult>,
}

impl<'a> Bench<'a> {
    pub fn new(subject: &'a Subject) -> Result<Self> {
        let mut bench = Self {
            subject,
            runs: Runs::new(subject),
            chosen: Vec::new(),
            companion: None,
            steered: Vec::new(),
            mixes: Default::default(),
            reaches_others: OnceCell::new(),
            instruments: None,
            have_probes_built: false,
            owed_controls: Vec::new(),
        };
        bench.choose_tests();
        bench.start_probing();
        if subject.base.is_none() {
            bench.runs.measure_base(&subject.gate())?;
        }
        Ok(bench)
    }

    fn start_probing(&mut self) {
        let asks = self.subject.asks;
        if (asks.showing || asks.probes) && !self.probes().is_empty() {
            let has_mutants = !self.probes().mutants.is_empty();
            let mut instruments = ProbeOptions { has_mutants, ..ProbeOptions::default() };
            let mut tools = self.subject.now.iter().flat_map(|check| &check.reading.tools);
            if tools.any(|tool| tool == "playwright") {
                instruments.left_out = self.probes().broken_scripts().into_keys().collect();
            }
            self.instruments = Some(instruments);
        }
    }

    /// A failure on the old code proves nothing if the old code fails every such test by now, as on
    /// a migrated database. Unchanged tests show that, so some run beside the changed ones.
    fn choose_tests(&mut self) {
        let Subject { diff, asks, .. } = self.subject;
        self.chosen = diff.test_files();
        // A test that names new code has a reason of its own to fail on the old code.
        if asks.showing && self.subject.can_repeat_base() && !self.probes().is_named {
            self.companion = diff.companion_of(&self.chosen);
        }
    }

    pub fn probes(&self) -> &Probes {
        self.runs.probes()
    }

    /// `None` if the trial's mix would be the present tree.
    pub fn mix(&self, trial: Trial) -> Option<Rc<Mix>> {
        let diff = self.subject.diff;
        let make = || match trial {
            Trial::OldTests => diff.old_tests(),
            Trial::OldHarness => diff.old_harness(),
            Trial::OldCode => diff.old_code(),
            Trial::Base => diff.base(),
        };
        self.mixes[trial as usize].get_or_init(|| make().map(Rc::new)).clone()
    }

    /// Whether what was done to the test code may change the outcome of a test that is not chosen.
    pub fn change_reaches_others(&self) -> bool {
        let find_out = || {
            let mut suites = setback::suites(self.subject.now);
            let is_isolated = suites.all(|suite| runners::isolates_files(&suite.reading.tools));
            self.subject.diff.reaches_other_tests(&self.chosen, is_isolated)
        };
        self.chosen.is_empty() || *self.reaches_others.get_or_init(find_out)
    }

    /// Runs a narrow trial ahead of the present tree, which would otherwise run both before and
    /// after it. False if there is no use in doing so with another.
    pub fn run_ahead(&mut self, trial: Trial, mix: &Mix) -> Result<bool> {
        let Some(course) = self.narrow_course() else { return Ok(false) };
        if self.has_no_chosen_test(trial, mix) {
            return Ok(true);
        }
        let files = files_of(trial, mix);
        let ran = self.runs.recall(trial.as_str(), &files, &course, 0)?;
        if !ran.has_obeyed() || ran.has_timed_out() {
            return Ok(false);
        }
        let setback = Setback::of_tests(&ran.checks, self.subject.now);
        if setback.is_some_and(|setback| !self.is_certain(trial, &setback)) {
            self.runs.recall(trial.as_str(), &files, &course, 1)?;
        }
        Ok(true)
    }

    /// A setback counts only if it comes again, and [`Self::must_start_over`] finds no fault.
    pub fn trial(&mut self, trial: Trial, mix: &Mix, extent: Extent) -> Result<Tried> {
        let Reference { extent, course, present: now } =
            self.reference(Checks::of(trial, extent))?;
        if extent == Extent::Chosen && self.has_no_chosen_test(trial, mix) {
            let checks = now.iter().map(steered::with_no_test).collect();
            return Ok(Tried { extent, checks, now, setback: None });
        }
        let (files, ask) = (files_of(trial, mix), trial.question());
        let mut checks = self.results(trial.as_str(), &files, &course, 0)?;
        let Some(first) = ask(&checks, &now) else {
            return Ok(Tried { extent, checks, now, setback: None });
        };
        self.owed_controls.push(Checks::of(trial, extent));
        // A time-out may be no more than a cold build, which the present tree has time to finish.
        if checks.iter().any(|check| check.exit.is_none()) {
            self.present(extent)?;
        }
        let setback = if self.is_certain(trial, &first) {
            Some(first)
        } else {
            checks = self.results(trial.as_str(), &files, &course, 1)?;
            ask(&checks, &now).and_then(|again| first.confirmed_by(again))
        };
        Ok(Tried { extent, checks, now, setback })
    }

    /// Whether the setback cannot be that of a flaky test, so that no second run is needed.
    fn is_certain(&self, trial: Trial, setback: &Setback) -> bool {
        let lacks_a_name = || setback.names_tests() && self.probes().is_named;
        setback.cause == Cause::Unloaded || (trial == Trial::OldCode && lacks_a_name())
    }

    fn has_no_chosen_test(&self, trial: Trial, mix: &Mix) -> bool {
        let is_deleted = |file: &TestFile| mix.get(&file.path).is_some_and(Option::is_none);
        trial == Trial::OldTests && self.companion.is_none() && self.chosen.iter().all(is_deleted)
    }

    /// Has the whole suite run on the present tree, even if no trial has a setback.
    pub fn demand_whole_control(&mut self) {
        self.owed_controls.push(Checks::Tests(Extent::Whole));
    }

    /// Whether the trials so far ran in a copy that one of them had spoilt, and must be made again.
    /// Old code may have changed the copy's home or its installed packages.
    pub fn must_start_over(&mut self) -> Result<bool> {
        for checks in std::mem::take(&mut self.owed_controls) {
            if self.red_control(checks)?.is_none() {
                continue;
            }
            let is_first_try = !self.runs.needs_new_copies;
            if is_first_try {
                self.runs.start_over();
                self.choose_tests();
            }
            if let Some(red) = self.red_control(checks)? {
                let showed = Pass::of(red.checks.clone()).showed();
                bail!(NotTried::RedInCopy { showed, advice: self.runs.advice() });
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The run of the present tree that follows the trial, if it does worse than it should.
    fn red_control(&mut self, checks: Checks) -> Result<Option<Rc<Ran>>> {
        let Reference { extent, course, present } = self.reference(checks)?;
        let first = match checks {
            Checks::All => self.runs.recall("present", &Files::present(), &course, 0)?,
            Checks::Tests(_) => self.present(extent)?,
        };
        let last = self.runs.repeat_last("present", &first)?;
        let setback = match checks {
            Checks::All => Setback::of_checks(&last.checks, &present),
            Checks::Tests(_) => Setback::of_tests(&last.checks, &present),
        };
        Ok(setback.is_some().then_some(last))
    }

    /// The run of the probes, made again without the companion if that may be what fired them.
    pub fn without_companion(&mut self, probed: Rc<Ran>) -> Result<Rc<Ran>> {
        let spots = self.probes().spots.len();
        let is_unattributed = probed.hits.iter().any(|hit| hit.probe < spots && hit.test.is_none());
        let mut course = probed.course.clone();
        match &mut course.selection {
            Some(TestChoice { only: Some(files), .. }) if is_unattributed => {
                files.clone_from(&self.chosen);
                self.runs.recall("probes", &probed.files, &course, 0)
            }
            _ => Ok(probed),
        }
    }

    pub fn reference(&mut self, checks: Checks) -> Result<Reference> {
        let as_usual = |course| Reference {
            extent: Extent::Whole,
            course,
            present: self.subject.now.to_vec(),
        };
        let Checks::Tests(extent) = checks else { return Ok(as_usual(self.subject.gate())) };
        let whole = as_usual(self.whole_course());
        if extent == Extent::Chosen
            && let Some(ran) = self.narrow_present()?
        {
            return Ok(Reference {
                extent,
                course: ran.course.clone(),
                present: ran.checks.clone(),
            });
        }
        if whole.course.selection.is_none() {
            return Ok(whole);
        }
        Ok(Reference { present: self.present(Extent::Whole)?.checks.clone(), ..whole })
    }

    /// The present tree in the copy, with probes if they build.
    pub fn present(&mut self, extent: Extent) -> Result<Rc<Ran>> {
        if extent == Extent::Chosen
            && let Some(ran) = self.narrow_present()?
        {
            return Ok(ran);
        }
        let now = self.subject.now;
        self.run_present(&self.whole_course(), &|ran| {
            let setback = Setback::of_tests(&ran.checks, now);
            match &ran.course.selection {
                None => setback.is_none(),
                // It goes on past the old failures of a ratchet, and may find more of them there.
                Some(_) => ran.has_obeyed() && setback.is_none_or(|worse| worse.names_tests()),
            }
        })
    }

    /// `None` if no runner takes orders, or the chosen tests do not pass by themselves.
    pub fn narrow_present(&mut self) -> Result<Option<Rc<Ran>>> {
        let Some(course) = self.narrow_course() else { return Ok(None) };
        let Subject { now, diff, .. } = self.subject;
        let is_sound =
            |ran: &Ran| ran.has_obeyed() && narrowing::can_stand_in(&ran.checks, now, diff.edits());
        let ran = self.run_present(&course, &is_sound)?;
        if is_sound(&ran) {
            return Ok(Some(ran));
        }
        self.chosen.clear();
        Ok(None)
    }

    /// If the tests do as they should only without the probes, fewer and fewer of those are tried.
    fn run_present(&mut self, course: &Course, is_sound: &dyn Fn(&Ran) -> bool) -> Result<Rc<Ran>> {
        while let Some(instruments) = self.instruments.clone() {
            let probed =
                self.runs.recall("probes", &Files::Probed(instruments.clone()), course, 0)?;
            if is_sound(&probed) {
                self.have_probes_built = true;
                return Ok(probed);
            }
            let plain = self.runs.recall("present", &Files::present(), course, 0)?;
            if self.have_probes_built || !is_sound(&plain) {
                return Ok(plain);
            }
            self.instruments = self.fewer(instruments, &probed.shown_output());
        }
        self.runs.recall("present", &Files::present(), course, 0)
    }

    /// The instruments to try after these have failed with this output: first no mutants, and then
    /// no probes in the files that the output names.
    fn fewer(&self, mut instruments: ProbeOptions, output: &str) -> Option<ProbeOptions> {
        if instruments.has_mutants {
            return Some(ProbeOptions { has_mutants: false, ..instruments });
        }
        let left = self.probes().loads.iter().filter(|path| !instruments.left_out.contains(path));
        let is_named = |path: &&String| output.contains(path.rsplit('/').next().unwrap_or(path));
        let (blamed, others): (Vec<_>, Vec<_>) = left.partition(is_named);
        if blamed.is_empty() || others.is_empty() {
            return None;
        }
        instruments.left_out.extend(blamed.into_iter().cloned());
        Some(instruments)
    }

    fn whole_course(&self) -> Course {
        let selection = TestChoice { checks: self.steered.clone(), ..TestChoice::default() };
        Course {
            checks: self.subject.suites(),
            selection: (!self.steered.is_empty()).then_some(selection),
        }
    }

    fn narrow_course(&self) -> Option<Course> {
        let obeys = |check: &&CheckResult| {
            self.steered.contains(&check.name) || runners::has_steered(&check.reading.tools)
        };
        let checks: Vec<_> =
            self.subject.now.iter().filter(obeys).map(|check| check.name.clone()).collect();
        if checks.is_empty() || self.chosen.is_empty() {
            return None;
        }
        let files = self.chosen.iter().chain(&self.companion).cloned().collect();
        let selection = TestChoice { checks, only: Some(files), without: Vec::new() };
        Some(Course { checks: self.subject.suites(), selection: Some(selection) })
    }

    /// Those of a trial, with the tests excused that skip themselves only because this is a copy.
    pub fn results(
        &mut self,
        name: &str,
        files: &Files,
        course: &Course,
        earlier_runs: usize,
    ) -> Result<Vec<CheckResult>> {
        let mut checks = self.runs.recall(name, files, course, earlier_runs)?.checks.clone();
        let Subject { now, diff, .. } = self.subject;
        if course.selection.is_none() && skips::skips_more(&checks, now) {
            let in_copy = self.present(Extent::Whole)?;
            ensure!(
                skips::excuse(&mut checks, &in_copy.checks, now, diff.edits()),
                NotTried::SkippedInCopy { advice: self.runs.advice() }
            );
        }
        Ok(checks)
    }
}

fn files_of(trial: Trial, mix: &Mix) -> Files {
    let contents = match trial {
        Trial::OldTests | Trial::OldHarness => Contents::PresentCode,
        Trial::OldCode | Trial::Base => Contents::Other,
    };
    Files::Mix(mix.clone(), contents)
}
