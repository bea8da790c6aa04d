//! Finding what a project needs besides its sources, and where each part goes in a copy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::transfer::Transfer;
use super::{cargo, neighbours, node, python};
use crate::sys::{files, git};
use crate::tree::copy::inventory;
use crate::tree::copy::moves::Moves;
use crate::tree::copy::scratch::plain_name;
use crate::tree::listing::{self, Kind, Listing, Tracking, Walk};

pub struct Needs {
    /// The repository, without its sources.
    pub project: Transfer,
    /// Neighbours, and environments and build folders outside the project.
    outside: Vec<Transfer>,
    /// The `node_modules` above the project, nearest first. All go into the copy's own.
    above: Vec<Transfer>,
    /// Other paths that lead to those folders through a link, each with its copy.
    aliases: Vec<(PathBuf, PathBuf)>,
    pub sources: Listing,
    /// The folders that have a `.git`, from the top.
    pub repositories: Vec<PathBuf>,
    pub cargo_folders: Vec<cargo::BuildFolder>,
    pub is_python: bool,
    pub aside: PathBuf,
}

impl Needs {
    /// Lists the repository of `root`, for which `to` will stand. An environment or a build folder
    /// that lies outside the project goes into `aside`, and a neighbour beside `to`. Packages that
    /// Node finds above the project join its own. Both paths must be real ones. `None` if cancelled.
    pub fn find(
        tracking: &Tracking,
        root: &Path,
        to: &Path,
        aside: &Path,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Self>> {
        let top = git::top_of(root)?;
        let Some(mut inside) = inventory::everything(&top, None, cancelled)? else {
            return Ok(None);
        };
        let is_known = &|path: &Path| tracking.paths.contains(path);
        let sources = Walk { is_known, ..Walk::new(&top, &tracking.excludes) }.list()?;
        let has = |name: &str| inside.keys().any(|path| path.ends_with(name));
        let is_python = python::MANIFESTS.into_iter().any(has);
        let is_node = has("package.json");
        let cargo_folders =
            if has("Cargo.toml") { cargo::shared_folders(root) } else { Vec::new() };
        let mut outside: Vec<_> = cargo_folders.iter().map(|build| build.folder.clone()).collect();
        outside.extend(linked_tool_folders(&top, &inside));
        if is_python {
            outside.extend(python::environments_installed_from(&top));
        }
        let repositories = inside.keys().filter(|path| path.ends_with(".git"));
        let repositories = repositories.map(|path| path.with_file_name("")).collect();
        inside.retain(|path, _| !sources.contains_key(path));

        let aliases = other_names(root, &top).into_iter().map(|name| (name, to.to_owned()));
        let mut needs = Self {
            project: Transfer { from: top.clone(), to: to.to_owned(), files: inside },
            outside: Vec::new(),
            above: Vec::new(),
            aliases: aliases.collect(),
            sources,
            repositories,
            cargo_folders,
            is_python,
            aside: aside.to_owned(),
        };
        for folder in neighbours::named_in(&top, &needs.sources) {
            let copy = to.with_file_name(folder.file_name().unwrap_or_default());
            needs.outside.push(listed(files::canonical(folder)?, copy, cancelled));
        }
        for folder in outside {
            needs.add_outside(folder, cancelled);
        }
        if is_node && !to.join(node::PACKAGES).is_symlink() {
            for folder in node::folders_above(&top) {
                needs.add_above(folder, cancelled);
            }
        }
        Ok(if cancelled() { None } else { Some(needs) })
    }

    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        [&self.project].into_iter().chain(&self.outside).chain(&self.above)
    }

    pub fn moves(&self) -> Result<Moves> {
        let folders = self.transfers().map(|folder| (folder.from.clone(), folder.to.clone()));
        Moves::new(folders.chain(self.aliases.iter().cloned()).collect())
    }

    /// Copies the files that the destination lacks. False if cancelled.
    pub fn copy(&self, moves: &Moves, cancelled: &dyn Fn() -> bool) -> Result<bool> {
        for transfer in self.transfers() {
            if !transfer.run(moves, cancelled)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Drops the packages from above that the destination has installed for itself.
    pub fn drop_installed_packages(&mut self) {
        for folder in &mut self.above {
            node::drop_hidden(&mut folder.files, std::slice::from_ref(&folder.to));
        }
    }

    /// Adds a folder, unless it overlaps one that is copied already.
    fn add_outside(&mut self, folder: PathBuf, cancelled: &dyn Fn() -> bool) {
        let real = files::real(&folder);
        let overlaps =
            |other: &Transfer| real.starts_with(&other.from) || other.from.starts_with(&real);
        if self.transfers().any(overlaps) {
            return;
        }
        let place = self.aside.join(format!("outside-{}", self.outside.len() + 1));
        let to = place.join(plain_name(&real));
        if !folder.starts_with(&self.project.from) {
            self.aliases.push((folder, to.clone()));
        }
        self.outside.push(listed(real, to, cancelled));
    }

    fn add_above(&mut self, folder: PathBuf, cancelled: &dyn Fn() -> bool) {
        let (real, to) = (files::real(&folder), self.project.to.join(node::PACKAGES));
        // The project may itself be an installed package, which must not be copied into itself.
        if self.project.from.starts_with(&real) {
            return;
        }
        let mut nearer = vec![self.project.from.join(node::PACKAGES)];
        nearer.extend(self.above.iter().map(|folder| folder.from.clone()));
        self.aliases.push((folder, to.clone()));
        let mut packages = listed(real, to, cancelled);
        node::drop_hidden(&mut packages.files, &nearer);
        self.above.push(packages);
    }
}

/// A build folder that many projects share may be too large to list. It is then filled anew.
fn listed(from: PathBuf, to: PathBuf, cancelled: &dyn Fn() -> bool) -> Transfer {
    let files = inventory::everything(&from, None, cancelled).ok().flatten().unwrap_or_default();
    Transfer { from, to, files }
}

/// The links in the project that lead to a folder which a tool fills, such as a shared `target`.
fn linked_tool_folders(top: &Path, inside: &Listing) -> Vec<PathBuf> {
    let links = inside.iter().filter(|(_, stamp)| stamp.kind == Kind::Link);
    let mut links: Vec<_> = links.map(|(path, _)| top.join(path)).collect();
    links.retain(|link| listing::is_filled_by_tool(link, |name| link.join(name).exists()));
    // Their copies are numbered, and must get the same numbers at the next stop.
    links.sort();
    links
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
