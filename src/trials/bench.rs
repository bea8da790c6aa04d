//! Running one trial, and making sure of what it shows.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::confined::ConfinedCopy;
use super::not_tried::NotTried;
use super::skips;
use super::subject::Subject;
use crate::change::Side;
use crate::check::{self, Readings, Setting};
use crate::model::definition::Check;
use crate::model::inference::lab::Tried;
use crate::model::mix::Mix;
use crate::model::pass::{CheckResult, Pass};
use crate::model::setback::{self, Cause, Setback};
use crate::model::values::Span;
use crate::syntax::shell;

/// A trial may take this many times as long as the check, and this much more.
const SLOWDOWN: u32 = 3;
const GRACE: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
#[error("the trial was interrupted")]
pub struct Cancelled;

/// Compares a trial's results with the present ones.
pub type Question = fn(&[CheckResult], &[CheckResult]) -> Option<Setback>;

pub struct Bench<'a> {
    pub case: &'a Subject<'a>,
    pub base: Cow<'a, Readings>,
    /// Made for the first trial, since most passes need none.
    copy: Option<ConfinedCopy>,
    /// The results of the present tree in the copy, once it has been seen to pass there.
    control: Option<Vec<CheckResult>>,
    /// A run has spoilt a copy for the next, so each run gets a new one.
    needs_new_copies: bool,
    pace: Duration,
    ends: Instant,
    /// Each mix with its results, once for each time that it was run.
    seen: Vec<(Mix, Vec<CheckResult>)>,
}

impl<'a> Bench<'a> {
    pub fn new(case: &'a Subject) -> Result<Self> {
        let mut bench = Self {
            case,
            base: case.base.map(Cow::Borrowed).unwrap_or_default(),
            copy: None,
            control: None,
            needs_new_copies: false,
            pace: case.pace,
            ends: Instant::now() + case.time,
            seen: Vec::new(),
        };
        if case.base.is_none() {
            let mix = case.diff.base();
            let checks = mix.map(|mix| bench.run("base", &mix, Duration::MAX)).transpose()?;
            bench.base = Cow::Owned(check::readings(checks.as_deref().unwrap_or(case.now)));
        }
        Ok(bench)
    }

    /// A setback counts only if the present tree passes in the same copy, and it comes again.
    pub fn trial(&mut self, name: &str, mix: &Mix, ask: Question) -> Result<Tried> {
        let had_new_copies = self.needs_new_copies;
        let tried = self.try_mix(name, mix, ask)?;
        if self.needs_new_copies == had_new_copies {
            return Ok(tried);
        }
        // The mix may have failed only because the copy was spoilt.
        self.seen.clear();
        self.try_mix(name, mix, ask)
    }

    fn try_mix(&mut self, name: &str, mix: &Mix, ask: Question) -> Result<Tried> {
        let checks = self.recall(name, mix, 0)?;
        let Some(first) = ask(&checks, self.case.now) else {
            return Ok(Tried { checks, setback: None });
        };
        // A time-out may be no more than a cold build, which the present tree has time to finish.
        if checks.iter().any(|check| check.exit.is_none()) {
            self.control()?;
        }
        let tried = if first.cause == Cause::Unloaded {
            Tried { checks, setback: Some(first) }
        } else {
            let checks = self.recall(name, mix, 1)?;
            let setback = ask(&checks, self.case.now).and_then(|again| first.confirmed_by(again));
            Tried { checks, setback }
        };
        // The control comes last, so that it can also serve as the closing run of the present tree.
        self.control()?;
        Ok(tried)
    }

    /// Whether the checks notice that the copy's files of this side are broken. If they do not,
    /// they are looking at other files, and a trial that passed means nothing.
    pub fn reads(&mut self, side: Side) -> Result<bool> {
        let Some(mix) = self.case.diff.broken(side) else { return Ok(true) };
        let checks = self.recall("broken", &mix, 0)?;
        Ok(setback::pairs(&checks, self.case.now).any(|(trial, now)| trial.differs_from(now)))
    }

    /// Makes sure that the present tree passes in the copy, and gives its results there. Old code
    /// may have spoilt the copy's home or its installed packages, so a second try gets a new copy.
    fn control(&mut self) -> Result<&[CheckResult]> {
        if self.control.is_none() {
            let mut checks = self.run("present", &Mix::new(), Duration::MAX)?;
            if Setback::of_checks(&checks, self.case.now).is_some() {
                self.needs_new_copies = true;
                checks = self.run("present", &Mix::new(), Duration::MAX)?;
            }
            if Setback::of_checks(&checks, self.case.now).is_some() {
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
    fn recall(&mut self, name: &str, mix: &Mix, earlier_runs: u32) -> Result<Vec<CheckResult>> {
        let mut same = self.seen.iter().filter(|(seen, _)| seen == mix);
        if let Some((_, checks)) = same.nth(earlier_runs as usize) {
            return Ok(checks.clone());
        }
        let mut checks = self.run(name, mix, self.usual_deadline() * (1 + earlier_runs))?;
        let Subject { now, diff, .. } = self.case;
        if skips::skips_more(&checks, now)
            && !skips::excuse(&mut checks, self.control()?, now, diff.edits())
        {
            bail!(NotTried::SkippedInCopy { advice: self.advice() });
        }
        self.seen.push((mix.clone(), checks.clone()));
        Ok(checks)
    }

    fn run(&mut self, name: &str, mix: &Mix, deadline: Duration) -> Result<Vec<CheckResult>> {
        let Subject { definition, setting, .. } = self.case;
        let contract = self.contract_within(deadline);
        ensure!(!contract.is_empty(), NotTried::Remote);
        if self.needs_new_copies {
            self.copy = None;
        }
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => none.insert(ConfinedCopy::new(definition, setting)?.context(Cancelled)?),
        };
        copy.lay(mix)?;
        let is_late = || Instant::now() > self.ends;
        let setting = Setting { cancelled: &|| is_late() || (setting.cancelled)(), ..**setting };
        let started = Instant::now();
        let Some(checked) = copy.run_checks(&contract, &setting, Some(&self.base))? else {
            ensure!(is_late(), Cancelled);
            bail!(NotTried::TooSlow(Span(self.case.time)));
        };
        if checked.iter().all(|check| check.result.exit.is_some()) {
            self.pace = self.pace.max(started.elapsed());
        }
        if let Some(folder) = self.case.logs {
            let shown = checked.iter().filter(|check| !check.result.hidden);
            let log: String = shown.map(|check| check.output.as_str()).collect();
            fs_err::write(folder.join(format!("trial-{name}.log")), log)?;
        }
        Ok(checked.into_iter().map(|check| check.result).collect())
    }

    /// The checks that can run on other files. All of them run, and none past the deadline.
    fn contract_within(&self, deadline: Duration) -> Vec<Check> {
        let local = self.case.contract.iter().filter(|check| !is_remote(check));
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
            let is_over = || Instant::now() > self.ends || (self.case.setting.cancelled)();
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
