//! Turning the work in a worktree into a commit.
//!
//! The files are those of [`crate::tree::listing`], as in a snapshot, and the ignored ones that the
//! agent has added with `git add -f`. Git stores them, so the user's filters apply as usual.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkout::{Worktree, upward};
use super::command::with_our_settings;
use super::record::WorktreeNotes;
use super::{author, submodules};
use crate::model::mix::{Blob, Mix, Mode};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names};
use crate::tree::listing::{Kind, Tracking, Walk};

/// What only the caller knows of the files. Paths start at the top of the worktree.
#[derive(Default)]
pub struct Selection {
    /// No change to these is committed.
    pub protected: Vec<String>,
    /// These are not committed if they are new.
    pub unwanted: BTreeSet<String>,
    /// These are committed as given here, whatever the worktree has now.
    pub pinned: Mix,
}

pub struct Staged {
    /// The commit that was checked out, whatever the agent has committed since.
    pub base: String,
    /// Every file that the index now holds as it is in the worktree, those of submodules too.
    pub files: BTreeSet<String>,
    /// Each submodule that has new work, with the branch of the user's submodule that keeps it.
    pub submodule_branches: Vec<(String, String)>,
}

impl Worktree {
    /// Makes the index hold the work. No agent may be at work here.
    pub fn stage(&self, selection: &Selection, message: &str) -> Result<Staged> {
        self.mend_link()?;
        let record = WorktreeNotes::of(&self.path);
        let base = match &record.base {
            Some(base) => base.clone(),
            None => self.git()?.args(["rev-parse", "HEAD"]).text()?,
        };
        let tracking = Tracking::of(&self.path)?;
        let mut listing = Walk::new(&self.path, &tracking.excludes).list()?;
        listing.retain(|_, stamp| stamp.kind != Kind::Folder);
        let mut staging = Staging {
            tree: self,
            record,
            selection,
            message,
            listed: listing.keys().map(|path| names::of(path)).collect(),
            staged: Staged {
                base: base.clone(),
                files: BTreeSet::new(),
                submodule_branches: Vec::new(),
            },
        };
        let top = Part { prefix: String::new(), top: self.path.clone(), git_dir: self.git_dir()? };
        staging.stage(&top, &base)?;
        Ok(staging.staged)
    }

    /// Makes a commit of the index in the user's name. No branch moves.
    pub fn commit_index(&self, parents: &[&str], message: &str) -> Result<String> {
        let tree = self.git()?.arg("write-tree").text()?;
        let parents = self.git()?.arg("rev-parse").args(parents).text()?;
        // The checkout may have settings of its own, such as the identity that goes with its path.
        author::commit(
            &|| Git::at(&self.original),
            &tree,
            &Vec::from_iter(parents.lines()),
            message,
        )
    }

    /// Whether this is a link that, once merged, would lead to itself or to a worktree that is gone.
    fn leads_back(&self, path: &str) -> bool {
        let link = self.path.join(names::path(path));
        let Ok(target) = link.read_link() else { return false };
        let end = files::resolve_folders(&link.with_file_name("").join(&target));
        let is_in = |folder| end.starts_with(files::resolve(folder));
        if is_in(&self.path) { target.is_absolute() } else { is_in(&self.original) }
    }
}

/// One repository in the worktree: its own, or a submodule's.
struct Part {
    /// The path from the top of the worktree, with its last `/`. It is empty for the top.
    prefix: String,
    top: PathBuf,
    git_dir: PathBuf,
}

impl Part {
    fn git(&self) -> Result<Git> {
        Ok(with_our_settings(Git::in_own_work_tree(&self.top, &self.git_dir)?))
    }

    fn fields(&self, args: &[&str]) -> Result<BTreeSet<String>> {
        Ok(self.git()?.args(args).fields()?.into_iter().collect())
    }

