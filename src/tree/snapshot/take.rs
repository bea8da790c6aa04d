//! Taking a snapshot: the files that have been touched go to `git fast-import` as they are.
//! If there are none, no process is started.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::index::{Index, Seen};
use super::{MAX_FILE_BYTES, Snapshots, first_release};
use crate::sys::files::Lock;
use crate::sys::names;
use crate::tree::listing::{Kind, Stamp};

const MAX_TRACKED_FILE_BYTES: u64 = 256 << 20;
/// Beyond this much in one snapshot, the largest files are not kept.
const MAX_NEW_BYTES: u64 = 2 << 30;
/// About how much is held in memory.
const BATCH_BYTES: usize = 32 << 20;
/// Up to this many, the paths that changed are noted with the tree.
const MAX_STEP: usize = 200;

/// What stands for a file that is not kept. Its size and time follow, so that an edit shows.
const NOT_KEPT: &str = "loophook kept no copy of this file. Its size and time were: ";

pub fn is_kept(content: &[u8]) -> bool {
    !content.starts_with(NOT_KEPT.as_bytes())
}

/// A snapshot in the making.
struct Taking<'a> {
    snapshots: &'a Snapshots,
    index: Index,
    is_outdated: bool,
    /// What fast-import is yet to be told.
    commands: Vec<u8>,
    /// The paths that the commands touch, if they are few and all there is.
    step: Option<Vec<String>>,
}

impl Snapshots {
    /// Names the work tree as it is now.
    pub fn take(&self) -> Result<String> {
        let _lock = Lock::acquire(&self.folder.join("lock"))?;
        if self.is_of_first_release() {
            return first_release::take(self);
        }
        let index = Index::read(&self.folder)?;
        let mut taking =
            Taking { snapshots: self, index, is_outdated: false, commands: Vec::new(), step: None };
        taking.read_changes()?;
        if !taking.commands.is_empty() || taking.index.header.tree.is_none() {
            taking.import()?;
        }
        if taking.is_outdated {
            taking.index.write(&self.folder)?;
        }
        taking.index.header.tree.context("git named no tree")
    }
}

