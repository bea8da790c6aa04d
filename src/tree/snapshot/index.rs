//! What the last snapshot saw, so that the next reads only the files that have been touched.
//!
//! The file is a line of JSON, and then for each path a digest, a mode, the name and a NUL.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use super::watched;
use crate::sys::{files, names, parallel};
use crate::tree::listing::{self, Kind, Listing, Stamp, Survey, Walk, Watching};

const FILE: &str = "seen";

#[derive(Default)]
pub struct Index {
    pub header: Header,
    pub paths: HashMap<PathBuf, Seen>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub tree: Option<String>,
    /// The tree before that one, and the paths in which they differ.
    pub step: Option<(String, Vec<String>)>,
    /// The ignore rules from outside the tree, as they were at the start.
    pub excludes: String,
    pub skip: Vec<String>,
    pub watching: Watching,
    /// When the first index was made.
    pub started: Option<SystemTime>,
    /// Other worktrees lay inside the project then.
    pub had_worktrees: bool,
    /// A digest of the stamp of the user's git index. It changes when git tracks other files.
    pub git_index: Option<u64>,
    /// The size above which a file is not kept, unless it is one of `large`.
    pub max_file_bytes: Option<u64>,
    /// Tracked files that were over that size at the start.
    pub large: BTreeSet<String>,
    /// See [`crate::tree::listing::is_compiled`].
    pub compiled: BTreeSet<String>,
    /// The modes of deleted files that not everyone could read, which git cannot record.
    pub private: BTreeMap<String, u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Seen {
    digest: u64,
    pub mode: u16,
}

impl Seen {
    pub const FOLDER: Self = Self { digest: 1, mode: 0 };

    pub fn of(stamp: &Stamp) -> Self {
        if stamp.kind == Kind::Folder {
            return Self::FOLDER;
        }
        let mut hasher = DefaultHasher::new();
        stamp.hash(&mut hasher);
        Self { digest: hasher.finish(), mode: stamp.mode as u16 }
    }

    pub fn of_git_index(top: &Path) -> Option<u64> {
        Some(Self::of(&Stamp::at(&listing::git_folder(top).join("index"))?).digest)
    }

    /// A file can change again within one tick of the file system's clock and keep its stamp.
    /// So one that was touched just before `looked` gets a digest that nothing matches.
    pub fn as_of(stamp: &Stamp, looked: SystemTime) -> Self {
        let since = stamp.changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let tick = Duration::from_millis(if since.subsec_nanos() == 0 { 2000 } else { 20 });
        let seen = Self::of(stamp);
        if stamp.changed + tick > looked { Self { digest: 0, ..seen } } else { seen }
    }
}

impl Header {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut line = String::new();
        std::io::BufReader::new(fs_err::File::open(folder.join(FILE))?).read_line(&mut line)?;
        serde_json::from_str(&line).with_context(|| damaged(folder))
    }

    /// The project's files, as these settings see them.
    pub fn list(&self, top: &Path, is_known: &(dyn Fn(&Path) -> bool + Sync)) -> Result<Listing> {
        Ok(Listing::from_iter(self.survey(top, is_known, &Watching::default())?.files))
    }

    pub fn survey(
        &self,
        top: &Path,
        is_known: &(dyn Fn(&Path) -> bool + Sync),
        watching: &Watching,
    ) -> Result<Survey> {
        let mut skip: Vec<_> = self.skip.iter().map(|name| names::path(name)).collect();
        skip.push(watched::FOLDER.into());
        Walk { top, excludes: &self.excludes, is_known, skip: &skip }.survey(watching)
    }
}

impl Index {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    pub fn copy(from: &Path, to: &Path) -> Result<()> {
        Ok(fs_err::copy(from.join(FILE), to.join(FILE)).map(drop)?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        Self::parse(&fs_err::read(folder.join(FILE))?).with_context(|| damaged(folder))
    }

    fn parse(mut bytes: &[u8]) -> Option<Self> {
        let line = bytes.split_off(..=bytes.iter().position(|&byte| byte == b'\n')?)?;
        let header = serde_json::from_slice(line).ok()?;
        let mut paths = HashMap::with_capacity(bytes.len() / 32);
        while let Some((digest, rest)) = bytes.split_first_chunk() {
            let (mode, rest) = rest.split_first_chunk()?;
            let name = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
            let seen =
                Seen { digest: u64::from_le_bytes(*digest), mode: u16::from_le_bytes(*mode) };
            paths.insert(names::path_from(name.to_vec()), seen);
            bytes = rest.get(name.len() + 1..)?;
        }
        Some(Self { header, paths })
    }

    pub fn into_header(self) -> Header {
        let count = self.paths.len();
        parallel::free(self.paths, count);
        self.header
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut bytes = serde_json::to_vec(&self.header)?;
        bytes.push(b'\n');
        for (path, Seen { digest, mode }) in &self.paths {
            let name = path.as_os_str().as_encoded_bytes();
            for part in [&digest.to_le_bytes()[..], &mode.to_le_bytes(), name, b"\0"] {
                bytes.extend_from_slice(part);
            }
        }
        files::write_scratch(&folder.join(FILE), bytes)
    }
}

fn damaged(folder: &Path) -> String {
    format!("{} is damaged; arm the loop again", folder.join(FILE).display())
}
