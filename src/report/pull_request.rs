//! A summary for a pull request: what a reviewer needs, and nothing of this machine.

use std::path::{Path, PathBuf};

use super::change::{MAX_NAMES, names};
use super::view::View;
use super::{items, summary};
use crate::model::journal::{Record, State};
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

pub fn cost(tokens: u64, dollars: f64) -> String {
    match (tokens, dollars > 0.0) {
        (0, false) => "none reported".into(),
        (_, false) => text::count(tokens, "token"),
        (_, true) => format!("{}, ${dollars:.2}", text::count(tokens, "token")),
    }
}

/// The checks' output stays out, since it may hold anything that the project can print.
pub fn of_run(run: &Run, cost: &str) -> PullRequest {
    let (view, record) = (View::of(run), &run.record);
    let (has_passed, passes) =
        (record.state == State::Passed, text::count(record.iteration(), "pass"));
    let opening = summary::labelled([
        ("Request", Some(text::clip(view.title(), 2000).into_owned())),
        ("Verdict", Some(format!("{} after {passes}: {}", record.state, reason(record)))),
        ("Change", record.diffstat().map(summary::diffstat)),
        ("Cost", Some(cost.to_owned())),
    ]);
    let findings = view.not_undone().take(MAX_NAMES).map(|finding| markdown(&finding.to_string()));
    let mut sections = view.work().sections();
    sections.extend([
        ("Red before, and green now", names(&view.mended())),
        ("Failing", names(&view.failing())),
        ("Findings", if has_passed { String::new() } else { bullets(findings) }),
        ("Items", bullets(items::summary(record))),
        ("Check", summary::checks(&view)),
        ("Warnings", summary::warnings(&view)),
    ]);
    let body = opening + &summary::titled(&sections);
    let places = [&*record.arming.root, &record.arming.project];
    let [title, body] = [view.title(), body.trim()].map(|text| without_paths(text, &places));
    PullRequest::new(&title, &body, !has_passed)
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
    let sections = View::of(run).work().sections();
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
        let spellings =
            [path.clone(), markdown(path)].map(|spelling| regex::escape(&spelling)).join("|");
        // A home of `/root` is no part of `src/root.rs` or `/rooted`.
        let whole = regex::Regex::new(&format!(r"(^|[^\w.])(?:{spellings})(\b|$)"));
        let rename = |found: &regex::Captures| format!("{}{name}", &found[1]);
        whole.map_or_else(
            |_| text.replace(path, name),
            |whole| whole.replace_all(&text, rename).into(),
        )
    })
}
