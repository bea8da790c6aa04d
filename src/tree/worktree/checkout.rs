//! Making a worktree, moving it to another commit, and removing it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::command::{git, with_our_settings};
use super::record::{self, WorktreeNotes};
use super::submodules;
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names, owned};
use crate::tree::listing;

/// Makes `folder` the home of some worktrees.
pub fn claim_folder(folder: &Path) -> Result<()> {
    // Worktrees that are older than the marker are known by their seals.
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_sealed = |top: &Path| record::git_dir(top).is_some() && record::seal(top).is_file();
    if entries.any(|entry| is_sealed(&entry.path())) {
        return owned::adopt(folder);
    }
    owned::claim(folder)
}

#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// The top of the user's checkout.
    pub original: PathBuf,
}

impl Worktree {
    pub(super) fn parent(&self) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).to_owned()
    }

    /// Where the dependencies go that lie outside the checkout.
    pub(super) fn aside(&self) -> PathBuf {
        self.path.with_added_extension("aside")
    }

    pub fn is_ready(&self) -> bool {
        let is_real_folder = self.path.is_dir() && !self.path.is_symlink();
        is_real_folder && record::seal(&self.path).exists() && record::git_dir(&self.path).is_some()
    }

    pub(super) fn git_dir(&self) -> Result<PathBuf> {
        record::git_dir(&self.path).with_context(|| {
            format!(
                "{} is no longer a worktree of {}",
                self.path.display(),
                self.original.display()
            )
        })
    }

    /// Git in this worktree, whatever its `.git` and the repository's settings say.
    pub fn git(&self) -> Result<Git> {
        Ok(with_our_settings(Git::in_own_work_tree(&self.path, &self.git_dir()?)?))
    }

    /// Checks out a commit, given by its id, afresh. Git cannot add or remove two worktrees of a
    /// repository at once.
    pub fn create(&self, commit: &str) -> Result<()> {
        self.remove()?;
        // The second `--force` takes over a record that a crash left locked.
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach", "--no-checkout"];
        git(&self.original).args(add).arg(&self.path).arg(commit).run()?;
        let git_dir = self.git_dir()?;
        let maker = std::process::id();
        WorktreeNotes { base: Some(commit.to_owned()), maker, ..WorktreeNotes::default() }
            .store(&git_dir)?;
        self.pin_work_tree(&git_dir)?;
        self.copy_keys(&git_dir)?;
        self.git()?.args(["reset", "--quiet", "--hard"]).run()?;
        self.complete()?;
        files::write_scratch(&record::seal(&self.path), names::bytes(&names::of(&git_dir)))
    }

    /// With `extensions.worktreeConfig`, a shared `core.worktree` or `core.bare` applies to every
    /// worktree. The agent's `git clean` would then run in the user's checkout or git folder.
    fn pin_work_tree(&self, git_dir: &Path) -> Result<()> {
        let top = owned::prove(&self.path)?;
        let own_settings = git_dir.join("config.worktree");
        let config = || git(&self.original).args(["config", "--replace-all", "--file"]);
        config().arg(&own_settings).arg("core.worktree").arg(&top).run()?;
        config().arg(&own_settings).args(["core.bare", "false"]).run()?;
        let seen = Git::at(&top).args(["rev-parse", "--show-toplevel"]).path()?;
        ensure!(
            files::real(&seen) == top,
            "git takes {} for the work tree of {}; remove `core.worktree` from the settings that \
             all worktrees share",
            seen.display(),
            top.display()
        );
        Ok(())
    }

    /// git-crypt looks for its keys in the git folder of each worktree, and fails without them.
    fn copy_keys(&self, git_dir: &Path) -> Result<()> {
        let Some(checkout) = Repository::find(&self.original) else { return Ok(()) };
        let keys = std::fs::read_dir(checkout.git_dir.join("git-crypt/keys"));
        for key in keys.into_iter().flatten().flatten() {
            let folder = git_dir.join("git-crypt/keys");
            files::create_private(&folder)?;
            fs_err::copy(key.path(), folder.join(key.file_name()))?;
        }
        Ok(())
    }

    /// Like [`Self::create`], but reuses a worktree of this process. An older one may have been
    /// made under other settings.
    pub fn open_at(&self, commit: &str) -> Result<()> {
        let is_recent =
            self.is_ready() && WorktreeNotes::of(&self.path).maker == std::process::id();
        if is_recent && self.switch_to(commit).is_ok() { Ok(()) } else { self.create(commit) }
    }

    /// Leaves the files of a commit and nothing else, but for packages and Cargo's cache, which
    /// are slow to come by. [`Self::furnish`] brings the rest back.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        self.mend_link()?;
        self.git()?.args(["checkout", "--quiet", "--force", "--detach", commit]).run()?;
        let mut record =
            WorktreeNotes { base: Some(commit.to_owned()), ..WorktreeNotes::of(&self.path) };
        record.packages.retain(|folder, digest| self.digest_of_packages(folder) == *digest);
        let mut kept: Vec<_> = record.packages.keys().map(String::as_str).collect();
        if self.path.join("Cargo.toml").exists() {
            kept.push("target");
        }
        let excludes = kept.iter().map(|folder| format!("--exclude=/{folder}/"));
        self.git()?.args(["clean", "--quiet", "-ffdx"]).args(excludes).run()?;
        self.complete()?;
        record.store(&self.git_dir()?)
    }

    /// Makes `.git` lead to the worktree's repository again, if the agent has removed or replaced
    /// it. Checks and later agents would otherwise act on some other repository.
    pub fn mend_link(&self) -> Result<()> {
        claim_folder(&self.parent())?;
        let (link, git_dir) = (owned::prove(&self.path)?.join(".git"), self.git_dir()?);
        let target = record::read_path(&link, "gitdir: ").map(|target| self.path.join(target));
        if link.is_symlink() || target.as_deref().map(files::real) != Some(files::real(&git_dir)) {
            owned::remove(&link)?;
            fs_err::write(link, names::bytes(&format!("gitdir: {}\n", names::of(&git_dir))))?;
        }
        Ok(())
    }

    /// Writes what the index has and git has not checked out: the submodules, and work that lies
    /// outside a sparse checkout.
    pub fn complete(&self) -> Result<()> {
        self.widen_sparse_checkout()?;
        submodules::fill(self.git()?, &self.path, &self.original)
    }

    /// The worktree is as sparse as the checkout, but for the folders in which it differs from
    /// the user's HEAD.
    fn widen_sparse_checkout(&self) -> Result<()> {
        if !self.git_dir()?.join("info/sparse-checkout").exists() {
            return Ok(());
        }
        let head = git(&self.original).args(["rev-parse", "HEAD"]).text()?;
        let changed = ["diff-index", "--cached", "--name-only", "-z", &head];
        let changed = self.git()?.args(changed).fields()?;
        let folders: BTreeSet<_> = changed.iter().map(|path| folder_or_file(path)).collect();
        let mut wanted = Vec::new();
        for entry in self.git()?.args(["ls-files", "-z", "-t"]).fields()? {
            let Some(path) = entry.strip_prefix("S ") else { continue };
            if upward(path).any(|part| folders.contains(part)) {
                wanted.push(path.to_owned());
            }
        }
        let unskip = ["update-index", "--no-skip-worktree", "-z", "--stdin"];
        self.git()?.args(unskip).paths(&wanted).run()?;
        self.git()?.args(["checkout-index", "--force", "-z", "--stdin"]).paths(&wanted).run()
    }

    pub(super) fn is_filled_by_tool(&self, path: &str) -> bool {
        let folder = self.path.join(names::path(path));
        !folder.is_symlink()
            && listing::is_filled_by_tool(&folder, |name| folder.join(name).exists())
    }

    /// Changes when the user installs or removes a package in this folder of the checkout.
    pub(super) fn digest_of_packages(&self, folder: &str) -> String {
        // A folder's time changes when an entry is added or replaced. Three levels reach a scoped
        // package's files in `node_modules`, and a virtual environment's `site-packages`.
        let walk = walkdir::WalkDir::new(self.original.join(names::path(folder)));
        let entries = walk.max_depth(3).sort_by_file_name().into_iter().flatten();
        let time = |entry: walkdir::DirEntry| entry.metadata().ok()?.modified().ok();
        files::sha256(format!("{:?}", Vec::from_iter(entries.map(time))))
    }

    pub(super) fn digest(&self, path: &str) -> Option<String> {
        std::fs::read(self.path.join(names::path(path))).ok().map(files::sha256)
    }

    /// Removes the worktree, and the repository's record of it. `git worktree remove` is not used,
    /// since it refuses a worktree that is half made or has submodules.
    pub fn remove(&self) -> Result<()> {
        claim_folder(&self.parent())?;
        if let Some(git_dir) = record::git_dir(&self.path) {
            owned::adopt(&git_dir)?;
            owned::remove(&git_dir)?;
        }
        owned::remove(&record::seal(&self.path))?;
        owned::remove(&self.path)?;
        owned::remove(&self.aside())
    }
}

/// The folder of a path, or the path itself if it lies at the top.
fn folder_or_file(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}

/// A path, and then each folder above it.
pub fn upward(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path.trim_end_matches('/')), |path| Some(path.rsplit_once('/')?.0))
}
