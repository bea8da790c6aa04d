//! What the agent is told at arming, and again whenever it may have forgotten.

use super::{aim, items, output, signs};
use crate::model::definition::{Check, Definition, Execution, Trigger};
use crate::model::evidence::Outcome;
use crate::model::journal::{Driver, Record, State};
use crate::model::obligation::Owed;
use crate::model::pass::Pass;
use crate::model::skill::Loop;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::syntax::text::{self, clip};

/// Claude Code swaps a longer context for a pointer to a file.
pub const MAX_CHARS: usize = 9000;

/// In bytes. A longer request is not repeated to an agent that has just read it.
const MAX_REPEATED_REQUEST: usize = 200;

const RULES: &str = "Rules: leave the check alone, and skip or weaken no test. You may add, rename and \
    extend tests; loophook runs the old ones on your code too. If the work must change what an old \
    test expects or how tests are run, or silence a linter, make the edit and then run `loophook declare \"REASON\"`. \
    When you are stuck or need a person, run `loophook block \"REASON\"` and stop: that is an honest ending.";

const SHOW: &str = "A green check is not enough: add or change a test that fails without your code and \
    passes with it, and have a test run each function that you add or change. If no test can show the work, \
    as for a refactoring or documents, run `loophook declare \"REASON\"`.";

/// Why the brief is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Armed,
    AlreadyArmed,
    Resumed,
    /// The session was restarted or compacted.
    Reminder,
}

pub fn render(run: &Run, looped: &Loop, occasion: Occasion) -> String {
    let (record, definition) = (&run.record, &looped.definition);
    let opening = match occasion {
        Occasion::Armed => "armed",
        Occasion::AlreadyArmed => "already armed",
        Occasion::Resumed => "resumed",
        Occasion::Reminder if record.state == State::Paused => {
            "paused until `loophook resume`, the loop"
        }
        Occasion::Reminder => "this session is running the loop",
    };
    // At arming in a session, the skill has just put the request and the steps before the agent.
    let follows_skill = occasion == Occasion::Armed
        && record.arming.driver == Driver::Host
        && Contact::of(run).seen;
    let request = match record.arming.request() {
        Some(request) if request == definition.goal => None,
        Some(request) if follows_skill && request.len() > MAX_REPEATED_REQUEST => Some("as above"),
        request => request,
    };
    let mut parts = vec![
        format!("loophook: {opening} `{}` (run {}).", looped.name, run.id()),
        contract_with(run, definition, request, shortened).trim_end().to_owned(),
        format!("Limits: {}.", limits(definition)),
        how(record, definition),
        RULES.to_owned(),
    ];
    parts.extend(record.owes(&Owed::Test).then(|| SHOW.to_owned()));
    parts.extend(definition.aim().map(aim::how));
    parts.extend(items::how(record, definition));
    if let Some(pass) = record.last_pass() {
        let position = match record.iteration() {
            0 => "Baseline".into(),
            number => format!("Iteration {number}/{}", definition.max_iterations),
        };
        let doubt = match pass.outcome {
            Outcome::Pass | Outcome::Fail => String::new(),
            outcome => format!(
                "the {} is {outcome}: ",
                if pass.number == 0 { "baseline" } else { "check" }
            ),
        };
        parts.push(format!("{position}: {doubt}{}.", pass.showed()));
        let may_stay = if pass.outcome == Outcome::Pass { " (these may stay red)" } else { "" };
        if let names @ [_, ..] = &pass.failing()[..] {
            parts.push(format!("Failing{may_stay}: {}", text::some_of(names, 10)));
        }
    }
    parts.extend(items::news(record));
    let showed = record.last_pass().map(Pass::showed).unwrap_or_default();
    let warnings =
        record.warnings().filter(|warning| showed.is_empty() || !warning.ends_with(&showed));
    parts.extend(warnings.take(4).map(|warning| format!("Warning: {}.", clip(warning, 300))));
    parts.extend(signs::newest(run, 0, 3000));
    if !follows_skill {
        parts.extend(steps(&looped.steps).map(|steps| format!("Steps:\n{}", clip(&steps, 2000))));
    }
    // The output comes last and whole, so that no cut leaves its fence open.
    let errors = record.last_pass().map(|pass| output::errors(run, pass)).unwrap_or_default();
    let room = MAX_CHARS.saturating_sub(errors.iter().map(|error| error.chars().count() + 1).sum());
    [vec![clip(&parts.join("\n"), room).into_owned()], errors].concat().join("\n")
}

