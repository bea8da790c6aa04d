//! Running the checks in the copy, and remembering what each run gave.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::closing::Contents;
use super::confined::ConfinedCopy;
use super::course::Course;
use super::hits::{self, Hit};
use super::not_tried::NotTried;
use super::subject::Subject;
use crate::change::Probes;
use crate::check::{self, Readings, Setting};
use crate::model::definition::Check;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::model::values::Span;
use crate::syntax::shell;
use crate::sys::progress;

/// A trial may take this many times as long as the check, and this much more.
pub const SLOWDOWN: u32 = 3;
const GRACE: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
#[error("the trial was interrupted")]
pub struct Cancelled;

/// What a run is made on.
#[derive(Clone, PartialEq)]
pub enum Files {
    Mix(Mix, Contents),
    Probed(ProbeOptions),
}

/// What is built into the present tree.
#[derive(Clone, Default, PartialEq)]
pub struct ProbeOptions {
    pub has_mutants: bool,
    /// The files whose probes did not build.
    pub left_out: Vec<String>,
    /// The ids of the mutants that are switched on.
    pub switched_on: Vec<usize>,
}

impl Files {
    pub fn present() -> Self {
        Self::Mix(Mix::new(), Contents::Present)
    }

    fn contents(&self) -> Contents {
        match self {
            Self::Mix(_, contents) => *contents,
            Self::Probed(instruments) if instruments.switched_on.is_empty() => Contents::Present,
            Self::Probed(_) => Contents::PresentCode,
        }
    }
}

/// A run that has been made.
pub struct Ran {
    pub files: Files,
    pub course: Course,
    pub checks: Vec<CheckResult>,
    pub hits: Vec<Hit>,
    /// What each of the checks has printed.
    pub outputs: Vec<String>,
}

impl Ran {
    /// The output of the checks that are not hidden.
    pub fn shown_output(&self) -> String {
        let shown = self.checks.iter().zip(&self.outputs).filter(|(check, _)| !check.hidden);
        shown.map(|(_, output)| output.as_str()).collect()
    }

    pub fn has_timed_out(&self) -> bool {
        self.checks.iter().any(|check| check.exit.is_none())
    }

    /// Whether every runner that was given orders has taken them.
    pub fn has_obeyed(&self) -> bool {
        let Some(selection) = &self.course.selection else { return true };
        let mut steered = self.checks.iter().filter(|check| selection.checks.contains(&check.name));
        steered.all(|check| check.reading.is_reported)
    }

    pub fn time(&self) -> Duration {
        Duration::from_millis(self.checks.iter().map(|check| check.millis).sum())
    }
}

pub struct Runs<'a> {
    subject: &'a Subject<'a>,
    pub base: Cow<'a, Readings>,
    /// Made for the first run, since most passes need none.
    copy: Option<ConfinedCopy>,
    /// A run has spoilt a copy for the next, so each run gets a new one.
    pub needs_new_copies: bool,
    /// Choosing them parses every changed source file, so that waits until they are needed.
    probes: OnceCell<Probes>,
    pace: Duration,
    ends: Instant,
    /// In the order in which they were made.
    remembered: Vec<Rc<Ran>>,
}

