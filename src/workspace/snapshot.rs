//! Snapshots of a work tree, as git trees.
//!
//! They have an index and an object folder of their own, with the repository as an alternate,
//! so the user's index, branches, stash and `.git` never change. A folder that is no
//! repository gets a private one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::model::mix::Mix;
pub use crate::model::snapshots::{Diffstat, Snapshots};
use crate::sys::files::{self, Lock};
use crate::sys::git::{Git, Repository};
use crate::sys::names;

/// Untracked folders that tools fill, which a project without a `.gitignore` still has.
const CACHES: &str = "node_modules/\n__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n\
                      .venv/\n/target/\n**/.claude/worktrees/\n";

/// A larger untracked file is left out.
const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_UNTRACKED_BYTES: u64 = 1 << 30;
const MAX_UNTRACKED_FILES: usize = 200_000;

/// The work tree has been read, and may change again; only naming the tree is left.
pub struct Staged<'a> {
    pub snapshots: &'a Snapshots,
    unchanged: Option<String>,
    _lock: Lock,
}

impl Snapshots {
    /// Prepares `folder` to hold snapshots of `root`, leaving out whatever is under `skip`.
    pub fn create(
        root: &Path,
        repository: Option<&Repository>,
        folder: PathBuf,
        skip: &Path,
    ) -> Result<Self> {
        fs_err::create_dir_all(folder.join("objects/info"))?;
        let snapshots = match repository.filter(|repository| repository.holds(root)) {
            Some(Repository { top, git_dir, common_dir }) => {
                let alternate = format!("{}\n", common_dir.join("objects").display());
                fs_err::write(folder.join("objects/info/alternates"), alternate)?;
                let snapshots = Self { top: top.clone(), git_dir: git_dir.clone(), folder };
                snapshots.copy_index()?;
                snapshots
            }
            None => {
                Git::at(&folder).args(["init", "--quiet", "--bare", "--template=", "."]).run()?;
                Self { top: root.to_owned(), git_dir: folder.clone(), folder }
            }
        };
        snapshots.open_submodules()?;
        snapshots.write_excludes(skip)?;
        Ok(snapshots)
    }

