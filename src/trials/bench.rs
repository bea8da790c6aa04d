//! Running one trial, and making sure of what it shows.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Subject;
use super::not_tried::NotTried;
use crate::change::Side;
use crate::check::{self, Readings, Setting};
use crate::model::definition::Check;
use crate::model::inference::lab::Tried;
use crate::model::mix::Mix;
use crate::model::pass::{CheckResult, Pass};
use crate::model::setback::{self, Cause, Setback};
use crate::model::values::Span;
use crate::syntax::shell;
use crate::tree::Workspace;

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
    workspace: Option<Workspace>,
    /// The present tree has been seen to pass in the copy.
    is_faithful: bool,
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
            workspace: None,
            is_faithful: false,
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
        let checks = self.recall(name, mix, 0)?;
        let Some(first) = ask(&checks, self.case.now) else {
            return Ok(Tried { checks, setback: None });
        };
        self.control()?;
        if first.cause == Cause::Unloaded {
            return Ok(Tried { checks, setback: Some(first) });
        }
        let checks = self.recall(name, mix, 1)?;
        let setback = ask(&checks, self.case.now).and_then(|again| first.confirmed_by(again));
        Ok(Tried { checks, setback })
    }

    /// Whether the checks notice that the copy's files of this side are broken. If they do not,
    /// they are looking at other files, and a trial that passed means nothing.
    pub fn reads(&mut self, side: Side) -> Result<bool> {
        let Some(mix) = self.case.diff.broken(side) else { return Ok(true) };
        let checks = self.recall("broken", &mix, 0)?;
        Ok(setback::pairs(&checks, self.case.now).any(|(trial, now)| trial.differs_from(now)))
    }

    fn control(&mut self) -> Result<()> {
        let mut showed = String::new();
        for _ in 0..2 {
            if !self.is_faithful {
                let pass = Pass::of(self.run("present", &Mix::new(), Duration::MAX)?);
                self.is_faithful = Setback::of_checks(&pass.checks, self.case.now).is_none();
                showed = pass.showed();
            }
        }
        ensure!(self.is_faithful, NotTried::RedInCopy(showed));
        Ok(())
    }

    /// The results of a mix, which is run only if it has not been run that often.
    fn recall(&mut self, name: &str, mix: &Mix, earlier_runs: u32) -> Result<Vec<CheckResult>> {
        let mut same = self.seen.iter().filter(|(seen, _)| seen == mix);
        if let Some((_, checks)) = same.nth(earlier_runs as usize) {
            return Ok(checks.clone());
        }
        // A first time-out may be no more than a cold build.
        let checks = self.run(name, mix, (self.pace * SLOWDOWN + GRACE) * (1 + earlier_runs))?;
        self.seen.push((mix.clone(), checks.clone()));
        Ok(checks)
    }

    fn run(&mut self, name: &str, mix: &Mix, deadline: Duration) -> Result<Vec<CheckResult>> {
        let Subject { contract, setting, .. } = self.case;
        let local: Vec<_> = contract.iter().filter(|check| !is_remote(check)).collect();
        ensure!(!local.is_empty(), NotTried::Remote);
        let workspace = match &mut self.workspace {
            Some(workspace) => workspace,
            none => {
                none.insert(Workspace::copy(setting.root, setting.cancelled)?.context(Cancelled)?)
            }
        };
        workspace.lay(mix)?;
        let in_copy = |check: &Check| Check {
            command: workspace.command(&check.command),
            timeout: Some(Span(check.timeout.map_or(deadline, |own| own.0.min(deadline)))),
            is_final: false,
            ..check.clone()
        };
        let contract: Vec<_> = local.into_iter().map(in_copy).collect();
        let is_late = || Instant::now() > self.ends;
        let in_copy = Setting {
            root: workspace.root(),
            env: &workspace.env(setting.env),
            mark: setting.mark,
            cancelled: &|| is_late() || (setting.cancelled)(),
        };
        let started = Instant::now();
        let Some(checked) = check::run_all(&contract, &in_copy, Some(&self.base))? else {
            ensure!(is_late(), Cancelled);
            bail!(NotTried::TooSlow(Span(self.case.time)));
        };
        if checked.iter().all(|it| it.result.exit.is_some()) {
            self.pace = self.pace.max(started.elapsed());
        }
        if let Some(folder) = self.case.logs {
            let shown = checked.iter().filter(|it| !it.result.hidden);
            let log: String = shown.map(|it| it.output.as_str()).collect();
            fs_err::write(folder.join(format!("trial-{name}.log")), log)?;
        }
        Ok(checked.into_iter().map(|it| it.result).collect())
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
