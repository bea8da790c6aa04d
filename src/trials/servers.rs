//! The running servers that hold other code than a trial's copy.

use std::path::{Path, PathBuf};

use crate::sys::files;
use crate::sys::git::Repository;
use crate::sys::servers::{self, Server};

/// Those of the project, and those of the main checkout if the project is a worktree of that.
pub fn of_project(root: &Path) -> Vec<Server> {
    let checkouts: Vec<_> = [files::resolve(root)].into_iter().chain(main_checkout(root)).collect();
    servers::started_in(&checkouts)
}

/// Whether the check in a worktree may have been answered by the main checkout's code.
pub fn may_answer_for_worktree(root: &Path) -> bool {
    let Some(checkout) = main_checkout(root) else { return false };
    let own = files::resolve(root);
    servers::started_in(&[checkout]).iter().any(|server| !server.folder.starts_with(&own))
}

fn main_checkout(root: &Path) -> Option<PathBuf> {
    // Only a linked worktree or a submodule has a file there, so most stops need not ask git.
    let link = root.ancestors().map(|folder| folder.join(".git")).find(|link| link.exists())?;
    if !link.is_file() {
        return None;
    }
    let common_dir = Repository::find(root)?.common_dir;
    let top = common_dir.parent()?;
    common_dir.ends_with(".git").then(|| files::resolve(top))
}
