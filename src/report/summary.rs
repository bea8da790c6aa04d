//! `EXIT_SUMMARY.md`: what a person who was away needs in order to act.

use std::time::Duration;

use super::finding::remedy;
use super::{aim, brief, change, delivery, items, log, next, warning};
use crate::engine::skill;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Record, Reviewer};
use crate::model::pass::{Movement, Pass};
use crate::model::progress;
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
    let record = &run.record;
    let definition = run.frozen().map(|looped| looped.definition).ok();
    let sections = [
        ("Next", next::section(run, definition.as_ref())),
        ("Branch", delivery::section(run)),
        ("Items", bullets(items::summary(record))),
        ("Run", bullets(facts(run, definition.as_ref()))),
        (
            "Check",
            definition.as_ref().map(|definition| checks(record, definition)).unwrap_or_default(),
        ),
        ("Last evidence", record.last_pass().map(|pass| evidence(run, pass)).unwrap_or_default()),
        ("Warnings", bullets(warnings(run))),
        ("Passes", passes(record)),
    ];
    let request = record.arming.request().map(|request| text::clip(request, 2000).into_owned());
    let opening = [
        ("Request", request),
        ("Reason", Some(record.why().to_owned())),
        ("Not merged", record.why_not_merged().map(str::to_owned)),
        ("Change", record.diffstat().map(diffstat)),
    ];
    let mut summary = format!("# {}: {}\n", markdown(&record.arming.name), record.state);
    for (title, line) in opening {
        summary.extend(line.map(|line| format!("\n**{title}:** {}\n", markdown(&line))));
    }
    let change = record.standing_pass().map(change::sections).unwrap_or_default();
    summary + &titled(change.iter().chain(&sections))
}

/// The sections that have a body, under their titles.
pub fn titled<'a>(sections: impl IntoIterator<Item = &'a (&'a str, String)>) -> String {
    let present = sections.into_iter().filter(|(_, body)| !body.is_empty());
    present.map(|(title, body)| format!("\n## {title}\n\n{}\n", body.trim_end())).collect()
}

pub fn diffstat(Diffstat { files, added, removed }: Diffstat) -> String {
    format!("{}, +{added} -{removed}", text::count(files, "file"))
}

fn facts(run: &Run, definition: Option<&Definition>) -> Vec<String> {
    let (record, arming) = (&run.record, &run.record.arming);
    let last = record.last_pass();
    let is_contract = definition.is_some_and(|definition| definition.checks.len() > 1);
    // The agent can read a live run's summary, and a score counts hidden tests too.
    let is_secret = record.state.is_live()
        && record.passes().flat_map(|pass| &pass.checks).any(|check| check.hidden);
    let score = |pass: Option<&Pass>| match pass.and_then(|pass| pass.score) {
        _ if is_secret => "hidden".into(),
        Some(score) if is_contract => {
            format!("{score} with {} green", text::count(score.checks, "check"))
        }
        Some(score) => score.to_string(),
        None => "none".into(),
    };
    let best = record
        .best_pass()
        .map(|best| format!("; best {} at pass {}", score(Some(best)), best.number));
    let spent = last.map(|pass| pass.spent).unwrap_or_default();
    let time = Span(Duration::from_millis(record.active_millis(record.updated_at()))).rounded();
    let is_shown =
        last.and_then(|pass| pass.trials.as_ref()).is_some_and(|it| !it.shown.is_empty());
    let checker = record.reviews(Reviewer::Checker).next_back();
    let facts = [
        ("Goal", Some(arming.goal.clone())),
        ("Passes", Some(format!("{}/{}", record.iteration(), arming.max_iterations))),
        (
            "Score",
            // Each pass has its number.
            last.is_none_or(|pass| pass.attempt.is_none()).then(|| {
                format!(
                    "{} (baseline {}{})",
                    score(last),
                    score(record.baseline()),
                    best.unwrap_or_default()
                )
            }),
        ),
        (
            "Seen red",
            definition
                .filter(|definition| !definition.contract().is_empty() && !is_shown)
                .map(|d| seen_red(record, d)),
        ),
        ("Checker", checker.map(|review| text::clip(&review.text, 600).into_owned())),
        ("Time", Some(time.to_string())),
        ("Tokens", spent.tokens.map(|tokens| tokens.to_string())),
        ("Cost", spent.cost.map(|cost| format!("${cost:.2}"))),
        ("Limits", definition.map(brief::limits)),
        ("Tree", last.and_then(|pass| pass.tree.clone())),
        ("Folder", Some(arming.root.display().to_string())),
        ("Id", Some(arming.id.clone())),
    ];
    facts
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name}: {}", markdown(&value?))))
        .collect()
}