impl Taking<'_> {
    fn read_changes(&mut self) -> Result<()> {
        let (looked, Index { header, paths }) = (SystemTime::now(), &mut self.index);
        let listing = header.list(&self.snapshots.top, &|path| paths.contains_key(path))?;
        let (mut touched, mut gone) = (Vec::new(), Vec::new());
        for (path, stamp) in &listing {
            if paths.get(path) == Some(&Seen::of(stamp)) {
                continue;
            }
            self.is_outdated = true;
            match (stamp.kind, paths.insert(path.clone(), Seen::as_of(stamp, looked))) {
                (Kind::Folder, was) => gone.extend(was.map(|file| (names::of(path), file))),
                _ => touched.push((path, stamp)),
            }
        }
        if paths.len() > listing.len() {
            self.is_outdated = true;
            let missing = paths.extract_if(|path, _| !listing.contains_key(path));
            let files = missing.filter(|(_, seen)| *seen != Seen::FOLDER);
            gone.extend(files.map(|(path, file)| (names::of(&path), file)));
        }
        touched.sort_unstable_by_key(|(path, _)| path.as_os_str());
        if touched.len() + gone.len() <= MAX_STEP {
            let names = touched.iter().map(|(path, _)| names::of(path));
            self.step = Some(names.chain(gone.iter().map(|(name, _)| name.clone())).collect());
        }

        for (name, Seen { mode, .. }) in gone {
            command(&mut self.commands, "D", &name);
            match mode & 0o004 {
                0 => header.private.insert(name, mode.into()),
                _ => header.private.remove(&name),
            };
        }
        let limit = size_limit(&touched);
        for (path, stamp) in touched {
            let name = names::of(path);
            let is_large = self.index.header.large.contains(&name);
            let limit = limit.min(if is_large { MAX_TRACKED_FILE_BYTES } else { MAX_FILE_BYTES });
            self.add(&name, &self.snapshots.top.join(path), stamp, limit)?;
            if self.commands.len() > BATCH_BYTES {
                self.step = None;
                self.import()?;
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, path: &Path, stamp: &Stamp, limit: u64) -> Result<()> {
        let mut content = Vec::new();
        let (mode, read) = match stamp.kind {
            Kind::Link => {
                let target = std::fs::read_link(path);
                (
                    "120000",
                    target.and_then(|target| content.write(&names::bytes(&names::of(&target)))),
                )
            }
            _ => {
                let read = || std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut content);
                let read =
                    (stamp.len <= limit).then(read).unwrap_or(Err(ErrorKind::FileTooLarge.into()));
                (if stamp.mode & 0o100 == 0 { "100644" } else { "100755" }, read)
            }
        };
        match read {
            Ok(len) if len as u64 <= limit => {}
            Err(error) if error.kind() == ErrorKind::NotFound => {
                command(&mut self.commands, "D", name);
                return Ok(());
            }
            _ => {
                let time =
                    stamp.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
                content = format!("{NOT_KEPT}{} {time:?}\n", stamp.len).into();
            }
        }
        command(&mut self.commands, &format!("M {mode} inline"), name);
        writeln!(self.commands, "data {}", content.len())?;
        self.commands.extend_from_slice(&content);
        self.commands.push(b'\n');
        Ok(())
    }

    /// Applies the commands to the last tree. Git is asked about the paths of a small step before
    /// and after, which tells an edit from a file that was only touched.
    fn import(&mut self) -> Result<()> {
        let (header, mut step) = (&mut self.index.header, self.step.take());
        let mut questions = Vec::new();
        step.iter_mut().for_each(|paths| paths.sort_by_cached_key(|name| names::bytes(name)));
        step.iter().flatten().for_each(|name| command(&mut questions, "ls", name));
        // The time makes each pack's name new, whatever a killed process has left.
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string();
        let base = header.tree.iter().map(|tree| format!("M 040000 {tree} \"\"\n"));
        let start = format!(
            "commit refs/last\nmark :1\ncommitter <> 0 +0000\ndata {}\n{now}\n{}",
            now.len(),
            base.collect::<String>()
        );
        // Resetting the branch leaves no ref to write.
        let end = b"\nls :1 \"\"\nreset refs/last\ndone\n";
        let commands = std::mem::take(&mut self.commands);
        let stream = [start.as_bytes(), &questions, &commands, &questions, end].concat();
        let git = self.snapshots.store()?.args(["fast-import", "--quiet", "--done", "--depth=0"]);
        let answers = git.patience(Duration::from_secs(120)).input(stream).text()?;

        let mut answers: Vec<_> = answers.lines().collect();
        let tree = answers.pop().and_then(|root| root.split_whitespace().nth(2));
        let tree = tree.context("`git fast-import` named no tree")?;
        let (before, after) = answers.split_at(answers.len() / 2);
        let differing = |paths: Vec<String>| {
            let paths = paths.into_iter().zip(before.iter().zip(after));
            paths.filter(|(_, (before, after))| before != after).map(|(path, _)| path).collect()
        };
        header.step = header.tree.replace(tree.to_owned()).zip(step.map(differing));
        self.is_outdated = true;
        Ok(())
    }
}

/// The size up to which all these files fit into one snapshot.
fn size_limit(files: &[(&PathBuf, &Stamp)]) -> u64 {
    let mut sizes: Vec<_> = files.iter().map(|(_, stamp)| stamp.len).collect();
    sizes.sort_unstable();
    let mut total = 0;
    let first_too_many = sizes.into_iter().find(|size| {
        total += size;
        total > MAX_NEW_BYTES
    });
    first_too_many.map_or(MAX_NEW_BYTES, |size| size.saturating_sub(1))
}

pub(super) fn command(stream: &mut Vec<u8>, verb: &str, path: &str) {
    let quoted = path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    stream.extend(names::bytes(&format!("{verb} \"{quoted}\"\n")));
}
