//! Giving a copy a repository of its own, which only borrows the original's objects.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::moves::portable;
use crate::sys::git::Git;
use crate::sys::{files, names};

/// Large, or another work tree's. A submodule gets its repository when its own turn comes.
const LEFT_OUT: [&str; 5] = ["objects", "lfs", "annex", "modules", "worktrees"];

/// Copies the `.git` in `from` to `to`. A worktree's main repository goes to `aside`.
pub fn copy(from: &Path, to: &Path, aside: &Path) -> Result<()> {
    let own = pointer(from, ".git", "gitdir: ").unwrap_or_else(|| from.join(".git"));
    if !own.join("HEAD").exists() {
        return Ok(());
    }
    let Some(common) = pointer(&own, "commondir", "") else {
        return copy_borrowing(&own, &to.join(".git"));
    };
    let ours = aside.join("worktrees/copy");
    copy_borrowing(&common, aside)?;
    copy_files(&own, &ours)?;
    fs_err::write(ours.join("commondir"), "../..\n")?;
    fs_err::write(ours.join("gitdir"), format!("{}/.git\n", portable(to)))?;
    Ok(fs_err::write(to.join(".git"), format!("gitdir: {}\n", portable(&ours)))?)
}

/// The folder that a file of git's points to.
fn pointer(folder: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = names::text(&std::fs::read(folder.join(file)).ok()?);
    Some(folder.join(names::path(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))))
}

fn copy_borrowing(from: &Path, to: &Path) -> Result<()> {
    copy_files(from, to)?;
    fs_err::create_dir_all(to.join("objects/info"))?;
    let objects = portable(&files::canonical(from)?.join("objects"));
    Ok(fs_err::write(to.join("objects/info/alternates"), names::bytes(&objects))?)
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
    for config in ["config", "config.worktree"].map(|name| to.join(name)) {
        if std::fs::read(&config)
            .is_ok_and(|it| names::text(&it).to_lowercase().contains("worktree"))
        {
            // Exit 5 means that it was not set.
            let unset = ["--unset-all", "core.worktree"];
            Git::at(from).args(["config", "--file"]).arg(config).args(unset).accept(5).run()?;
        }
    }
    Ok(())
}
