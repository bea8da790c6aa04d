//! Finding the commits that have come into a work tree from someone else.
//!
//! The agent commits under the user's name and can give any other, so a name proves little. A
//! commit is the agent's if a reflog says that it was made in this repository since arming. Any
//! other is someone else's if it existed at arming, lies on a remote, or has another committer.
//!
//! Only commits that HEAD has gained count. If HEAD goes back to an older commit, the base stays,
//! so that the reset counts as an edit.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::mix::{Blob, Mode};
use crate::store::runs::Run;
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names, owned};
use crate::tree::snapshot::compose::Blobs;
use crate::tree::snapshot::replay::Change;

const COMMITS_FILE: &str = "commits";

/// Notes the newest branches at arming, whose commits are no work of this run.
pub fn note_commits(run: &Run) -> Result<()> {
    let root = &run.record.home.root;
    let mut commits = Vec::from_iter(Git::at(root).args(["rev-parse", "--verify", "HEAD"]).text());
    commits.extend(newest_branches(root, &[]));
    Ok(fs_err::write(run.folder.join(COMMITS_FILE), commits.join("\n"))?)
}

/// The tips of the newest branches that hold none of the commits `without`.
pub fn newest_branches(folder: &Path, without: &[&str]) -> Vec<String> {
    let list = ["for-each-ref", "--count=500", "--sort=-committerdate", "--format=%(objectname)"];
    let without = without.iter().map(|commit| format!("--no-contains={commit}"));
    let tips = Git::at(folder).args(list).args(without).args(["refs/heads", "refs/remotes"]).text();
    tips.unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn commits_at_arming(run: &Run) -> Result<Vec<String>> {
    let noted = files::if_present(fs_err::read_to_string(run.folder.join(COMMITS_FILE)))?;
    Ok(noted.unwrap_or_default().split_whitespace().map(str::to_owned).collect())
}

/// How far a work tree's history has been looked at.
#[derive(Serialize, Deserialize)]
pub struct History {
    git_dir: PathBuf,
    /// HEAD, and the other side of a merge that is under way.
    heads: Vec<String>,
    /// See [`reflog_stamp`].
    stamp: Option<String>,
}

struct Commit {
    id: String,
    parents: Vec<String>,
    committer: String,
}

impl History {
    /// Starts at the commit `start`, or else at HEAD. `None` unless `top` is a work tree's top.
    pub fn begin(top: &Path, start: Option<&str>) -> Result<Option<Self>> {
        let Some(Repository { git_dir, .. }) =
            Repository::find(top).filter(|repository| repository.top == top)
        else {
            return Ok(None);
        };
        Ok(Some(match start {
            Some(start) => Self { git_dir, heads: vec![start.to_owned()], stamp: None },
            None => Self { stamp: reflog_stamp(&git_dir), git_dir, heads: heads(top)? },
        }))
    }

    /// False if HEAD is known to be where it was. This runs at every stop, and starts no process.
    pub fn may_have_moved(&self) -> bool {
        self.git_dir.exists() && (self.stamp.is_none() || reflog_stamp(&self.git_dir) != self.stamp)
    }

    /// What other people's commits have changed since the last call. `at_arming` are the newest
    /// commits of that time.
    pub fn advance(&mut self, top: &Path, at_arming: &[String]) -> Result<Vec<Change>> {
        if !self.may_have_moved() {
            return Ok(Vec::new());
        }
        self.stamp = reflog_stamp(&self.git_dir);
        let mut known = std::mem::replace(&mut self.heads, heads(top)?);
        let gained = commits(top, &self.heads, &known, None)?;
        if gained.is_empty() {
            return Ok(Vec::new());
        }
        let agents = made_by_agent(top, &self.heads, &[&known, at_arming].concat(), at_arming)?;
        let theirs: Vec<_> = gained.iter().filter(|commit| !agents.contains(&commit.id)).collect();
        let parents: HashSet<_> = theirs.iter().flat_map(|commit| &commit.parents).collect();

        let mut changes = Vec::new();
        for newest in theirs.iter().filter(|commit| !parents.contains(&commit.id)) {
            // A colleague may have built on a commit that the agent pushed.
            let mut below = commits(top, std::slice::from_ref(&newest.id), &known, None)?;
            below.retain(|commit| agents.contains(&commit.id));
            let fork = Git::at(top).args(["merge-base", &newest.id]).args(&known).text().ok();
            let mut change = change_between(top, fork.as_deref(), &newest.id)?;
            for path in paths_of(top, &below)? {
                change.before.remove(&path);
                change.after.remove(&path);
            }
            changes.push(change);
            known.push(newest.id.clone());
        }
        Ok(changes)
    }
}

/// Changes whenever HEAD moves or a merge starts. `None` where git keeps no such reflog.
fn reflog_stamp(git_dir: &Path) -> Option<String> {
    let reflog = git_dir.join("logs/HEAD").metadata().ok()?;
    let is_merging = git_dir.join("MERGE_HEAD").exists();
    Some(format!("{} {:?} {is_merging}", reflog.len(), reflog.modified().ok()?))
}

fn heads(top: &Path) -> Result<Vec<String>> {
    let list = ["rev-list", "--no-walk", "--ignore-missing", "HEAD", "MERGE_HEAD", "--"];
    Ok(Git::at(top).args(list).text()?.lines().map(str::to_owned).collect())
}

/// The commits that lead to `tips` but not to `known`, nor to the refs that `known_refs` selects.
fn commits(
    top: &Path,
    tips: &[String],
    known: &[String],
    known_refs: Option<&str>,
) -> Result<Vec<Commit>> {
    let lines = tips.iter().cloned().chain(known.iter().map(|commit| format!("^{commit}")));
    let input: String = lines.map(|line| line + "\n").collect();
    let list = ["rev-list", "--ignore-missing", "--topo-order", "--reverse", "--stdin"];
    let git = Git::at(top).args(list).args(["--format=%H%x09%P%x09%ce", "--not"]).args(known_refs);
    let parse = |line: &str| {
        let mut fields = line.split('\t');
        let id = fields.next()?;
        let parents = fields.next()?;
        let committer = fields.next()?;
        let parents = parents.split_whitespace().map(str::to_owned).collect();
        Some(Commit { id: id.into(), parents, committer: committer.into() })
    };
    Ok(git.input(input).text()?.lines().filter_map(parse).collect())
}

/// Those of the commits that lead to `heads` and not to `old` which the agent has made.
fn made_by_agent(
    top: &Path,
    heads: &[String],
    old: &[String],
    at_arming: &[String],
) -> Result<HashSet<String>> {
    let reflogs = ["log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs"];
    let reflogs = Git::at(top).args(reflogs).text()?;
    let entries = reflogs.lines().filter_map(|line| line.split_once(' '));
    let made_here: HashSet<_> =
        entries.filter(|(_, action)| makes_a_commit(action)).map(|(id, _)| id).collect();
    let mut agents = commits(top, heads, at_arming, None)?;
    agents.retain(|commit| made_here.contains(commit.id.as_str()));

    // The reflogs go with a worktree and its branch when those are removed.
    let user = Git::at(top).args(["var", "GIT_COMMITTER_IDENT"]).text().unwrap_or_default();
    let mut unpublished = commits(top, heads, old, Some("--remotes"))?;
    unpublished
        .retain(|commit| user.is_empty() || user.contains(&format!("<{}>", commit.committer)));
    Ok(agents.into_iter().chain(unpublished).map(|commit| commit.id).collect())
}

/// Whether a reflog's entry, such as `pull --rebase (pick): Add x`, is for a commit made here.
pub fn makes_a_commit(entry: &str) -> bool {
    let (action, result) = entry.split_once(": ").unwrap_or((entry, ""));
    let command = action.split(' ').next().unwrap_or_default();
    let steps = ["(pick)", "(continue)", "(squash)", "(fixup)", "(reword)", "(edit)", "(merge)"];
    let is_committing = ["commit", "cherry-pick", "revert", "am"].contains(&command)
        || steps.iter().any(|step| action.ends_with(step));
    is_committing && result != "fast-forward" || result.starts_with("Merge made by")
}

/// The paths that these commits change by themselves.
fn paths_of(top: &Path, commits: &[Commit]) -> Result<Vec<String>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let ids: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
    let diff = ["diff-tree", "--stdin", "-r", "-z", "-c", "--name-only", "--no-commit-id"];
    Git::at(top).args(diff).input(ids).fields()
}

