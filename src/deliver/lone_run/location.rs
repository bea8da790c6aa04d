//! Where a loop's runs work, and where their work goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::deliver::branch::slug;
use crate::store::{self, delivery::Delivery};
use crate::sys::git::Repository;
use crate::sys::{files, owned};
use crate::tree::worktree::Worktree;

pub fn branch(name: &str) -> String {
    format!("loophook/run/{}", slug(name))
}

pub fn repository_of(root: &Path) -> Result<Repository> {
    let repository = Repository::find(root).filter(|repository| repository.holds(root));
    repository.with_context(|| {
        format!("--worktree needs a git repository, and {} is in none", root.display())
    })
}

pub const TREE: &str = "work";

/// Holds a folder for each run. With one path for all, a run would inherit the unsettled test edits
/// of the last, although its worktree is new.
pub fn folder(repository: &Repository, branch: &str) -> Result<PathBuf> {
    let key = files::sha256(repository.common_dir.join(branch).as_os_str().as_encoded_bytes());
    let folder = store::worktrees()?.join("_runs").join(&key[..12]);
    fs_err::create_dir_all(&folder)?;
    // Only we give a folder the digest of a repository and one of our branches for its name.
    owned::adopt(&folder)?;
    Ok(files::canonical(folder)?)
}

pub fn worktree(delivery: &Delivery) -> Worktree {
    Worktree { path: delivery.worktree.clone(), original: delivery.checkout.clone() }
}

/// The clean worktree in which the commit of a run's worktree is checked.
pub fn for_check(checkout: &Path, worktree: &Path) -> Worktree {
    Worktree { path: worktree.with_file_name("check"), original: checkout.into() }
}

/// Removes a run's worktree, and the folder that holds it.
pub fn remove(checkout: &Path, worktree: &Path) -> Result<()> {
    Worktree { original: checkout.into(), path: worktree.into() }.remove()?;
    for_check(checkout, worktree).remove()?;
    owned::remove(&worktree.with_file_name(""))
}
