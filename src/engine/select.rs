//! Which run a command means.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::lifecycle;
use crate::hosts;
use crate::store::runs::{self, Run};
use crate::store::skills;
use crate::sys::git::Repository;

/// Names the run's session inside an agent that the runner launched.
pub const SESSION_VARIABLE: &str = "LOOPHOOK_SESSION";

/// The session that this process was started in.
pub fn ambient_session() -> Option<String> {
    let set = |name| std::env::var(name).ok().filter(|session: &String| !session.is_empty());
    [SESSION_VARIABLE].into_iter().chain(hosts::session_variables()).find_map(set)
}

/// The repository that `folder` belongs to, seen from its main worktree.
pub fn project_of(folder: &Path, repository: Option<&Repository>) -> PathBuf {
    match repository {
        Some(Repository { common_dir, top, .. }) => match common_dir.parent() {
            Some(main) if common_dir.ends_with(".git") => main.to_owned(),
            _ => top.clone(),
        },
        None => skills::project_root(folder),
    }
}

/// The runs of the project that `folder` lies in, newest first.
pub fn in_project(folder: &Path) -> Result<impl Iterator<Item = Run>> {
    let is_here = is_of_project(folder);
    runs::matching(move |arming| is_here(&arming.project, &arming.root))
}

/// Tells by a run's project and root whether it is of the project that `folder` lies in.
pub fn is_of_project(folder: &Path) -> impl Fn(&Path, &Path) -> bool + use<> {
    let repository = Repository::find(folder);
    let ours = project_of(folder, repository.as_ref());
    let folder = folder.to_owned();
    move |project, root| project == ours || (repository.is_none() && folder.starts_with(root))
}

/// The session's live run; from a plain terminal, this project's only one.
pub fn live(session: Option<&str>, folder: &Path) -> Result<Option<Run>> {
    if let Some(session) = session {
        return lifecycle::live_run(session);
    }
    let mut live: Vec<_> = in_project(folder)?.filter(|run| run.record.state.is_live()).collect();
    if live.len() > 1 {
        let name = |run: &Run| {
            let arming = &run.record.arming;
            format!("\n  --session {}  ({}, run {})", arming.session, arming.name, arming.id)
        };
        bail!(
            "{} runs are live in this project; say which:{}",
            live.len(),
            live.iter().map(name).collect::<String>()
        );
    }
    Ok(live.pop())
}

/// The newest run of the session, or else of this project, live or not.
pub fn latest(session: Option<&str>, folder: &Path) -> Result<Run> {
    match session {
        Some(session) => {
            let mut runs = runs::of_session(session)?;
            runs.next()
                .with_context(|| format!("session {session} has had no run; see `loophook status`"))
        }
        None => {
            in_project(folder)?.next().context("this project has had no run; see `loophook list`")
        }
    }
}
