//! A faithful, private copy of a project, in which a check can run on other code.
//!
//! A project's files are of two kinds. *Sources* are what git tracks or would track, and every
//! [`Workspace::lay`] makes them right again. The rest are *dependencies* and caches, which are
//! copied once and then belong to the copy.

mod clock;
pub mod dependencies;
mod inventory;
mod moves;
mod place;
mod repository;
mod scratch;
mod sources;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::listing::Tracking;
use crate::model::mix::Mix;
use crate::sys::{files, git};
pub use clock::await_next_second;
use dependencies::Dependencies;
use repository::Repository;
use scratch::Scratch;
pub use scratch::remove_abandoned;
use sources::Sources;

/// The copy is removed when this is dropped.
pub struct Workspace {
    root: PathBuf,
    sources: Sources,
    dependencies: Dependencies,
    /// The variables of the original, if that is a worktree of ours.
    inherited: Vec<(String, OsString)>,
    repositories: Vec<Repository>,
    scratch: Scratch,
}

impl Workspace {
    /// Says why the project is too large to copy, if it is, within 20 seconds.
    pub fn fits(root: &Path) -> Result<()> {
        inventory::everything(&git::top_of(root)?, Some(inventory::PATIENCE), &|| false).map(drop)
    }

    /// Copies the project, with the whole repository that it is a part of. `None` if cancelled.
    ///
    /// The first check in the copy builds the project's own code again, since what was built in
    /// the original may have that path compiled in. It does not build the dependencies again.
    pub fn copy(root: &Path, cancelled: &dyn Fn() -> bool) -> Result<Option<Self>> {
        let copy = || {
            let top = git::top_of(root)?;
            let scratch = Scratch::outside(&top)?;
            let to = scratch.path().join("tree").join(scratch::plain_name(&top));
            let tracking = Tracking::of(&top)?;
            let dependencies =
                Dependencies::bring(&tracking, root, &to, scratch.path(), &|_| true, cancelled)?;
            let Some(dependencies) = dependencies else { return Ok(None) };
            let mut sources = Sources::new(&top, &to, tracking);
            if !sources.refresh(&Mix::new(), &to, &dependencies.moves, cancelled)? {
                return Ok(None);
            }
            let mut repositories = Vec::new();
            for (number, folder) in dependencies.repositories.iter().enumerate() {
                let aside = scratch.path().join(format!("git-{number}"));
                repositories.push(Repository::copy(top.join(folder), to.join(folder), aside)?);
            }
            let inherited = super::worktree::env(root);
            let root = dependencies.moves.path(&files::canonical(root)?);
            fs_err::create_dir_all(&root)?;
            anyhow::Ok(Some(Self { root, sources, dependencies, inherited, repositories, scratch }))
        };
        copy().with_context(|| format!("cannot make a copy of {}", root.display()))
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
