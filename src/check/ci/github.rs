//! The jobs that GitHub lists for a commit.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::syntax::text;
use crate::sys::gh;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Failed,
    Pending,
    Passed,
    Skipped,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CiJob {
    pub state: JobState,
    pub name: String,
    pub url: Option<String>,
}

#[derive(Default)]
pub struct CommitChecks {
    pub jobs: Vec<CiJob>,
    pub has_workflow_run: bool,
}

/// GitHub has no such repository, or no such commit in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unknown(String);

/// A page of any of the three lists that we ask for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiPage {
    check_runs: Vec<ApiEntry>,
    statuses: Vec<ApiEntry>,
    workflow_runs: Vec<ApiEntry>,
}

#[derive(Deserialize)]
struct ApiEntry {
    id: Option<u64>,
    #[serde(alias = "context")]
    name: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    #[serde(alias = "target_url")]
    html_url: Option<String>,
    workflow_id: Option<u64>,
    event: Option<String>,
    /// A workflow run's suite, which is the `check_suite` of each of its jobs.
    check_suite_id: Option<u64>,
    check_suite: Option<CheckSuite>,
}

#[derive(Deserialize)]
struct CheckSuite {
    id: u64,
}

impl ApiEntry {
    fn job(&self) -> CiJob {
        let state = match self.conclusion.as_deref() {
            None | Some("pending") => JobState::Pending,
            Some("success") => JobState::Passed,
            Some("skipped" | "neutral") => JobState::Skipped,
            Some(_) => JobState::Failed,
        };
        let name = text::one_line(self.name.as_deref().unwrap_or_default());
        CiJob { state, name, url: self.html_url.clone() }
    }

    /// A run for a pull request may skip what the run for the push found to fail, so only a
    /// cancelled run gives way to one of another event.
    fn replaces(&self, older: &Self) -> bool {
        let is_same = match self.workflow_id {
            Some(_) => self.workflow_id == older.workflow_id,
            None => self.name == older.name,
        };
        is_same
            && older
                .conclusion
                .as_deref()
                .is_some_and(|conclusion| conclusion == "cancelled" || self.event == older.event)
    }

    fn is_job_of(&self, run: &Self) -> bool {
        self.check_suite.as_ref().is_some_and(|suite| Some(suite.id) == run.check_suite_id)
    }
}

/// The checks of all these repositories together. It is enough that one of them knows the commit.
pub fn checks(folder: &Path, repositories: &[String], commit: &str) -> Result<CommitChecks> {
    let mut all = CommitChecks::default();
    let mut unknown = Vec::new();
    for repository in repositories {
        match checks_in(folder, repository, commit) {
            Ok(mut checks) => {
                // Two names may stand for one repository.
                checks.jobs.retain(|job| !all.jobs.contains(job));
                all.jobs.extend(checks.jobs);
                all.has_workflow_run |= checks.has_workflow_run;
            }
            Err(error) if error.is::<Unknown>() => unknown.push(error),
            Err(error) => return Err(error),
        }
    }
    all.jobs.sort();
    let is_known = unknown.len() < repositories.len();
    match unknown.pop() {
        Some(error) if !is_known => Err(error),
        _ => Ok(all),
    }
}

fn checks_in(folder: &Path, repository: &str, commit: &str) -> Result<CommitChecks> {
    let mut entries = Vec::new();
    let mut runs = Vec::new();
    // Workflows come first, so that one seen as finished has all of its jobs in the next list.
    for list in [
        format!("actions/runs?head_sha={commit}&per_page=100"),
        format!("commits/{commit}/check-runs?per_page=100"),
        format!("commits/{commit}/status?per_page=100"),
    ] {
        for page in pages(folder, &format!("repos/{repository}/{list}"))? {
            entries.extend(page.check_runs.into_iter().chain(page.statuses));
            runs.extend(page.workflow_runs);
        }
    }
    runs.sort_by_key(|run| Reverse(run.id));
    let mut latest: Vec<ApiEntry> = Vec::new();
    for run in runs {
        if latest.iter().any(|newer| newer.replaces(&run)) {
            entries.retain(|entry| !entry.is_job_of(&run))
        } else {
            latest.push(run)
        }
    }
    let mut jobs: Vec<_> = entries.iter().map(ApiEntry::job).collect();
    // A workflow says more than its jobs only while some are yet to be made, or if it failed
    // to start any.
    let says_more = |run: &CiJob| {
        run.state <= JobState::Pending && jobs.iter().all(|job| job.state != run.state)
    };
    jobs.extend(latest.iter().map(ApiEntry::job).filter(says_more).collect::<Vec<_>>());
    // GitHub's own services, such as Dependabot, run as `dynamic` workflows.
    let has_workflow_run = latest.iter().any(|run| run.event.as_deref() != Some("dynamic"));
    Ok(CommitChecks { jobs, has_workflow_run })
}

fn pages(folder: &Path, path: &str) -> Result<Vec<ApiPage>> {
    let output = gh::run(folder, ["api", "--paginate", path]).map_err(|error| {
        let said = error.to_string();
        let is_unknown = said.contains("HTTP 404") || said.contains("HTTP 422");
        if is_unknown { Unknown(said).into() } else { error }
    })?;
    let pages = serde_json::Deserializer::from_str(&output).into_iter();
    pages.collect::<Result<_, _>>().context("gh printed something other than GitHub's JSON")
}
