//! The settings under which we run git.

use std::path::Path;
use std::time::Duration;

use crate::sys::git::Git;

/// Git for our own branches and checkouts, without the settings that would get in their way.
pub fn git(folder: &Path) -> Git {
    with_our_settings(Git::at(folder))
}

pub fn with_our_settings(git: Git) -> Git {
    let settings = [
        "core.hooksPath=/dev/null",
        // A commit must be on the disk before any state names it.
        "core.fsync=committed",
        "maintenance.auto=false",
        // A large worktree is written by as many processes as there are cores.
        "checkout.workers=0",
        // We fill the submodules ourselves, from the checkout and not from the network.
        "submodule.recurse=false",
        // These are for the commits that only serve as steps of a merge, and go on no branch.
        "commit.gpgSign=false",
        "user.name=loophook",
        "user.email=loophook@localhost",
    ];
    // A checkout may have to fetch large files.
    let git = git.patience(Duration::from_mins(30)).arg("--literal-pathspecs");
    git.args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}
