//! Finding out whether finished tasks still hold on the plan branch.

use std::path::Path;

use anyhow::{Context, Result};

use super::branch::{self, PLAN_BRANCH};
use super::settings::Settings;
use super::state::{Plan, Task};
use super::{contract, trees};
use crate::check::{self, Readings, Setting};
use crate::deliver;
use crate::engine::audit;
use crate::model::definition::{Check, Definition};
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::model::roll;
use crate::syntax::text;
use crate::tasks::plan::Acceptance;
use crate::tree::worktree;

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

/// Has [`all`] run once nothing more can start.
pub fn owe(repo: &str) -> Result<()> {
    Plan::update(repo, |plan| Ok(std::mem::replace(&mut plan.owes_recheck, true))).map(drop)
}

/// The tasks that we have verified, and have not found undone.
fn standing(plan: &Plan) -> impl Iterator<Item = &Task> {
    plan.tasks.iter().filter(|task| task.is_standing())
}

/// The tests that a task is held to. Rewording it is how a person lets them go.
fn shown(task: &Task) -> &[String] {
    if task.merged_as() == task.digest() { &task.account.shown } else { &[] }
}

/// A test's name as its source would have it.
fn in_source(test: &str) -> &str {
    let own = roll::without_parameters(test.rsplit(": ").next().unwrap_or(test));
    own.split('/').next().filter(|name| name.len() > 2).unwrap_or(test)
}

/// A command on which finished tasks stand.
pub struct Duty<'a> {
    pub command: String,
    /// It is their acceptance. Otherwise it is a suite, in which only their own tests count.
    pub is_written: bool,
    tasks: Vec<&'a Task>,
}

/// A task's acceptance command, or else the suites that have its tests.
fn commands(task: &Task, suites: &[(String, String)]) -> Vec<(String, bool)> {
    match Acceptance::read(&task.acceptance).command {
        Some(command) => vec![(command, true)],
        None if shown(task).is_empty() => Vec::new(),
        None => suites.iter().map(|(_, command)| (command.clone(), false)).collect(),
    }
}

/// Each distinct one. Those of the latest tasks come first.
pub fn duties<'a>(plan: &'a Plan, settings: &Settings, folder: &Path) -> Vec<Duty<'a>> {
    let (mut tasks, suites) = (Vec::from_iter(standing(plan)), contract::suites(settings, folder));
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated));
    let mut duties: Vec<Duty> = Vec::new();
    for task in tasks {
        for (command, is_written) in commands(task, &suites) {
            match duties.iter_mut().find(|it| it.command == command && it.is_written == is_written)
            {
                Some(duty) => duty.tasks.push(task),
                None => duties.push(Duty { command, is_written, tasks: vec![task] }),
            }
        }
    }
    duties
}

impl<'a> Duty<'a> {
    /// The tasks for which it fails twice, and what it shows. Once may be a flaky test.
    pub fn failure(&self, settings: &Settings, folder: &Path) -> Result<(Vec<&'a Task>, String)> {
        let check = [contract::plain_check(&self.command, settings)?];
        let (mut tasks, mut showed) = (self.tasks.clone(), String::new());
        for _ in 0..2 {
            if tasks.is_empty() {
                break;
            }
            let pass = run(&check, folder, None, None)?;
            let fails_all = self.is_written || pass.checks.iter().any(|it| !it.is_countable());
            let failing = pass.failing();
            let is_red = |test: &String| failing.iter().any(|it| in_source(it) == in_source(test));
            tasks.retain(|task| {
                // Where the runner names nothing, any failure may be the task's.
                pass.outcome != Outcome::Pass
                    && (fails_all || failing.is_empty() || shown(task).iter().any(is_red))
            });
            showed = pass.showed();
        }
        Ok((tasks, showed))
    }

    pub fn concern(&self, showed: &str) -> String {
        format!("`{}` no longer passes: {showed}", self.command)
    }
}

/// The tests of a task that a patch may have taken away.
fn touched<'a>(task: &'a Task, patch: &str) -> Vec<&'a str> {
    let is_removed =
        |name: &&str| patch.lines().any(|line| line.starts_with('-') && line.contains(name));
    shown(task).iter().map(|test| in_source(test)).filter(is_removed).collect()
}

pub fn touches_shown_tests(plan: &Plan, patch: &str) -> bool {
    standing(plan).any(|task| !touched(task, patch).is_empty())
}

