//! `EXIT_SUMMARY.md`: what a person who was away needs in order to act.

use std::time::Duration;

use super::markdown::{self, Section, block};
use super::view::View;
use super::{aim, brief, delivery, items, log, next, sections};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::Record;
use crate::model::pass::{Movement, Pass};
use crate::model::values::Span;
use crate::store::proofs;
use crate::store::runs::Run;
use crate::syntax::text::{self, bullets};

/// In bytes. A workflow appends the summary to its step summary, of which GitHub takes 1 MiB.
pub const MAX_SIZE: usize = 500_000;

/// Whether a file looks like a summary, of this release or an earlier one.
pub fn is_one(file: &[u8]) -> bool {
    let mut opening = file.split(|&byte| byte == b'\n').take(5);
    file.starts_with(b"# ")
        && opening
            .any(|line| line.starts_with(b"**Verdict:** ") || line.starts_with(b"**Reason:** "))
}

/// The summary of the run as it was judged.
pub fn render(run: &Run) -> String {
    of_view(&View::of(run))
}

pub fn of_view(view: &View) -> String {
    let (run, record, review) = (view.run, view.record, view.review());
    let stale = if review.is_stale { ", but stale" } else { "" };
    let heading = format!("# {}: {}{stale}\n\n", markdown::text(&record.arming.name), record.state);
    // The review has each message on one line, and a long one only in part.
    let long_messages =
        review.remarks.said.iter().filter(|said| said.contains('\n') || said.len() > 1000);
    let long_messages = long_messages.map(|said| block(said, "") + "\n\n");
    let mut sections = sections::of_review(&review, run);
    sections.extend([
        Section::new("Next", next::section(run, view.definition(), review.is_stale)),
        Section::new("Branch", delivery::section(run)),
        Section::new("Items", bullets(items::summary(record))),
        Section::new("Last evidence", last_evidence(view)),
        Section::new("The agent's words in full", long_messages.collect()),
        Section::new("Check", checks(view)),
        Section::new("Run", facts(view, !review.work.shown.is_empty())),
        Section::new("Passes", passes(record)),
    ]);
    heading + markdown::document(&sections, 2, MAX_SIZE).trim_end() + "\n"
}

fn facts(view: &View, is_shown: bool) -> String {
    let (record, arming) = (view.record, &view.record.arming);
    let spent = record.last_pass().map(|pass| pass.spent).unwrap_or_default();
    let time = Span(Duration::from_millis(record.active_millis(record.updated_at()))).rounded();
    // A test that shows the change has settled that the check can fail.
    let definition_in_doubt = if is_shown { None } else { view.definition() };
    let facts = [
        ("Goal", Some(arming.goal.clone())),
        ("Passes", Some(format!("{}/{}", record.iteration(), arming.max_iterations))),
        ("Score", scores(view)),
        ("Seen red", definition_in_doubt.and_then(|definition| seen_red(view, definition))),
        (
            "Checker",
            record
                .checker_review()
                .map(|review| text::clip(&review.text, 600).into_owned())
                .filter(|text| !text.is_empty()),
        ),
        ("Time", Some(time.to_string())),
        ("Tokens", spent.tokens.map(|tokens| tokens.to_string())),
        ("Cost", spent.cost.map(|cost| format!("${cost:.2}"))),
        ("Limits", view.definition().map(brief::limits)),
        ("Tree", record.last_pass().and_then(|pass| pass.tree.clone())),
        ("Folder", Some(arming.root.display().to_string())),
        ("Id", Some(arming.id.clone())),
    ];
    let line =
        |(name, value): (_, Option<String>)| Some(format!("{name}: {}", markdown::text(&value?)));
    bullets(facts.into_iter().filter_map(line))
}

/// `None` for a loop that improves a number, since each of its passes shows that number.
fn scores(view: &View) -> Option<String> {
    let record = view.record;
    if record.last_pass().is_some_and(|pass| pass.attempt.is_some()) {
        return None;
    }
    let has_many_checks = view.definition().is_some_and(|definition| definition.checks.len() > 1);
    // The agent can read a live run's summary, and a score counts hidden tests too.
    let is_secret = record.state.is_live()
        && record.passes().flat_map(|pass| &pass.checks).any(|check| check.hidden);
    let score = |pass: Option<&Pass>| match pass.and_then(|pass| pass.score) {
        _ if is_secret => "hidden".into(),
        Some(score) if has_many_checks => {
            format!("{score} with {} green", text::count(score.checks, "check"))
        }
        Some(score) => score.to_string(),
        None => "none".into(),
    };
    let mut line = format!("{} (baseline {}", score(record.last_pass()), score(record.baseline()));
    if let Some(best) = record.best_pass() {
        line += &format!("; best {} at pass {}", score(Some(best)), best.number);
    }
    Some(line + ")")
}

