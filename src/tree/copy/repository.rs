//! Giving a copy a repository of its own, which only borrows the original's objects.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::moves::portable;
use crate::sys::git::Git;
use crate::sys::{files, names, owned};

/// These are large, or belong to another work tree. A submodule is a repository of its own here.
const LEFT_OUT: [&str; 5] = ["objects", "lfs", "annex", "modules", "worktrees"];

/// The settings of a repository that refuses every update.
const REFUSING: &str = "[core]\nbare = true\n[receive]\nhideRefs = refs\n";

/// The repository of one work tree in a copy.
pub struct Repository {
    /// The work tree in the original, and in the copy.
    from: PathBuf,
    to: PathBuf,
    /// Where the main repository goes, if the original is a linked worktree.
    aside: PathBuf,
    /// The original's git folder, and those of its remotes that are folders.
    pub originals: Vec<PathBuf>,
    /// The copied files with their times, to notice when a check has changed them.
    files: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Repository {
    pub fn copy(from: PathBuf, to: PathBuf, aside: PathBuf) -> Result<Self> {
        let mut repository = Self { from, to, aside, originals: Vec::new(), files: Vec::new() };
        repository.make()?;
        Ok(repository)
    }

    /// Undoes what a check has done. A tag that old code has made must not fail the next trial.
    pub fn reset(&mut self) -> Result<()> {
        // A mix may have removed the folder, or a check may have put a link in its place.
        let is_in_place = files::canonical(&self.to).is_ok_and(|real| real == self.to);
        if !is_in_place || self.list() == self.files {
            return Ok(());
        }
        owned::remove(&self.to.join(".git"))?;
        owned::remove(&self.aside)?;
        self.make()
    }

    fn make(&mut self) -> Result<()> {
        let own = pointer(&self.from, ".git", "gitdir: ").unwrap_or_else(|| self.from.join(".git"));
        if !own.join("HEAD").exists() {
            return Ok(());
        }
        if let Some(common) = pointer(&own, "commondir", "") {
            let worktree = self.aside.join("worktrees/copy");
            self.copy_borrowing(&common, &self.aside.clone())?;
            copy_files(&own, &worktree)?;
            self.detach(&worktree)?;
            fs_err::write(worktree.join("commondir"), "../..\n")?;
            fs_err::write(worktree.join("gitdir"), format!("{}/.git\n", portable(&self.to)))?;
            fs_err::write(self.to.join(".git"), format!("gitdir: {}\n", portable(&worktree)))?;
        } else {
            self.copy_borrowing(&own, &self.to.join(".git"))?;
        }
        self.files = self.list();
        Ok(())
    }

    fn copy_borrowing(&mut self, from: &Path, to: &Path) -> Result<()> {
        let from = files::canonical(from)?;
        copy_files(&from, to)?;
        fs_err::create_dir_all(to.join("objects/info"))?;
        let objects = portable(&from.join("objects"));
        fs_err::write(to.join("objects/info/alternates"), names::bytes(&objects))?;
        self.originals = vec![from];
        self.detach(to)
    }

    /// Changes the settings in a copied git folder that lead to the user's work tree or remotes.
    fn detach(&mut self, git_folder: &Path) -> Result<()> {
        for file in ["config", "config.worktree"].map(|name| git_folder.join(name)) {
            let text = names::text(&std::fs::read(&file).unwrap_or_default()).to_lowercase();
            let config = || Git::at(&self.from).args(["config", "--file"]).arg(&file);
            if text.contains("worktree") {
                // Exit 5 means that it was not set.
                config().args(["--unset-all", "core.worktree"]).accept(5).run()?;
            }
            if !text.contains("[remote") {
                continue;
            }
            let stand_in = refusing_remote(git_folder)?;
            let urls = config().args(["-z", "--get-regexp", r"^remote\..*\.(push)?url$"]);
            for entry in urls.accept(1).fields()? {
                let Some((key, url)) = entry.split_once('\n') else { continue };
                let Some((remote, _)) = key.rsplit_once('.') else { continue };
                let set = |key: &str, value: &Path| {
                    config().args(["--replace-all", key]).arg(value).run()
                };
                let path = names::path(url.trim_start_matches("file://"));
                if let Ok(folder) = files::canonical(self.from.join(&path)) {
                    // From the copy, a relative path would lead nowhere, and no fetch would work.
                    if path.is_relative() {
                        set(key, &folder)?;
                    }
                    self.originals.push(folder);
                }
                set(&format!("{remote}.pushurl"), &stand_in)?;
            }
        }
        Ok(())
    }

    fn list(&self) -> Vec<(PathBuf, Option<SystemTime>)> {
        let mut files = Vec::new();
        for folder in [&self.to.join(".git"), &self.aside] {
            let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
            let entries = entries.filter_entry(|entry| entry.file_name() != "objects").flatten();
            for entry in entries.filter(|entry| !entry.file_type().is_dir()) {
                let time = entry.metadata().ok().and_then(|metadata| metadata.modified().ok());
                files.push((entry.into_path(), time));
            }
        }
        files
    }
}

/// Makes an empty repository for the copy's remotes to push to. Unlike an address that leads
/// nowhere, it lets `git push --dry-run` succeed, even without a network.
fn refusing_remote(git_folder: &Path) -> Result<PathBuf> {
    let remote = git_folder.join("a-trial-cannot-push");
    fs_err::create_dir_all(remote.join("objects"))?;
    fs_err::create_dir_all(remote.join("refs"))?;
    fs_err::write(remote.join("HEAD"), "ref: refs/heads/main\n")?;
    fs_err::write(remote.join("config"), REFUSING)?;
    Ok(remote)
}

/// The folder that a file of git's points to.
fn pointer(folder: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = names::text(&std::fs::read(folder.join(file)).ok()?);
    Some(folder.join(names::path(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))))
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(from).follow_links(true).into_iter();
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !(name.ends_with(".lock") || (entry.depth() == 1 && LEFT_OUT.contains(&&*name)))
    };
    for entry in entries.filter_entry(is_wanted).flatten() {
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(copy)?;
        } else if entry.file_type().is_file() {
            files::if_present(fs_err::copy(entry.path(), copy))?;
        }
    }
    Ok(())
}
