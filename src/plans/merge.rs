//! Merging a task's work into the plan branch, once it has passed there too.
//!
//! Moving the branch is the one step that finishes a task. Its commit names the task, so
//! after a crash the branch itself says whether the step was taken.

use anyhow::{Result, bail};

use super::account::Account;
use super::branch::{self, PLAN_BRANCH};
use super::settings::{Settings, VerifyMode};
use super::state::{self, Plan, Task, Verified};
use super::{contract, recheck, trees};
use crate::check;
use crate::deliver::packages;
use crate::engine::{self, Step, Turn, review};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Reviewer, State};
use crate::syntax::text;
use crate::sys::files;
use crate::tree::worktree::{SetUpFailed, Worktree};

/// Why work is not merged. The branch has not moved.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// The caller holds [`trees::lock`].
pub fn merge(repo: &str, task: &Task, settings: &Settings, work: &str) -> Result<Account> {
    // Other tasks may have been merged or rejected while this one waited for the lock.
    let plan = &Plan::load(repo)?;
    let tip = &branch::plan_tip(plan)?;
    if let Some(verified) = branch::merged_since(&plan.root, task, work)? {
        return Ok(Account { verdict: Some(verified), ..task.account.clone() });
    }
    let tree = &trees::shared_at(plan, tip)?;
    let definition = contract::definition(task, settings, &tree.path)?;
    let conflicts = trees::apply(tree, plan, work, task.base.as_deref(), &[])?;
    if !conflicts.is_empty() {
        let files = text::some_of(&conflicts, 10);
        bail!(Refused(format!("It conflicts with newer work on {PLAN_BRANCH}, in {files}.")));
    }
    let merged = &tree.commit_index(&[tip], "Merged")?;
    let merge = Merge { plan, task, settings, tree, tip, merged };
    let account = match task.account.verdict {
        Some(_) => {
            merge.check(&definition).or_else(|error| merge.blame(error, work, &definition))?;
            task.account.clone()
        }
        None => merge.judge(definition.clone())?,
    };
    merge.check_earlier(&definition)?;

    tree.git()?.args(["read-tree", "--reset", merged]).run()?;
    plan.stage_cells(tree, &|other| other.id == task.id || other.verified().is_some())?;
    let message = branch::message(task, account.verdict.unwrap_or(Verified::Reviewed));
    let commit = tree.commit_index(&[tip], &message)?;
    branch::move_plan_branch(&plan.root, tip, &commit)?;
    Ok(Account { commit: Some(commit), digest: Some(task.digest()), ..account })
}

struct Merge<'a> {
    plan: &'a Plan,
    task: &'a Task,
    settings: &'a Settings,
    tree: &'a Worktree,
    /// The branch without the work, and with it.
    tip: &'a str,
    merged: &'a str,
}