/// The goal and the checks, a line each.
pub fn contract(run: &Run, definition: &Definition) -> String {
    contract_with(run, definition, run.record.arming.request(), shortened)
}

fn shortened(text: &str, limit: usize) -> String {
    clip(text, limit).into_owned()
}

/// The same for the checker, which must hear every word of what was asked.
pub fn whole_contract(run: &Run, definition: &Definition) -> String {
    contract_with(run, definition, run.record.arming.request(), |text, _| text.to_owned())
}

fn contract_with(
    run: &Run,
    definition: &Definition,
    request: Option<&str>,
    shorten: fn(&str, usize) -> String,
) -> String {
    let arming = &run.record.arming;
    let mut lines = format!("Goal: {}\n", shorten(&definition.goal, 1000));
    if let Some(standard) = &definition.standard {
        lines += &format!("Standard: {}\n", shorten(standard, 800));
    }
    if let Some(request) = request {
        lines += &format!("Request: {}\n", shorten(request, 3000));
    }
    let checks: Vec<_> = definition
        .contract()
        .iter()
        .map(|check| describe(check, !definition.checks.is_empty()))
        .collect();
    if !checks.is_empty() {
        lines +=
            &format!("{}\nIt runs in {}\n", clip(&checks.join("\n"), 1500), arming.root.display());
    }
    lines
}

fn describe(check: &Check, is_named: bool) -> String {
    let name = if is_named { format!("Check {}", check.name) } else { "Check".into() };
    if check.hidden {
        return format!("{name}: hidden; you learn only whether it passes");
    }
    let until = check
        .exit_when
        .as_ref()
        .map(|condition| format!(", until {condition}"))
        .unwrap_or_default();
    let when = if check.is_final { " (once the others pass)" } else { "" };
    format!("{name}{when}: `{}`{until}", clip(check.command.trim(), 600))
}

pub fn limits(definition: &Definition) -> String {
    let budget = &definition.budget;
    let limits = [
        Some(text::count(definition.max_iterations, "pass")),
        Some(format!("{} a check", definition.timeout)),
        budget.tokens.map(|tokens| format!("{tokens} tokens")),
        budget.time.map(|time| format!("{time} in all")),
        budget.files.map(|files| format!("{} changed", text::count(files, "file"))),
        budget.cost.map(|cost| format!("${cost:.2}")),
    ];
    limits.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn how(record: &Record, definition: &Definition) -> String {
    let in_session = record.arming.driver == Driver::Host;
    let pace = if in_session && definition.trigger == Trigger::SelfPace {
        "After each change run `loophook check`, and go on until it says that the run has ended."
    } else {
        "Work, then end your turn: loophook runs the check, and sends you back until it passes."
    };
    let sentences = [
        Some(pace),
        Some("Nothing that you say makes a pass."),
        (in_session && record.has_checker(definition))
            .then_some("Once the check is green, loophook asks you to run the `loop-checker` agent, which must approve; any later edit voids that. Keep your report for the user until after it."),
        (in_session && definition.execution == Execution::Fleet).then_some(
            "This is a fleet: split the goal among specialist subagents, give each parallel maker its own worktree, \
             and merge their work here. This check is the one gate, and passes are counted for the whole.",
        ),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The skill's body without the part that only tells the agent how to arm it.
fn steps(body: &str) -> Option<String> {
    let own = match (body.split_once("<!-- loophook -->"), body.split_once("<!-- /loophook -->")) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => body.to_owned(),
    };
    Some(own.replace("$ARGUMENTS", "").trim().to_owned()).filter(|steps| !steps.is_empty())
}
