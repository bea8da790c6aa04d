//! What GitHub's checks say of the commit at HEAD, asked through `gh`.
//!
//! Only that commit counts: the last run on a branch may be for older work. With no check that
//! passed, or with work that GitHub has not seen, the answer is never green.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::syntax::text;
use crate::sys::git::{Git, REPOSITORY_VARIABLES};

const POLL: Duration = Duration::from_secs(10);

/// How long after a push GitHub may take to create the first check.
const START: Duration = Duration::from_secs(90);

/// Failed requests in a row that end the wait.
const MAX_FAULTS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Failed,
    Pending,
    Passed,
    Skipped,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Job {
    pub state: State,
    pub name: String,
    pub url: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Status {
    pub commit: String,
    /// The work that GitHub has not seen. If there is any, GitHub is not asked.
    pub unpushed: Option<String>,
    pub jobs: Vec<Job>,
}

/// GitHub could not be asked, which says nothing about the work.
#[derive(Debug, thiserror::Error)]
#[error("cannot ask GitHub: {0}")]
pub struct Unreachable(String);

impl Status {
    pub fn count(&self, state: State) -> usize {
        self.jobs.iter().filter(|job| job.state == state).count()
    }

    /// Why the commit is not green, if it is not.
    pub fn fault(&self) -> Option<String> {
        let names = |state| {
            let jobs = self.jobs.iter().filter(|job| job.state == state);
            let names: Vec<_> = jobs.map(|job| &job.name).collect();
            (!names.is_empty()).then(|| text::some_of(&names, 10))
        };
        let unchecked = "no check has passed on this commit; if CI runs only on pull requests, \
                         open one";
        (self.unpushed.clone())
            .or_else(|| names(State::Failed).map(|names| format!("CI failed: {names}")))
            .or_else(|| names(State::Pending).map(|names| format!("CI has not finished: {names}")))
            .or_else(|| (self.count(State::Passed) == 0).then(|| unchecked.into()))
    }
}

/// Waits up to `patience` for the checks to finish. Changes to `ignored` need no commit.
pub fn status(folder: &Path, patience: Duration, ignored: &[String]) -> Result<Status> {
    let commit = Git::at(folder).args(["rev-parse", "--verify", "HEAD"]).text()?;
    let mut status = Status { commit, unpushed: unpushed(folder, ignored)?, jobs: Vec::new() };
    let (started, mut faults) = (Instant::now(), 0);
    while status.unpushed.is_none() {
        let left = patience.saturating_sub(started.elapsed());
        match jobs(folder, &status.commit) {
            Ok(jobs) => (status.jobs, faults) = (jobs, 0),
            // A fault at the first request is a lack of `gh` or of a login, which will not pass.
            Err(_) if started.elapsed() > POLL && faults < MAX_FAULTS && !left.is_zero() => {
                faults += 1;
            }
            Err(error) => return Err(Unreachable(format!("{error:#}")).into()),
        }
        let may_start = status.jobs.is_empty() && started.elapsed() < START;
        if left.is_zero() || !(may_start || status.count(State::Pending) > 0) {
            break;
        }
        std::thread::sleep(POLL.min(left));
    }
    Ok(status)
}

fn unpushed(folder: &Path, ignored: &[String]) -> Result<Option<String>> {
    let changed = Git::at(folder).args(["diff", "--name-only", "-z", "HEAD", "--", ":/"]);
    let changed = changed.args(ignored.iter().map(|path| format!(":!{path}"))).fields()?;
    if !changed.is_empty() {
        let files = text::some_of(&changed, 5);
        return Ok(Some(format!("CI has not seen the changes to {files}; commit and push them")));
    }
    let local = Git::at(folder).args(["rev-list", "-n1", "HEAD", "--not", "--remotes"]).text()?;
    Ok((!local.is_empty()).then(|| "CI has not seen this commit; push it".into()))
}

/// A page of any of the three lists that we ask for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    check_runs: Vec<Entry>,
    statuses: Vec<Entry>,
    workflow_runs: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(alias = "context")]
    name: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "target_url")]
    html_url: Option<String>,
}

impl Entry {
    fn into_job(self) -> Job {
        let state = match self.conclusion.as_deref() {
            None | Some("pending") => State::Pending,
            Some("success") => State::Passed,
            Some("skipped" | "neutral") => State::Skipped,
            Some(_) => State::Failed,
        };
        Job { state, name: text::one_line(&self.name.unwrap_or_default()), url: self.html_url }
    }
}

fn jobs(folder: &Path, commit: &str) -> Result<Vec<Job>> {
    let (mut jobs, mut workflows) = (Vec::new(), Vec::new());
    // Workflows come first, so that one seen as finished has all of its jobs in the next list.
    for list in [
        format!("actions/runs?head_sha={commit}&per_page=100"),
        format!("commits/{commit}/check-runs?per_page=100"),
        format!("commits/{commit}/status?per_page=100"),
    ] {
        for page in pages(folder, &list)? {
            jobs.extend(page.check_runs.into_iter().chain(page.statuses).map(Entry::into_job));
            workflows.extend(page.workflow_runs.into_iter().map(Entry::into_job));
        }
    }
    // A workflow says more than its jobs only while some are yet to be made, or if it failed
    // to start any. The list is newest first, and a later run replaces an earlier one.
    workflows.sort_by(|a, b| a.name.cmp(&b.name));
    workflows.dedup_by(|older, newer| older.name == newer.name && older.state != State::Pending);
    workflows.retain(|workflow| {
        workflow.state <= State::Pending && jobs.iter().all(|job| job.state != workflow.state)
    });
    jobs.extend(workflows);
    jobs.sort();
    Ok(jobs)
}

fn pages(folder: &Path, list: &str) -> Result<Vec<Page>> {
    let mut gh = Command::new("gh");
    gh.args(["api", "--paginate", &format!("repos/{{owner}}/{{repo}}/{list}")]);
    gh.current_dir(folder).stdin(Stdio::null()).env("NO_COLOR", "1");
    for name in REPOSITORY_VARIABLES.into_iter().chain(["CLICOLOR_FORCE", "GH_FORCE_TTY"]) {
        gh.env_remove(name);
    }
    let output = gh.output().context("gh: command not found; install the GitHub CLI")?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let pages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    pages.collect::<Result<_, _>>().context("gh printed something other than GitHub's JSON")
}
