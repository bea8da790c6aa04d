//! Bringing along what a project needs besides its sources, pointed at the copy.

mod cargo;
mod neighbours;
mod node;
mod python;
mod transfer;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::inventory;
use super::moves::{Moves, portable};
use super::scratch::plain_name;
use crate::sys::{files, git, names};
use crate::tree::listing::{self, Kind, Listing, Tracking, Walk};
use transfer::Transfer;

pub struct Dependencies {
    /// What to set for a command that runs in the copy.
    pub env: BTreeMap<String, OsString>,
    pub(super) moves: Moves,
    /// The folders that have a `.git`, from the top.
    pub(super) repositories: Vec<PathBuf>,
    /// The folders that were copied.
    pub(super) originals: Vec<PathBuf>,
    aside: PathBuf,
}

/// Which folders are copied, and where to.
struct Layout {
    project: Transfer,
    /// Neighbours, and environments and build folders outside the project.
    outside: Vec<Transfer>,
    /// The `node_modules` above the project, nearest first. All go into the copy's own.
    above: Vec<Transfer>,
    /// Other paths that lead to those folders through a link.
    aliases: Vec<Transfer>,
}

impl Dependencies {
    /// Copies what is `wanted` and no source from the repository of `root` into `to`, which stands
    /// for its top. What `to` has already stays. An environment or a build folder that lies outside
    /// the project is copied into `aside`, and a neighbour beside `to`. Packages that Node finds
    /// above the project join its own. Both paths must be real ones. `None` if cancelled.
    pub fn bring(
        tracking: &Tracking,
        root: &Path,
        to: &Path,
        aside: &Path,
        wanted: &dyn Fn(&Path) -> bool,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Self>> {
        let top = git::top_of(root)?;
        let Some(mut inside) = inventory::everything(&top, None, cancelled)? else {
            return Ok(None);
        };
        let sources = Walk {
            is_known: &|path| tracking.paths.contains(path),
            ..Walk::new(&top, &tracking.excludes)
        }
        .list()?;
        let has = |name: &str| inside.keys().any(|path| path.ends_with(name));
        let is_python = python::MANIFESTS.into_iter().any(has);
        let builds = if has("Cargo.toml") { cargo::shared_folders(root) } else { Vec::new() };

        let mut layout = Layout::new(root, &top, to);
        for folder in neighbours::named_in(&top, &sources) {
            let copy = to.with_file_name(folder.file_name().unwrap_or_default());
            layout.outside.push(Transfer { from: files::canonical(folder)?, to: copy });
        }
        let mut outside: Vec<_> = builds.iter().map(|build| build.folder.clone()).collect();
        outside.extend(linked_tool_folders(&top, &inside));
        if is_python {
            outside.extend(python::environments_installed_from(&top));
        }
        for folder in outside {
            layout.add_outside(folder, aside);
        }
        if has("package.json") && !to.join(node::PACKAGES).is_symlink() {
            node::folders_above(&top).into_iter().for_each(|folder| layout.add_above(folder));
        }
        let moves = layout.moves()?;

        let repositories = inside.keys().filter(|path| path.ends_with(".git"));
        let repositories = repositories.map(|path| path.with_file_name("")).collect();
        inside.retain(|path, _| !sources.contains_key(path) && wanted(path));
        if !layout.copy(&inside, &moves, cancelled)? {
            return Ok(None);
        }

        let mut env = inherited(&moves);
        for build in builds {
            env.insert(build.variable.into(), moves.path(&build.folder).into());
        }
        env.insert("GIT_CEILING_DIRECTORIES".into(), to.with_file_name("").into());
        if is_python {
            python::redirect_imports(&top, to, aside, &mut env)?;
        }
        let originals = layout.copied().map(|folder| folder.from.clone()).collect();
        Ok(Some(Self { env, moves, repositories, originals, aside: aside.to_owned() }))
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

impl Layout {
    fn new(root: &Path, top: &Path, to: &Path) -> Self {
        let to_copy = |from| Transfer { from, to: to.to_owned() };
        Self {
            project: to_copy(top.to_owned()),
            outside: Vec::new(),
            above: Vec::new(),
            aliases: other_names(root, top).into_iter().map(to_copy).collect(),
        }
    }

    fn copied(&self) -> impl Iterator<Item = &Transfer> {
        [&self.project].into_iter().chain(&self.outside).chain(&self.above)
    }

    /// Adds a folder, unless it overlaps one that is copied already.
    fn add_outside(&mut self, folder: PathBuf, aside: &Path) {
        let real = files::real(&folder);
        if self.copied().any(|other| real.starts_with(&other.from) || other.from.starts_with(&real))
        {
            return;
        }
        let to = aside.join(format!("outside-{}", self.outside.len() + 1)).join(plain_name(&real));
        if !folder.starts_with(&self.project.from) {
            self.aliases.push(Transfer { from: folder, to: to.clone() });
        }
        self.outside.push(Transfer { from: real, to });
    }

    fn add_above(&mut self, folder: PathBuf) {
        let (real, to) = (files::real(&folder), self.project.to.join(node::PACKAGES));
        // The project may itself be an installed package, which must not be copied into itself.
        if !self.project.from.starts_with(&real) {
            self.aliases.push(Transfer { from: folder, to: to.clone() });
            self.above.push(Transfer { from: real, to });
        }
    }

    fn moves(&self) -> Result<Moves> {
        let folders = self.copied().chain(&self.aliases).cloned();
        Moves::new(folders.map(|Transfer { from, to }| (from, to)).collect())
    }

    /// Copies these files of the project, and all the other folders. False if cancelled.
    fn copy(&self, inside: &Listing, moves: &Moves, cancelled: &dyn Fn() -> bool) -> Result<bool> {
        // A build folder that many projects share may be too large to list. It is then filled anew.
        let list = |folder: &Transfer| {
            inventory::everything(&folder.from, None, cancelled).ok().flatten().unwrap_or_default()
        };
        if !self.project.run(inside, moves, cancelled)? {
            return Ok(false);
        }
        for folder in &self.outside {
            if !folder.run(&list(folder), moves, cancelled)? {
                return Ok(false);
            }
        }
        for folder in &self.above {
            let mut files = list(folder);
            let nearer = [self.project.from.join(node::PACKAGES), folder.to.clone()];
            node::drop_hidden(&mut files, &nearer);
            if !folder.run(&files, moves, cancelled)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The links in the project that lead to a folder which a tool fills, such as a shared `target`.
fn linked_tool_folders(top: &Path, inside: &Listing) -> Vec<PathBuf> {
    let links = inside.iter().filter(|(_, stamp)| stamp.kind == Kind::Link);
    let links = links.map(|(path, _)| top.join(path));
    links.filter(|link| listing::is_filled_by_tool(link, |name| link.join(name).exists())).collect()
}

/// The paths by which the user may know `top`, if they reach it through a link.
fn other_names(root: &Path, top: &Path) -> Vec<PathBuf> {
    let known = ["PWD", "CLAUDE_PROJECT_DIR"].into_iter().filter_map(std::env::var_os);
    let mut names = Vec::new();
    for path in known.map(PathBuf::from).chain([root.to_owned()]) {
        let folders = path.ancestors().filter(|folder| folder.is_absolute());
        names.extend(folders.filter(|folder| files::real(folder) == top).map(Path::to_owned));
    }
    names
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