/// Whether the check is known to be able to fail.
fn seen_red(view: &View, definition: &Definition) -> Option<String> {
    if definition.contract().is_empty() {
        return None;
    }
    let when = match view.record.passes().find(|pass| pass.outcome == Outcome::Fail) {
        Some(Pass { number: 0, .. }) => Some("at the baseline".into()),
        Some(Pass { number, .. }) => Some(format!("at pass {number}")),
        None => proofs::find(&view.record.arming.root, definition),
    };
    Some(match when {
        Some(when) => format!("yes, {when}"),
        None => "no, this check has never been seen red; loophook prove shows whether it can fail"
            .into(),
    })
}

/// Each command, with how its output was read.
pub(super) fn checks(view: &View) -> String {
    let Some(definition) = view.definition() else { return String::new() };
    let mut text = String::new();
    for check in definition.contract() {
        if !definition.checks.is_empty() {
            let mark = if check.hidden { " (hidden)" } else { "" };
            text += &format!("{}{mark}:\n\n", markdown::text(&check.name));
        }
        if check.hidden {
            continue;
        }
        let command = block(&check.command, "");
        if check.is_static && check.exit_when.is_none() {
            text += &format!("{command}\n\nIt passes when it has no new finding.\n\n");
            continue;
        }
        let condition = check.exit_when.as_ref().map_or("exit == 0".into(), ToString::to_string);
        let results = view.record.passes().filter_map(|pass| pass.check(&check.name));
        let tools = results.map(|result| &result.reading.tools).rfind(|tools| !tools.is_empty());
        let reader = match tools {
            Some(tools) => format!("Its output was read as {}", tools.join(" and ")),
            None => "Its tool is unknown to loophook, so it was judged by exit_when alone".into(),
        };
        let condition = markdown::text(&condition);
        text += &format!("{command}\n\nIt passes when {condition}. {reader}.\n\n");
    }
    text
}

fn last_evidence(view: &View) -> String {
    let record = view.record;
    let Some(pass) = record.failed_approval().or(record.held_pass()).or(record.last_pass()) else {
        return String::new();
    };
    let mut text = format!("{}: {}\n\n", pass.outcome, markdown::text(&pass.showed()));
    if let (Some(objection), None, None) = (pass.objection(), &pass.attempt, record.held_pass()) {
        text += &format!("Still owed: {}\n\n", markdown::text(&objection.to_string()));
    }
    for check in pass.checks.iter().filter(|check| !check.hidden && !check.log.is_empty()) {
        if check.reading.outcome != Outcome::Pass && !check.reading.excerpt.trim().is_empty() {
            text += &format!("{}\n\n", block(&check.reading.excerpt, ""));
        }
        let log = view.run.folder.join(&check.log);
        text += &format!("Log: {}\n\n", markdown::text(&log.display().to_string()));
    }
    text
}

/// What each pass tried, and what came of it.
fn passes(record: &Record) -> String {
    let (mut lines, mut before) = (Vec::new(), None);
    for pass in record.passes() {
        let mut parts = vec![format!("{} ({})", pass.outcome, pass.showed())];
        let title = match before {
            None if pass.checks.iter().any(|check| check.reading.is_assumed) => {
                parts = vec!["not run".into()];
                "Baseline".into()
            }
            None => "Baseline".into(),
            Some(_) if pass.is_arrival => "Baseline of the worktree".into(),
            Some(_) if pass.is_approval => "Approval".into(),
            Some(before) => {
                parts.extend(what_changed(pass, before));
                format!("Pass {}", pass.number)
            }
        };
        lines.push(format!("**{title}:** {}", markdown::text(&parts.join(". "))));
        before = Some(pass);
    }
    bullets(lines)
}

fn what_changed(pass: &Pass, before: &Pass) -> Vec<String> {
    let mut parts = vec![match pass.changed.as_slice() {
        [] if pass.tree.is_some() => "Changed nothing".into(),
        [] => "Changes unknown".into(),
        paths => format!("Changed {}", text::some_of(paths, 5)),
    }];
    parts.extend(aim::fate(pass));
    parts.extend(log::movement(&Movement { still: Vec::new(), ..pass.since(before) }, 4));
    if let Some(said) = pass.said.as_ref().filter(|said| !said.is_empty()) {
        parts.push(format!("The agent said: \"{said}\""));
    }
    parts
}
