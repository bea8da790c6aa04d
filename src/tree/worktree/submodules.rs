//! The submodules of a worktree.
//!
//! Each is a clone that borrows the objects of the user's own. It is no linked worktree of theirs,
//! because `git submodule update` would then point their `core.worktree` at our folder.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::command::{git, with_our_settings};
use crate::sys::git::{Git, Repository};
use crate::sys::{names, owned};

/// Holds the commits that an agent has fetched from a submodule's remote, and the user has not.
const UPSTREAM_REFS: &str = "refs/loophook/upstream";

const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];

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
        if !folder.is_dir() {
            continue;
        }
        if in_git_dir(&source).args(["cat-file", "-e", &commit]).run().is_err() {
            // No check may pass on the files of some other commit that was laid here before.
            owned::remove(&folder)?;
            fs_err::create_dir(&folder)?;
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
    copy_origin(in_git_dir(source), in_clone(folder)?)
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
    let name = names::path(&name(top, path)?);
    // Git refuses a name that would lead out of `modules`, and so do we.
    let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
    if !is_plain || !original.join(".git").exists() {
        return None;
    }
    Some(Repository::find(original)?.git_dir.join("modules").join(name))
}

/// The name that `.gitmodules` in `top` gives the submodule at `path`.
pub fn name(top: &Path, path: &str) -> Option<String> {
    let paths = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let entries = git(top).args(paths).fields().ok()?;
    let ending = format!(".path\n{path}");
    let key = entries.iter().find_map(|entry| entry.strip_suffix(&ending))?;
    Some(key.strip_prefix("submodule.")?.to_owned())
}

/// Makes sure that the user's repository of a submodule has `commit`, which is the HEAD of ours.
/// Gives the branch that holds it there, unless it is no work of ours.
pub fn keep(top: &Path, original: &Path, path: &str, commit: &str) -> Result<Option<String>> {
    let ours = top.join(names::path(path));
    let theirs = match users_git_dir(top, original, path) {
        Some(git_dir) => git_dir,
        None => {
            let git_dir = usual_git_dir(top, original, path).with_context(|| {
                format!(
                    "the submodule {path} has work, and {} has no place for it; run \
                     `git submodule update --init --recursive` there",
                    original.display()
                )
            })?;
            // Git takes up a repository that it finds there when the user fills the submodule.
            let format = git(&ours).args(["rev-parse", "--show-object-format"]).text()?;
            let init = ["init", "--quiet", "--bare", &format!("--object-format={format}")];
            git(original).args(init).arg(&git_dir).run()?;
            in_git_dir(&git_dir).args(["config", "core.bare", "false"]).run()?;
            copy_origin(git(&ours), in_git_dir(&git_dir))?;
            git_dir
        }
    };
    let branch = format!("loophook/work/{commit:.12}");
    let is_published = !git(&ours).args(["branch", "--remotes", "--contains"]).text()?.is_empty();
    let name = if is_published {
        format!("{UPSTREAM_REFS}/{commit}")
    } else {
        format!("refs/heads/{branch}")
    };
    let has = |object: &str| in_git_dir(&theirs).args(["cat-file", "-e", object]).run().is_ok();
    if !has(commit) {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow"];
        let fetch = in_git_dir(&theirs).args(fetch).arg("--no-recurse-submodules");
        fetch.arg(&ours).arg(format!("+HEAD:{name}")).run()?;
    }
    Ok((has(&branch) && !is_published).then_some(branch))
}

/// The submodules, nested ones included, that `branch` has moved since it left HEAD, to a commit
/// that their remotes are not known to have.
pub fn unpublished_submodules(checkout: &Path, branch: &str) -> Result<Vec<Submodule>> {
    let diff = git(checkout).args(DIFF).args(["--merge-base", "HEAD", branch, "--"]);
    unpublished_in(checkout, diff)
}

fn unpublished_in(folder: &Path, diff: Git) -> Result<Vec<Submodule>> {
    let mut found = Vec::new();
    for [row, path] in diff.fields()?.as_chunks().0 {
        let [_, "160000", old, new, _] = row.split(' ').collect::<Vec<_>>()[..] else { continue };
        let moved = Submodule { path: path.clone(), commit: new.to_owned() };
        // The checkout's `.gitmodules` lacks a submodule that the work has added.
        let of_new = || Some(Repository::find(folder)?.git_dir.join("modules").join(path));
        let Some(git_dir) = users_git_dir(folder, folder, path).or_else(of_new) else {
            found.push(moved);
            continue;
        };
        let holders =
            ["for-each-ref", "--count=1", "--contains", new, "refs/remotes", UPSTREAM_REFS];
        if in_git_dir(&git_dir).args(holders).text().is_ok_and(|refs| !refs.is_empty()) {
            continue;
        }
        // This fails if we lack one of the two commits. The outer submodule is named all the same.
        let inner = in_git_dir(&git_dir).args(DIFF).args([old, new]);
        for nested in unpublished_in(&folder.join(names::path(path)), inner).unwrap_or_default() {
            found.push(Submodule { path: format!("{path}/{}", nested.path), ..nested });
        }
        found.push(moved);
    }
    Ok(found)
}

fn copy_origin(from: Git, to: Git) -> Result<()> {
    match from.args(["config", "remote.origin.url"]).text() {
        Ok(url) => to.args(["remote", "add", "--", "origin", &url]).run(),
        Err(_) => Ok(()),
    }
}
