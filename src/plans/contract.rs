//! A task as a loop. The engine judges it; this only says what is to be judged.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::state::{Plan, Task, TaskName};
use crate::check::{self, detect};
use crate::deliver::branch::slug;
use crate::engine;
use crate::gates::{Action, Gates};
use crate::model::advice;
use crate::model::definition::{Check, Definition, Detect, SINGLE_CHECK};
use crate::model::journal::{Declaration, Driver, Event, State, TASK_SESSION};
use crate::model::skill::Loop;
use crate::store;
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::store::settings::{Settings, VerifyMode};
use crate::syntax::shell;
use crate::tasks::plan::{Acceptance, Role, Status};

/// The loop of a task whose work starts from the files in `folder`.
pub fn definition(task: &Task, settings: &Settings, folder: &Path) -> Result<Definition> {
    let Acceptance { command, needs_review } = Acceptance::read(&task.acceptance);
    let is_strict = settings.mode() == VerifyMode::Strict;
    let acceptance =
        command.map(|command| Check { name: "acceptance".into(), command, ..Check::default() });
    // A task with no command of its own has only the repository's tests, whatever the mode.
    let wants_tests = settings.mode() != VerifyMode::DevFirst || acceptance.is_none();
    let mut suites = if wants_tests { suites(settings, folder) } else { Vec::new() };
    // An acceptance that is the whole suite must be green, so a ratchet on it would add nothing.
    suites.retain(|suite| acceptance.as_ref().is_none_or(|own| own.command != suite.command));
    let linters = detect::gate(&[Detect::Lint, Detect::Types], &settings.gate(), folder);
    let statics = detect::static_checks(&linters, true);
    let keyed = settings.applied_to(Definition { checker: is_strict, ..Definition::default() })?;
    let mut checks: Vec<_> = acceptance.into_iter().chain(suites).chain(statics).collect();
    for mut check in keyed.contract() {
        if checks.iter().any(|ours| ours.name == check.name) {
            check.name += " (set)";
        }
        checks.push(check);
    }
    let standard = if task.acceptance.is_empty() { &task.text } else { &task.acceptance };
    Ok(Definition {
        goal: task.text.clone(),
        check_command: None,
        checks,
        checker: keyed.checker || needs_review,
        standard: needs_review.then(|| standard.clone()),
        ..keyed
    })
}

/// A command with the time that a task's checks have.
pub fn plain_check(command: &str, settings: &Settings) -> Result<Check> {
    let timeout = Some(settings.applied_to(Definition::default())?.timeout);
    Ok(Check { name: SINGLE_CHECK.into(), command: command.into(), timeout, ..Check::default() })
}

/// The repository's test suites, each as a ratchet.
pub fn suites(settings: &Settings, folder: &Path) -> Vec<Check> {
    let all = detect::gate(&[Detect::Test], &settings.gate(), folder);
    let check = |suite: &detect::Suite| Check {
        name: detect::name_among(suite, &all),
        command: suite.command.clone(),
        ratchet: true,
        ..Check::default()
    };
    all.iter().map(check).collect()
}

/// Arms a loop in the task's own session, which the caller holds the task's lock for.
pub fn arm(
    plan: &Plan,
    task: &Task,
    settings: &Settings,
    definition: Definition,
    root: PathBuf,
) -> Result<Run> {
    let name = plan.name_of(task);
    abandon(&name, "it was cut short, and a new run takes over")?;
    let request = engine::ArmRequest {
        looped: Loop { name: name.to_string(), definition, ..Loop::default() },
        source: None,
        root,
        session: session(&name),
        driver: Driver::Runner,
        // A run with a request must change some file, but a reviewer may rightly find nothing to mend.
        request: if task.role == Role::Reviewer { String::new() } else { task.text.clone() },
        contact: Contact::default(),
    };
    let mut run = engine::arm(request)?.run;
    if let Some(declaration) = standing_declaration(settings) {
        run.append(Event::Declared(declaration))?;
    }
    Ok(run)
}

/// What counts as declared for every task. Only strict mode makes the agent declare its own edits.
pub fn standing_declaration(settings: &Settings) -> Option<Declaration> {
    let reason = "A plan's task may edit old tests.".into();
    (settings.mode() != VerifyMode::Strict).then_some(Declaration { reason, covers: None })
}

/// Tells whoever reads the task's green run. Its folder may be gone, or on another machine.
pub fn note_not_merged(task: &Task, reason: &str) {
    if let Some(id) = &task.run {
        let _ = engine::add_postscript(id, Event::NotMerged { reason: reason.into() });
    }
}

/// Ends the task's live run, if it has one.
pub fn abandon(name: &TaskName, reason: &str) -> Result<()> {
    if let Some(mut run) = engine::live_run(&session(name))? {
        engine::end(&mut run, State::Disarmed, reason)?;
    }
    Ok(())
}

/// Ends the live runs that no task will come back to: its row is gone, a person has marked it
/// done, or a crash came before the run was noted.
pub fn end_strays() -> Result<()> {
    // Listed first, so that the plans know of any run that is being armed meanwhile.
    let ours = runs::matching(|arming| arming.is_of_a_task())?;
    let live: Vec<_> = ours.filter(|run| run.record.state.is_live()).collect();
    let plans = Plan::all()?;
    for mut run in live {
        let is_owner = |plan: &Plan, task: &Task| match task.status {
            Status::Running => session(&plan.name_of(task)) == run.record.arming.session,
            Status::Pending => task.run.as_deref() == Some(run.id()),
            Status::Done | Status::Blocked => false,
        };
        if !plans.iter().any(|plan| plan.tasks.iter().any(|task| is_owner(plan, task))) {
            engine::end(&mut run, State::Disarmed, "its task no longer needs it")?;
        }
    }
    Ok(())
}

/// The session of all of a task's runs.
pub fn session(name: &TaskName) -> String {
    format!("{TASK_SESSION}{}.{}", slug(&name.repo), slug(&name.id))
}

/// Why an acceptance command cannot run.
pub fn fault(command: &str, root: &Path) -> Option<String> {
    if !shell::is_closed(command) {
        return Some("it has an unclosed quote".into());
    }
    check::missing_program(command, root).map(|program| format!("`{program}` is not installed"))
}

/// Why an acceptance command is unwise. A person is only warned, but the planner's task is refused.
pub fn doubt(command: &str, root: &Path) -> Option<String> {
    let definition = Definition { check_command: Some(command.into()), ..Definition::default() };
    let gates =
        Gates { names: &definition.human_gates, root, cwd: root, state: &store::home().ok()? };
    gates.needs_person(&Action::Shell(command)).or_else(|| advice::warnings(&definition).pop())
}
