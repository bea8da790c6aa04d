//! A summary for a pull request: what a reviewer needs, and nothing of this machine.

use std::path::{Path, PathBuf};

use super::{change, items, summary};
use crate::model::evidence::Outcome;
use crate::model::journal::{Record, State};
use crate::model::pass::Pass;
use crate::store::runs::Run;
use crate::store::{self, skills};
use crate::syntax::text::{self, bullets, markdown};

/// GitHub refuses a body of more than 65,536 characters.
const MAX_BODY: usize = 60_000;
const MAX_TITLE: usize = 72;

pub struct PullRequest {
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

impl PullRequest {
    pub fn new(title: &str, body: &str, is_draft: bool) -> Self {
        let title = text::gist(title, MAX_TITLE);
        Self { title, body: text::clip(body, MAX_BODY).into_owned(), is_draft }
    }
}

/// What was asked for.
fn request(record: &Record) -> &str {
    record.arming.request().unwrap_or(&record.arming.goal)
}

pub fn cost(tokens: u64, dollars: f64) -> String {
    match (tokens, dollars > 0.0) {
        (0, false) => "none reported".into(),
        (_, false) => text::count(tokens, "token"),
        (_, true) => format!("{}, ${dollars:.2}", text::count(tokens, "token")),
    }
}

/// The checks' output stays out, since it may hold anything that the project can print.
pub fn of_run(run: &Run, cost: &str) -> PullRequest {
    let (record, has_passed) = (&run.record, run.record.state == State::Passed);
    let passes = text::count(record.iteration(), "pass");
    let opening = [
        ("Request", Some(text::clip(request(record), 2000).into_owned())),
        ("Verdict", Some(format!("{} after {passes}: {}", record.state, reason(record)))),
        ("Change", record.diffstat().map(summary::diffstat)),
        ("Cost", Some(cost.to_owned())),
    ];
    let line =
        |(title, line): (_, Option<String>)| Some(format!("\n**{title}:** {}\n", markdown(&line?)));
    let last = record.standing_pass();
    let red = last.filter(|pass| pass.outcome != Outcome::Pass && pass.trials.is_none());
    let red = red.into_iter().flat_map(|pass| pass.failing()).take(50).map(markdown);
    let findings = record.last_findings().filter(|it| it.review.is_none() && !has_passed);
    let checks = run.frozen().map(|looped| summary::checks(record, &looped.definition));
    let rest = [
        ("Red before, and green now", bullets(mended(record).take(50).map(markdown))),
        ("Failing", bullets(red)),
        ("Findings", bullets(findings.take(50).map(|it| markdown(&it.to_string())))),
        ("Items", bullets(items::summary(record))),
        ("Check", checks.unwrap_or_default()),
        ("Warnings", bullets(record.warnings().map(markdown))),
    ];
    let change = last.map(change::sections).unwrap_or_default();
    let body = opening.into_iter().filter_map(line).collect::<String>()
        + &summary::titled(change.iter().chain(&rest));
    let places = [&*record.arming.root, &record.arming.project];
    let [title, body] = [request(record), body.trim()].map(|it| without_paths(it, &places));
    PullRequest::new(&title, &body, !has_passed)
}

/// What needs no trial to show the change.
fn mended(record: &Record) -> impl Iterator<Item = &str> {
    let now = record.standing_pass().filter(|pass| pass.outcome == Outcome::Pass);
    let (then, still) = (now.and(record.baseline()), now.map(Pass::failing).unwrap_or_default());
    // A test that was removed or rewritten has not been made to pass.
    let edits = now.and_then(|pass| pass.trials.as_ref()).map_or(&[][..], |it| &it.edits);
    let is_mended =
        move |test: &&str| !still.contains(test) && edits.iter().all(|edit| !edit.is_of(test));
    then.into_iter().flat_map(Pass::failing).filter(is_mended)
}

/// An agent CLI that could not run may have said anything, such as a part of its key.
fn reason(record: &Record) -> &str {
    match record.state {
        State::Broken => "the check or the agent could not be run",
        _ => record.why(),
    }
}

/// The tests that show a run's change and those that it changed, under smaller headings.
pub fn evidence(run: &Run) -> String {
    let sections = run.record.standing_pass().map(change::sections).unwrap_or_default();
    let present = sections.iter().filter(|(_, body)| !body.is_empty());
    let text: String =
        present.map(|(title, body)| format!("\n**{title}**\n\n{}\n", body.trim_end())).collect();
    without_paths(&text, &[&run.record.arming.root])
}

/// With the project's folders as `.`, and the user's and loophook's own as variables.
pub fn without_paths(text: &str, project: &[&Path]) -> String {
    let ours = [
        (store::home().ok(), "$LOOPHOOK_HOME"),
        (skills::user_home(), "~"),
        (std::env::var_os("TMPDIR").map(PathBuf::from), "$TMPDIR"),
    ];
    let all = project.iter().map(|&path| (Some(path.to_owned()), ".")).chain(ours);
    let named = all.filter_map(|(path, name)| {
        let path = path.filter(|path| path.parent().is_some() && path.is_absolute())?;
        Some((path.components().as_path().to_string_lossy().into_owned(), name))
    });
    let mut named: Vec<_> = named.collect();
    named.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
    named.iter().fold(text.to_owned(), |text, (path, name)| {
        let spellings = [path.clone(), markdown(path)].map(|it| regex::escape(&it)).join("|");
        // A home of `/root` is no part of `src/root.rs` or `/rooted`.
        let whole = regex::Regex::new(&format!(r"(^|[^\w.])(?:{spellings})(\b|$)"));
        let rename = |found: &regex::Captures| format!("{}{name}", &found[1]);
        whole.map_or_else(|_| text.replace(path, name), |it| it.replace_all(&text, rename).into())
    })
}