impl Merge<'_> {
    fn lay(&self, commit: &str) -> Result<()> {
        self.tree.switch_to(commit)?;
        self.tree.furnish(self.settings.setup_command()).map(drop)
    }

    /// A set-up that fails only with the work is the work's fault.
    fn lay_merged(&self) -> Result<()> {
        match self.lay(self.merged) {
            Err(error) if error.is::<SetUpFailed>() => {
                self.lay(self.tip)?;
                bail!(Refused(format!("With it, {error}.")))
            }
            result => result,
        }
    }

    fn refusal(&self, showed: &str) -> Refused {
        let left_out = match &self.task.account.left_out[..] {
            [] => String::new(),
            paths => format!(" Its commit leaves out {}.", text::some_of(paths, 10)),
        };
        Refused(format!(
            "It passed in its worktree, but not on a clean {PLAN_BRANCH}, which lacks the ignored \
             files that it added and may have newer work: {showed}.{left_out}"
        ))
    }

    fn patch(&self) -> Result<Vec<u8>> {
        self.tree.git()?.args(["diff-tree", "-p", self.tip, self.merged]).bytes()
    }

    /// Work that lists new packages, and fails even with no newer work beside it, is not refused:
    /// no agent can install them here.
    fn blame(&self, error: anyhow::Error, work: &str, definition: &Definition) -> Result<()> {
        let Self { plan, task, settings, tree, tip, merged } = *self;
        if !error.is::<Refused>() || settings.setup_command().is_some() {
            return Err(error);
        }
        let changed = tree.git()?.args(["diff-tree", "-r", "-z", "--name-only", tip, merged]);
        let list = changed.fields()?.into_iter().find(|path| packages::are_listed_in(path));
        let alone = Merge { tip: task.base.as_deref().unwrap_or(tip), merged: work, ..*self };
        match list {
            Some(list) if alone.tip == tip || alone.check(definition).is_err() => bail!(
                "{error} It changes {list}, and a clean worktree has only your checkout's \
                 packages. Install the new ones there or give a set-up, and then answer: {}",
                packages::how_to_set_up(&plan.name, &tree.path)
            ),
            _ => Err(error),
        }
    }

    /// The engine has judged this work, so its checks need only pass here too.
    fn check(&self, definition: &Definition) -> Result<()> {
        let (checks, folder) = (definition.contract(), &self.tree.path);
        let diff = state::folder(&self.plan.name)?.join("merge.patch");
        let ratchets: Vec<_> = checks.iter().filter(|check| check.ratchet).cloned().collect();
        let mut baseline = check::Readings::new();
        if !ratchets.is_empty() {
            self.lay(self.tip)?;
            files::write_scratch(&diff, "")?;
            baseline = check::readings(&recheck::run(&ratchets, folder, None, Some(&diff))?.checks);
        }
        self.lay_merged()?;
        files::write_scratch(&diff, self.patch()?)?;
        match recheck::run(&checks, folder, Some(&baseline), Some(&diff))? {
            pass if pass.outcome == Outcome::Pass => Ok(()),
            pass => bail!(self.refusal(&pass.showed())),
        }
    }

    /// Work from another machine has had no verdict here. It gets one pass, with no agent.
    fn judge(&self, definition: Definition) -> Result<Account> {
        let Self { plan, task, settings, tree, .. } = *self;
        let definition = contract::without_agents(definition);
        let title = format!("{} merge", plan.name_of(task));
        self.lay(self.tip)?;
        let mut run = contract::arm(plan, task, settings, title, definition, tree.path.clone())?;
        self.lay_merged()?;
        let mut step = engine::advance(&mut run, Turn::default())?;
        if step == Step::Review(Reviewer::Checker) {
            let hearsay = "It was reviewed where it was made.\nVERDICT: APPROVE";
            review::conclude(&mut run, Reviewer::Checker, hearsay)?;
            step = engine::advance(&mut run, Turn::default())?;
        }
        let record = &run.record;
        match record.state {
            _ if step != Step::Ended => bail!("the check of the merge was interrupted"),
            State::Passed => Ok(Account::of(&run, &task.acceptance)),
            State::NeedsReview if settings.mode() != VerifyMode::Strict => {
                Ok(Account::of(&run, &task.acceptance))
            }
            _ => {
                let red = record.last_pass().filter(|pass| pass.outcome != Outcome::Pass);
                bail!(self.refusal(&red.map_or_else(|| record.reason.clone(), |it| it.showed())))
            }
        }
    }

    /// Refuses work that undoes an earlier task. The worktree holds the merged files.
    fn check_earlier(&self, definition: &Definition) -> Result<()> {
        let Self { plan, settings, tree, .. } = *self;
        let mut earlier = recheck::duties(plan, settings, &tree.path);
        earlier.retain(|duty| {
            let mut own = definition.checks.iter().filter(|own| own.command == duty.command);
            !own.any(|own| !own.ratchet || !duty.is_written)
        });
        let mut failed = Vec::new();
        for duty in earlier.iter().take(recheck::AT_EACH_MERGE) {
            let (tasks, showed) = duty.failure(settings, &tree.path)?;
            failed.extend((!tasks.is_empty()).then_some((duty, tasks, showed)));
        }
        if !failed.is_empty() {
            self.lay(self.tip)?;
        }
        for (duty, tasks, showed) in failed {
            let (undone, already) = duty.failure(settings, &tree.path)?;
            for task in &undone {
                recheck::mark_undone(plan, task, &duty.concern(&already))?;
            }
            if let Some(Task { id, .. }) = tasks.iter().find(|task| !undone.contains(task)) {
                bail!(Refused(format!(
                    "It undoes {id}, whose check `{}` fails with it: {showed}. If that is meant, a \
                     person must change the acceptance of {id} in the plan.",
                    duty.command
                )));
            }
        }
        let patch = self.patch()?;
        if earlier.len() > recheck::AT_EACH_MERGE
            || recheck::touches_shown_tests(plan, &String::from_utf8_lossy(&patch))
        {
            recheck::owe(&plan.name)?;
        }
        Ok(())
    }
}
