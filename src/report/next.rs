//! What a person is to do about a run.

use serde_json::Value;

use super::delivery;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Driver, Event, Pause, Record, State};
use crate::model::progress;
use crate::store::contact::Contact;
use crate::store::liveness;
use crate::store::runs::Run;
use crate::syntax::text::{fenced, shell_word};

/// The likely cause, and the commands that go on from here.
pub fn section(run: &Run, definition: Option<&Definition>, is_stale: bool) -> String {
    let (record, id) = (&run.record, run.id());
    let again = || again(run, definition);
    let approval = || {
        format!(
            "A person must look at the findings above. Undo them, or if the changes are right, accept them:\n\n{}\n\n",
            fenced(&format!("loophook approve --run {id}"))
        )
    };
    let is_green = record.last_pass().is_some_and(|pass| pass.outcome == Outcome::Pass);
    let has_findings = record.open_findings().next().is_some();
    let is_dead = liveness::death(run).is_some();
    let mut text = match record.state {
        _ if record.arming.is_of_a_task() => return of_a_task(record),
        State::Passed if is_stale => {
            let audit = fenced("loophook audit --run");
            return format!("Nothing has checked the later edits. To judge all that is not committed:\n\n{audit}");
        }
        State::Passed => return review(record),
        State::NeedsReview => {
            let approve = fenced(&format!("loophook approve --run {id}"));
            if is_stale || record.failed_approval().is_some() {
                return format!("An approval runs the check again, on the files as they are by then. Once they are right:\n\n{approve}");
            }
            return format!("The check is green. If what is named above is right, accept it:\n\n{approve}");
        }
        State::Armed | State::Paused if is_dead && record.baseline().is_none() => {
            return "Its arming was cut short. End it with `loophook disarm`, and arm the loop again.".into();
        }
        State::Armed | State::Paused if record.arming.driver == Driver::Runner => {
            if !is_dead && record.state == State::Armed {
                return "It goes on by itself, and `loophook disarm` ends it.".into();
            }
            let carry_on = fenced(&format!("loophook run --continue {id}"));
            return format!("Nothing is driving it. End it with `loophook disarm`, or carry it on:\n\n{carry_on}");
        }
        State::Armed | State::Paused if is_dead => {
            return format!("Its session is gone, so nothing will judge it. {}", resumption(record));
        }
        State::Armed if Contact::is_disowned(run) => {
            return "Nothing will judge it. End it with `loophook disarm`, and arm the loop again.".into();
        }
        State::Armed => return "The next stop is judged as usual. `loophook doctor` looks for faults; `loophook disarm` ends the run.".into(),
        State::Paused if record.pause == Some(Pause::ApiError) => {
            return "The run goes on when the session does, and has lost no pass. `loophook disarm` ends it.".into();
        }
        State::Paused => return resumption(record),
        State::Tampered if has_findings && is_green => approval(),
        _ if has_findings && is_green => approval() + &again(),
        _ if has_findings && record.arming.is_turn => {
            "A person must look at the findings above. The next turn starts from the files as they \
             are, so undo the changes if they are wrong.\n\n".to_owned()
        }
        // `approve` needs a green check.
        _ if has_findings => format!(
            "A person must look at the findings above. The next run is held to the tests as they \
             were, so undo the changes, or approve them once its check is green.\n\n{}",
            again()
        ),
        State::Blocked if record.arming.driver == Driver::Host => {
            format!("Type your answer in the session, and the agent can resume this run.\n\n{}", again())
        }
        _ => cause(record).map(|cause| format!("Likely cause: {cause}\n\n")).unwrap_or_default() + &again(),
    };
    let (best, last) = (record.best_pass(), record.last_pass());
    if let Some(best) = best
        .filter(|best| last.is_some_and(|last| best.score > last.score && best.tree != last.tree))
    {
        let restore = fenced(&format!("loophook restore --run {id}"));
        text += &format!(
            "Pass {} scored better than the last. To bring its files back:\n\n{restore}\n",
            best.number
        );
    }
    text
}

fn resumption(record: &Record) -> String {
    let resume = fenced(&format!("claude --resume {}", shell_word(&record.arming.session)));
    format!(
        "Resume the session and ask it to go on, or end the run with `loophook disarm`.\n\n{resume}"
    )
}

