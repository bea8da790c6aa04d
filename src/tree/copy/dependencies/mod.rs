//! Bringing along what a project needs besides its sources, pointed at the copy.

mod cargo;
mod needs;
mod neighbours;
mod node;
mod python;
mod stock;
mod transfer;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::moves::{Moves, portable};
use crate::sys::names;
use crate::tree::listing::{Listing, Tracking};
pub(super) use needs::Needs;
pub(super) use stock::Stock;

pub struct Dependencies {
    /// What to set for a command that runs in the copy.
    pub env: BTreeMap<String, OsString>,
    pub(super) moves: Moves,
    /// The folders that were copied.
    pub(super) originals: Vec<PathBuf>,
    aside: PathBuf,
}

impl Dependencies {
    /// Copies what is `wanted` and no source from the repository of `root` into a worktree. What
    /// that has already stays. [`Needs::find`] explains the paths. `None` if cancelled.
    pub fn bring(
        tracking: &Tracking,
        root: &Path,
        to: &Path,
        aside: &Path,
        wanted: &dyn Fn(&Path) -> bool,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Self>> {
        let Some(mut needs) = Needs::find(tracking, root, to, aside, cancelled)? else {
            return Ok(None);
        };
        needs.project.files.retain(|path, _| wanted(path));
        needs.drop_installed_packages();
        let moves = needs.moves()?;
        if !needs.copy(&moves, cancelled)? {
            return Ok(None);
        }
        Self::of(&needs, moves).map(Some)
    }

    /// For needs that have been copied.
    pub(super) fn of(needs: &Needs, moves: Moves) -> Result<Self> {
        let (top, to) = (&needs.project.from, &needs.project.to);
        let mut env = inherited(&moves);
        for build in &needs.cargo_folders {
            env.insert(build.variable.into(), moves.path(&build.folder).into());
        }
        env.insert("GIT_CEILING_DIRECTORIES".into(), to.with_file_name("").into());
        if needs.is_python {
            python::redirect_imports(top, to, &needs.aside, &mut env)?;
        }
        let originals = needs.transfers().map(|folder| folder.from.clone()).collect();
        Ok(Self { env, moves, originals, aside: needs.aside.clone() })
    }

    /// The variables for a copy of a folder that has `outer` as its own, and may be a copy itself.
    pub fn env_over(&self, outer: &BTreeMap<String, OsString>) -> BTreeMap<String, OsString> {
        let mut env = self.env.clone();
        for (name, value) in outer {
            let moved = moved(&self.moves, value).unwrap_or_else(|| value.clone());
            let value = match env.remove(name) {
                Some(own) if name == python::ORIGINALS => [own, value.clone()].join("\n".as_ref()),
                Some(own) if name.starts_with("CARGO_") || name.starts_with("GIT_") => own,
                Some(own) if name == "PYTHONPATH" && !outer.contains_key(python::ORIGINALS) => {
                    python::with_redirection(&own, moved)
                }
                _ => moved,
            };
            env.insert(name.clone(), value);
        }
        env
    }

    /// A shell line, with the paths that lead into an original leading into its copy.
    pub fn command(&self, command: &str) -> String {
        let moved = match self.moves.text(command.as_bytes()) {
            Some(moved) => String::from_utf8_lossy(&moved).into_owned(),
            None => command.to_owned(),
        };
        cargo::with_own_target(&moved, &portable(&self.aside))
    }
}

/// The folders outside a project from which it takes code: its neighbours, and Node's packages.
pub fn named_outside(top: &Path, sources: &Listing) -> impl Iterator<Item = PathBuf> {
    neighbours::named_in(top, sources).into_iter().chain(node::folders_above(top))
}

/// The value with its paths re-pointed, if it has any into an original.
fn moved(moves: &Moves, value: &OsString) -> Option<OsString> {
    Some(names::path(&names::text(&moves.text(value.as_encoded_bytes())?)).into())
}

/// Those of our own variables that must change for a command in the copy.
fn inherited(moves: &Moves) -> BTreeMap<String, OsString> {
    let variable = |(name, value): (OsString, OsString)| {
        let name = name.into_string().ok().filter(|name| !name.starts_with("LOOPHOOK_"))?;
        Some((name, moved(moves, &value)?))
    };
    std::env::vars_os().filter_map(variable).collect()
}
