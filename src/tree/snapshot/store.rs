//! The git repository that holds snapshots. All runs of a project share one, so a file that has not
//! changed is stored once.
//!
//! It has no refs. Each run lists its trees in its own folder, and the store lists those folders.
//! Once a run's folder has been deleted, [`prune`] drops what no other run needs.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::loose;
use crate::model::mix::Blob;
use crate::model::snapshots::Snapshots;
use crate::sys::files::{self, Lock};
use crate::sys::git::Git;
use crate::sys::{names, owned};

/// Version 2 gave each run a repository of its own, in its folder.
pub const VERSION: u32 = 3;

/// In the state folder, with one store for each project.
const STORES: &str = "snapshots";
/// In a store, with one file for each run that holds the path of the run's folder.
const USERS: &str = "users";
/// In a run's folder, with one line for each of its trees.
const TREES: &str = "trees";
const PACKS: &str = "objects/pack";

/// Each import adds a pack, and git slows down with every one. Beyond this, small ones are merged.
const MAX_PACKS: usize = 64;
/// Each loose object takes a whole block of the disk. Beyond about this many, they are packed.
const MAX_LOOSE_OBJECTS: usize = 2000;
const SMALL_PACK_BYTES: u64 = 4 << 20;
/// Always-on deletes a run at each turn. After this many, what they held is dropped.
const MAX_DELETED_RUNS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(120);

/// Each import leaves one pack, quickly, and any name may be in it.
const CONFIG: &str = "[core]\nbare = true\ncompression = 1\nfsync = none\n\
                      protectNTFS = false\nprotectHFS = false\n[fastimport]\nunpackLimit = 0\n";

/// The store of the project that this path stands for.
pub fn location(state: &Path, project: &Path) -> PathBuf {
    state.join(STORES).join(&files::key(project)[..16])
}

pub fn init(store: &Path, more_config: &str) -> Result<()> {
    if store.join("HEAD").exists() {
        return Ok(());
    }
    for folder in [PACKS, "refs"] {
        fs_err::create_dir_all(store.join(folder))?;
    }
    fs_err::write(store.join("config"), format!("{CONFIG}{more_config}"))?;
    files::write_scratch(&store.join("HEAD"), "ref: refs/heads/none\n")
}

/// A change to a tree, in the language of `git fast-import`.
#[derive(Default)]
pub struct Commands(pub Vec<u8>);

impl Commands {
    /// Deletes the file, or the whole folder of that name.
    pub fn delete(&mut self, path: &str) {
        self.line("D", path);
    }

    pub fn write(&mut self, path: &str, blob: &Blob) {
        self.write_as(path, blob.mode.octal(), &blob.bytes);
    }

    pub fn write_as(&mut self, path: &str, mode: &str, content: &[u8]) {
        self.line(&format!("M {mode} inline"), path);
        self.0.extend(format!("data {}\n", content.len()).bytes());
        self.0.extend_from_slice(content);
        self.0.push(b'\n');
    }

