//! Finding out whether finished tasks still hold on the plan branch.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::branch::{self, PLAN_BRANCH};
use super::state::{Plan, Task};
use super::{contract, trees};
use crate::deliver;
use crate::deliver::candidate::{self, Candidate};
use crate::engine::audit::{self, Inquiry};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::Outcome;
use crate::model::finding::Detail;
use crate::model::pass::CheckResult;
use crate::model::table::{Table, TestOutcome};
use crate::model::test_id::TestId;
use crate::store::settings::Settings;
use crate::syntax::text;
use crate::tasks::plan::Acceptance;

/// How many commands of earlier tasks run at each merge. The rest wait for the end of the night.
pub const AT_EACH_MERGE: usize = 8;

/// Has [`all`] run once nothing more can start.
pub fn owe(repo: &str) -> Result<()> {
    Plan::change(repo, |plan| plan.owes_recheck = true)
}

/// The tasks that we have verified, and have not found undone.
fn standing(plan: &Plan) -> impl Iterator<Item = &Task> {
    plan.tasks.iter().filter(|task| task.is_standing())
}

/// The tests that a task is held to. If a person has reworded the task, they no longer count.
fn shown(task: &Task) -> &[String] {
    if task.merged_as() == task.digest() { &task.account.shown } else { &[] }
}

/// Those of a task's tests that are among these, by their own names.
fn shown_among<'a, 'b>(task: &'a Task, tests: impl Iterator<Item = &'b str>) -> Vec<&'a str> {
    let tests: Vec<_> = tests.map(TestId::of).collect();
    let own = shown(task).iter().map(|test| TestId::of(test));
    own.filter(|own| tests.iter().any(|test| test.is_same_as(own))).map(|own| own.name).collect()
}

/// A command that must keep passing for some finished tasks to stay done.
pub struct Duty<'a> {
    pub command: String,
    /// It is their acceptance. Otherwise it is a suite, in which only their own tests count.
    pub is_acceptance: bool,
    tasks: Vec<&'a Task>,
}

/// A task's acceptance command, or else the suites that have its tests.
fn duties_of<'a>(task: &'a Task, suites: &[Check]) -> Vec<Duty<'a>> {
    let duty = |command, is_acceptance| Duty { command, is_acceptance, tasks: vec![task] };
    match Acceptance::read(&task.acceptance).command {
        Some(command) => vec![duty(command, true)],
        None if shown(task).is_empty() => Vec::new(),
        None => suites.iter().map(|suite| duty(suite.command.clone(), false)).collect(),
    }
}

/// Each distinct one. Those of the latest tasks come first.
pub fn duties<'a>(plan: &'a Plan, settings: &Settings, folder: &Path) -> Vec<Duty<'a>> {
    let mut tasks = Vec::from_iter(standing(plan));
    let suites = contract::suites(settings, folder);
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated));
    let mut duties: Vec<Duty> = Vec::new();
    for task in tasks {
        for new in duties_of(task, &suites) {
            let is_same = |duty: &&mut Duty| {
                duty.command == new.command && duty.is_acceptance == new.is_acceptance
            };
            match duties.iter_mut().find(is_same) {
                Some(duty) => duty.tasks.push(task),
                None => duties.push(new),
            }
        }
    }
    duties
}

/// The tasks that a duty's command fails for, and what it showed.
pub struct DutyFailure<'a> {
    pub tasks: Vec<&'a Task>,
    pub showed: String,
}

impl<'a> Duty<'a> {
    pub fn try_in(&self, folder: &Path, settings: &Settings) -> Result<DutyFailure<'a>> {
        // No agent is there to run a flaky check again, so it gets one retry.
        let check = Check { retries: 1, ..contract::plain_check(&self.command, settings)? };
        let pass = candidate::run_checks(&[check], folder, None, Vec::new())?;
        let table = Table::of(pass.checks.iter().map(|check| &check.reading));
        // Where the runner names nothing, any failure may be the task's.
        let names_tests =
            table.has(TestOutcome::Failed) && pass.checks.iter().all(CheckResult::is_countable);
        let mut tasks = self.tasks.clone();
        if pass.outcome == Outcome::Pass {
            tasks.clear();
        } else if names_tests && !self.is_acceptance {
            tasks.retain(|task| !shown_among(task, table.with(TestOutcome::Failed)).is_empty());
        }
        Ok(DutyFailure { tasks, showed: pass.showed() })
    }

    pub fn concern(&self, showed: &str) -> String {
        format!("`{}` no longer passes: {showed}", self.command)
    }
}

/// Whether the work that is laid out changes old tests, which may be those of an earlier task. Its
/// own verdict does not say, since its checks need not run them.
pub fn may_lose_shown_tests(plan: &Plan, candidate: &Candidate) -> bool {
    if standing(plan).all(|task| shown(task).is_empty()) {
        return false;
    }
    let findings = audit::read(candidate.root, candidate.definition, candidate.base, true);
    !findings.is_ok_and(|findings| findings.is_empty())
}