    /// Starting from the user's index saves hashing every file.
    fn copy_index(&self) -> Result<()> {
        let (theirs, ours) = (self.git_dir.join("index"), self.folder.join("index"));
        let Some(metadata) = files::if_present(fs_err::metadata(&theirs))? else { return Ok(()) };
        fs_err::copy(theirs, &ours)?;
        // Git tells by this time which entries may hide an edit of the same size and second.
        fs_err::File::options()
            .write(true)
            .open(ours)?
            .file()
            .set_modified(metadata.modified()?)?;

        let entries = self.git().args(["ls-files", "-v", "-z"]).fields()?;
        let hidden: String = entries
            .iter()
            .filter(|entry| entry.starts_with(['h', 's', 'S']))
            .filter_map(|entry| entry.get(2..))
            .filter(|path| self.top.join(path).exists())
            .flat_map(|path| [path, "\0"])
            .collect();
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git()
                    .args(["update-index", flag, "-z", "--stdin"])
                    .input(hidden.as_str())
                    .run()?;
            }
        }
        Ok(())
    }

    /// Git records a submodule by its commit, unless the index has a file inside it. The first
    /// snapshot drops these stand-ins again, and takes the real files.
    fn open_submodules(&self) -> Result<()> {
        if !self.top.join(".gitmodules").exists() {
            return Ok(());
        }
        let entries = self.git().args(["ls-files", "--stage", "-z"]).fields()?;
        let paths = entries
            .iter()
            .filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let empty = self.git().args(["hash-object", "-w", "--stdin"]).input("").text()?;
        let stand_ins: String = paths
            .filter(|path| self.top.join(path).join(".git").exists())
            .map(|path| format!("0 {empty}\t{path}\0100644 {empty}\t{path}/.loophook\0"))
            .collect();
        self.git().args(["update-index", "-z", "--index-info"]).input(stand_ins).run()
    }

    fn write_excludes(&self, skip: &Path) -> Result<()> {
        let mut excludes = format!("{CACHES}{}\n", self.global_excludes().unwrap_or_default());
        if let Ok(inside) = skip.strip_prefix(&self.top) {
            excludes += &literal(&inside.to_string_lossy().replace('\\', "/"));
        }
        fs_err::write(self.folder.join("excludes"), &excludes)?;

        let untracked =
            self.git().args(["ls-files", "--others", "--exclude-standard", "-z"]).fields()?;
        let mut total = 0;
        for path in untracked.iter().take(MAX_UNTRACKED_FILES) {
            match std::fs::symlink_metadata(self.top.join(path)).map_or(0, |file| file.len()) {
                size if size > MAX_FILE_BYTES => excludes += &literal(path),
                size => total += size,
            }
        }
        ensure!(
            untracked.len() <= MAX_UNTRACKED_FILES && total <= MAX_UNTRACKED_BYTES,
            "more than {MAX_UNTRACKED_FILES} files or 1 GB are untracked; add them to .gitignore"
        );
        Ok(fs_err::write(self.folder.join("excludes"), excludes)?)
    }

    /// Keeps a file out of every later snapshot, tracked or not.
    pub fn leave_out(&self, path: &Path) -> Result<()> {
        let (path, top) = (fs_err::canonicalize(path)?, fs_err::canonicalize(&self.top)?);
        let Ok(inside) = path.strip_prefix(top) else { return Ok(()) };
        let inside = inside.to_string_lossy().replace('\\', "/");
        let excludes = self.folder.join("excludes");
        fs_err::write(&excludes, fs_err::read_to_string(&excludes)? + &literal(&inside))?;
        self.git().args(["update-index", "--force-remove", "--", &inside]).run()
    }

    fn global_excludes(&self) -> Option<String> {
        let default = || {
            let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
            Some(config.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
        };
        let chosen = Git::at(&self.top).args(["config", "--path", "core.excludesFile"]).text();
        std::fs::read_to_string(chosen.map(PathBuf::from).ok().or_else(default)?).ok()
    }

    fn git(&self) -> Git {
        let excludes = format!("core.excludesFile={}", self.folder.join("excludes").display());
        let hooks = format!("core.hooksPath={}", self.folder.join("no-hooks").display());
        let settings = [
            &excludes,
            &hooks,
            "core.fsmonitor=false",
            "core.splitIndex=false",
            "core.ignoreStat=false",
            "core.sparseCheckout=false",
            "core.safecrlf=false",
            "core.compression=1",
            "index.skipHash=true",
        ];
        Git::at(&self.top)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", self.folder.join("index"))
            .env("GIT_OBJECT_DIRECTORY", self.folder.join("objects"))
            .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
    }

    /// Reads the work tree as it is now.
    pub fn stage(&self) -> Result<Staged<'_>> {
        let lock = Lock::acquire(&self.folder.join("lock"))?;
        // Both are left behind by a process that was killed here.
        files::if_present(fs_err::remove_file(self.folder.join("index.lock")))?;
        let last = files::if_present(fs_err::read_to_string(self.folder.join("last")))?;
        files::if_present(fs_err::remove_file(self.folder.join("last")))?;
        // Exit 1 means that some paths, such as a nested repository with no commit, were left out.
        let added =
            self.git().args(["add", "--all", "--verbose", "--ignore-errors"]).accept(1).bytes()?;
        let unchanged = last.filter(|last| added.is_empty() && !last.is_empty());
        Ok(Staged { snapshots: self, unchanged, _lock: lock })
    }

    pub fn take(&self) -> Result<String> {
        self.stage()?.tree()
    }

    /// The paths that differ between two trees.
    pub fn changed(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if from == to {
            return Ok(Vec::new());
        }
        self.git().args(["diff-tree", "-r", "-z", "--name-only", from, to]).fields()
    }

    /// The paths that only the second tree has.
    pub fn added(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.git()
            .args(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to])
            .fields()
    }

    /// The bytes that each path, from `top`, has in a tree: `None` where it has no file. A link
    /// gives the file that it leads to.
    #[allow(dead_code)]
    pub fn read(&self, tree: &str, paths: &[String]) -> Result<Mix> {
        let asked: Vec<_> = paths.iter().map(|it| names::bytes(&format!("{tree}:{it}"))).collect();
        // Git knows `-z` here only since 2.38.
        let needs_nul = paths.iter().any(|path| path.contains(['\r', '\n']));
        let git = self.git().args(["cat-file", "--batch", "--follow-symlinks"]);
        let input = asked.join(if needs_nul { &b'\0' } else { &b'\n' });
        let output = git.args(needs_nul.then_some("-z")).input(input).bytes()?;
        let mut rest = &output[..];
        let mut next = |asked: &[u8]| {
            if let Some(after) = rest.strip_prefix(&[asked, b" missing\n"].concat()[..]) {
                rest = after;
                return Some(None);
            }
            let header = rest.split_off(..=rest.iter().position(|&byte| byte == b'\n')?)?;
            let (kind, size) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
            let (_, content) = rest.split_off(..=size.parse().ok()?)?.split_last()?;
            Some(kind.ends_with(" blob").then(|| content.to_vec()))
        };
        let files = paths.iter().zip(&asked).map(|(path, it)| Some((path.clone(), next(it)?)));
        files.collect::<Option<_>>().context("`git cat-file` gave less than it was asked for")
    }

    /// How much two trees differ in the paths that `counts`.
    #[allow(dead_code)]
    pub fn diffstat(
        &self,
        from: &str,
        to: &str,
        counts: impl Fn(&str) -> bool,
    ) -> Result<Diffstat> {
        let mut sum = Diffstat::default();
        for row in self.git().args(["diff-tree", "-r", "-z", "--numstat", from, to]).fields()? {
            if let [added, removed, path] = row.splitn(3, '\t').collect::<Vec<_>>()[..]
                && counts(path)
            {
                // A binary file has no lines.
                sum.files += 1;
                sum.added += added.parse().unwrap_or(0);
                sum.removed += removed.parse().unwrap_or(0);
            }
        }
        Ok(sum)
    }

    /// It outlives the work tree, as that of a merged task must: the objects are enough.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        let diff = ["-c", "core.quotePath=false", "diff-tree", "-r", "-p", from, to];
        if self.top.exists() && self.git_dir.exists() {
            return self.git().args(diff).text();
        }
        let stand_in = tempfile::tempdir_in(&self.folder)?;
        let git = || Git::at(stand_in.path()).env("GIT_DIR", stand_in.path());
        let format =
            if from.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git().args(["init", "--quiet", "--bare", "--template=", format]).run()?;
        git().env("GIT_OBJECT_DIRECTORY", self.folder.join("objects")).args(diff).text()
    }

    /// Makes `paths` in the work tree what they are in `tree`, and gives those that it deleted.
    pub fn check_out(&self, tree: &str, paths: &[String]) -> Result<Vec<String>> {
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        let list =
            |paths: &[String]| paths.iter().flat_map(|path| [path, "\0"]).collect::<String>();
        git().args(["read-tree", tree]).run()?;
        let present: HashSet<_> = git().args(["ls-files", "-z"]).fields()?.into_iter().collect();
        let (kept, mut gone): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| present.contains(path));
        git().args(["checkout-index", "--force", "-z", "--stdin"]).input(list(&kept)).run()?;

        gone.retain(|path| {
            let is_beyond = Path::new(path)
                .ancestors()
                .skip(1)
                .any(|folder| present.contains(&*folder.to_string_lossy()));
            !is_beyond && self.top.join(path).symlink_metadata().is_ok_and(|file| !file.is_dir())
        });
        // What that tree's rules ignore, such as `.env`, may well have been there all along.
        let ignored =
            git().args(["check-ignore", "-z", "--stdin"]).input(list(&gone)).accept(1).fields()?;
        let ignored: HashSet<_> = ignored.into_iter().collect();
        gone.retain(|path| !ignored.contains(path));
        for path in gone.iter().map(|path| self.top.join(path)) {
            fs_err::remove_file(&path)?;
            let mut parents = path.ancestors().skip(1).take_while(|folder| *folder != self.top);
            let _ = parents.try_for_each(std::fs::remove_dir);
        }
        Ok(gone)
    }
}

