//! A faithful, private copy of a project, in which a check can run on other code.
//!
//! A project's files are of two kinds. *Sources* are what git tracks or would track, and every
//! [`Workspace::lay`] makes them right again. The rest are *dependencies* and caches, which are
//! copied once for each stop and then belong to the copy.
//!
//! A run keeps its copy from one stop to the next, so that a compiled project is built there once.

mod clock;
pub mod dependencies;
mod inventory;
mod moves;
mod place;
mod prebuilt;
mod repository;
mod scratch;
mod sources;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::listing::Tracking;
use crate::model::mix::Mix;
use crate::sys::{files, git};
pub use clock::await_next_second;
use dependencies::{Dependencies, Needs, Stock};
use prebuilt::Prebuilt;
use repository::Repository;
use scratch::Scratch;
pub use scratch::{remove_abandoned, remove_kept};
use sources::Sources;

const MEMORY_VERSION: u32 = 1;

/// What one stop tells the next about the copy.
#[derive(Serialize, Deserialize)]
struct Memory {
    version: u32,
    sources: sources::KeptSources,
    stock: Stock,
}

/// The copy is removed when this is dropped, unless it is to be [kept](Self::keep).
pub struct Workspace {
    root: PathBuf,
    sources: Sources,
    dependencies: Dependencies,
    /// The variables of the original, if that is a worktree of ours.
    inherited: Vec<(String, OsString)>,
    repositories: Vec<Repository>,
    scratch: Scratch,
    /// Only a copy that belongs to a run has one.
    keeping: Option<Keeping>,
}

struct Keeping {
    /// The file by which the next stop finds the copy.
    note: PathBuf,
    stock: Stock,
    is_wanted: bool,
}

impl Workspace {
    /// Says why the project is too large to copy, if it is, within 20 seconds.
    pub fn fits(root: &Path) -> Result<()> {
        inventory::everything(&git::top_of(root)?, Some(inventory::PATIENCE), &|| false).map(drop)
    }

