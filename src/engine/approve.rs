//! A person's approval. It belongs to one tree and lifts its findings; the verdict is still the
//! judge's. Nothing is recorded until the checks have run, so a cancelled approval leaves no trace.

use anyhow::{Context, Result, bail, ensure};

use super::assess::{self, PassCause};
use super::refusal::Refusal;
use super::trees::{self, Changed};
use super::{absent, lifecycle, reporter};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Event, Record, State};
use crate::model::judge::{self, Ending};
use crate::model::pass::Pass;
use crate::store::runs::Run;
use crate::sys::files::Lock;

/// An approval that is about to be judged.
pub struct Approval<'a> {
    run: &'a mut Run,
    _checking: Lock,
    /// The ids of the findings, and the fingerprints of the edits, that the person accepts.
    accepted: Vec<String>,
    /// The files that have changed since the run's verdict.
    changed: Option<Changed>,
    /// The tree that the person was shown, if no other may pass.
    shown: Option<String>,
}

impl<'a> Approval<'a> {
    /// Refuses a run that has nothing to approve, or whose work is no longer in its files.
    pub fn of(run: &'a mut Run) -> Result<Self> {
        let checking = run.lock("check")?;
        run.refresh()?;
        let accepted = awaiting_approval(&run.record);
        ensure!(!accepted.is_empty(), Refusal::NothingToApprove(run.id().to_owned()));
        let mut changed = None;
        if let Some(reviewed) = run.record.final_tree() {
            changed = trees::changed_since(run, reviewed)?;
            if let Some(changed) = &changed {
                let missing = absent::work(run, reviewed, changed)?;
                ensure!(missing.is_empty(), Refusal::WorkAbsent(missing));
            }
        }
        Ok(Self { run, _checking: checking, accepted, changed, shown: None })
    }

    /// The paths that have changed since the verdict. They are judged too.
    pub fn changed_paths(&self) -> &[String] {
        self.changed.as_ref().map_or(&[], |changed| &changed.paths)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.run.record.last_findings()
    }

    /// Lets no other files pass than those of `tree`, or by default those of the verdict.
    pub fn only_for(mut self, tree: Option<&str>) -> Result<Self> {
        let of_verdict = self.run.record.final_tree();
        let Some(shown) = tree.or(of_verdict) else { return Ok(self) };
        let present = self.changed.as_ref().map(|changed| changed.tree.as_str()).or(of_verdict);
        if let Some(present) = present {
            require_same_files(self.run, shown, present)?;
        }
        self.shown = Some(shown.to_owned());
        Ok(self)
    }

    /// Judges the files again without spending a pass, and ends the run `passed` if they earn it.
    pub fn judge(self, cancelled: &dyn Fn() -> bool) -> Result<()> {
        let Self { run, accepted, shown, .. } = self;
        let definition = run.frozen()?.definition;
        let approved = Event::Approved { findings: accepted };
        let mut as_if_approved = run.with(approved.clone());
        let mut pass =
            assess::pass(&mut as_if_approved, &definition, PassCause::Approval, cancelled)?
                .context(Refusal::Interrupted)?;
        ensure!(!cancelled(), Refusal::Interrupted);
        run.refresh()?;
        // A pass runs the checks again if a file changes under them, so its tree may be a later one.
        if let Some((shown, judged)) = shown.as_deref().zip(pass.tree.as_deref()) {
            require_same_files(run, shown, judged)?;
        }
        pass.is_approval = true;
        pass.number = run.record.iteration();
        pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();

        let ending = ending(&run.record, &definition, &mut pass);
        let Some(passed) = ending.filter(|ending| ending.state() == State::Passed) else {
            bail!(record_failure(run, approved, pass)?);
        };
        let reporter = reporter::get()?;
        let reason = reporter.reason(passed, &definition, &as_if_approved.record, &pass);
        let ended = Event::Ended { state: State::Passed, reason: reporter.approved(&reason) };
        run.update(|_| vec![approved, Event::Pass(Box::new(pass)), ended])?;
        lifecycle::finish(run)
    }
}

fn awaiting_approval(record: &Record) -> Vec<String> {
    let mut ids: Vec<_> = record.last_findings().map(|finding| finding.id.clone()).collect();
    // A run that was cut short has edits that no trial has seen. What reading found in a file
    // stands for all the edits of that file.
    if let Some(left) = record.unsettled_edits() {
        for finding in &left.findings {
            ids.extend(left.by_file.get(&finding.path).into_iter().flatten().cloned());
        }
    }
    ids
}

fn require_same_files(run: &Run, shown: &str, present: &str) -> Result<()> {
    let paths = trees::edits_by_people(run, shown, present)?;
    ensure!(paths.is_empty(), Refusal::FilesMoved(paths));
    Ok(())
}

fn ending(record: &Record, definition: &Definition, pass: &mut Pass) -> Option<Ending> {
    let mut history = record.history();
    let Some(aim) = definition.aim() else {
        return judge::judge(definition, &history, pass, false);
    };
    if pass.objection().is_some() {
        return None;
    }
    // The files are those of the best pass, so this pass takes its place.
    pass.attempt = Some(record.standing_pass()?.attempt.clone()?);
    history.push(pass);
    Some(judge::at_limit(aim, &history))
}

/// Writes into the journal and the summary why the approval did not make the run pass.
fn record_failure(run: &mut Run, approved: Event, mut pass: Pass) -> Result<Refusal> {
    // The person approved green work, and this is not it. The edits of a run that ended red are
    // accepted all the same, since that is how later runs are freed of them.
    let was_green = matches!(run.record.state, State::NeedsReview | State::Tampered);
    let is_void = was_green && pass.outcome != Outcome::Pass;
    let mut events = if is_void { Vec::new() } else { vec![approved] };

    // New findings become the review, so that the person can look at them and approve again. Files
    // that hold no change at all must not replace the review of the work.
    let holds_work = match &pass.tree {
        Some(tree) => !trees::since_base(run, tree)?.is_empty(),
        None => true,
    };
    if holds_work && pass.findings.iter().any(Finding::is_blocking) {
        events.push(Event::Pass(Box::new(pass.clone())));
        run.update(|_| events)?;
        if let Some(diffstat) = trees::diffstat(run) {
            run.append(Event::Changed(diffstat))?;
        }
    } else {
        keep_logs_apart(run, &mut pass)?;
        events.push(Event::ApprovalFailed(Box::new(pass.clone())));
        run.update(|_| events)?;
    }
    if !run.record.state.is_live() {
        reporter::get()?.write_summary(run)?;
    }
    Ok(Refusal::NotApproved { pass: Box::new(pass), is_void })
}

/// A log is named for its place among the passes, which the next pass would take again.
fn keep_logs_apart(run: &Run, pass: &mut Pass) -> Result<()> {
    for check in pass.checks.iter_mut().filter(|check| !check.log.is_empty()) {
        let name = format!("approval-{}-{}", run.record.entries.len(), check.log);
        fs_err::rename(run.folder.join(&check.log), run.folder.join(&name))?;
        check.log = name;
    }
    Ok(())
}
