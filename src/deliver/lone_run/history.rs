//! What the branch `loophook/run/NAME` says of its runs. Each run's commit holds its summary and
//! its ending, so that another machine can carry the branch on.

use std::path::Path;

use anyhow::Result;

use crate::deliver::pull_request;
use crate::model::journal::State;
use crate::report::pull_request::PullRequest;
use crate::sys::files;
use crate::sys::git::Git;

/// Opens the last line of a run's commit message.
const TRAILER: &str = "Loophook-Run: ";

const BUILDS_ON: &str = "onward";

pub struct PastRun {
    pub commit: String,
    pub has_passed: bool,
    /// See [`digest`].
    pub digest: String,
    builds_on: bool,
    title: String,
    summary: String,
}

/// Tells whether two runs were asked for the same thing.
pub fn digest(goal: &str, request: &str) -> String {
    files::sha256([goal, request.trim()].join("\n"))[..12].to_owned()
}

pub fn message(text: &PullRequest, state: State, digest: &str, builds_on: bool) -> String {
    let start = if builds_on { BUILDS_ON } else { "anew" };
    format!("{}\n\n{}\n\n{TRAILER}{state} {digest} {start}\n", text.title, text.body)
        .replace('\0', "")
}

/// The runs on a branch that HEAD lacks, newest first. People's commits are passed over.
pub fn past_runs(root: &Path, branch: &str) -> Result<Vec<PastRun>> {
    let log = ["log", "-z", "--first-parent", "--no-show-signature", "--format=%H%n%B"];
    let range = ["--ignore-missing", &format!("refs/heads/{branch}"), "--not", "HEAD", "--"];
    let commits = Git::at(root).args(log).args(range).fields()?;
    Ok(commits.iter().filter_map(|commit| PastRun::read(commit)).collect())
}

impl PastRun {
    fn read(entry: &str) -> Option<Self> {
        let (commit, message) = entry.split_once('\n')?;
        let (message, trailer) = message.rsplit_once(&format!("\n{TRAILER}"))?;
        let (title, summary) = message.split_once('\n')?;
        let mut words = trailer.split_whitespace();
        Some(Self {
            commit: commit.into(),
            has_passed: words.next()? == State::Passed.as_str(),
            digest: words.next()?.into(),
            builds_on: words.next()? == BUILDS_ON,
            title: title.into(),
            summary: summary.trim().into(),
        })
    }
}

/// The newest run, and below it the earlier ones whose work it stands on.
pub fn pull_request(root: &Path, branch: &str) -> Result<Option<PullRequest>> {
    let past_runs = past_runs(root, branch)?;
    let Some((newest, earlier)) = past_runs.split_first() else { return Ok(None) };
    let mut body = newest.summary.clone();
    let mut above = newest;
    for run in earlier.iter().filter(|run| run.has_passed) {
        if above.builds_on {
            body += &format!("\n\n# An earlier run on this branch\n\n{}", run.summary);
            above = run;
        }
    }
    pull_request::of_branch(root, branch, &newest.title, &body, !newest.has_passed).map(Some)
}
