//! A project's sources: the files that git tracks or would track, but for what tools fill.
//!
//! This runs at every stop, so it reads each folder once and starts no process.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::sys::git::Git;
use crate::sys::names;

const MAX_FILES: usize = 1_000_000;

/// Folders that tools fill, which a project without a `.gitignore` still has.
const CACHES: [&str; 7] = [
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    "CMakeFiles",
];

/// By the path from the listed folder.
pub type Listing = HashMap<PathBuf, Stamp>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Folder,
    File,
    Link,
}

/// Enough about a file to tell later whether it has been touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub kind: Kind,
    pub len: u64,
    pub mode: u32,
    pub modified: SystemTime,
    /// When the file was last touched in any way, which on Unix no program can set.
    pub changed: SystemTime,
}

impl Stamp {
    const FOLDER: Self = {
        let never = SystemTime::UNIX_EPOCH;
        Self { kind: Kind::Folder, len: 0, mode: 0, modified: never, changed: never }
    };

    /// `None` for a socket, a pipe or a device.
    pub fn of(file: &Metadata) -> Option<Self> {
        let kind = match file.file_type() {
            kind if kind.is_dir() => return Some(Self::FOLDER),
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_file() => Kind::File,
            _ => return None,
        };
        let modified = file.modified().ok()?;
        #[cfg(unix)]
        let (mode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let since =
                std::time::Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            (file.mode() & 0o777, SystemTime::UNIX_EPOCH + since)
        };
        #[cfg(not(unix))]
        let (mode, changed) = (0o644, modified);
        Some(Self { kind, len: file.len(), mode, modified, changed })
    }

    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&path.symlink_metadata().ok()?)
    }
}

/// What git knows of a folder besides its `.gitignore` files.
#[derive(Default)]
pub struct Tracking {
    /// The tracked files, and the folders above them.
    pub paths: HashSet<PathBuf>,
    /// The ignore rules of the user and of the repository.
    pub excludes: String,
}

impl Tracking {
    /// `top` need be no repository.
    pub fn of(top: &Path) -> Result<Self> {
        let ask =
            |question: &[&str]| Git::at(top).args(question).path().ok().map(|it| top.join(it));
        let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = config.or_else(|| Some(std::env::home_dir()?.join(".config")));
        let mut files = vec![
            ask(&["config", "--path", "core.excludesFile"])
                .or(config.map(|it| it.join("git/ignore"))),
        ];
        let mut paths = HashSet::new();
        if top.join(".git").exists()
            && let Some(own) = ask(&["rev-parse", "--git-path", "info/exclude"])
        {
            files.push(Some(own));
            for name in Git::at(top).args(["ls-files", "-z", "--recurse-submodules"]).fields()? {
                let path = names::path(&name);
                let _ = path.ancestors().all(|folder| paths.insert(folder.to_owned()));
            }
        }
        let excludes = files.into_iter().flatten().map(|file| rules_in(&file) + "\n");
        Ok(Self { paths, excludes: format!("/target/\n{}", excludes.collect::<String>()) })
    }
}

/// One look at a project's sources. Nothing is listed that lies behind a link.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub top: &'a Path,
    pub excludes: &'a str,
    /// Such a path is a source whatever ignores it. The folders above it must be known too.
    pub is_known: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Such a path is none, even if it is known.
    pub skip: &'a [PathBuf],
    /// Whether an unknown folder that is a repository of its own counts. A worktree never does.
    pub enters_repositories: bool,
}

/// The ignore files that apply in a folder, the nearest last, each with its own folder.
type Rules = Vec<Arc<(PathBuf, Gitignore)>>;

struct Folder {
    path: PathBuf,
    /// `None` where everything is ignored.
    rules: Option<Rules>,
}

#[derive(Default)]
struct Contents {
    /// The folder itself, and its files.
    files: Vec<(PathBuf, Stamp)>,
    /// Those in it that are yet to be read.
    folders: Vec<Folder>,
}

impl<'a> Walk<'a> {
    pub fn new(top: &'a Path, excludes: &'a str) -> Self {
        Self { top, excludes, is_known: &|_| false, skip: &[], enters_repositories: true }
    }

