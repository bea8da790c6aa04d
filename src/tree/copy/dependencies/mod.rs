//! Bringing along what a project needs besides its sources, pointed at the copy.

mod cargo;
mod neighbours;
mod python;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::inventory;
use super::moves::{Moves, portable};
use super::place::{self, Job};
use crate::sys::{files, git, names};
use crate::tree::listing::{self, Kind, Listing, Tracking, Walk};

/// A larger file is no script and no build file.
const MAX_TEXT_BYTES: u64 = 64 << 20;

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

impl Dependencies {
    /// Copies what is `wanted` and no source from the repository of `root` into `to`, which stands
    /// for its top. What `to` has already stays. An environment or a build folder that lies outside
    /// the project is copied into `aside`, and a neighbour beside `to`. Both paths must be real
    /// ones. `None` if cancelled.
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
        let has = |name: &str| inside.keys().any(|path| path.ends_with(name));
        let is_python = python::MANIFESTS.into_iter().any(has);
        let targets = if has("Cargo.toml") { cargo::shared_folders(root) } else { Vec::new() };
        let linked = inside.iter().filter(|(_, stamp)| stamp.kind == Kind::Link);
        let linked = linked.map(|(path, _)| top.join(path));
        let outside =
            (targets.iter().map(|(_, folder)| folder.clone()))
                .chain(linked.filter(|link| {
                    listing::is_filled_by_tool(link, |name| link.join(name).exists())
                }))
                .chain(python::environments_installed_from(&top).filter(|_| is_python));
        let sources = Walk {
            is_known: &|path| tracking.paths.contains(path),
            ..Walk::new(&top, &tracking.excludes)
        }
        .list()?;
        let mut folders = vec![(top.clone(), to.to_owned())];
        for folder in neighbours::named_in(&top, &sources) {
            let copy = to.with_file_name(folder.file_name().unwrap_or_default());
            folders.push((files::canonical(folder)?, copy));
        }
        let mut aliases: Vec<_> = other_names(root, &top).map(|it| (it, to.to_owned())).collect();
        for folder in outside {
            let real = files::real(&folder);
            if !folders.iter().any(|(from, _)| real.starts_with(from) || from.starts_with(&real)) {
                let name = super::scratch::plain_name(&real);
                let copy = aside.join(format!("outside-{}", folders.len())).join(name);
                aliases.extend((!folder.starts_with(&top)).then(|| (folder, copy.clone())));
                folders.push((real, copy));
            }
        }
        let moves = Moves::new([folders.clone(), aliases].concat())?;

        let repositories = inside.keys().filter(|path| path.ends_with(".git"));
        let repositories = repositories.map(|path| path.with_file_name("")).collect();
        inside.retain(|path, _| !sources.contains_key(path) && wanted(path));
        if !copy((&top, to), &inside, &moves, cancelled)? {
            return Ok(None);
        }
        for (from, to) in &folders[1..] {
            // A build folder that many projects share may be too large. It is then filled anew.
            let files = inventory::everything(from, None, cancelled).ok().flatten();
            if !copy((from, to), &files.unwrap_or_default(), &moves, cancelled)? || cancelled() {
                return Ok(None);
            }
        }

        let mut env = inherited(&moves);
        env.extend(targets.iter().map(|(name, it)| ((*name).into(), moves.path(it).into())));
        env.insert("GIT_CEILING_DIRECTORIES".into(), to.with_file_name("").into());
        if is_python {
            python::redirect_imports(&top, to, aside, &mut env)?;
        }
        let originals = folders.into_iter().map(|(from, _)| from).collect();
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
        let moved = self.moves.text(command.as_bytes());
        let moved = moved.map_or(command.into(), |it| String::from_utf8_lossy(&it).into_owned());
        cargo::with_own_target(&moved, &portable(&self.aside))
    }
}

/// How the user may know `top`, if they reach it through a link.
fn other_names(root: &Path, top: &Path) -> impl Iterator<Item = PathBuf> {
    let known = ["PWD", "CLAUDE_PROJECT_DIR"].into_iter().filter_map(std::env::var_os);
    let known = known.map(PathBuf::from).chain([root.to_owned()]);
    let folders = known.flat_map(|path| path.ancestors().map(Path::to_owned).collect::<Vec<_>>());
    folders.filter(move |it| it.is_absolute() && files::canonical(it).is_ok_and(|real| real == top))
}

fn moved(moves: &Moves, value: &OsString) -> Option<OsString> {
    Some(names::path(&names::text(&moves.text(value.as_encoded_bytes())?)).into())
}

fn inherited(moves: &Moves) -> BTreeMap<String, OsString> {
    let variable = |(name, value): (OsString, OsString)| {
        let name = name.into_string().ok().filter(|name| !name.starts_with("LOOPHOOK_"))?;
        Some((name, moved(moves, &value)?))
    };
    std::env::vars_os().filter_map(variable).collect()
}

fn copy(
    (from, to): (&Path, &Path),
    files: &Listing,
    moves: &Moves,
    cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    fs_err::create_dir_all(to)?;
    let is_empty = fs_err::read_dir(to)?.next().is_none();
    let now = SystemTime::now();
    let (mut jobs, mut folders) = (Vec::new(), std::collections::BTreeSet::new());
    for (path, stamp) in files.iter().filter(|(path, _)| !path.ends_with(".git")) {
        if stamp.kind == Kind::Folder {
            folders.insert(path.as_os_str());
        } else if is_empty || to.join(path).symlink_metadata().is_err() {
            folders.extend(path.parent().map(Path::as_os_str));
            jobs.push(Job { path, kind: stamp.kind, time: stamp.modified.min(now) });
        }
    }
    for folder in folders {
        fs_err::create_dir_all(to.join(folder))?;
    }
    if !place::all((from, to), &mut jobs, moves, cancelled)? {
        return Ok(false);
    }
    let builds = files.keys().filter(|path| is_build_record(path));
    let builds: Vec<_> = builds.filter_map(|path| path.parent()).collect();
    for job in jobs.iter().filter(|job| job.kind == Kind::File) {
        let may_point_back = python::may_point_back(from, job.path)
            || job.path.parent().is_some_and(|folder| folder.ends_with("node_modules/.bin"))
            || builds.iter().any(|folder| job.path.starts_with(folder));
        if may_point_back && files[job.path].len <= MAX_TEXT_BYTES {
            repoint(&to.join(job.path), job.time, moves)?;
        }
    }
    Ok(true)
}

/// What CMake, meson and `configure` leave at the top of a build folder.
fn is_build_record(path: &Path) -> bool {
    ["CMakeCache.txt", "meson-private", "config.status"].iter().any(|name| path.ends_with(name))
}

fn repoint(file: &Path, time: SystemTime, moves: &Moves) -> Result<()> {
    let text = std::fs::read(file).ok().filter(|content| !content.contains(&0));
    text.and_then(|text| moves.text(&text)).map_or(Ok(()), |text| place::write(file, &text, time))
}
