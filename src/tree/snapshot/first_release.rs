//! The snapshots of runs that the first release armed.
//!
//! They hold files as `git add` converts them, so only the user's repository can take another
//! that compares with them, or convert a file back.

use anyhow::Result;

use super::Snapshots;
use crate::sys::git::Git;
use crate::sys::{files, names};

pub fn take(snapshots: &Snapshots) -> Result<String> {
    // A process that was killed here leaves it behind.
    files::if_present(fs_err::remove_file(snapshots.folder.join("index.lock")))?;
    // Exit 1 means that some paths, such as a nested repository with no commit, were left out.
    git(snapshots).args(["add", "--all", "--ignore-errors"]).accept(1).run()?;
    git(snapshots).arg("write-tree").text()
}

/// A file of a tree, as it would be checked out.
pub fn converted(snapshots: &Snapshots, tree: &str, path: &str) -> Result<Vec<u8>> {
    git(snapshots)
        .args(["cat-file", "--filters"])
        .arg(names::path(&format!("{tree}:{path}")))
        .bytes()
}

pub fn excludes(snapshots: &Snapshots) -> Result<String> {
    Ok(fs_err::read_to_string(snapshots.folder.join("excludes"))?)
}

fn git(Snapshots { top, git_dir, folder, .. }: &Snapshots) -> Git {
    let settings = [
        &format!("core.excludesFile={}", folder.join("excludes").display()),
        &format!("core.hooksPath={}", folder.join("no-hooks").display()),
        "core.fsmonitor=false",
        "core.splitIndex=false",
        "core.ignoreStat=false",
        "core.sparseCheckout=false",
        "core.safecrlf=false",
    ];
    Git::at(top)
        .env("GIT_DIR", git_dir)
        .env("GIT_WORK_TREE", top)
        .env("GIT_INDEX_FILE", folder.join("index"))
        .env("GIT_OBJECT_DIRECTORY", folder.join("objects"))
        .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}