/// The files that differ between two commits, with the submodules that have been updated to match.
pub fn change_between(top: &Path, from: Option<&str>, to: &str) -> Result<Change> {
    let empty_tree = || Git::at(top).args(["hash-object", "-t", "tree", "--stdin"]).text();
    let from = from.map_or_else(empty_tree, |from| Ok(from.to_owned()))?;
    let diff = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", &from, to];
    let rows = Git::at(top).args(diff).fields()?;
    let outside_cone = outside_sparse_checkout(top)?;
    let mut change = Change::default();
    let mut before = Vec::new();
    let mut after = Vec::new();
    for [row, path] in rows.as_chunks().0.iter().filter(|[_, path]| !outside_cone.contains(path)) {
        let [old_mode, new_mode, old, new, _] = row[1..].split(' ').collect::<Vec<_>>()[..] else {
            anyhow::bail!("`git diff-tree` gave the row {row}");
        };
        if new_mode == "160000" {
            let folder = top.join(names::path(path));
            if folder.join(".git").exists() && heads(&folder)? == [new] {
                let inner = change_between(&folder, (old_mode == "160000").then_some(old), new)?;
                let from_top = |(inside, blob)| (format!("{path}/{inside}"), blob);
                change.before.extend(inner.before.into_iter().map(from_top));
                change.after.extend(inner.after.into_iter().map(from_top));
            }
        } else if old_mode != "160000" {
            before.push((path.as_str(), old_mode));
            after.push((path.as_str(), new_mode));
        }
    }
    change.before.extend(checked_out(top, &from, &before)?);
    change.after.extend(checked_out(top, to, &after)?);
    Ok(change)
}