    pub fn line(&mut self, verb: &str, path: &str) {
        let quoted = path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        self.0.extend(names::bytes(&format!("{verb} \"{quoted}\"\n")));
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

pub struct Imported {
    pub tree: String,
    /// Those of the paths that were asked about whose entries have changed.
    pub changed: Vec<String>,
}

impl Snapshots {
    /// Registers this run with its store, which is made if need be. `shares` is a git folder whose
    /// packs the store may link to.
    pub(super) fn join_store(&self, shares: Option<&Path>) -> Result<()> {
        let store = &self.git_dir;
        fs_err::create_dir_all(&self.folder)?;
        let _lock = lock(store)?;
        owned::claim(store)?;
        init(store, "")?;
        let user = store.join(USERS).join(&files::key(&self.folder)[..16]);
        files::write_atomic(&user, self.folder.as_os_str().as_encoded_bytes())?;
        let is_large = |pack: &std::fs::Metadata| pack.len() > SMALL_PACK_BYTES;
        let stays = |pack: &std::fs::Metadata| is_large(pack) || is_linked(pack);
        let small_packs = packs(store).filter(|(_, pack)| !stays(pack)).count();
        if small_packs > MAX_PACKS || loose::estimated_count(store) > MAX_LOOSE_OBJECTS {
            // Many packs only make the store slower, so this is no reason to refuse a run.
            let _ = repack(store, stays);
        }
        if let Some(git_folder) = shares {
            link_packs(git_folder, store);
        }
        Ok(())
    }

    /// Git in the store. That outlives the work tree, as the snapshots of a merged task must.
    pub(super) fn store(&self) -> Result<Git> {
        if self.version == VERSION {
            return Ok(git_in(&self.git_dir));
        }
        if self.is_of_first_release() && !self.folder.join("HEAD").exists() {
            // That release kept only objects here, with the kind of hash of the user's repository.
            let last = std::fs::read(self.folder.join("last")).unwrap_or_default();
            let sha256 =
                "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
            init(&self.folder, if last.len() == 64 { sha256 } else { "" })?;
        }
        Ok(git_in(&self.folder))
    }

    pub(super) fn lock_store(&self) -> Result<Lock> {
        lock(&self.git_dir)
    }

    pub(super) fn is_of_first_release(&self) -> bool {
        self.version < 2
    }

    /// Makes a new tree from `base`, or from nothing. Git is asked about the `asked` paths before
    /// and after, which tells an edit from a file that was only touched, with no second process.
    pub(super) fn import(
        &self,
        base: Option<&str>,
        commands: &Commands,
        asked: &[String],
    ) -> Result<Imported> {
        // The time makes the name of the pack new, whatever a killed process has left.
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string();
        let mut stream = Vec::new();
        write!(stream, "commit refs/last\nmark :1\ncommitter <> 0 +0000\n")?;
        writeln!(stream, "data {}\n{now}", now.len())?;
        if let Some(base) = base {
            writeln!(stream, "M 040000 {base} \"\"")?;
        }
        let mut questions = Commands::default();
        asked.iter().for_each(|path| questions.line("ls", path));
        for part in [&questions, commands, &questions] {
            stream.extend_from_slice(&part.0);
        }
        // Resetting the branch leaves no ref to write.
        stream.extend_from_slice(b"\nls :1 \"\"\nreset refs/last\ndone\n");

        // Until the tree is listed, a repack would take its objects for garbage.
        let is_shared = self.version == VERSION;
        let _lock = is_shared.then(|| self.lock_store()).transpose()?;
        let git = self.store()?.args(["fast-import", "--quiet", "--done", "--depth=0"]);
        let answers = git.patience(PATIENCE).input(stream).text()?;
        let mut answers: Vec<_> = answers.lines().collect();
        let tree = answers.pop().and_then(|root| root.split_whitespace().nth(2));
        let tree = tree.context("`git fast-import` named no tree")?.to_owned();
        if is_shared {
            self.keep_tree(&tree)?;
        }

        let (before, after) = answers.split_at(answers.len() / 2);
        let mut changed = Vec::new();
        for (path, (before, after)) in asked.iter().zip(before.iter().zip(after)) {
            if before != after {
                changed.push(path.clone());
            }
        }
        Ok(Imported { tree, changed })
    }

    /// Keeps a tree of the store from being pruned while this folder exists.
    pub(super) fn keep_tree(&self, tree: &str) -> Result<()> {
        let list = fs_err::File::options().create(true).append(true).open(self.folder.join(TREES));
        Ok(list?.write_all(format!("\n{tree}").as_bytes())?)
    }

    /// Lets all but the newest `count` trees be pruned, and but for `present`.
    pub(super) fn keep_newest_trees(&self, count: usize, present: Option<&str>) -> Result<()> {
        let (_lock, file) = (self.lock_store()?, self.folder.join(TREES));
        let list = files::if_present(fs_err::read_to_string(&file))?.unwrap_or_default();
        let trees: Vec<_> = list.lines().chain(present).collect();
        files::write_scratch(&file, trees[trees.len().saturating_sub(count)..].join("\n"))
    }

    /// Prunes this store, if so many of its runs have been deleted that it is worth a repack.
    pub fn prune_if_due(&self) -> Result<()> {
        let deleted = users(&self.git_dir)?.into_iter().filter(|user| !user.folder.exists());
        if deleted.count() < MAX_DELETED_RUNS { Ok(()) } else { prune_store(&self.git_dir) }
    }
}

/// Drops from each store in the state folder what only deleted runs have needed.
pub fn prune(state: &Path) -> Result<()> {
    for entry in std::fs::read_dir(state.join(STORES)).into_iter().flatten() {
        let store = entry?.path();
        if store.join(owned::MARKER).exists() {
            prune_store(&store)?;
        }
    }
    Ok(())
}

fn prune_store(store: &Path) -> Result<()> {
    let _lock = lock(store)?;
    let (remaining, gone): (Vec<_>, Vec<_>) =
        users(store)?.into_iter().partition(|user| user.folder.exists());
    if remaining.is_empty() {
        owned::remove(store)?;
    } else if !gone.is_empty() && repack(store, is_linked).is_ok() {
        gone.iter().try_for_each(|user| fs_err::remove_file(&user.note))?;
    }
    Ok(())
}

/// A run that uses a store, or did.
struct User {
    /// Its file in the store.
    note: PathBuf,
    folder: PathBuf,
}

fn users(store: &Path) -> Result<Vec<User>> {
    let mut users = Vec::new();
    for entry in files::if_present(fs_err::read_dir(store.join(USERS)))?.into_iter().flatten() {
        let note = entry?.path();
        users.push(User { folder: names::path_from(fs_err::read(&note)?), note });
    }
    Ok(users)
}

/// Replaces the loose objects and the packs, but for those that `stay`, by one pack that holds only
/// what some run needs. The caller holds the lock.
fn repack(store: &Path, stays: impl Fn(&std::fs::Metadata) -> bool) -> Result<()> {
    let mut trees = String::new();
    for user in users(store)? {
        let list = files::if_present(fs_err::read_to_string(user.folder.join(TREES)))?;
        // A full disk may have cut a line short.
        for tree in list.unwrap_or_default().lines().filter(|line| line.len() == 40) {
            trees.extend([tree, "\n"]);
        }
    }
    let mut kept: Vec<_> =
        packs(store).filter(|(_, pack)| stays(pack)).map(|(name, _)| name).collect();
    let git = git_in(store).args(["-c", "core.fsync=pack", "pack-objects", "--revs", "--quiet"]);
    let git = git.args(kept.iter().map(|name| format!("--keep-pack={name}.pack")));
    let git = git.args(["--window=0", &format!("{PACKS}/pack")]).patience(PATIENCE);
    kept.push(format!("pack-{}", git.input(trees).text()?));
    for entry in fs_err::read_dir(store.join(PACKS))? {
        let file = entry?.path();
        if !kept.iter().any(|name| file.file_stem() == Some(name.as_ref())) {
            owned::remove(&file)?;
        }
    }
    loose::remove_all(store)
}

/// Each pack of a git folder, by its name without the extension.
fn packs(git_folder: &Path) -> impl Iterator<Item = (String, std::fs::Metadata)> {
    let entries = std::fs::read_dir(git_folder.join(PACKS)).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".pack")?.to_owned();
        Some((name, entry.metadata().ok()?))
    })
}

/// What the user's packs hold need not be stored again. A hard link costs nothing and outlives
/// `git gc`. Where none can be made, we only store more.
fn link_packs(from: &Path, store: &Path) {
    // A longer name means SHA-256, which the store does not use.
    for (name, _) in packs(from).filter(|(name, _)| name.len() == "pack-".len() + 40) {
        let link = |extension: &str| {
            let file = format!("{PACKS}/{name}.{extension}");
            std::fs::hard_link(from.join(&file), store.join(&file))
        };
        let _ = link("pack").and_then(|()| link("idx"));
    }
}

/// Whether the user's repository has this very file too, so that it takes no room of ours.
#[cfg(unix)]
fn is_linked(pack: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(pack) > 1
}

#[cfg(not(unix))]
fn is_linked(_: &std::fs::Metadata) -> bool {
    false
}

/// The lock lies beside the store, which may be deleted while someone waits for it.
fn lock(store: &Path) -> Result<Lock> {
    Lock::acquire(&store.with_extension("lock"))
}

fn git_in(store: &Path) -> Git {
    Git::at(store).env("GIT_DIR", ".").without_settings()
}