/// The tests of a task that are gone or overruled. One that was only renamed or moved still passes
/// as the task wrote it, and leaves no fewer passing.
fn gone<'a>(task: &'a Task, settings: &Settings, folder: &Path) -> Result<Vec<&'a str>> {
    let Some(commit) = task.account.commit.as_ref().filter(|_| !shown(task).is_empty()) else {
        return Ok(Vec::new());
    };
    // Git forgets a commit some weeks after its branch.
    let patch = worktree::git(folder).args(["diff-tree", "-p", commit, "HEAD"]).text();
    let mut tests = touched(task, &patch.unwrap_or_default());
    if tests.is_empty() {
        return Ok(tests);
    }
    let check = |(command, _): (String, bool)| {
        Ok(Check { name: command.clone(), ..contract::plain_check(&command, settings)? })
    };
    let commands = commands(task, &contract::suites(settings, folder));
    let checks = commands.into_iter().map(check).collect::<Result<_>>()?;
    let pass = audit::judge(folder, &Definition { checks, ..Definition::default() }, commit)?;
    if let Some(trials) = pass.trials.filter(|trials| trials.fault.is_none()) {
        let missed = [trials.overruled, trials.lost].concat();
        tests.retain(|test| missed.iter().any(|it| in_source(it) == *test));
    }
    Ok(tests)
}

/// Hands a task over to a person.
pub fn mark_undone(plan: &Plan, task: &Task, concern: &str) -> Result<()> {
    Plan::update(&plan.name, |plan| {
        let own = plan.tasks.iter_mut().filter(|other| other.id == task.id);
        own.for_each(|task| task.mark_undone(concern));
        Ok(())
    })
}

/// Notes the work that the user has merged, which needs them no more. A commit that is neither on
/// the branch nor in HEAD's history may have been squashed, or thrown away.
pub fn note_merged_work(repo: &str) -> Result<()> {
    let plan = &Plan::load(repo)?;
    let root = &plan.root;
    let unmerged: Vec<_> = branch::unmerged(root).into_iter().filter_map(|it| it.digest).collect();
    let in_head = branch::finished_in(root, "HEAD")?;
    let has_vanished = |task: &Task| {
        !unmerged.contains(&task.merged_as()) && !in_head.contains_key(&task.merged_as())
    };
    for task in standing(plan).filter(|task| !task.account.is_taken && has_vanished(task)) {
        let is_lost = |commit: &String| !deliver::branch::was_squashed(root, commit, "HEAD");
        if Acceptance::read(&task.acceptance).command.is_some() || !shown(task).is_empty() {
            owe(repo)?;
        } else if task.account.commit.as_ref().is_some_and(is_lost) {
            let concern = format!("its commit is neither on {PLAN_BRANCH} nor in your checkout");
            mark_undone(plan, task, &concern)?;
        }
    }
    Plan::update(repo, |plan| {
        for task in plan.tasks.iter_mut().filter(|task| task.verified().is_some()) {
            let is_lost = !task.is_standing() && has_vanished(task);
            task.account.is_taken = !unmerged.contains(&task.merged_as()) && !is_lost;
        }
        Ok(())
    })
}

/// Tries every finished task once more.
pub fn all(repo: &str, say: &dyn Fn(&str)) -> Result<()> {
    let _lock = trees::lock(repo)?;
    let plan = &Plan::load(repo)?;
    let settings = &Settings::of(plan)?;
    let mut folder = plan.root.clone();
    if !settings.works_in_place() && standing(plan).next().is_some() {
        say(&format!("{repo}: checking the finished tasks again on {PLAN_BRANCH}"));
        let tree = trees::shared_at(plan, &branch::plan_tip(plan)?)?;
        tree.furnish(settings.setup_command())?;
        folder = tree.path;
    }
    let undo = |task: &Task, concern: String| {
        say(&format!("{}: {concern}", plan.name_of(task)));
        mark_undone(plan, task, &concern)
    };
    for duty in duties(plan, settings, &folder) {
        let (tasks, showed) = duty.failure(settings, &folder)?;
        tasks.into_iter().try_for_each(|task| undo(task, duty.concern(&showed)))?;
    }
    for task in standing(&Plan::load(repo)?) {
        if let tests @ [_, ..] = &gone(task, settings, &folder)?[..] {
            undo(task, format!("its tests are gone or overruled: {}", text::some_of(tests, 5)))?;
        }
    }
    Plan::update(repo, |plan| Ok(std::mem::take(&mut plan.owes_recheck))).map(drop)
}