/// A task's worktree is the supervisor's, and so is the decision to try again.
fn of_a_task(record: &Record) -> String {
    let opening = match record.state {
        _ if record.why_not_merged().is_some() => None,
        State::NeedsReview => record.open_findings().next().map(|_| {
            let approve = fenced(&format!("loophook approve --run {}", record.arming.id));
            format!("If what is named above is right, accept it:\n\n{approve}\n\n")
        }),
        state if state.has_failed() => {
            cause(record).map(|cause| format!("Likely cause: {cause}\n\n"))
        }
        _ => None,
    };
    format!(
        "{}This run is an attempt at a plan's task, which `loophook up` carries on. To see whether \
         the task is merged, or how to answer it:\n\n{}",
        opening.unwrap_or_default(),
        fenced("loophook plan list")
    )
}

fn review(record: &Record) -> String {
    let is_untouched = record.last_pass().is_some_and(|pass| record.is_untouched_at(pass));
    if is_untouched && record.follows().is_none() {
        return "No file was changed, so there is nothing to review.".into();
    }
    "Review the changes, and keep them if you agree.".into()
}

fn cause(record: &Record) -> Option<&'static str> {
    let history = record.history();
    let last = history.last()?;
    let was_gaining = history.len() > 1 && last.score.is_some() && progress::flat(&history) == 0;
    Some(match record.state {
        State::Disarmed | State::Paused | State::Tampered => return None,
        State::Blocked => "the agent needs something from a person. Settle the reason above first.",
        State::Halted => {
            "the work drifted from the goal. Read the monitor's reason, then sharpen the goal."
        }
        State::Broken if last.outcome != Outcome::Broken => {
            "the agent could not be run, or loophook failed. Settle the reason above first."
        }
        State::Broken => "a tool or a dependency is missing. Make the check run by hand first.",
        _ if last.attempt.is_some() => {
            "none of the agent's ideas was good enough. Give it a hint, or a smaller margin."
        }
        _ if last.unshown().is_some() => "the agent did not do the work, or wrote no test for it.",
        State::Unproven => {
            "the check verifies nothing as it stands. Look at its filter, its skips and its proof."
        }
        State::Oscillating => {
            "two requirements conflict, so that fixing one breaks the other. Decide which is right."
        }
        _ if last.objection().is_some() => {
            "the check is green, but what the verdict names was not delivered."
        }
        _ if last.checks.iter().any(|check| check.exit.is_none()) => {
            "the check hangs, or needs a longer timeout."
        }
        _ if was_gaining => "the limit was too low, since the score was still rising.",
        _ if last.is_idle() => {
            "the agent stopped editing. It may lack a permission, a fact or a decision."
        }
        _ if last.checks.iter().any(|check| check.reading.build_error) => {
            "the code does not build."
        }
        _ => "the edits do not reach what fails. Give the agent a hint, or a smaller goal.",
    })
}

/// How to start the loop anew. Each command has a block of its own and no comment, since all that
/// is pasted behind a skill's name becomes its request.
fn again(run: &Run, definition: Option<&Definition>) -> String {
    const OPENING: &str = "To go on from the files as they are";
    let arming = &run.record.arming;
    let Some(command) = rerun(run, definition) else {
        return format!(
            "{OPENING}, give the command that started it again. Its flags cannot be shown here.\n\n"
        );
    };
    let command = fenced(&command);
    match (arming.driver, &arming.source) {
        (Driver::Host, Some(_)) => {
            let typed = fenced(&format!("/me:loop:{} {}", arming.name, arming.request.trim()));
            format!(
                "{OPENING}, type this in a session:\n\n{typed}\n\nOr run it unattended:\n\n{command}\n\n"
            )
        }
        (Driver::Host, None) => {
            format!(
                "{OPENING}, run this. In a session, `arm` takes the place of `run`.\n\n{command}\n\n"
            )
        }
        (Driver::Runner, _) => format!("{OPENING}:\n\n{command}\n\n"),
    }
}

/// `None` if the flags are unknown, or would give a hidden check away.
fn rerun(run: &Run, definition: Option<&Definition>) -> Option<String> {
    let arming = &run.record.arming;
    let mut words = vec![format!("loophook run{}", delivery::flag(run))];
    if arming.source.is_some() {
        words.push(shell_word(&arming.name));
    } else {
        let definition = definition?;
        if definition.checks.iter().any(|check| check.hidden) {
            return None;
        }
        for (key, value) in definition.written_keys().ok()?.as_object()? {
            words.push(match (key.as_str(), value) {
                ("check_command", Value::String(check)) => format!("--check {}", shell_word(check)),
                ("goal", Value::String(goal)) => format!("--goal {}", shell_word(goal)),
                _ => format!("--set {}", shell_word(&format!("{key}={value}"))),
            });
        }
    }
    words.extend(arming.request().map(|request| format!("--request {}", shell_word(request))));
    for event in run.record.events() {
        if let Event::Crew { flags } = event {
            words.extend(flags.iter().map(|flag| shell_word(flag)));
        }
    }
    Some(words.join(" "))
}