    fn update_index<'a>(
        &self,
        how: &[&str],
        paths: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let paths = Vec::from_iter(paths);
        if paths.is_empty() {
            return Ok(());
        }
        self.git()?.arg("update-index").args(how).args(["-z", "--stdin"]).paths(paths).run()
    }

    fn set_entry(&self, path: &str, mode: &str, object: &str) -> Result<()> {
        let entry = format!("{mode} {object}\t{path}");
        let update = ["update-index", "--add", "--replace", "-z", "--index-info"];
        self.git()?.args(update).paths([entry]).run()
    }

    /// Makes git look again at the files that it was told to overlook, unless they are absent, as
    /// they are outside a sparse checkout.
    fn reveal_hidden_edits(&self) -> Result<()> {
        let entries = self.fields(&["ls-files", "-z", "-v"])?;
        let flagged = entries.iter().filter(|entry| !entry.starts_with('H'));
        let mut paths: Vec<_> = flagged.map(|entry| entry[2..].to_owned()).collect();
        paths.retain(|path| self.top.join(names::path(path)).symlink_metadata().is_ok());
        self.update_index(&["--no-assume-unchanged"], &paths)?;
        self.update_index(&["--no-skip-worktree"], &paths)
    }
}

struct Staging<'a> {
    tree: &'a Worktree,
    record: WorktreeNotes,
    selection: &'a Selection,
    message: &'a str,
    /// The project's files, from the top of the worktree.
    listed: BTreeSet<String>,
    staged: Staged,
}

