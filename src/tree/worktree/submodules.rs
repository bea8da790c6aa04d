//! The submodules of a worktree.
//!
//! Each is a clone that borrows the objects of the user's own. It is no linked worktree of theirs,
//! because `git submodule update` would then point their `core.worktree` at our folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{git, with_our_settings};
use crate::sys::git::{Git, Repository};
use crate::sys::{names, owned};

pub struct Submodule {
    /// From the top of the repository that holds it.
    pub path: String,
    pub commit: String,
}

/// The submodules in the index of `parent`.
pub fn list(parent: Git) -> Result<Vec<Submodule>> {
    let read = |entry: &String| {
        let (commit, path) = entry.strip_prefix("160000 ")?.split_once(" 0\t")?;
        Some(Submodule { path: path.to_owned(), commit: commit.to_owned() })
    };
    Ok(parent.args(["ls-files", "-z", "--stage"]).fields()?.iter().filter_map(read).collect())
}

/// Checks out the submodules of the repository at `top`, whose counterpart the user has at
/// `original`. One that the user has not fetched stays empty, as it is for them.
pub fn fill(parent: Git, top: &Path, original: &Path) -> Result<()> {
    if !top.join(".gitmodules").exists() {
        return Ok(());
    }
    for Submodule { path, commit } in list(parent)? {
        let folder = top.join(names::path(&path));
        let Some(source) = users_git_dir(top, original, &path) else { continue };
        // A sparse checkout has no folder for a submodule that lies outside it.
        let has_commit = in_git_dir(&source).args(["cat-file", "-e", &commit]).run().is_ok();
        if !folder.is_dir() || !has_commit {
            continue;
        }
        if !folder.join(".git").is_dir() {
            clone(&source, &folder)?;
        }
        in_clone(&folder)?.args(["checkout", "--quiet", "--force", "--detach", &commit]).run()?;
        in_clone(&folder)?.args(["clean", "--quiet", "-ffdx"]).run()?;
        fill(in_clone(&folder)?, &folder, &original.join(names::path(&path)))?;
    }
    Ok(())
}

/// `git clone --shared` would do, but it borrows nothing from a shallow repository.
fn clone(source: &Path, folder: &Path) -> Result<()> {
    owned::remove(folder)?;
    fs_err::create_dir(folder)?;
    let format = in_git_dir(source).args(["rev-parse", "--show-object-format"]).text()?;
    git(folder).args(["init", "--quiet", &format!("--object-format={format}")]).run()?;
    let own = folder.join(".git");
    let objects = names::of(&source.join("objects"));
    fs_err::write(own.join("objects/info/alternates"), names::bytes(&objects))?;
    if source.join("shallow").exists() {
        fs_err::copy(source.join("shallow"), own.join("shallow"))?;
    }
    if let Ok(url) = in_git_dir(source).args(["config", "remote.origin.url"]).text() {
        in_clone(folder)?.args(["remote", "add", "--", "origin", &url]).run()?;
    }
    Ok(())
}

fn in_clone(folder: &Path) -> Result<Git> {
    Ok(with_our_settings(Git::in_own_work_tree(folder, &folder.join(".git"))?))
}

/// Git for the objects and refs of a repository, whose work tree may be missing.
fn in_git_dir(git_dir: &Path) -> Git {
    git(git_dir).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", git_dir)
}

/// The user's repository of the submodule at `path`, if they have one.
fn users_git_dir(top: &Path, original: &Path, path: &str) -> Option<PathBuf> {
    let folder = original.join(names::path(path));
    if folder.join(".git").exists() {
        return Some(Repository::find(&folder)?.common_dir);
    }
    let git_dir = usual_git_dir(top, original, path)?;
    git_dir.join("HEAD").exists().then_some(git_dir)
}

/// Where `git submodule update` in the user's checkout looks for the repository of a submodule.
fn usual_git_dir(top: &Path, original: &Path, path: &str) -> Option<PathBuf> {
    let paths = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let entries = git(top).args(paths).fields().ok()?;
    let ending = format!(".path\n{path}");
    let name = entries.iter().find_map(|entry| entry.strip_suffix(&ending))?;
    let name = names::path(name.strip_prefix("submodule.")?);
    // Git refuses a name that would lead out of `modules`, and so do we.
    let is_plain = name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    if !is_plain || !original.join(".git").exists() {
        return None;
    }
    Some(Repository::find(original)?.git_dir.join("modules").join(name))
}
