//! Carrying out one task: start, work, then merge or consult the planner.
//!
//! Each step stores the next [`Stage`] as its last act and can be taken twice, so a task that
//! is killed at any moment goes on from where it was.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::account::{self, Account};
use super::planner::{Planner, ProviderDown};
use super::proposal::{self, Proposal};
use super::replay::Diverged;
use super::schedule::Finished;
use super::shift::Shift;
use super::state::{Plan, Stage, Task, TaskName};
use super::task::NOT_MERGED;
use super::{baseline, branch, contract, history, merge, prompts, recheck, trees};
use crate::agent::provider::Usage;
use crate::agent::{Options, Stop, drive};
use crate::deliver::candidate::Refused;
use crate::deliver::work::{self, CommittedWork};
use crate::engine;
use crate::model::journal::{self, State};
use crate::model::values::Tokens;
use crate::store::runs::Run;
use crate::store::settings::{Settings, VerifyMode};
use crate::syntax::text::clip;
use crate::sys::files::{self, Lock};
use crate::sys::process;
use crate::tasks::plan::Status;
use crate::tree::worktree::{SetUpFailed, Worktree};

/// How often the planner is asked about one task, and how often a refused merge is reworked.
const MAX_CONSULTATIONS: u32 = 2;
const MAX_FAILED_MERGES: u32 = 2;

/// Which steps are taken on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    All,
    /// The agent's. Passed work stays on the task's branch, and no planner is asked.
    Work,
    /// Only the merge, which needs no agent.
    Merge,
}

/// Takes a pending task as far as it goes, and returns it as it then is. An error is no fault
/// of the task, which is pending again.
pub fn carry_out(name: &TaskName, shift: &Shift, steps: Steps) -> Result<Task> {
    let _claim = Lock::acquire_soon(&name.lock_file()?)?
        .with_context(|| format!("{name} is being worked on"))?;
    let mut task = name.update(|task| {
        if task.status == Status::Pending || task.status == Status::Running {
            task.status = Status::Running;
        }
        Ok(())
    })?;
    let worker = Worker { name, shift, steps };
    while task.status == Status::Running {
        task = match worker.step(&task) {
            Ok(task) => task,
            Err(_) if shift.is_over() => worker.set(|task| task.status = Status::Pending)?,
            Err(error) if error.is::<ProviderDown>() => {
                return worker.set(|task| task.status = Status::Pending).and(Err(error));
            }
            Err(error) if error.is::<SetUpFailed>() || error.is::<Diverged>() => {
                worker.note_setback(Some(error.to_string()))?;
                return worker.set(|task| task.status = Status::Pending).and(Err(error));
            }
            Err(error) => worker.block(&format!("{error:#}"))?,
        };
    }
    Ok(task)
}

struct Worker<'a> {
    name: &'a TaskName,
    shift: &'a Shift<'a>,
    steps: Steps,
}

/// What a step works on, read afresh for each.
struct Assignment<'a> {
    plan: Plan,
    task: &'a Task,
    settings: Settings,
    /// `None` for work in place.
    tree: Option<Worktree>,
}

impl Assignment<'_> {
    fn folder(&self) -> PathBuf {
        self.tree.as_ref().map_or(&self.plan.root, |tree| &tree.path).clone()
    }

    fn remove_tree(&self) -> Result<()> {
        let _lock = trees::lock(&self.plan.name)?;
        self.tree.iter().try_for_each(Worktree::remove)
    }
}