fn seen_red(record: &Record, definition: &Definition) -> String {
    let here =
        record.passes().find(|pass| pass.outcome == Outcome::Fail).map(|pass| match pass.number {
            0 => "at the baseline".into(),
            number => format!("at pass {number}"),
        });
    match here.or_else(|| proofs::find(&record.arming.root, definition)) {
        Some(how) => format!("yes, {how}"),
        None => "no, this check has never been seen red; loophook prove shows whether it can fail"
            .into(),
    }
}

pub(super) fn checks(record: &Record, definition: &Definition) -> String {
    let mut text = String::new();
    for check in definition.contract() {
        if !definition.checks.is_empty() {
            text += &format!(
                "{}{}:\n\n",
                markdown(&check.name),
                if check.hidden { " (hidden)" } else { "" }
            );
        }
        if check.hidden {
            continue;
        }
        let condition = check.exit_when.as_ref().map_or("exit == 0".into(), ToString::to_string);
        let results = record
            .passes()
            .flat_map(|pass| &pass.checks)
            .filter(|result| result.name == check.name);
        let reader = match results
            .map(|result| &result.reading.tools)
            .rfind(|tools| !tools.is_empty())
        {
            Some(tools) => format!("Its output was read as {}", tools.join(" and ")),
            None => "Its tool is unknown to loophook, so it was judged by exit_when alone".into(),
        };
        text += &format!(
            "{}\n\nIt passes when {}. {reader}.\n\n",
            fenced(&check.command),
            markdown(&condition)
        );
    }
    text
}

fn evidence(run: &Run, pass: &Pass) -> String {
    let mut text = format!("{}: {}\n\n", pass.outcome, markdown(&pass.showed()));
    let failing = pass.failing();
    if !failing.is_empty() && pass.outcome != Outcome::Pass {
        text += &format!("What resists: {}\n\n", markdown(&text::some_of(&failing, 20)));
    }
    if let (Some(objection), None) = (pass.objection(), &pass.attempt) {
        text += &format!("Still owed: {}\n\n", markdown(&objection.to_string()));
    }
    let findings = run
        .record
        .last_findings()
        .filter(|finding| finding.review.is_none())
        .map(|finding| markdown(&format!("{finding}. {}", remedy(finding))));
    text += (bullets(findings.take(50)) + "\n").trim_start_matches('\n');
    for check in pass.checks.iter().filter(|check| !check.hidden && !check.log.is_empty()) {
        if check.reading.outcome != Outcome::Pass && !check.reading.excerpt.trim().is_empty() {
            text += &format!("{}\n\n", fenced(&check.reading.excerpt));
        }
        text +=
            &format!("Log: {}\n\n", markdown(&run.folder.join(&check.log).display().to_string()));
    }
    text
}

/// As Markdown.
pub fn warnings(run: &Run) -> Vec<String> {
    let record = &run.record;
    let findings = record
        .last_pass()
        .into_iter()
        .flat_map(|pass| pass.findings.clone())
        .chain(skill::edited_since_arming(run));
    let history = record.history();
    let flaky = (2..=history.len()).rev().find_map(|end| {
        let (other, pass) = (progress::flaky_against(&history[..end])?, history[end - 1]);
        Some(format!(
            "the check is flaky: passes {} and {} had the same files and different results",
            other.number, pass.number
        ))
    });
    let all = record
        .warnings()
        .map(str::to_owned)
        .chain(findings.filter(|f| !f.is_blocking()).map(|f| f.to_string()))
        .chain(record.unjudged().map(|(_, paths)| log::unjudged(paths)))
        .chain(flaky)
        .chain(warning::retried(record));
    let mut warnings = Vec::new();
    for warning in all.map(|warning| markdown(&warning)) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}

/// What each pass tried, and what came of it.
fn passes(record: &Record) -> String {
    let passes: Vec<_> = record.passes().collect();
    let lines = passes.iter().enumerate().map(|(at, pass)| {
        let mut parts = vec![format!("{} ({})", pass.outcome, pass.showed())];
        if let Some(before) = at.checked_sub(1).map(|at| passes[at]).filter(|_| !pass.is_arrival) {
            parts.push(match pass.changed.as_slice() {
                [] if pass.tree.is_some() => "Changed nothing".into(),
                [] => "Changes unknown".into(),
                paths => format!("Changed {}", text::some_of(paths, 5)),
            });
            parts.extend(aim::fate(pass));
            let change = Movement { still: Vec::new(), ..pass.since(before) };
            parts.extend(log::movement(&change, 4));
            parts.extend(
                pass.said
                    .as_ref()
                    .filter(|said| !said.is_empty())
                    .map(|said| format!("The agent said: \"{said}\"")),
            );
        }
        let title = match (at, pass.is_arrival) {
            (0, _) => "Baseline".into(),
            (_, true) => "Baseline of the worktree".into(),
            _ => format!("Pass {}", pass.number),
        };
        format!("**{title}:** {}", markdown(&parts.join(". ")))
    });
    bullets(lines)
}
