//! Restoring the snapshots of runs that the first release ended.
//!
//! They hold files as `git add` converts them, so only the user's repository can convert one back.

use anyhow::Result;

use super::index::Index;
use crate::model::snapshots::Snapshots;
use crate::sys::git::Git;
use crate::sys::names;

/// Adds the index that such a run lacks, so that the work tree can be compared with its trees.
pub fn add_index(snapshots: &Snapshots) -> Result<()> {
    if Index::exists(&snapshots.folder) {
        return Ok(());
    }
    let mut index = snapshots.first_index(Vec::new())?;
    index.header.excludes = excludes(snapshots)?;
    // Its trees lack the files of nested repositories, so a restore would delete them as new.
    for path in index.paths.keys().filter(|path| !path.as_os_str().is_empty()) {
        if snapshots.top.join(path).join(".git").exists() {
            index.header.skip.push(names::of(path));
        }
    }
    index.write(&snapshots.folder)
}

/// A file of a tree, as it would be checked out.
pub fn converted(snapshots: &Snapshots, tree: &str, path: &str) -> Result<Vec<u8>> {
    let Snapshots { top, git_dir, folder, .. } = snapshots;
    Git::at(top)
        .env("GIT_DIR", git_dir)
        .env("GIT_WORK_TREE", top)
        .env("GIT_INDEX_FILE", folder.join("index"))
        .env("GIT_OBJECT_DIRECTORY", folder.join("objects"))
        .args(["-c", "core.fsmonitor=false", "cat-file", "--filters"])
        .arg(names::path(&format!("{tree}:{path}")))
        .bytes()
}

fn excludes(snapshots: &Snapshots) -> Result<String> {
    Ok(fs_err::read_to_string(snapshots.folder.join("excludes"))?)
}