    /// Copies the project, with the whole repository that it is a part of. `None` if cancelled.
    ///
    /// The first check in the copy builds the project's own code again, except as [`prebuilt`]
    /// allows for a copy with a `note`. It does not build the dependencies again.
    ///
    /// If an earlier copy was kept with this `note`, that one is brought up to date instead.
    pub fn copy(
        root: &Path,
        note: Option<&Path>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Self>> {
        // Whatever is wrong with a kept copy, a new one will do.
        if let Some(note) = note
            && let Ok(Some(kept)) = Self::reopen(root, note, cancelled)
        {
            return Ok(Some(kept));
        }
        let copy =
            || Self::fill(Scratch::outside(&git::top_of(root)?)?, None, root, note, cancelled);
        copy().with_context(|| format!("cannot make a copy of {}", root.display()))
    }

    fn reopen(root: &Path, note: &Path, cancelled: &dyn Fn() -> bool) -> Result<Option<Self>> {
        let Some((scratch, memory)) = Scratch::take_kept(note)? else { return Ok(None) };
        let memory: Memory = serde_json::from_slice(&memory)?;
        ensure!(memory.version == MEMORY_VERSION, "another release has kept the copy");
        Self::fill(scratch, Some(memory), root, Some(note), cancelled)
    }

    /// `memory` is `None` if the scratch folder is new.
    fn fill(
        scratch: Scratch,
        memory: Option<Memory>,
        root: &Path,
        note: Option<&Path>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Self>> {
        let top = git::top_of(root)?;
        let to = scratch.path().join("tree").join(scratch::plain_name(&top));
        let tracking = Tracking::of(&top)?;
        let Some(needs) = Needs::find(&tracking, root, &to, scratch.path(), cancelled)? else {
            return Ok(None);
        };
        let moves = needs.moves()?;
        let (placed, mut stock) = memory.map(|memory| (memory.sources, memory.stock)).unzip();
        let is_complete = match &mut stock {
            Some(stock) => stock.renew(&needs, &moves, cancelled)?,
            None => needs.copy(&moves, cancelled)?,
        };
        let mut sources = Sources::new(&top, &to, tracking, placed.unwrap_or_default());
        if stock.is_none() && note.is_some_and(|note| !sign_of_failure(note).exists()) {
            let prebuilt = Prebuilt::find(&needs, &moves);
            sources.prebuilt = prebuilt.sources;
            for path in prebuilt.tied {
                files::if_present(place::set_time(&to.join(path), SystemTime::now()))?;
            }
        }
        if !is_complete || !sources.refresh(&Mix::new(), &to, &moves, cancelled)? {
            return Ok(None);
        }
        let mut repositories = Vec::new();
        for (number, folder) in needs.repositories.iter().enumerate() {
            let aside = scratch.path().join(format!("git-{number}"));
            repositories.push(Repository::copy(top.join(folder), to.join(folder), aside)?);
        }
        let keeping = note.map(|note| Keeping {
            note: note.to_owned(),
            stock: stock.unwrap_or_else(|| Stock::take(&needs, &moves)),
            is_wanted: false,
        });
        let inherited = super::worktree::env(root);
        let root = moves.path(&files::canonical(root)?);
        fs_err::create_dir_all(&root)?;
        let dependencies = Dependencies::of(&needs, moves)?;
        Ok(Some(Self { root, sources, dependencies, inherited, repositories, scratch, keeping }))
    }

    /// Has the copy left to the next stop when this is dropped, if it was made with a note.
    pub fn keep(&mut self) {
        if let Some(keeping) = &mut self.keeping {
            keeping.is_wanted = true;
        }
    }

    /// Makes the copy the present tree with `mix` laid over it. That undoes the last mix, and
    /// whatever a check has done to the sources and the repositories. Build caches stay.
    pub fn lay(&mut self, mix: &Mix) -> Result<()> {
        self.sources.refresh(mix, &self.root, &self.dependencies.moves, &|| false)?;
        self.repositories.iter_mut().try_for_each(Repository::reset)
    }

    /// The sources that have changed in the original since they were last copied.
    pub fn changed_in_original(&self) -> Result<Vec<String>> {
        self.sources.changed_in_original()
    }

    /// The project's folder inside the copy.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The private folder that holds the copy, and goes with it.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Processes that carry this mark are ended if the copy is found abandoned.
    pub fn mark(&self) -> String {
        self.scratch.mark()
    }

    /// The user's folders that the copy stands in for: what was copied, the repositories that it
    /// borrows from, and their remotes on this machine.
    pub fn originals(&self) -> Vec<PathBuf> {
        let mut originals = self.dependencies.originals.clone();
        originals.extend(self.repositories.iter().flat_map(|copy| copy.originals.clone()));
        originals
    }

    /// The variables to set for a command in the copy, given those that it gets in the original.
    pub fn env(&self, original: &[(String, OsString)]) -> Vec<(String, OsString)> {
        let original = original.iter().chain(&self.inherited).cloned().collect();
        let mut env = self.dependencies.env_over(&original);
        env.extend(["PWD", "CLAUDE_PROJECT_DIR"].map(|name| (name.into(), (&self.root).into())));
        env.into_iter().collect()
    }

    /// A shell line, with the paths that lead into the original leading into the copy.
    pub fn command(&self, command: &str) -> String {
        self.dependencies.command(command)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let Some(Keeping { note, stock, is_wanted }) = self.keeping.take() else { return };
        if !is_wanted {
            let _ = std::fs::write(sign_of_failure(&note), "");
            return;
        }
        let memory = Memory { version: MEMORY_VERSION, sources: self.sources.take_memory(), stock };
        if let Ok(memory) = serde_json::to_vec(&memory) {
            // If this fails the copy is removed, and the next stop makes a new one.
            let _ = self.scratch.keep(&note, &memory);
        }
    }
}

/// This file says that a run has had to give up a copy. What was built in the original may be the
/// cause, so the run's later copies use none of that.
fn sign_of_failure(note: &Path) -> PathBuf {
    note.with_extension("failed")
}
