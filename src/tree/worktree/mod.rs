//! A git worktree in which an agent or a check works, away from the user's checkout.
//!
//! Its HEAD is detached, so it holds no branch against the user. Their hooks do not run, and every
//! step can be repeated after a crash.

mod commit;
mod furnish;
mod litter;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::sys::git::Git;
use crate::sys::{files, names, versioned};
pub use commit::{Saved, Sieve};
pub use furnish::SetUpFailed;

const VERSION: u32 = 1;

/// Git for our own commits and checkouts.
pub fn git(folder: &Path) -> Git {
    let settings = [
        "core.hooksPath=/dev/null",
        // A commit must be on the disk before any state names it.
        "core.fsync=committed",
        "maintenance.auto=false",
        "commit.gpgSign=false",
        "user.name=loophook",
        "user.email=loophook@localhost",
    ];
    // A checkout may have to fetch large files.
    let git = Git::at(folder).patience(Duration::from_mins(30));
    git.arg("--literal-pathspecs").args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}

/// The variables to set for a command in this folder. There are none outside our worktrees.
pub fn env(folder: &Path) -> Vec<(String, OsString)> {
    let top = folder.ancestors().find(|top| top.join(".git").exists());
    let record = top.map(Record::of).unwrap_or_default();
    record.env.into_iter().map(|(name, value)| (name, names::path(&value).into())).collect()
}

/// What a worktree held before any work was done. It lies in the worktree's part of `.git`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The commit that was checked out.
    base: Option<String>,
    /// The process that did so.
    maker: u32,
    /// The dependencies, and what the set-up added.
    made: BTreeSet<String>,
    /// The folders of dependencies that stay from one commit to the next.
    kept: BTreeSet<String>,
    /// The digest of each tracked file that the set-up rewrote.
    rewritten: BTreeMap<String, String>,
    env: BTreeMap<String, String>,
}

impl Record {
    fn of(top: &Path) -> Self {
        let read = |folder: PathBuf| versioned::read(&folder.join("loophook.json"), VERSION).ok();
        git_folder(top).ok().and_then(read).flatten().unwrap_or_default()
    }

    fn store(&self, top: &Path) -> Result<()> {
        versioned::write(&git_folder(top)?.join("loophook.json"), VERSION, self)
    }
}

fn git_folder(top: &Path) -> Result<PathBuf> {
    let link = names::text(&fs_err::read(top.join(".git"))?);
    let folder = link.strip_prefix("gitdir:").context("it is no worktree")?;
    Ok(top.join(names::path(folder.trim())))
}

#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// The top of the user's checkout.
    pub original: PathBuf,
}

impl Worktree {
    /// Written last, so a worktree without it is half made.
    fn seal(&self) -> PathBuf {
        self.path.with_added_extension("ready")
    }

    /// For the dependencies that lie outside the checkout.
    fn aside(&self) -> PathBuf {
        self.path.with_added_extension("aside")
    }

    pub fn is_ready(&self) -> bool {
        self.seal().exists() && self.path.join(".git").exists()
    }

    pub fn git(&self) -> Git {
        git(&self.path)
    }

    /// Checks out a commit, given by its id, afresh. Git cannot add or remove two worktrees of a
    /// repository at once.
    pub fn create(&self, commit: &str) -> Result<()> {
        self.remove()?;
        // The second `--force` takes over a record that a crash left locked.
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"];
        git(&self.original).args(add).arg(&self.path).arg(commit).run()?;
        let (base, maker) = (Some(commit.to_owned()), std::process::id());
        Record { base, maker, ..Record::default() }.store(&self.path)?;
        files::write_scratch(&self.seal(), "")
    }

    /// Like [`Self::create`], but reuses a worktree of this process. An older one may hold
    /// dependencies that the user has since replaced.
    pub fn open_at(&self, commit: &str) -> Result<()> {
        let is_ours = self.is_ready() && Record::of(&self.path).maker == std::process::id();
        if is_ours && self.switch_to(commit).is_ok() { Ok(()) } else { self.create(commit) }
    }

    /// Leaves the files of a commit and nothing else, but for packages and Cargo's cache, which
    /// are slow to come by. [`Self::furnish`] brings the rest back.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        self.git().args(["checkout", "--quiet", "--force", "--detach", commit]).run()?;
        let record = Record { base: Some(commit.to_owned()), ..Record::of(&self.path) };
        let target = self.path.join("Cargo.toml").exists().then_some("target");
        let kept = record.kept.iter().map(String::as_str).chain(target);
        let kept = kept.map(|folder| format!("--exclude=/{folder}/"));
        self.git().args(["clean", "--quiet", "-ffdx"]).args(kept).run()?;
        record.store(&self.path)
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.seal())?;
        if self.path.exists() {
            // Git refuses a half-made worktree, and one whose repository is gone.
            let remove = ["worktree", "remove", "--force", "--force"];
            let _ = git(&self.original).args(remove).arg(&self.path).run();
            files::remove(&self.path)?;
        }
        Ok(files::remove(&self.aside())?)
    }
}
