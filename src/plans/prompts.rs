//! What the agents of a plan are told. The words are in `skill-templates/plan/`.

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::proposal::MAX_TASKS;
use super::repos::{self, GUIDE_FILE};
use super::state::{self, Plan, Task, TaskName};
use crate::plans::branch::PLAN_BRANCH;
use crate::store::settings::Settings;
use crate::syntax::text::{clip, some_of};
use crate::sys::files::TextFile;
use crate::tasks::plan::Role;

/// How many of a plan's latest tasks the planner is shown.
const MAX_LISTED: usize = 200;

macro_rules! words_of {
    ($name:literal) => {
        include_str!(concat!("../../skill-templates/plan/", $name, ".md"))
    };
}

/// Goes before the brief of a task's loop.
pub fn task(plan: &Plan, task: &Task, settings: &Settings) -> Result<String> {
    let role = match task.role {
        Role::Architect => words_of!("architect"),
        Role::Coder => words_of!("coder"),
        Role::Verifier => words_of!("verifier"),
        Role::Reviewer => words_of!("reviewer"),
    };
    let before: Vec<_> =
        plan.prerequisites(task).filter_map(|name| finished(plan, &name)).collect();
    let commits = !settings.works_in_place();
    let role = role.trim();
    let task = facts_of(task);
    render(words_of!("task"), plan, context! { role, task, before, commits })
}

/// A finished task, and where its work is if that is not here.
fn finished(plan: &Plan, name: &TaskName) -> Option<String> {
    if name.repo == plan.name {
        return Some(format!("{}, {}", name.id, plan.task(&name.id)?.text));
    }
    let other = Plan::load(&name.repo).ok()?;
    let in_place = Settings::of(&other).ok()?.works_in_place();
    let branch = if in_place { String::new() } else { format!(", branch {PLAN_BRANCH}") };
    Some(format!("{name}, {} (in {}{branch})", other.task(&name.id)?.text, other.root.display()))
}

pub fn unblock(plan: &Plan, task: &Task) -> Result<String> {
    let task = facts_of(task);
    render(words_of!("unblock"), plan, context! { task, plan => so_far(plan) })
}

pub fn replan(plan: &Plan) -> Result<String> {
    render(
        words_of!("replan"),
        plan,
        context! { documents => documents(plan)?, plan => so_far(plan) },
    )
}

/// For the monitor. `phase` is the proposed section of the plan file.
pub fn drift(plan: &Plan, phase: &str) -> Result<String> {
    let facts = context! { documents => documents(plan)?, plan => so_far(plan), phase };
    render(words_of!("drift"), plan, facts)
}

fn facts_of(task: &Task) -> Value {
    let Task { id, text, acceptance, file, question, notes, .. } = task.clone();
    context! { id, text, acceptance, file, question, notes }
}

fn documents(plan: &Plan) -> Result<String> {
    let paths: Vec<_> = repos::documents(&plan.root)?.into_iter().map(|found| found.path).collect();
    Ok(some_of(&paths, 60))
}

fn so_far(plan: &Plan) -> String {
    let latest = &plan.tasks[plan.tasks.len().saturating_sub(MAX_LISTED)..];
    let line = |task: &Task| format!("- {} ({}): {}", task.id, task.status, clip(&task.text, 200));
    latest.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The built-in guide, then the user's, then the repository's. The later one wins.
fn guide(plan: &Plan) -> Result<String> {
    let mut guide = words_of!("decisions").trim().to_owned();
    for path in [state::home()?.join("decisions.md"), plan.root.join(GUIDE_FILE)] {
        if let Some(file) = TextFile::read_if_present(&path)? {
            guide += "\n\nThe user's own rules, which override any above:\n\n";
            guide += &clip(file.text.trim(), 20_000);
        }
    }
    Ok(guide)
}

fn render(template: &str, plan: &Plan, facts: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.add_template("shape", words_of!("shape"))?;
    let facts = context! { repo => &plan.name, guide => guide(plan)?, most => MAX_TASKS, ..facts };
    Ok(environment.render_str(template, facts)?)
}