    pub fn list(&self) -> Result<Listing> {
        fs_err::read_dir(self.top)?;
        let rules = vec![Arc::new((PathBuf::new(), compile(self.excludes)))];
        let mut level = vec![Folder { path: PathBuf::new(), rules: Some(rules) }];
        let mut found = Vec::new();
        while !level.is_empty() {
            let read = super::in_parallel(&level, |folder| self.read(folder).unwrap_or_default());
            level.clear();
            for Contents { files, folders } in read {
                found.extend(files);
                level.extend(folders);
            }
            ensure!(
                found.len() <= MAX_FILES,
                "{} holds more than {MAX_FILES} files that are not ignored; add some to .gitignore",
                self.top.display()
            );
        }
        Ok(found.into_iter().collect())
    }

    fn read(&self, folder: &Folder) -> Option<Contents> {
        let place = self.top.join(&folder.path);
        let entries = std::fs::read_dir(&place).ok()?.flatten();
        let entries: Vec<_> = entries.map(|entry| (entry.file_name(), entry)).collect();
        let has = |name: &str| entries.iter().any(|(there, _)| there == name);
        let is_top = folder.path.as_os_str().is_empty();
        let is_known = is_top || (self.is_known)(&folder.path);
        let is_repository = !is_top && has(".git");
        let is_foreign =
            is_repository && !is_known && (!self.enters_repositories || is_worktree(&place));
        let is_filled = !is_top && is_filled_by_tool(&folder.path, has);
        let mut rules = folder.rules.clone().filter(|_| !is_foreign && !is_filled);
        match &mut rules {
            None if !is_known => return None,
            Some(rules) if has(".gitignore") => {
                let own = compile(&rules_in(&place.join(".gitignore")));
                rules.push(Arc::new((folder.path.clone(), own)));
            }
            _ => {}
        }

        let (mut files, mut folders) = (vec![(folder.path.clone(), Stamp::FOLDER)], Vec::new());
        for (name, entry) in &entries {
            let path = folder.path.join(name);
            if name.eq_ignore_ascii_case(".git") || self.skip.contains(&path) {
                continue;
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let counts = |rules: &&Rules| {
                !is_ignored(rules, &path, is_folder)
                    && !is_made_by_tool(&path, name, is_folder, has)
            };
            if is_folder {
                let rules = rules.as_ref().filter(counts).cloned();
                if rules.is_some() || (self.is_known)(&path) {
                    folders.push(Folder { path, rules });
                }
            } else if (self.is_known)(&path) || rules.as_ref().filter(counts).is_some() {
                files.extend(stamp(entry).map(|stamp| (path, stamp)));
            }
        }
        Some(Contents { files, folders })
    }
}

fn stamp(entry: &DirEntry) -> Option<Stamp> {
    Stamp::of(&entry.metadata().ok()?)
}

fn rules_in(file: &Path) -> String {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}

fn compile(rules: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    let _ = builder.case_insensitive(cfg!(any(windows, target_os = "macos")));
    for line in rules.lines() {
        // Git passes over a rule that it cannot read, and has no `{a,b}`.
        let _ = builder.add_line(None, &line.replace('{', "[{]").replace('}', "[}]"));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_ignored(rules: &Rules, path: &Path, is_folder: bool) -> bool {
    let verdicts = rules.iter().rev().filter_map(|file| {
        let (folder, rules) = &**file;
        Some(rules.matched(path.strip_prefix(folder).ok()?, is_folder))
    });
    verdicts.into_iter().find(|verdict| !verdict.is_none()).is_some_and(|it| it.is_ignore())
}

fn is_worktree(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join(".git")).is_ok_and(|to| to.contains("/worktrees/"))
}

/// Whether a folder is a cache, an environment or a build folder, by the names that it `has`.
pub fn is_filled_by_tool(folder: &Path, has: impl Fn(&str) -> bool) -> bool {
    folder.ends_with("node_modules")
        || ["CACHEDIR.TAG", "pyvenv.cfg", "meson-private"].into_iter().any(&has)
        || (has("CMakeCache.txt") && !has("CMakeLists.txt"))
}

/// A cache by its name, or what CMake or `configure` has written among the sources.
fn is_made_by_tool(
    path: &Path,
    name: &OsStr,
    is_folder: bool,
    is_beside: impl Fn(&str) -> bool,
) -> bool {
    match name.to_str().unwrap_or_default() {
        name if is_folder => CACHES.contains(&name) || path.ends_with(".claude/worktrees"),
        "CMakeCache.txt" | "CTestTestfile.cmake" | "cmake_install.cmake" | "config.status" => true,
        "Makefile" | "build.ninja" => is_beside("CMakeFiles") || is_beside("Makefile.in"),
        _ => false,
    }
}