/// The tests of a task that the verdict on all that came after it finds lost or overruled.
fn lost_tests<'a>(task: &'a Task, settings: &Settings, folder: &Path) -> Result<Vec<&'a str>> {
    // The commit may be gone, since git prunes it some weeks after its branch is deleted.
    let commit = task.account.commit.as_ref().and_then(|id| deliver::branch::resolve(folder, id));
    let Some(commit) = commit else { return Ok(Vec::new()) };
    if shown(task).is_empty() {
        return Ok(Vec::new());
    }
    // The plan's keys say what a trial may touch. Its other checks have no bearing on these tests.
    let keyed = settings.applied_to(Definition::default())?;
    let mut definition = Definition { check_command: None, checks: Vec::new(), ..keyed };
    for Duty { command, .. } in duties_of(task, &contract::suites(settings, folder)) {
        let check = contract::plain_check(&command, settings)?;
        definition.checks.push(Check { name: command, ..check });
    }
    // Reading is cheap, and most often finds that no old test was touched.
    if audit::read(folder, &definition, &commit, true)?.is_empty() {
        return Ok(Vec::new());
    }
    let pass = audit::inquire(folder, &definition, &commit, Inquiry::default())?;
    let lost = pass.findings.iter().flat_map(|finding| match &finding.detail {
        Detail::Tried { names, .. } => names.as_slice(),
        _ => &[],
    });
    Ok(shown_among(task, lost.map(String::as_str)))
}

/// Hands a task over to a person.
pub fn mark_undone(plan: &Plan, task: &Task, concern: &str) -> Result<()> {
    Plan::change(&plan.name, |plan| {
        if let Some(task) = plan.tasks.iter_mut().find(|other| other.id == task.id) {
            task.mark_undone(concern);
        }
    })
}

/// Notes the work that the user has merged, which needs them no more. A commit that is neither on
/// the branch nor in HEAD's history may have been squashed, or thrown away.
pub fn note_merged_work(repo: &str) -> Result<()> {
    let plan = &Plan::load(repo)?;
    let root = &plan.root;
    let unmerged: Vec<_> =
        branch::unmerged(root).into_iter().filter_map(|commit| commit.digest).collect();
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
    Plan::change(repo, |plan| {
        for task in plan.tasks.iter_mut().filter(|task| task.verified().is_some()) {
            let is_lost = !task.is_standing() && has_vanished(task);
            task.account.is_taken = !unmerged.contains(&task.merged_as()) && !is_lost;
        }
    })
}

/// Where the finished work is. The caller holds [`trees::lock`].
fn lay_finished_work(plan: &Plan, settings: &Settings) -> Result<PathBuf> {
    if settings.works_in_place() {
        return Ok(plan.root.clone());
    }
    let tree = trees::shared_at(plan, &branch::plan_tip(plan)?)?;
    tree.furnish(settings.setup_command())?;
    Ok(tree.path)
}

/// How a finished task's own check fails now, if it does. The caller holds [`trees::lock`].
pub fn failure_of(plan: &Plan, task: &Task) -> Result<Option<String>> {
    let settings = &Settings::of(plan)?;
    let folder = lay_finished_work(plan, settings)?;
    for duty in duties_of(task, &contract::suites(settings, &folder)) {
        let failure = duty.try_in(&folder, settings)?;
        if !failure.tasks.is_empty() {
            return Ok(Some(duty.concern(&failure.showed)));
        }
    }
    Ok(None)
}

/// Tries every finished task once more.
pub fn all(repo: &str, say: &dyn Fn(&str)) -> Result<()> {
    let _lock = trees::lock(repo)?;
    let plan = &Plan::load(repo)?;
    let settings = &Settings::of(plan)?;
    let mut folder = plan.root.clone();
    if !settings.works_in_place() && standing(plan).next().is_some() {
        say(&format!("{repo}: checking the finished tasks again on {PLAN_BRANCH}"));
        folder = lay_finished_work(plan, settings)?;
    }
    let undo = |task: &Task, concern: String| {
        say(&format!("{}: {concern}", plan.name_of(task)));
        mark_undone(plan, task, &concern)
    };
    for duty in duties(plan, settings, &folder) {
        let DutyFailure { tasks, showed } = duty.try_in(&folder, settings)?;
        tasks.into_iter().try_for_each(|task| undo(task, duty.concern(&showed)))?;
    }
    for task in standing(&Plan::load(repo)?) {
        let lost = lost_tests(task, settings, &folder)?;
        if !lost.is_empty() {
            undo(task, format!("its tests are gone or overruled: {}", text::some_of(&lost, 5)))?;
        }
    }
    Plan::change(repo, |plan| plan.owes_recheck = false)
}
