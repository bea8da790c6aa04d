//! A summary for a pull request: what a reviewer needs, and nothing of this machine.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::markdown::{self, Section};
use super::view::{Review, View};
use super::{items, sections, summary};
use crate::model::journal::State;
use crate::store::runs::Run;
use crate::store::{self, skills};
use crate::syntax::text::{self, bullets};

/// In bytes. GitHub refuses a body of more than 65,536 characters.
pub const MAX_BODY: usize = 60_000;
/// What a body leaves free for the names that take the place of this machine's folders.
pub const MARGIN: usize = 2_000;
const MAX_TITLE: usize = 72;

pub struct PullRequest {
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

impl PullRequest {
    pub fn new(title: &str, body: &str, is_draft: bool) -> Self {
        Self { title: inert_title(title), body: markdown::cut(body, MAX_BODY), is_draft }
    }
}

/// One line of at most [`MAX_TITLE`] characters that mentions nobody and refers to no issue. A title
/// shows backslashes as they are, so only a code span can keep such a word as text.
fn inert_title(title: &str) -> String {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u:\B@[\w/-]+|#\d+|\b[gG][hH]-\d+)|`[^`]+`|`").expect("the pattern is valid")
    });
    let escape = |found: &Captures| match &found[0] {
        // A backtick without a partner would pair with one of ours.
        "`" => "'".to_owned(),
        span if span.starts_with('`') => span.to_owned(),
        word => format!("`{word}`"),
    };
    let line = text::one_line(&text::plain(title));
    if line.is_empty() {
        return "Work by loophook".to_owned();
    }
    let mut limit = MAX_TITLE;
    loop {
        let title = SPECIAL.replace_all(&text::clip(&line, limit), escape).into_owned();
        if title.chars().count() <= MAX_TITLE {
            return title;
        }
        limit -= 1;
    }
}

pub fn cost(tokens: u64, dollars: f64) -> String {
    match (tokens, dollars > 0.0) {
        (0, false) => "none reported".into(),
        (_, false) => text::count(tokens, "token"),
        (_, true) => format!("{}, ${dollars:.2}", text::count(tokens, "token")),
    }
}

/// The checks' output stays out, since it may hold anything that the project can print. So do the
/// files that were `left_out` of the commit.
pub fn of_run(run: &Run, cost: &str, left_out: &[String]) -> PullRequest {
    let (view, record) = (View::of(run), &run.record);
    let mut sections = sections::of_review(&public_review(&view, left_out), run);
    let goal = markdown::labelled("Goal", &text::clip(&record.arming.goal, 2000));
    sections.extend([
        Section::new("Items", bullets(items::summary(record))),
        Section::new("Check", summary::checks(&view)),
        Section::new("Run", goal + &markdown::labelled("Cost", cost)),
    ]);
    let body = markdown::document(&sections, 2, MAX_BODY - MARGIN);
    let places = [&*record.arming.root, &record.arming.project];
    let [title, body] = [view.title(), body.trim()].map(|text| without_paths(text, &places));
    PullRequest::new(&title, &body, record.state != State::Passed)
}

pub fn public_review<'a>(view: &View<'a>, left_out: &[String]) -> Review<'a> {
    let mut review = view.review();
    review.files.leave_out(view.run, left_out);
    // An agent CLI that could not run may have said anything, such as a part of its key.
    if review.state == State::Broken {
        review.verdict = "broken: the check or the agent could not be run".into();
        review.remarks.said.clear();
    }
    review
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
        // In Markdown a path may have gained backslashes, and backticks around some of its words.
        let letters = path.chars().map(|letter| regex::escape(&letter.to_string()));
        let spellings = letters.collect::<Vec<_>>().join(r"[\\`]*");
        // A home of `/root` is no part of `src/root.rs` or `/rooted`.
        let whole = Regex::new(&format!(r"(^|[^\w.])(?:{spellings})(\b|$)"));
        let rename = |found: &Captures| format!("{}{name}", &found[1]);
        whole.map_or_else(
            |_| text.replace(path, name),
            |whole| whole.replace_all(&text, rename).into(),
        )
    })
}
