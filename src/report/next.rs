//! What a person is to do about a run.

use serde_json::Value;

use super::delivery;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Driver, Event, Pause, Record, State};
use crate::model::progress;
use crate::store::runs::Run;
use crate::syntax::text::{self, fenced, markdown, shell_word};

/// The likely cause, and the commands that go on from here.
pub fn section(run: &Run, definition: Option<&Definition>) -> String {
    let (record, id) = (&run.record, run.id());
    let again = || {
        format!("To go on from the files as they are:\n\n{}\n\n", fenced(&rerun(run, definition)))
    };
    let approval = || {
        format!(
            "A person must look at the findings below. Undo them, or if the changes are right, accept them:\n\n{}\n\n",
            fenced(&format!("loophook approve --run {id}"))
        )
    };
    let is_green = record.last_pass().is_some_and(|pass| pass.outcome == Outcome::Pass);
    let has_findings = record.open_findings().next().is_some();
    let mut text = match record.state {
        _ if record.arming.is_of_a_task() => return of_a_task(record),
        State::Passed => return review(record),
        State::NeedsReview => {
            let approve = fenced(&format!("loophook approve --run {id}"));
            return format!("The check is green. If what is named above is right, accept it:\n\n{approve}");
        }
        State::Armed | State::Paused if record.arming.driver == Driver::Runner => {
            let carry_on = fenced(&format!("loophook run --continue {id}"));
            return format!("It goes on by itself, and `loophook disarm` ends it. If its runner has died, carry it on:\n\n{carry_on}");
        }
        State::Armed => return "The next stop is judged as usual. `loophook doctor` looks for faults; `loophook disarm` ends the run.".into(),
        State::Paused if record.pause == Some(Pause::ApiError) => {
            return "The run goes on when the session does, and has lost no pass. `loophook disarm` ends it.".into();
        }
        State::Paused => {
            let resume = format!("claude --resume {}", shell_word(&record.arming.session));
            return format!("Resume the session and ask it to go on, or end the run with `loophook disarm`.\n\n{}", fenced(&resume));
        }
        State::Tampered if has_findings && is_green => approval(),
        _ if has_findings && is_green => approval() + &again(),
        // `approve` needs a green check.
        _ if has_findings => format!(
            "A person must look at the findings below. The next run is held to the tests as they \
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
    let earlier = record.follows().map(|(run, changed)| {
        let changed = markdown(&text::some_of(changed, 10));
        format!(
            "Run {run} did not pass, and this one stands on its changes to {changed}. Review those"
        )
    });
    match (is_untouched, earlier) {
        (true, None) => "No file was changed, so there is nothing to review.".into(),
        (true, Some(earlier)) => format!("This run changed no file. {earlier}."),
        (false, None) => "Review the changes, and keep them if you agree.".into(),
        (false, Some(earlier)) => format!("{earlier} with this run's, and keep them if you agree."),
    }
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
        _ if last.unshown().is_some() => {
            "the agent did not do the work, or wrote no test for it. See what it said below."
        }
        State::Unproven => {
            "the check verifies nothing as it stands. Look at its filter, its skips and its proof."
        }
        State::Oscillating => {
            "two requirements conflict, so that fixing one breaks the other. Decide which is right."
        }
        _ if last.objection().is_some() => {
            "the check is green, but what is still owed below was not delivered."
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

fn rerun(run: &Run, definition: Option<&Definition>) -> String {
    let (arming, place) = (&run.record.arming, delivery::flag(run));
    let crew = run.record.events().flat_map(|event| match event {
        Event::Crew { flags } => &flags[..],
        _ => &[],
    });
    let crew: String = crew.map(|flag| format!(" {}", shell_word(flag))).collect();
    let request = arming.request().map(|request| format!(" --request {}", shell_word(request)));
    let request = request.unwrap_or_default();
    if arming.source.is_some() {
        let command = format!("loophook run{place} {}{request}{crew}", shell_word(&arming.name));
        return match arming.driver {
            Driver::Host => {
                let typed = [&arming.name, &*text::one_line(&arming.request)].join(" ");
                format!("/me:loop:{}    # in a session, or unattended: {command}", typed.trim())
            }
            Driver::Runner => command,
        };
    }
    if definition.is_none_or(|definition| definition.checks.iter().any(|check| check.hidden)) {
        return "# Give the command that started it again; its flags cannot be shown here.".into();
    }
    let keys = definition.and_then(|definition| definition.written_keys().ok()).unwrap_or_default();
    let flags =
        keys.as_object().into_iter().flatten().map(|(key, value)| match (key.as_str(), value) {
            ("check_command", Value::String(command)) => {
                format!(" --check {}", shell_word(command))
            }
            ("goal", Value::String(goal)) => format!(" --goal {}", shell_word(goal)),
            _ => format!(" --set {}", shell_word(&format!("{key}={value}"))),
        });
    // `arm` works only where there is a session to own the run.
    let aside = if arming.driver == Driver::Host { "    # or `arm`, in a session" } else { "" };
    format!("loophook run{place}{}{request}{crew}{aside}", flags.collect::<String>())
}
