//! One attempt at a task: arming a run in its worktree, and driving the agent to that run's ending.

use anyhow::{Result, ensure};

use super::worker::{Assignment, Worker};
use crate::agent::{Options, Stop, drive};
use crate::deliver::work::CommittedWork;
use crate::engine;
use crate::model::journal::{self, State};
use crate::model::values::Tokens;
use crate::plans::account::{self, Account};
use crate::plans::planner::ProviderDown;
use crate::plans::state::{Plan, Stage, Task};
use crate::plans::{baseline, contract, history, prompts, recheck, trees};
use crate::store::runs::Run;
use crate::store::settings::VerifyMode;
use crate::sys::{files, process};
use crate::tasks::plan::Status;
use crate::tree::worktree::Worktree;

impl Worker<'_> {
    /// The same for every worker of this task, so that each can end the agent of the last.
    fn mark(&self) -> Result<String> {
        Ok(files::sha256(self.name.lock_file()?.as_os_str().as_encoded_bytes()))
    }

    /// Arms a run on the plan branch as it is now. Earlier work comes back only after the
    /// baseline, so the ratchet and the guard judge it too.
    pub fn start(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        if task.attempts > 0 {
            ensure!(process::end_marked(&self.mark()?), "its last agent will not end");
        }
        let mut base = task.base.clone();
        if let Some(mut run) = task.last_run() {
            engine::end_if_upgraded(&mut run)?;
            if let Some(work) = trees::save_if_unsaved(plan, task, &mut run)? {
                base = self.name.change(|task| task.base = Some(work.base))?.base;
            }
        }
        if let Some(tree) = tree {
            let lock = trees::lock(&plan.name)?;
            let tip = history::catch_up(&Plan::load(&plan.name)?)?;
            tree.create(&tip)?;
            drop(lock);
            if let Some(why) = tree.furnish(settings.setup_command())? {
                (self.shift.say)(&format!("{}: it has no dependencies: {why}", self.name));
            }
            baseline::hand_to(tree, plan, settings, &tip);
        }
        if plan.setback.is_some() {
            self.note_setback(None)?;
        }
        let mut definition = contract::definition(task, settings, &assignment.folder())?;
        let left = (self.shift.tokens_left)().map(Tokens);
        definition.budget.tokens = definition.budget.tokens.into_iter().chain(left).min();
        let run = contract::arm(plan, task, settings, definition, assignment.folder())?;
        if let Some(tree) = tree
            && task.attempts > 0
        {
            trees::take_over(tree, plan, &task.id, base.as_deref())?;
        }
        self.name.change(|task| {
            task.attempts += 1;
            task.run = Some(run.id().to_owned());
            task.stage = Stage::Work;
        })
    }

    pub fn work(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        let Some(mut run) = task.last_run() else {
            let saved = tree.iter().find(|tree| tree.is_ready());
            let saved = saved.map(|tree| trees::save(tree, plan, task, None)).transpose()?;
            return self.name.change(|task| {
                task.base = saved.map(|work| work.base).or(task.base.take());
                task.stage = Stage::Start;
            });
        };
        engine::end_if_upgraded(&mut run)?;
        let is_outdated =
            run.record.state == State::Disarmed && run.record.arming.version < journal::VERSION;
        let is_usable =
            run.record.arming.root == assignment.folder() && tree.iter().all(Worktree::is_ready);
        if is_outdated || !is_usable {
            return self.name.change(|task| task.stage = Stage::Start);
        }

        let mut conversation = task.conversation.clone();
        let mut stopped = None;
        if run.record.state.is_live() {
            trees::note_unsaved(&run)?;
            let options = Options {
                crew: self.shift.crew.clone(),
                role: prompts::task(plan, task, settings)?,
                resume: conversation,
                mark: Some(self.mark()?),
                neighbours: plan.neighbours(task),
                ..Options::default()
            };
            let subject = self.name.to_string();
            let spend = |usage| self.spend(usage);
            let driven =
                self.shift.watching(&subject, &spend, |watch| drive(&mut run, &options, watch))?;
            conversation = driven.conversation;
            stopped = driven.stopped;
        }
        let saved = tree.as_ref().map(|tree| trees::save(tree, plan, task, Some(&mut run)));
        let saved = saved.transpose()?;
        let has_own_budget = contract::definition(task, settings, &assignment.folder())?.budget
            != Default::default();
        // The night's budget is no fault of the task.
        let is_nights_budget = !has_own_budget || self.shift.is_over();
        let task = self.name.change(|task| {
            task.conversation = conversation;
            take_ending(task, &run, saved, settings.mode(), is_nights_budget);
        })?;
        if task.is_done() {
            // Work in place has no merge at which earlier tasks would be checked.
            recheck::owe(&plan.name)?;
        }
        match stopped {
            Some(Stop::OutOfTime(why)) => Err(ProviderDown(why).into()),
            _ => Ok(task),
        }
    }
}

/// Gives a task the next stage that follows from where its run stands. `saved` is `None` for work
/// in place.
fn take_ending(
    task: &mut Task,
    run: &Run,
    saved: Option<CommittedWork>,
    mode: VerifyMode,
    is_nights_budget: bool,
) {
    task.base = saved.as_ref().map(|work| work.base.clone());
    for decision in account::decisions(run) {
        if !task.decisions.contains(&decision) {
            task.decisions.push(decision);
        }
    }
    let state = run.record.state;
    let reason = run.record.reason.trim();
    match (state, saved) {
        (State::Armed | State::Paused, _) => task.status = Status::Pending,
        // Its worktree stays, for `approve` to judge.
        (State::NeedsReview, _) if mode == VerifyMode::Strict => task.block(format!(
            "It ended needs-review, which strict mode does not merge: {reason}\n\
             An answer sends it back. After `loophook approve --run {}`, one merges it.",
            run.id()
        )),
        (State::Passed | State::NeedsReview, Some(work)) => {
            let diffstat = Some(work.diffstat);
            let left_out = work.left_out;
            task.account = Account { diffstat, left_out, ..Account::of(run, &task.acceptance) };
            task.stage = Stage::Merge(work.commit);
        }
        (State::Passed | State::NeedsReview, None) => {
            task.finish(Account::of(run, &task.acceptance))
        }
        (State::OverBudget, _) if is_nights_budget => task.stage = Stage::Start,
        (State::Disarmed, _) => task.block(format!("It was disarmed: {reason}")),
        (State::Blocked, _) => {
            task.stage = Stage::Consult;
            task.question = Some(reason.into());
        }
        _ => {
            task.stage = Stage::Consult;
            task.question = Some(format!("It ended {state}: {reason}"));
        }
    }
}