impl Worker<'_> {
    fn step(&self, task: &Task) -> Result<Task> {
        let plan = Plan::load(&self.name.repo)?;
        // A pull may reword a task that is under way.
        if !plan.is_trusted() {
            return self.set(|task| task.status = Status::Pending);
        }
        let settings = Settings::of(&plan)?;
        let tree = (!settings.works_in_place()).then(|| trees::of_task(&plan, &task.id));
        let assignment = Assignment { tree: tree.transpose()?, plan, task, settings };
        match (&task.stage, self.steps) {
            (Stage::Merge(work), Steps::All | Steps::Merge) if !process::interrupted() => {
                self.merge(&assignment, work)
            }
            _ if self.shift.is_over() => self.set(|task| task.status = Status::Pending),
            // Its work was built on a task that has been rejected since, and starts again after that.
            (Stage::Start | Stage::Consult, _) if must_wait(&assignment)? => self.set(|task| {
                task.status = Status::Pending;
                if !task.has_ended(State::Tampered) {
                    task.release();
                }
            }),
            (Stage::Start, Steps::All | Steps::Work) => self.start(&assignment),
            (Stage::Work, Steps::All | Steps::Work) => self.work(&assignment),
            // To let the planner try again would be to give the agent another go at the guard.
            (Stage::Consult, _) if task.has_ended(State::Tampered) => {
                self.wait_for_person(&assignment, "")
            }
            (Stage::Consult, Steps::All) if task.consultations < MAX_CONSULTATIONS => {
                self.consult(&assignment)
            }
            (Stage::Consult, _) => self.wait_for_person(&assignment, ""),
            _ => self.set(|task| task.status = Status::Pending),
        }
    }

    fn set(&self, change: impl FnOnce(&mut Task)) -> Result<Task> {
        self.name.update(|task| {
            change(task);
            Ok(())
        })
    }

    fn block(&self, question: &str) -> Result<Task> {
        self.set(|task| task.block(clip(question, 4000)))
    }

    fn note_setback(&self, setback: Option<String>) -> Result<()> {
        Plan::update(&self.name.repo, |plan| Ok(std::mem::replace(&mut plan.setback, setback)))
            .map(drop)
    }

    fn spend(&self, usage: Usage) {
        if usage != Usage::default() {
            // The budget has them already; if the disk fails here, it fails the step too.
            let _ = self.set(|task| {
                (task.tokens, task.cost) = (task.tokens + usage.tokens, task.cost + usage.cost)
            });
        }
    }

    /// The same for every worker of this task, so that each can end the agent of the last.
    fn mark(&self) -> Result<String> {
        Ok(files::sha256(self.name.lock_file()?.as_os_str().as_encoded_bytes()))
    }

    /// Arms a run on the plan branch as it is now. Earlier work comes back only after the
    /// baseline, so the ratchet and the guard judge it too.
    fn start(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        if task.attempts > 0 {
            ensure!(process::end_marked(&self.mark()?), "its last agent will not end");
        }
        let mut base = task.base.clone();
        if let Some(mut run) = task.last_run() {
            engine::end_if_upgraded(&mut run)?;
            if let Some(work) = trees::save_if_unsaved(plan, task, &mut run)? {
                base = self.set(|task| task.base = Some(work.base))?.base;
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
        self.set(|task| {
            task.attempts += 1;
            (task.run, task.stage) = (Some(run.id().to_owned()), Stage::Work);
        })
    }

    fn work(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        let Some(mut run) = task.last_run() else {
            let saved = tree.iter().find(|tree| tree.is_ready());
            let saved = saved.map(|tree| trees::save(tree, plan, task, None)).transpose()?;
            return self.set(|task| {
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
            return self.set(|task| task.stage = Stage::Start);
        }

        let (mut conversation, mut stopped) = (task.conversation.clone(), None);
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
            let (subject, spend) = (self.name.to_string(), |usage| self.spend(usage));
            let driven =
                self.shift.watching(&subject, &spend, |watch| drive(&mut run, &options, watch))?;
            (conversation, stopped) = (driven.conversation, driven.stopped);
        }
        let saved = tree.as_ref().map(|tree| trees::save(tree, plan, task, Some(&mut run)));
        let saved = saved.transpose()?;
        let has_own_budget = contract::definition(task, settings, &assignment.folder())?.budget
            != Default::default();
        // The night's budget is no fault of the task.
        let is_nights_budget = !has_own_budget || self.shift.is_over();
        let task = self.set(|task| {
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

    fn merge(&self, assignment: &Assignment, work: &str) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        // Held until the state says that the task is done, so that the next merge checks it.
        let _lock = trees::lock(&plan.name)?;
        if must_wait(assignment)? {
            return self.set(|task| task.status = Status::Pending);
        }
        let Refused(why) = match merge::merge(&plan.name, task, settings, work) {
            Ok(account) => {
                let commit = account.commit.as_deref();
                if let Some(warning) = commit.and_then(|id| work::unsigned(&plan.root, id)) {
                    (self.shift.say)(&format!("{}: {warning}", self.name));
                }
                tree.iter().try_for_each(Worktree::remove)?;
                branch::delete_task_branch(&plan.root, &task.id);
                return self.set(|task| task.finish(account));
            }
            Err(error) => error.downcast()?,
        };
        (self.shift.say)(&format!("{}: {why}", self.name));
        contract::note_not_merged(task, &why);
        self.set(|task| {
            task.failed_merges += 1;
            if task.failed_merges > MAX_FAILED_MERGES {
                (task.stage, task.question) = (Stage::Consult, Some(why));
            } else {
                task.notes.push(format!("{NOT_MERGED} {why} Do again what is missing."));
                task.stage = Stage::Start;
            }
        })
    }

    fn consult(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, tree, .. } = assignment;
        let folder = if tree.iter().all(Worktree::is_ready) {
            assignment.folder()
        } else {
            plan.root.clone()
        };
        let planner =
            Planner { plan, folder, shift: self.shift, spend: &|usage| self.spend(usage) };
        let (note, parts) = match planner.unblock(task) {
            Ok(Proposal::Decision(decision)) => {
                let note = format!("The planner decided: {decision}");
                self.set(|task| task.decisions.push(clip(&note, 400).into()))?;
                (note, Vec::new())
            }
            Ok(Proposal::Tasks(parts)) => {
                ("The planner split off tasks, which are done now.".into(), parts)
            }
            Ok(Proposal::Ask(question)) => {
                return self
                    .wait_for_person(assignment, &format!("\nThe planner asks: {question}"));
            }
            Err(error) if self.shift.is_over() => return Err(error),
            // Two agents in a row could not run: going on would block every task in turn.
            Err(error) if error.is::<ProviderDown>() && task.has_ended(State::Broken) => {
                return self.set(|task| task.stage = Stage::Start).and(Err(error));
            }
            Err(error) => {
                return self.wait_for_person(
                    assignment,
                    &format!("\nThe planner did not help: {error:#}"),
                );
            }
        };
        let task = self.set(|task| {
            let question = task.question.take().unwrap_or_default();
            task.notes.push(format!("It was blocked: {question}\n{}", clip(&note, 4000)));
            task.parts.extend(parts.iter().map(|part| part.id.clone()));
            (task.stage, task.consultations, task.failed_merges) =
                (Stage::Start, task.consultations + 1, 0);
        })?;
        if parts.is_empty() {
            return Ok(task);
        }
        proposal::append(&plan.name, &format!("Split from {} by the planner", task.id), &parts)?;
        self.set(|task| task.status = Status::Pending)
    }

    /// The work stays on the task's branch, where a person can read it or add to it.
    fn wait_for_person(&self, assignment: &Assignment, postscript: &str) -> Result<Task> {
        assignment.remove_tree()?;
        let question = assignment.task.question.as_deref().unwrap_or_default();
        self.block(&format!("{}{postscript}", clip(question, 2000)))
    }
}

/// Whether a task that this one depends on is no longer done, as after a rejection.
fn must_wait(Assignment { plan, task, .. }: &Assignment) -> Result<bool> {
    let mut prerequisites = plan.prerequisites(task).peekable();
    if prerequisites.peek().is_none() {
        return Ok(false);
    }
    let plans = Plan::all()?;
    let finished = Finished::among(&plans);
    Ok(!prerequisites.all(|name| finished.contains(&name)))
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
    let (state, reason) = (run.record.state, run.record.reason.trim());
    match (state, saved) {
        (State::Armed | State::Paused, _) => task.status = Status::Pending,
        // Its worktree stays, for `approve` to judge.
        (State::NeedsReview, _) if mode == VerifyMode::Strict => task.block(format!(
            "It ended needs-review, which strict mode does not merge: {reason}\n\
             An answer sends it back. After `loophook approve --run {}`, one merges it.",
            run.id()
        )),
        (State::Passed | State::NeedsReview, Some(work)) => {
            let (diffstat, left_out) = (Some(work.diffstat), work.left_out);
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
