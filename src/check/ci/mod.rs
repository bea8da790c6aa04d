//! What GitHub's checks say of the commit at HEAD, asked through `gh`.
//!
//! Only that commit counts: the last run on a branch may be for older work. With no check that
//! passed, or with work that GitHub has not seen, the answer is never green.

mod github;
mod remotes;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

pub use self::github::{CiJob, JobState};
use crate::syntax::text;
use crate::sys::git::Git;

const POLL: Duration = Duration::from_secs(10);

/// How long after a push GitHub may take to create the first check.
const START: Duration = Duration::from_secs(90);

/// Failed requests in a row that end the wait.
const MAX_FAULTS: u32 = 3;

#[derive(Debug, Default, Serialize)]
pub struct CiStatus {
    pub commit: String,
    /// The work that GitHub has not seen. If there is any, GitHub is not asked.
    pub unpushed: Option<String>,
    pub jobs: Vec<CiJob>,
    /// The commit has workflows, none has started, and it is too early to say that none will.
    pub is_early: bool,
}

/// GitHub could not be asked, which says nothing about the work.
#[derive(Debug, thiserror::Error)]
#[error("cannot ask GitHub: {0}")]
pub struct Unreachable(String);

impl CiStatus {
    pub fn count(&self, state: JobState) -> usize {
        self.jobs.iter().filter(|job| job.state == state).count()
    }

    /// Why the commit is not green, if it is not.
    pub fn fault(&self) -> Option<String> {
        let names = |state| {
            let jobs = self.jobs.iter().filter(|job| job.state == state);
            let names: Vec<_> = jobs.map(|job| &job.name).collect();
            (!names.is_empty()).then(|| text::some_of(&names, 10))
        };
        if let Some(unpushed) = &self.unpushed {
            return Some(unpushed.clone());
        }
        if let Some(failed) = names(JobState::Failed) {
            return Some(format!("CI failed: {failed}"));
        }
        if let Some(pending) = names(JobState::Pending) {
            return Some(format!("CI has not finished: {pending}"));
        }
        if self.count(JobState::Passed) == 0 {
            let why =
                "no check has passed on this commit; if CI runs only on pull requests, open one";
            return Some(why.into());
        }
        if self.is_early {
            let why =
                "CI has not finished: no workflow has started yet; give it time with --wait 2m";
            return Some(why.into());
        }
        None
    }
}

/// Waits up to `patience` for the checks to finish. Changes to `ignored` need no commit.
pub fn status(folder: &Path, patience: Duration, ignored: &[String]) -> Result<CiStatus> {
    let commit = Git::at(folder).args(["rev-parse", "--verify", "HEAD"]).text()?;
    let holders = remotes::holding(folder, &commit)?;
    let mut unpushed = uncommitted(folder, ignored)?;
    if unpushed.is_none() && holders.is_empty() {
        unpushed = Some("CI has not seen this commit; push it".into());
    }
    let repositories = remotes::repositories(folder, &holders)?;
    let has_workflows = has_workflows(folder)?;
    let age = remotes::time_since_push(folder, &commit);
    let mut status = CiStatus { commit, unpushed, ..CiStatus::default() };
    let started = Instant::now();
    let mut faults = 0;
    while status.unpushed.is_none() {
        let left = patience.saturating_sub(started.elapsed());
        match github::checks(folder, &repositories, &status.commit) {
            Ok(checks) => {
                let is_recent = age + started.elapsed() < START;
                status.is_early = has_workflows && !checks.has_workflow_run && is_recent;
                status.jobs = checks.jobs;
                faults = 0;
            }
            // A first request fails for lack of `gh` or of a login, which waiting does not cure.
            // Later failures may be the network's, so they are tried again.
            Err(_) if started.elapsed() > POLL && faults < MAX_FAULTS && !left.is_zero() => {
                faults += 1;
            }
            Err(error) => return Err(Unreachable(format!("{error:#}")).into()),
        }
        let may_start = status.is_early || status.jobs.is_empty() && started.elapsed() < START;
        if left.is_zero() || !(may_start || status.count(JobState::Pending) > 0) {
            break;
        }
        std::thread::sleep(POLL.min(left));
    }
    Ok(status)
}

fn uncommitted(folder: &Path, ignored: &[String]) -> Result<Option<String>> {
    let changed = Git::at(folder).args(["diff", "--name-only", "-z", "HEAD", "--", ":/"]);
    let changed = changed.args(ignored.iter().map(|path| format!(":!{path}"))).fields()?;
    if changed.is_empty() {
        return Ok(None);
    }
    let files = text::some_of(&changed, 5);
    Ok(Some(format!("CI has not seen the changes to {files}; commit and push them")))
}

/// Whether a push may start a workflow. If we guess yes wrongly, we only wait a little longer.
fn has_workflows(folder: &Path) -> Result<bool> {
    let search = ["grep", "-lwE", "push|pull_request", "HEAD", "--", ":/.github/workflows"];
    Ok(!Git::at(folder).args(search).accept(1).bytes()?.is_empty())
}