impl Staging<'_> {
    /// Paths here start at the top of the part.
    fn stage(&mut self, part: &Part, base: &str) -> Result<()> {
        // An agent that was ended in the middle of a git command has left this behind.
        files::remove(&part.git_dir.join("index.lock"))?;
        let by_agent =
            |kind| part.fields(&["diff-index", "-z", "--cached", "--name-only", kind, base]);
        let (added, mut dropped) = (by_agent("--diff-filter=A")?, by_agent("--diff-filter=D")?);
        let mut links = submodules::list(part.git()?)?;
        // `git add -A` makes a submodule of any repository that happens to lie in the folder.
        links.retain(|link| {
            !added.contains(&link.path) || submodules::name(&part.top, &link.path).is_some()
        });
        let is_in_submodule =
            |path: &str| upward(path).any(|up| links.iter().any(|link| link.path == up));

        part.git()?.args(["read-tree", "--reset", base]).run()?;
        part.reveal_hidden_edits()?;
        let tracked = part.fields(&["ls-files", "-z"])?;
        let mut changed = part.fields(&["ls-files", "-z", "--modified"])?;
        // `git rm --cached` untracks a file. One that was then written anew is an edit instead,
        // unless git is to ignore it.
        let ignored = part.fields(&["ls-files", "-z", "-ci", "--exclude-standard"])?;
        dropped.retain(|path| ignored.contains(path) || !changed.contains(path));
        dropped
            .retain(|path| !self.selection.protected.contains(&format!("{}{path}", part.prefix)));

        let listed = self.listed.iter().filter_map(|path| path.strip_prefix(&part.prefix));
        let forced = self.added_by_force(part, &added)?;
        for path in listed.chain(forced.iter().map(String::as_str)) {
            if !tracked.contains(path) && self.is_wanted(&format!("{}{path}", part.prefix)) {
                changed.insert(path.to_owned());
            }
        }
        changed.retain(|path| !is_in_submodule(path));
        let (work, barred): (BTreeSet<_>, BTreeSet<_>) = changed
            .into_iter()
            .partition(|path| self.may_change(&format!("{}{path}", part.prefix)));
        part.update_index(&["--add", "--remove", "--replace"], &work)?;
        part.update_index(&["--force-remove"], &dropped)?;
        let mut held: BTreeSet<_> = tracked.union(&work).cloned().collect();
        held.retain(|path| !barred.contains(path) && !dropped.contains(path));

        for (path, blob) in &self.selection.pinned {
            let Some(own) = path.strip_prefix(&part.prefix) else { continue };
            if !is_in_submodule(own) && !self.selection.protected.contains(path) {
                pin(part, own, blob.as_ref())?;
                held.remove(own);
            }
        }
        self.staged.files.extend(held.iter().map(|path| format!("{}{path}", part.prefix)));
        for link in &links {
            let commit = self.commit_submodule(part, &link.path)?;
            if part.top.join(names::path(&link.path)).is_dir() {
                part.set_entry(&link.path, "160000", commit.as_ref().unwrap_or(&link.commit))?;
            }
        }
        Ok(())
    }

    /// The ignored files that the agent has staged all the same.
    fn added_by_force(&self, part: &Part, added: &BTreeSet<String>) -> Result<Vec<String>> {
        let is_file = |path: &&String| {
            let there = part.top.join(names::path(path)).symlink_metadata();
            there.is_ok_and(|metadata| !metadata.is_dir())
        };
        let ignored = ["check-ignore", "--no-index", "-z", "--stdin"];
        // This command takes no `--literal-pathspecs`. It exits with 1 if nothing is ignored.
        let git = Git::in_own_work_tree(&part.top, &part.git_dir)?.args(ignored).accept(1);
        let mut paths = git.paths(added.iter().filter(is_file)).fields()?;
        paths.retain(|path| {
            !upward(path).any(|up| self.tree.is_filled_by_tool(&format!("{}{up}", part.prefix)))
        });
        Ok(paths)
    }

    /// Whether a new file is work, and not a dependency or the output of the set-up or the check.
    fn is_wanted(&self, path: &str) -> bool {
        let was_furnished = upward(path).any(|part| self.record.made.contains(part));
        !was_furnished && !self.selection.unwanted.contains(path)
    }

    fn may_change(&self, path: &str) -> bool {
        let is_set_ups = self
            .record
            .rewritten
            .get(path)
            .is_some_and(|then| self.tree.digest(path).as_ref() == Some(then));
        let is_protected = self.selection.protected.iter().any(|protected| protected == path);
        !is_set_ups && !is_protected && !self.tree.leads_back(path)
    }

    /// Commits the work in a submodule, and keeps that commit in the user's repository of it. `None`
    /// if the submodule is not checked out.
    fn commit_submodule(&mut self, parent: &Part, path: &str) -> Result<Option<String>> {
        let top = parent.top.join(names::path(path));
        let Some(git_dir) = self.own_git_dir(&top)? else { return Ok(None) };
        let part = Part { prefix: format!("{}{path}/", parent.prefix), top, git_dir };
        let mut head = part.git()?.args(["rev-parse", "HEAD"]).text()?;
        self.stage(&part, &head)?;
        let tree = part.git()?.arg("write-tree").text()?;
        if tree != part.git()?.args(["rev-parse", "HEAD^{tree}"]).text()? {
            // The objects go to the submodule, and the settings are those of the user's checkout.
            let objects = part.git_dir.join("objects");
            let git = || Git::at(&self.tree.original).env("GIT_OBJECT_DIRECTORY", &objects);
            head = author::commit(&git, &tree, &[&head], self.message)?;
            part.git()?.args(["update-ref", "--no-deref", "HEAD", &head]).run()?;
        }
        let original = self.tree.original.join(names::path(&parent.prefix));
        if let Some(branch) = submodules::keep(&parent.top, &original, path, &head)? {
            self.staged.submodule_branches.push((format!("{}{path}", parent.prefix), branch));
        }
        Ok(Some(head))
    }

    /// The git folder of a submodule, unless the agent has linked it to one that is not ours.
    fn own_git_dir(&self, top: &Path) -> Result<Option<PathBuf>> {
        if top.is_symlink() || !top.join(".git").exists() {
            return Ok(None);
        }
        let Some(repository) = Repository::find(top) else { return Ok(None) };
        let git_dir = files::real(&repository.git_dir);
        let homes = [files::real(&self.tree.path), files::real(&self.tree.git_dir()?)];
        let is_ours = homes.iter().any(|home| git_dir.starts_with(home) && git_dir != *home);
        Ok(is_ours.then_some(git_dir))
    }
}

/// Stages this content for a path, or its absence.
fn pin(part: &Part, path: &str, blob: Option<&Blob>) -> Result<()> {
    let Some(Blob { mode, bytes }) = blob else {
        return part.update_index(&["--force-remove"], [&path.to_owned()]);
    };
    let mut store = part.git()?.args(["hash-object", "-w", "--stdin"]).input(bytes.clone());
    if *mode != Mode::Link {
        store = store.arg("--path").arg(names::path(path));
    }
    part.set_entry(path, mode.octal(), &store.text()?)
}