fn outside_sparse_checkout(top: &Path) -> Result<BTreeSet<String>> {
    let files = Git::at(top).args(["ls-files", "-t", "-z"]).fields()?;
    Ok(files.iter().filter_map(|file| file.strip_prefix("S ")).map(str::to_owned).collect())
}

/// Files of a commit, given by path and mode, with the bytes that a checkout gives them. Those are
/// what a snapshot holds, and line ends or a filter can make them differ from git's own.
fn checked_out(top: &Path, commit: &str, files: &[(&str, &str)]) -> Result<Blobs> {
    let scratch = files::private_tempdir("loophook-commit")?;
    owned::adopt(scratch.path())?;
    let folder = scratch.path().join("files");
    fs_err::create_dir(&folder)?;
    let git_dir = Repository::find(top).context("it is no longer a repository")?.git_dir;
    let git = || {
        let git = Git::in_own_work_tree(&folder, &git_dir)?;
        anyhow::Ok(git.env("GIT_INDEX_FILE", scratch.path().join("index")))
    };
    let whole = ["-c", "core.splitIndex=false", "read-tree", "--no-recurse-submodules", commit];
    git()?.args(whole).run()?;
    let present = files.iter().filter(|(_, mode)| *mode != "000000").map(|(path, _)| path);
    git()?.args(["checkout-index", "--force", "-z", "--stdin"]).paths(present).run()?;

    let mut blobs = Blobs::new();
    for &(path, mode) in files {
        let file = folder.join(names::path(path));
        let blob = match Mode::from_octal(mode) {
            None => None,
            Some(mode) if file.is_symlink() => {
                Some(Blob { mode, bytes: names::bytes(&names::of(&fs_err::read_link(file)?)) })
            }
            // Where git cannot make links, it writes a plain file.
            Some(Mode::Link) => Some(Blob::file(fs_err::read(file)?)),
            Some(mode) => Some(Blob { mode, bytes: fs_err::read(file)? }),
        };
        blobs.insert(path.to_owned(), blob);
    }
    Ok(blobs)
}
