//! A task as a loop. The engine judges it; this only says what is to be judged.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::settings::{Settings, VerifyMode};
use super::state::{Plan, Task, TaskName, Verified, slug};
use crate::check::{self, detect};
use crate::engine;
use crate::guard::gates::{Action, Gates};
use crate::guard::{Base, Diff, Watch};
use crate::model::advice;
use crate::model::definition::{Check, Definition, Detect};
use crate::model::finding::Finding;
use crate::model::journal::{Driver, State, TASK_SESSION};
use crate::model::skill::Loop;
use crate::store;
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::syntax::shell;
use crate::tasks::plan::{Acceptance, Status};

/// The loop of a task whose work starts from the files in `folder`.
pub fn definition(task: &Task, settings: &Settings, folder: &Path) -> Result<Definition> {
    let Acceptance { command, needs_review } = Acceptance::read(&task.acceptance);
    let is_strict = settings.mode() == VerifyMode::Strict;
    let check = |name: &str, command, ratchet| Check {
        name: name.into(),
        command,
        ratchet,
        ..Check::default()
    };
    let acceptance = command.map(|command| check("acceptance", command, false));
    // A task with no command of its own has only the repository's tests, whatever the mode.
    let wants_tests = settings.mode() != VerifyMode::DevFirst || acceptance.is_none();
    let suites = if wants_tests { suites(settings, folder) } else { Vec::new() };
    let tests = suites.into_iter().map(|(name, command)| check(&name, command, true));
    let mut definition =
        Definition { hardened: is_strict, checker: is_strict, ..Definition::default() };
    settings.loop_keys.iter().try_for_each(|key| definition.set(key))?;
    let standard = if task.acceptance.is_empty() { &task.text } else { &task.acceptance };
    Ok(Definition {
        goal: task.text.clone(),
        check_command: None,
        checks: acceptance.into_iter().chain(tests).chain(definition.checks).collect(),
        checker: definition.checker || needs_review,
        standard: needs_review.then(|| standard.clone()),
        ..definition
    })
}

/// The loop that checks a merge: the same commands and guard, one pass, and no agent.
pub fn after_merge(definition: Definition) -> Definition {
    let Definition { goal, checks, timeout, hardened, protect, allow, .. } = definition;
    let goal = format!("Once merged: {goal}");
    Definition {
        goal,
        checks,
        timeout,
        hardened,
        protect,
        allow,
        max_iterations: 1,
        ..Definition::default()
    }
}

/// The name and the command of each of the repository's suites.
pub fn suites(settings: &Settings, folder: &Path) -> Vec<(String, String)> {
    if let Some(given) = settings.test_command.clone().filter(|command| !command.trim().is_empty())
    {
        return vec![("tests".into(), given)];
    }
    match &detect::suites(Detect::Test, folder)[..] {
        [only] => vec![("tests".into(), only.command.clone())],
        all => all.iter().map(|it| (format!("tests of {}", it.name), it.command.clone())).collect(),
    }
}

/// The tests of `base` that `root` lacks. A ratchet that only counts takes an easy new test for a
/// lost one.
pub fn lost_tests(definition: &Definition, root: &Path, base: &str) -> Result<Vec<Finding>> {
    let ratchets = definition.checks.iter().filter(|check| check.ratchet);
    let watch = Watch {
        root,
        commands: ratchets.map(|check| check.command.clone()).collect(),
        tools: Vec::new(),
        runs_tests: true,
        reported: Vec::new(),
        tests: &[],
        reports: Vec::new(),
        protect: Vec::new(),
        allow: &definition.allow,
    };
    if watch.commands.is_empty() {
        return Ok(Vec::new());
    }
    let mut findings = Diff::of(&watch, &Base::revision(&watch, base)?, &[], |_| None)?.audit();
    findings.retain(|finding| matches!(finding.kind.as_str(), "test-removed" | "test-skipped"));
    Ok(findings)
}

pub fn verified(task: &Task) -> Verified {
    if Acceptance::read(&task.acceptance).needs_review {
        Verified::Reviewed
    } else {
        Verified::Proven
    }
}

/// Arms a loop in the task's own session, which the caller holds the task's lock for.
pub fn arm(name: &TaskName, title: String, definition: Definition, root: PathBuf) -> Result<Run> {
    let session = session(name);
    abandon(name, "it was cut short, and a new run takes over")?;
    let request = engine::Request {
        looped: Loop { name: title, definition, ..Loop::default() },
        source: None,
        root,
        session,
        driver: Driver::Runner,
        request: String::new(),
        contact: Contact::default(),
    };
    Ok(engine::arm(request)?.run)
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

fn session(name: &TaskName) -> String {
    format!("{TASK_SESSION}{}.{}", slug(&name.repo), slug(&name.id))
}

/// Why an acceptance command cannot run.
pub fn fault(command: &str, root: &Path) -> Option<String> {
    if !shell::is_closed(command) {
        return Some("it has an unclosed quote".into());
    }
    check::missing_program(command, root).map(|program| format!("`{program}` is not installed"))
}

/// Why an acceptance command is unwise. A person may keep it; the planner may not.
pub fn doubt(command: &str, root: &Path) -> Option<String> {
    let definition = Definition { check_command: Some(command.into()), ..Definition::default() };
    let gates =
        Gates { names: &definition.human_gates, root, cwd: root, state: &store::home().ok()? };
    gates.needs_person(&Action::Shell(command)).or_else(|| advice::warnings(&definition).pop())
}