impl<'a> Runs<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        Self {
            subject,
            base: subject.base.map(Cow::Borrowed).unwrap_or_default(),
            copy: None,
            needs_new_copies: false,
            probes: OnceCell::new(),
            pace: subject.pace,
            ends: Instant::now() + subject.time,
            remembered: Vec::new(),
        }
    }

    pub fn probes(&self) -> &Probes {
        self.probes.get_or_init(|| self.subject.choose_probes())
    }

    /// The remembered runs of these files on this course, oldest first.
    pub fn known(&self, files: &Files, course: &Course) -> impl Iterator<Item = Rc<Ran>> {
        let is_same = move |ran: &&Rc<Ran>| ran.files == *files && ran.course == *course;
        self.remembered.iter().filter(is_same).cloned()
    }

    /// A run that is made only if no more than `earlier_runs` like it are known.
    pub fn recall(
        &mut self,
        name: &str,
        files: &Files,
        course: &Course,
        earlier_runs: usize,
    ) -> Result<Rc<Ran>> {
        if let Some(ran) = self.known(files, course).nth(earlier_runs) {
            return Ok(ran);
        }
        // The present tree may have to be built from nothing, and is known not to hang. With
        // probes it gets less time, since they can slow a hot loop down many times over.
        let deadline = match files {
            Files::Mix(_, Contents::Present) => Duration::MAX,
            Files::Probed(_) => (self.usual_deadline() * 2).max(self.subject.time / 4),
            Files::Mix(..) => self.usual_deadline() * (1 + earlier_runs as u32),
        };
        let ran = Rc::new(self.run(name, files, course, deadline)?);
        self.remembered.push(Rc::clone(&ran));
        Ok(ran)
    }

    /// A run of the same present tree as `earlier`, made after every trial on its course.
    pub fn repeat_last(&mut self, name: &str, earlier: &Ran) -> Result<Rc<Ran>> {
        let Ran { files, course, .. } = earlier;
        let on_course = self.remembered.iter().rev().filter(|ran| ran.course == *course);
        let mut since_trials =
            on_course.take_while(|ran| ran.files.contents() == Contents::Present);
        if let Some(ran) = since_trials.find(|ran| ran.files == *files) {
            return Ok(Rc::clone(ran));
        }
        let earlier_runs = self.known(files, course).count();
        self.recall(name, files, course, earlier_runs)
    }

    /// From here on every run gets a new copy, and none of the earlier ones counts.
    pub fn start_over(&mut self) {
        self.needs_new_copies = true;
        self.remembered.clear();
    }

    /// Makes a run, and does not remember it.
    pub fn run(
        &mut self,
        name: &str,
        files: &Files,
        course: &Course,
        deadline: Duration,
    ) -> Result<Ran> {
        let subject @ Subject { definition, setting, .. } = self.subject;
        let mut contract = self.contract_within(deadline);
        contract.retain(|check| course.checks.contains(&check.name));
        ensure!(!contract.is_empty(), NotTried::Remote);
        let step = setting.start_trial(name);
        if self.needs_new_copies {
            self.copy = None;
        }
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(ConfinedCopy::new(definition, setting)?.context(Cancelled)?),
        };

        let folder = copy.folder_for_hits();
        match files {
            Files::Mix(mix, contents) => copy.lay(mix, *contents)?,
            Files::Probed(ProbeOptions { has_mutants, left_out, switched_on }) => {
                let probes = self.probes.get_or_init(|| subject.choose_probes());
                let probed = probes.without(left_out).mix(&folder, *has_mutants);
                copy.lay(&probed, files.contents())?;
                copy.reset_probes(switched_on)?;
            }
        }

        let is_late = || Instant::now() > self.ends;
        let cancelled = || is_late() || (setting.cancelled)();
        let setting = Setting { cancelled: &cancelled, ..**setting };
        let selection = course.selection.as_ref();
        let Some(checked) = copy.run(&contract, &setting, Some(&self.base), selection)? else {
            ensure!(is_late(), Cancelled);
            bail!(NotTried::TooSlow(Span(self.subject.time)));
        };
        progress::finish(step);
        let (checks, outputs) =
            checked.into_iter().map(|check| (check.result, check.output)).unzip();
        let ran = Ran {
            files: files.clone(),
            course: course.clone(),
            checks,
            outputs,
            hits: if matches!(files, Files::Probed(_)) { hits::read(&folder)? } else { Vec::new() },
        };
        if !ran.has_timed_out() {
            self.pace = self.pace.max(ran.time());
        }
        if let Some(logs) = self.subject.logs {
            fs_err::write(logs.join(format!("trial-{name}.log")), ran.shown_output())?;
        }
        Ok(ran)
    }

    /// Runs the base, to find out what the checks show there.
    pub fn measure_base(&mut self, course: &Course) -> Result<()> {
        let checks = match self.subject.diff.base() {
            Some(mix) => {
                self.run("base", &Files::Mix(mix, Contents::Other), course, Duration::MAX)?.checks
            }
            None => self.subject.now.to_vec(),
        };
        self.base = Cow::Owned(check::readings(&checks));
        Ok(())
    }

    /// The project's folder in the copy. `None` before the first run.
    pub fn root(&self) -> Option<&Path> {
        self.copy.as_ref().map(ConfinedCopy::root)
    }

    pub fn advice(&self) -> String {
        self.copy.as_ref().map(ConfinedCopy::advice).unwrap_or_default()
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
impl Drop for Runs<'_> {
    fn drop(&mut self) {
        if let Some(copy) = self.copy.take() {
            let mut contract = self.contract_within(self.usual_deadline());
            let suites = self.subject.suites();
            // A linter leaves nothing in a database, so it needs no closing run.
            contract.retain(|check| suites.contains(&check.name) && !check.is_static);
            let is_over = || Instant::now() > self.ends || (self.subject.setting.cancelled)();
            // The verdict does not depend on this run, so a failure to start it changes nothing.
            let _ = copy.close(&contract, &is_over);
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