impl Staged<'_> {
    pub fn tree(self) -> Result<String> {
        let tree =
            self.unchanged.map_or_else(|| self.snapshots.git().arg("write-tree").text(), Ok)?;
        fs_err::write(self.snapshots.folder.join("last"), &tree)?;
        Ok(tree)
    }
}

/// A line of an ignore file that matches this path alone.
fn literal(path: &str) -> String {
    let escape =
        |c| matches!(c, '*' | '?' | '[' | '\\' | ' ').then_some('\\').into_iter().chain([c]);
    format!("/{}\n", path.chars().flat_map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_gives_its_bytes_and_its_difference() {
        let [project, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let write = |name: &str, content: &str| fs_err::write(project.path().join(name), content);
        let snapshots = Snapshots::create(project.path(), None, state.path().into(), state.path());
        let snapshots = snapshots.unwrap();
        write("a b", "one\ntwo\n").and(write("empty", "")).unwrap();
        let first = snapshots.take().unwrap();
        write("a b", "one\n2\n3\n").and(write("log", "x\n")).and(write("new", "\0")).unwrap();
        let second = snapshots.take().unwrap();

        let files = [("a b", Some("one\ntwo\n")), ("new", None), ("empty", Some(""))];
        let expected = Mix::from(files.map(|(name, it)| (name.into(), it.map(Vec::from))));
        assert_eq!(snapshots.read(&first, &files.map(|it| it.0.into())).unwrap(), expected);
        let stat = snapshots.diffstat(&first, &second, |path| path != "log").unwrap();
        assert_eq!(stat, Diffstat { files: 2, added: 2, removed: 1 });
    }
}
