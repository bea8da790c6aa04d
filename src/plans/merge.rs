//! Merging a task's work into the plan branch, once it has passed there too.
//!
//! Moving the branch is the one step that finishes a task. Its commit names the task, so
//! after a crash the branch itself says whether the step was taken.

use anyhow::{Result, bail};

use super::contract;
use super::settings::Settings;
use super::state::{Plan, Task};
use crate::engine::{self, Step, Turn};
use crate::model::journal::State;
use crate::plans::worktree::{self, PLAN_BRANCH, Worktree};
use crate::syntax::text;

/// `Ok(Err(why))` if the work is refused. The branch has then not moved.
pub fn merge(
    plan: &Plan,
    task: &Task,
    settings: &Settings,
    work: &str,
) -> Result<Result<(), String>> {
    let _lock = worktree::lock(&plan.name)?;
    let tip = worktree::plan_tip(&plan.root)?;
    if worktree::has_merged(&plan.root, task, work)? {
        return Ok(Ok(()));
    }
    let tree = Worktree::for_merging(plan)?;
    tree.open_at(&tip)?;
    let definition = contract::after_merge(contract::definition(task, settings, &tree.path)?);
    let merged = match tree.merge(work, task, contract::verified(task))? {
        Ok(merged) => merged,
        Err(files) => {
            let files = text::some_of(&files, 10);
            return Ok(Err(format!("It conflicts with newer work on {PLAN_BRANCH}, in {files}.")));
        }
    };
    let lost = contract::lost_tests(&definition, &tree.path, &tip)?;
    if !lost.is_empty() {
        let lost: Vec<_> = lost.iter().map(ToString::to_string).collect();
        return Ok(Err(format!("It loses tests: {}.", text::some_of(&lost, 5))));
    }
    if !definition.checks.is_empty() {
        // The baseline is the branch without the work: the ratchet and the guard compare with it.
        tree.switch_to(&tip)?;
        let compares = definition.hardened || definition.checks.iter().any(|check| check.ratchet);
        tree.set_up(settings.setup_command().filter(|_| compares))?;
        let name = plan.name_of(task);
        let mut run = contract::arm(&name, format!("{name} merge"), definition, tree.path.clone())?;
        tree.switch_to(&merged)?;
        tree.set_up(settings.setup_command())?;
        match engine::advance(&mut run, Turn::default())? {
            Step::Ended if run.record.state == State::Passed => {}
            Step::Ended => {
                let showed = run.record.last_pass().filter(|_| run.record.state != State::Tampered);
                let why = showed.map_or_else(|| run.record.reason.clone(), |pass| pass.showed());
                return Ok(Err(format!(
                    "It passed in its worktree, but not on a clean {PLAN_BRANCH}, which lacks \
                     ignored files and may have newer work: {why}."
                )));
            }
            _ => bail!("the check of the merge was interrupted"),
        }
    }
    worktree::move_plan_branch(&plan.root, &tip, &merged).map(Ok)
}
