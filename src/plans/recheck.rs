//! Finding out whether finished tasks still hold on the plan branch.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::branch::{self, PLAN_BRANCH};
use super::settings::Settings;
use super::state::{Plan, Task, Verified};
use super::{contract, trees};
use crate::check::{self, Readings, Setting};
use crate::model::definition::Check;
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::tasks::plan::Acceptance;
use crate::workspace::worktree;

/// How many commands of earlier tasks run at each merge. The rest wait for the end of the night.
pub const AT_EACH_MERGE: usize = 8;

/// Runs checks outside any run. `diff` is the patch that they are told of.
pub fn run(
    checks: &[Check],
    folder: &Path,
    baseline: Option<&Readings>,
    diff: Option<&Path>,
) -> Result<Pass> {
    let mut env = worktree::env(folder);
    env.extend(diff.map(|file| (crate::engine::DIFF_VARIABLE.into(), file.into())));
    let checked = check::run_all(checks, &Setting { env: &env, ..Setting::at(folder) }, baseline)?;
    let checked = checked.context("the check was interrupted")?;
    Ok(Pass::of(checked.into_iter().map(|it| it.result).collect()))
}

/// The command of a task that we have verified, and have not found undone.
fn standing_command(task: &Task) -> Option<String> {
    let stands = task.verified.is_some() && !task.is_undone;
    stands.then(|| Acceptance::read(&task.acceptance).command)?
}

/// Each distinct command of the finished tasks, with the latest task that has it. The latest come
/// first.
pub fn commands(plan: &Plan) -> Vec<(&Task, String)> {
    let all = plan.tasks.iter().filter_map(|task| Some((task, standing_command(task)?)));
    let (mut all, mut seen) = (all.collect::<Vec<_>>(), HashSet::new());
    all.sort_by_key(|(task, _)| std::cmp::Reverse(task.updated));
    all.retain(|(_, command)| seen.insert(command.clone()));
    all
}

/// What a command shows, if it fails twice. Once may be a flaky test.
pub fn failure(command: &str, settings: &Settings, folder: &Path) -> Result<Option<String>> {
    let check = [contract::plain_check(command, settings)?];
    let once =
        || run(&check, folder, None, None).map(|it| (it.outcome != Outcome::Pass).then_some(it));
    Ok(if once()?.is_some() { once()?.map(|pass| pass.showed()) } else { None })
}

/// Hands the tasks with this command over to a person.
pub fn mark_undone(repo: &str, command: &str, showed: &str) -> Result<()> {
    Plan::update(repo, |plan| {
        let has_it = |task: &&mut Task| standing_command(task).is_some_and(|it| it == command);
        for task in plan.tasks.iter_mut().filter(has_it) {
            (task.verified, task.is_undone) = (Some(Verified::NeedsReview), true);
            task.account.is_taken = false;
            task.account.concerns.push(format!("`{command}` no longer passes: {showed}"));
        }
        Ok(())
    })
}

/// Runs the command of every finished task once more.
pub fn all(repo: &str, say: &dyn Fn(&str)) -> Result<()> {
    let _lock = trees::lock(repo)?;
    let plan = Plan::load(repo)?;
    let (settings, commands) = (Settings::of(&plan)?, commands(&plan));
    let mut folder = plan.root.clone();
    if !settings.works_in_place() && !commands.is_empty() {
        say(&format!("{repo}: checking the finished tasks again on {PLAN_BRANCH}"));
        let tree = trees::shared_at(&plan, &branch::plan_tip(&plan.root)?)?;
        tree.furnish(settings.setup_command())?;
        folder = tree.path;
    }
    for (task, command) in commands {
        if let Some(showed) = failure(&command, &settings, &folder)? {
            say(&format!("{}: `{command}` no longer passes", plan.name_of(task)));
            mark_undone(repo, &command, &showed)?;
        }
    }
    Plan::update(repo, |plan| Ok(std::mem::take(&mut plan.owes_recheck))).map(drop)
}
