//! Where a commit was pushed to, and when.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;

use crate::sys::git::Git;

/// The repository that `gh` chooses. In a fork that is the upstream one.
const DEFAULT: &str = "{owner}/{repo}";

/// The remotes that have the commit.
pub fn holding(folder: &Path, commit: &str) -> Result<Vec<String>> {
    let git = || Git::at(folder);
    let list =
        ["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/remotes"];
    let branches = git().args(list).text()?;
    let remotes = git().arg("remote").text()?;
    let is_tracked =
        |remote: &&str| branches.lines().any(|branch| branch.starts_with(&format!("{remote}/")));
    // A shallow clone tracks one branch, so that a push of another leaves no trace here.
    // If the remote cannot be asked, GitHub will say whether it knows the commit.
    let has_it_untracked = |remote: &&str| {
        let heads = || git().args(["ls-remote", "--heads", "--", remote]).text();
        !setting(folder, remote, "fetch").contains('*')
            && heads().map_or(true, |heads| heads.contains(commit))
    };
    let holders = remotes.lines().filter(|remote| {
        if branches.is_empty() { has_it_untracked(remote) } else { is_tracked(remote) }
    });
    Ok(holders.map(str::to_owned).collect())
}

/// The repositories to ask: a fork has the checks of a push, its upstream those of a pull request.
pub fn repositories(folder: &Path, holders: &[String]) -> Result<Vec<String>> {
    let has_several_remotes = Git::at(folder).arg("remote").text()?.lines().count() > 1;
    let mut repositories = vec![DEFAULT.to_owned()];
    for remote in holders {
        // The `url` of a lone remote is the one that `gh` chooses by itself.
        if has_several_remotes {
            repositories.extend(repository(&setting(folder, remote, "url")));
        }
        repositories.extend(repository(&setting(folder, remote, "pushurl")));
    }
    Ok(repositories)
}

fn setting(folder: &Path, remote: &str, key: &str) -> String {
    let key = format!("remote.{remote}.{key}");
    Git::at(folder).args(["config", "--get-all", &key]).text().unwrap_or_default()
}

/// The `owner/name` in a GitHub address of any form.
fn repository(url: &str) -> Option<String> {
    let mut parts = url.trim_end_matches('/').trim_end_matches(".git").rsplitn(3, ['/', ':']);
    let name = parts.next()?;
    let owner = parts.next()?;
    let host = parts.next()?;
    host.contains("github").then(|| format!("{owner}/{name}"))
}

/// How long the commit is known to have been on a remote: zero if no reflog says.
pub fn time_since_push(folder: &Path, commit: &str) -> Duration {
    let log = ["log", "--walk-reflogs", "--date=unix", "--format=%H %gd", "--remotes"];
    let log = Git::at(folder).args(log).text().unwrap_or_default();
    let age = |entry: &str| {
        let (_, time) = entry.strip_prefix(commit)?.strip_suffix('}')?.rsplit_once('{')?;
        UNIX_EPOCH.checked_add(Duration::from_secs(time.parse().ok()?))?.elapsed().ok()
    };
    log.lines().filter_map(age).min().unwrap_or_default()
}
