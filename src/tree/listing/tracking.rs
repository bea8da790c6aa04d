//! What git knows of a folder besides its `.gitignore` files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashSet, HashSetExt};

use super::rules;
use crate::sys::git::{Git, Repository};
use crate::sys::parallel::joined;
use crate::sys::{files, names};

#[derive(Default)]
pub struct Tracking {
    /// The tracked files, those of submodules too, and the folders above them.
    pub paths: HashSet<PathBuf>,
    /// The ignore rules of the user and of the repository.
    pub excludes: String,
}

impl Tracking {
    /// `top` need not be a repository.
    pub fn of(top: &Path) -> Result<Self> {
        let ask = |question: &[&str]| Some(top.join(Git::at(top).args(question).path().ok()?));
        let (files, paths) = std::thread::scope(|scope| {
            let of_user = scope.spawn(|| ask(&["config", "--path", "core.excludesFile"]));
            let (mut of_repository, mut paths) = (None, Ok(HashSet::default()));
            if top.join(".git").exists() {
                let tracked = scope.spawn(|| tracked_paths(top));
                of_repository = ask(&["rev-parse", "--git-path", "info/exclude"]);
                let tracked = joined(tracked);
                // Otherwise git does not take the folder for a repository, and tracks nothing.
                if of_repository.is_some() {
                    paths = tracked;
                }
            }
            ([joined(of_user).or_else(default_excludes), of_repository], paths)
        });
        let excludes: String =
            files.iter().flatten().map(|file| rules::text_of(file) + "\n").collect();
        // Maven marks its output folder in no way, and Cargo's may be a link.
        Ok(Self { paths: paths?, excludes: format!("/target/\n{excludes}") })
    }
}

/// [`Tracking::paths`] for the top of a repository.
pub fn tracked_paths(top: &Path) -> Result<HashSet<PathBuf>> {
    let tracked = Git::at(top).args(["ls-files", "-z", "--recurse-submodules"]).fields()?;
    let mut paths = HashSet::with_capacity(tracked.len());
    for name in tracked {
        for path in names::path(&name).ancestors() {
            if !paths.insert(path.to_owned()) {
                break;
            }
        }
    }
    Ok(paths)
}

/// Git's folder for the work tree at `top`. No process is started, since every stop asks.
pub fn git_folder(top: &Path) -> PathBuf {
    let own = top.join(".git");
    let pointer = names::text(&std::fs::read(&own).unwrap_or_default());
    match pointer.strip_prefix("gitdir: ") {
        Some(folder) => top.join(names::path(folder.trim_end_matches(['\r', '\n']))),
        None => own,
    }
}

/// Whether the folder was made by `git worktree add`. A submodule has a `.git` file too, but
/// its git folder has objects of its own.
pub fn is_worktree(folder: &Path) -> bool {
    let git_folder = git_folder(folder);
    git_folder.with_file_name("").ends_with("worktrees") && !git_folder.join("objects").exists()
}

/// Whether another worktree of the repository lies inside this one.
pub fn holds_worktrees(repository: &Repository) -> bool {
    let top = files::real(&repository.top);
    let notes = std::fs::read_dir(repository.common_dir.join("worktrees")).into_iter().flatten();
    notes.flatten().any(|note| {
        // It names the `.git` file of its worktree.
        let named = names::text(&std::fs::read(note.path().join("gitdir")).unwrap_or_default());
        let pointer = note.path().join(names::path(named.trim_end_matches(['\r', '\n'])));
        let worktree = files::real(&pointer.with_file_name(""));
        pointer.is_file() && worktree != top && worktree.starts_with(&top)
    })
}

fn default_excludes() -> Option<PathBuf> {
    let config = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".config"),
    };
    Some(config.join("git/ignore"))
}
