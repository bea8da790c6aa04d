//! Reading the user's history, and moving branches of our own.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::sys::files;
use crate::tree::worktree::git;

/// How many of the user's commits are looked at for a squash merge.
const MAX_SEARCHED: &str = "--max-count=200";

/// A name as one part of a path or of a branch. Different names get different slugs.
pub fn slug(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let kept: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    format!("{kept}_{}", &files::sha256(name)[..8])
}

/// The commit that a revision names, if there is one.
pub fn resolve(folder: &Path, revision: &str) -> Option<String> {
    git(folder).args(["rev-parse", "-q", "--verify", &format!("{revision}^{{commit}}")]).text().ok()
}

pub fn head(root: &Path) -> Result<String> {
    resolve(root, "HEAD").with_context(|| format!("{} has no commit; make one", root.display()))
}

/// The branch that the user has checked out.
pub fn current(root: &Path) -> Option<String> {
    git(root).args(["symbolic-ref", "--quiet", "HEAD"]).text().ok()
}

/// The user's changed and new files, which no worktree has. Tools' hidden ones are passed over.
pub fn uncommitted(checkout: &Path) -> Vec<String> {
    let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall"];
    let entries = git(checkout).args(status).fields().unwrap_or_default();
    let paths = entries.iter().filter_map(|entry| entry.get(3..));
    paths.filter(|path| !path.starts_with('.')).map(str::to_owned).collect()
}

pub fn is_ancestor(root: &Path, older: &str, newer: &str) -> bool {
    git(root).args(["merge-base", "--is-ancestor", older, newer]).run().is_ok()
}

/// Whether one of the user's commits holds all of `tip`, as after a squash or a rebase.
pub fn was_squashed(root: &Path, tip: &str, head: &str) -> bool {
    let log = ["log", "--format=%H %T", MAX_SEARCHED, &format!("{tip}..{head}"), "--"];
    let commits = git(root).args(log).text().unwrap_or_default();
    commits.lines().filter_map(|line| line.split_once(' ')).any(|(commit, tree)| {
        git(root)
            .args(["merge-tree", "--write-tree", commit, tip])
            .text()
            .is_ok_and(|merged| merged == tree)
    })
}

/// Refuses a branch that someone has checked out: moving it would change their work.
pub fn require_free(root: &Path, branch: &str) -> Result<()> {
    let name = format!("refs/heads/{branch}");
    let holder = git(root).args(["for-each-ref", "--format=%(worktreepath)", &name]).text()?;
    if !holder.is_empty() {
        bail!("{branch} is checked out in {holder}; switch to another branch there");
    }
    Ok(())
}

/// Sets one of our refs. `values` are the new commit and, if it must not have moved, the old one.
pub fn update_ref(folder: &Path, name: &str, values: &[&str]) -> Result<()> {
    let update = || git(folder).args(["update-ref", name]).args(values).run();
    if update().is_ok() {
        return Ok(());
    }
    require_room(folder, name.trim_start_matches("refs/heads/"))?;
    // Git waits for a live lock, and our own locks keep other writers of our branches away. So a
    // lock that is still there was left by a crash.
    let lock = git(folder).args(["rev-parse", "--git-path", &format!("{name}.lock")]).path()?;
    files::if_present(fs_err::remove_file(folder.join(lock)))?;
    update()
}

/// Refuses a branch such as `loophook/plan` if the user has one called `loophook`.
pub fn require_room(root: &Path, branch: &str) -> Result<()> {
    for (end, _) in branch.match_indices('/') {
        let above = &branch[..end];
        if resolve(root, &format!("refs/heads/{above}")).is_some() {
            bail!(
                "git cannot have {branch} beside your branch `{above}`; rename that with \
                 `git branch -m {above} NAME`"
            );
        }
    }
    Ok(())
}
