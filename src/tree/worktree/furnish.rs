//! Giving a worktree what git does not hold: the set-up's work, and the checkout's dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};

use super::checkout::{Worktree, upward};
use super::record::WorktreeNotes;
use crate::syntax::text;
use crate::sys::process::{self, Exit, Tree};
use crate::sys::{files, names};
use crate::tree::copy::dependencies::Dependencies;
use crate::tree::listing::Tracking;

const SETUP_TIME: Duration = Duration::from_mins(30);

#[derive(Debug, thiserror::Error)]
#[error("the set-up command `{command}` {how}: {said}")]
pub struct SetUpFailed {
    command: String,
    how: String,
    said: String,
}

/// How a worktree differs from its commit.
#[derive(Default)]
struct Extras {
    /// Ignored or not. A folder of packages is one entry.
    untracked: BTreeSet<String>,
    modified: Vec<String>,
}

impl Worktree {
    /// Runs the set-up, then copies the checkout's dependencies, but for those that the set-up has
    /// made itself. Gives the reason if they cannot be copied: not every project needs them.
    pub fn furnish(&self, setup: Option<&str>) -> Result<Option<String>> {
        let mut record = WorktreeNotes::of(&self.path);
        let mut present: BTreeSet<_> = record.packages.keys().cloned().collect();
        if let Some(command) = setup {
            // A `pip install` must not reach the environment that the user has activated.
            let active = self.active_environments();
            let brought = self.bring(&self.original, &|path| {
                active.iter().any(|folder| path.starts_with(folder))
            });
            self.set_up(command, brought.ok().as_ref())?;
            present = self.extras()?.untracked;
        }
        let is_missing = |path: &Path| !upward(&names::of(path)).any(|part| present.contains(part));
        let brought = self.bring(&self.original, &is_missing);
        if process::interrupted() {
            bail!("the set-up was interrupted");
        }

        let Extras { untracked, modified } = self.extras()?;
        for folder in untracked.difference(&present).filter(|path| self.is_filled_by_tool(path)) {
            record.packages.insert(folder.clone(), self.digest_of_packages(folder));
        }
        record.made = untracked;
        let with_digest = |path: String| Some((path.clone(), self.digest(&path)?));
        record.rewritten = modified.into_iter().filter_map(with_digest).collect();
        // Without its `.git`, the worktree must not be taken for a part of a repository above it.
        record.env = [("GIT_CEILING_DIRECTORIES".into(), names::of(&self.parent()))].into();
        for (name, value) in brought.iter().flat_map(|dependencies| &dependencies.env) {
            record.env.insert(name.clone(), names::text(value.as_encoded_bytes()));
        }
        record.store(&self.git_dir()?)?;
        Ok(brought.err().map(|error| format!("{error:#}")))
    }

    /// When the last dependency was in place, by the clock of the file system.
    pub fn furnished_at(&self) -> Result<SystemTime> {
        Ok(fs_err::metadata(WorktreeNotes::file(&self.git_dir()?))?.modified()?)
    }

    /// The Python environments in the checkout that are on the PATH.
    fn active_environments(&self) -> Vec<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path)
            .filter_map(|bin| files::canonical(bin).ok())
            .filter(|bin| bin.with_file_name("pyvenv.cfg").exists())
            .filter_map(|bin| Some(bin.parent()?.strip_prefix(&self.original).ok()?.to_owned()))
            .collect()
    }

    /// Copies the folders of packages from another worktree of the same project.
    pub fn borrow_packages(&self, lender: &Self) -> Result<()> {
        let mut folders = lender.extras()?.untracked;
        folders.retain(|folder| lender.is_filled_by_tool(folder));
        if folders.is_empty() {
            return Ok(());
        }
        let is_package = |path: &Path| upward(&names::of(path)).any(|part| folders.contains(part));
        self.bring(&lender.path, &is_package)?;
        let mut record = WorktreeNotes::of(&self.path);
        for folder in &folders {
            record.packages.insert(folder.clone(), self.digest_of_packages(folder));
        }
        record.store(&self.git_dir()?)
    }

    fn bring(&self, from: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<Dependencies> {
        fs_err::create_dir_all(self.aside())?;
        let [from, to, aside] = [from, &self.path, &self.aside()].map(files::canonical);
        let (from, to, aside) = (from?, to?, aside?);
        // The state folder, with this worktree in it, may lie in the checkout.
        let own = to.strip_prefix(&from).ok().and_then(|path| path.iter().next());
        let is_of_claude =
            |path: &Path| path.ancestors().any(|up| up.ends_with(".claude/worktrees"));
        let wanted = |path: &Path| path.iter().next() != own && !is_of_claude(path) && wanted(path);
        let tracking = Tracking::of(&from)?;
        match Dependencies::bring(&tracking, &from, &to, &aside, &wanted, &process::interrupted)? {
            Some(dependencies) => Ok(dependencies),
            None => bail!("the copy was interrupted"),
        }
    }

    fn set_up(&self, command: &str, dependencies: Option<&Dependencies>) -> Result<()> {
        let mut bash = process::bash(command, &self.path);
        bash.envs(dependencies.iter().flat_map(|brought| &brought.env))
            .env("LOOPHOOK_REPO", &self.original);
        let mut tail = Vec::new();
        let keep_tail = |chunk: &[u8]| {
            tail.extend_from_slice(chunk);
            tail.drain(..tail.len().saturating_sub(1500));
        };
        let how = match Tree::spawn(bash)?.wait(SETUP_TIME, keep_tail, || false)? {
            Exit::Code(0) => return Ok(()),
            Exit::Code(code) => format!("exited with {code}"),
            Exit::TimedOut | Exit::Cancelled => "did not finish".to_owned(),
        };
        let said = text::plain(&String::from_utf8_lossy(&tail)).trim().to_owned();
        bail!(SetUpFailed { command: command.to_owned(), how, said })
    }

    fn extras(&self) -> Result<Extras> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let mut extras = Extras::default();
        for entry in self.git()?.args(status).arg("--ignored=matching").fields()? {
            match entry.split_at_checked(3) {
                Some(("?? " | "!! ", path)) => {
                    let whole = upward(path).filter(|part| self.is_filled_by_tool(part)).last();
                    let whole = whole.unwrap_or(path.trim_end_matches('/'));
                    extras.untracked.insert(whole.to_owned());
                }
                Some((_, path)) => extras.modified.push(path.to_owned()),
                None => {}
            }
        }
        Ok(extras)
    }
}
