//! A snapshot of a commit of the user's repository.
//!
//! A commit holds files as filters and line-end settings have converted them, and a snapshot holds
//! them as they are on disk. So this starts from a snapshot of the work tree, and checks out only
//! the files that git itself finds different.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use super::on_disk::{self, MAX_TRACKED_FILE_BYTES};
use super::store::Commands;
use super::watched;
use crate::model::snapshots::{Origin, Snapshots};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names, owned};
use crate::tree::listing::Stamp;

const SUBMODULE: &str = "160000";

/// What turns the snapshot of the work tree into that of the commit.
struct Rewind<'a> {
    snapshots: &'a Snapshots,
    /// The files of the work tree that have not yet been found in the commit.
    extra: HashSet<String>,
    writes: Commands,
}

impl Snapshots {
    /// The tree that a checkout of `commit` would give. `now` is a snapshot of the work tree.
    pub fn of_commit(&self, commit: &str, now: &str) -> Result<String> {
        // No commit says what lay outside the repository, so that is taken to be unchanged.
        let mut extra: HashSet<_> = self.stored(now)?.into_keys().collect();
        extra.retain(|name| watched::origin_and_path(name).0 != Origin::Outside);
        let mut rewind = Rewind { snapshots: self, extra, writes: Commands::default() };
        rewind.repository("", commit)?;

        let mut deletions = Commands::default();
        rewind.extra.iter().for_each(|name| deletions.delete(name));
        let without = self.import(Some(now), &deletions, &[])?.tree;
        Ok(self.import(Some(&without), &rewind.writes, &[])?.tree)
    }
}

impl Rewind<'_> {
    /// `prefix` is empty for the top, and for a submodule its path with a slash.
    fn repository(&mut self, prefix: &str, commit: &str) -> Result<()> {
        let folder = self.snapshots.top.join(names::path(prefix));
        // An index of our own, since the user's may have been told to overlook a file.
        let scratch = tempfile::tempdir_in(&self.snapshots.folder)?;
        let index = scratch.path().join("index");
        let git = || with_index(Git::at(&folder), &index);
        git().args(["read-tree", commit]).run()?;
        let modified = git().args(["ls-files", "-z", "--modified"]).fields()?;
        let modified = HashSet::<_>::from_iter(modified);

        let mut differing = Vec::new();
        for row in git().args(["ls-files", "-z", "--stage"]).fields()? {
            let (about, path) =
                row.split_once('\t').context("`git ls-files` gave an unknown row")?;
            let name = format!("{prefix}{path}");
            if let [SUBMODULE, commit, _] = about.split(' ').collect::<Vec<_>>()[..] {
                self.submodule(&format!("{name}/"), commit)?;
            } else if !self.extra.remove(&name) || modified.contains(path) {
                differing.push(path.to_owned());
            } else {
                self.extra.remove(&watched::stored_name(Origin::Linked, &name));
            }
        }

        if differing.is_empty() {
            return Ok(());
        }
        let repository = Repository::find(&folder).context("the repository has gone")?;
        let work_tree = scratch.path().join("files");
        owned::claim(&work_tree)?;
        // The folder is not the top if the repository ignores it.
        let below = files::real(&folder).strip_prefix(files::real(&repository.top))?.to_owned();
        let paths = differing.iter().map(|path| names::of(&below.join(names::path(path))));
        with_index(Git::in_own_work_tree(&work_tree, &repository.git_dir)?, &index)
            .args(["checkout-index", "-z", "--stdin"])
            .paths(paths)
            .run()?;
        for path in differing {
            let file = work_tree.join(&below).join(names::path(&path));
            let read = |stamp| on_disk::read(&file, &stamp, MAX_TRACKED_FILE_BYTES);
            let blob = Stamp::at(&file).and_then(read);
            let blob = blob.with_context(|| format!("git did not check out {prefix}{path}"))?;
            self.writes.write(&format!("{prefix}{path}"), &blob);
        }
        Ok(())
    }

    /// A submodule that is not checked out, or lacks the commit, is taken to be unchanged.
    fn submodule(&mut self, prefix: &str, commit: &str) -> Result<()> {
        let folder = self.snapshots.top.join(names::path(prefix));
        if folder.join(".git").exists()
            && Git::at(&folder).args(["cat-file", "-e", commit]).run().is_ok()
        {
            return self.repository(prefix, commit);
        }
        self.extra.retain(|name| !name.starts_with(prefix));
        Ok(())
    }
}

/// Git with another index, and without the settings that would have it trust that index, or write
/// a part of it into the user's repository.
fn with_index(git: Git, index: &Path) -> Git {
    let settings = [
        "core.fsmonitor=false",
        "core.splitIndex=false",
        "core.ignoreStat=false",
        "core.sparseCheckout=false",
        "submodule.recurse=false",
    ];
    let git = git.env("GIT_INDEX_FILE", index);
    git.args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}
