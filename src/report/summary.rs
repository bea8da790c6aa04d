//! `EXIT_SUMMARY.md`: what a person who was away needs in order to act.

use std::time::Duration;

use super::finding::remedy;
use super::view::View;
use super::{aim, brief, delivery, items, log, next};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Record, Reviewer};
use crate::model::pass::{Movement, Pass};
use crate::model::snapshots::Diffstat;
use crate::model::values::Span;
use crate::store::proofs;
use crate::store::runs::Run;
use crate::syntax::text::{self, bullets, fenced, markdown};

/// Whether a file looks like what [`render`] gives.
pub fn is_one(file: &[u8]) -> bool {
    let mut opening = file.split(|&byte| byte == b'\n').take(5);
    file.starts_with(b"# ") && opening.any(|line| line.starts_with(b"**Reason:** "))
}

pub fn render(run: &Run) -> String {
    let (view, record) = (&View::of(run), &run.record);
    let heading = format!("# {}: {}\n", markdown(&record.arming.name), record.state);
    let opening = labelled([
        ("Request", record.arming.request().map(|request| text::clip(request, 2000).into_owned())),
        ("Reason", Some(record.why().to_owned())),
        ("Not merged", record.why_not_merged().map(str::to_owned)),
        ("Change", record.diffstat().map(diffstat)),
    ]);
    let mut sections = view.work().sections();
    sections.extend([
        ("Next", next::section(run, view.definition())),
        ("Branch", delivery::section(run)),
        ("Items", bullets(items::summary(record))),
        ("Run", facts(view)),
        ("Check", checks(view)),
        ("Last evidence", last_evidence(view)),
        ("Warnings", warnings(view)),
        ("Passes", passes(record)),
    ]);
    heading + &opening + &titled(&sections)
}

/// A paragraph for each text that there is, behind its label in bold.
pub fn labelled(lines: impl IntoIterator<Item = (&'static str, Option<String>)>) -> String {
    let paragraph =
        |(label, text): (_, Option<String>)| Some(format!("\n**{label}:** {}\n", markdown(&text?)));
    lines.into_iter().filter_map(paragraph).collect()
}

/// The sections that have a body, under their titles.
pub fn titled(sections: &[(&str, String)]) -> String {
    let present = sections.iter().filter(|(_, body)| !body.is_empty());
    present.map(|(title, body)| format!("\n## {title}\n\n{}\n", body.trim_end())).collect()
}

pub fn diffstat(Diffstat { files, added, removed }: Diffstat) -> String {
    format!("{}, +{added} -{removed}", text::count(files, "file"))
}

pub fn warnings(view: &View) -> String {
    bullets(view.warnings().iter().map(|warning| markdown(warning)))
}

fn facts(view: &View) -> String {
    let (record, arming) = (view.record, &view.record.arming);
    let spent = record.last_pass().map(|pass| pass.spent).unwrap_or_default();
    let time = Span(Duration::from_millis(record.active_millis(record.updated_at()))).rounded();
    let checker = record.reviews(Reviewer::Checker).next_back();
    let facts = [
        ("Goal", Some(arming.goal.clone())),
        ("Passes", Some(format!("{}/{}", record.iteration(), arming.max_iterations))),
        ("Score", scores(view)),
        ("Seen red", view.definition().and_then(|definition| seen_red(view, definition))),
        ("Checker", checker.map(|review| text::clip(&review.text, 600).into_owned())),
        ("Time", Some(time.to_string())),
        ("Tokens", spent.tokens.map(|tokens| tokens.to_string())),
        ("Cost", spent.cost.map(|cost| format!("${cost:.2}"))),
        ("Limits", view.definition().map(brief::limits)),
        ("Tree", record.last_pass().and_then(|pass| pass.tree.clone())),
        ("Folder", Some(arming.root.display().to_string())),
        ("Id", Some(arming.id.clone())),
    ];
    let line = |(name, value): (_, Option<String>)| Some(format!("{name}: {}", markdown(&value?)));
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

/// Whether the check is known to be able to fail. A test that shows the change has settled that.
fn seen_red(view: &View, definition: &Definition) -> Option<String> {
    if definition.contract().is_empty() || !view.work().shown.is_empty() {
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
            text += &format!("{}{mark}:\n\n", markdown(&check.name));
        }
        if check.hidden {
            continue;
        }
        let condition = check.exit_when.as_ref().map_or("exit == 0".into(), ToString::to_string);
        let results = view.record.passes().filter_map(|pass| pass.check(&check.name));
        let tools = results.map(|result| &result.reading.tools).rfind(|tools| !tools.is_empty());
        let reader = match tools {
            Some(tools) => format!("Its output was read as {}", tools.join(" and ")),
            None => "Its tool is unknown to loophook, so it was judged by exit_when alone".into(),
        };
        let (command, condition) = (fenced(&check.command), markdown(&condition));
        text += &format!("{command}\n\nIt passes when {condition}. {reader}.\n\n");
    }
    text
}

fn last_evidence(view: &View) -> String {
    let Some(pass) = view.record.last_pass() else { return String::new() };
    let mut text = format!("{}: {}\n\n", pass.outcome, markdown(&pass.showed()));
    let failing = pass.failing();
    if !failing.is_empty() && pass.outcome != Outcome::Pass {
        text += &format!("What resists: {}\n\n", markdown(&text::some_of(&failing, 20)));
    }
    if let (Some(objection), None) = (pass.objection(), &pass.attempt) {
        text += &format!("Still owed: {}\n\n", markdown(&objection.to_string()));
    }
    let line = |finding| markdown(&format!("{finding}. {}", remedy(finding)));
    let findings = bullets(view.not_undone().take(50).map(line));
    if !findings.is_empty() {
        text += &format!("{findings}\n");
    }
    for check in pass.checks.iter().filter(|check| !check.hidden && !check.log.is_empty()) {
        if check.reading.outcome != Outcome::Pass && !check.reading.excerpt.trim().is_empty() {
            text += &format!("{}\n\n", fenced(&check.reading.excerpt));
        }
        let log = view.run.folder.join(&check.log);
        text += &format!("Log: {}\n\n", markdown(&log.display().to_string()));
    }
    text
}

/// What each pass tried, and what came of it.
fn passes(record: &Record) -> String {
    let (mut lines, mut before) = (Vec::new(), None);
    for pass in record.passes() {
        let mut parts = vec![format!("{} ({})", pass.outcome, pass.showed())];
        let title = match before {
            None => "Baseline".into(),
            Some(_) if pass.is_arrival => "Baseline of the worktree".into(),
            Some(before) => {
                parts.extend(what_changed(pass, before));
                format!("Pass {}", pass.number)
            }
        };
        lines.push(format!("**{title}:** {}", markdown(&parts.join(". "))));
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
