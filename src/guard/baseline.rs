//! The guard's own record of the watched files: a stamp and a digest of each, and a pack of copies.
//!
//! A file is read again only if its stamp differs. The stamp holds the change time, which no
//! ordinary program can set back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::change::{Change, Version};
use super::harness::reach::Reach;
use super::harness::suppressions;
use super::scope::{self, Role, Scope};
use super::walk::{self, Ignored, Revision};
use super::{Watch, frozen, suites};
use crate::syntax::text::shell_word;
use crate::sys::files::{self, MAX_TEXT_BYTES, TextFile, sha256};

const VERSION: u32 = 1;
const INDEX: &str = "baseline.json";
const PACK: &str = "baseline.pack";

/// Past this size the pack takes only what a comparison cannot do without.
const PACK_BUDGET: usize = 32 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    pub reach: Reach,
    /// Whether the tree was walked. A check such as `test -f done` depends on no other file.
    is_walked: bool,
    ignored: Ignored,
    entries: BTreeMap<String, Entry>,
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    revision: Option<String>,
}

/// The stamp (0 if it proves nothing), the digest, and the copy's offset and length in the pack.
#[derive(Serialize, Deserialize)]
struct Entry(u64, String, Option<(u64, usize)>);

impl Baseline {
    pub fn of_disk(watch: &Watch, folder: &Path, checks_started: SystemTime) -> Result<Self> {
        let mut baseline = Self::new(Reach::of_disk(watch), folder);
        let scope = Scope::new(watch, &baseline.reach)?;
        baseline.is_walked = scope.is_wide() || !baseline.reach.is_inert;
        let mut paths = scope.named_files();
        if baseline.is_walked {
            baseline.ignored = Ignored::ask_git(watch.root);
            paths.extend(walk::disk(watch.root, &scope, &baseline.ignored, |_| false));
            paths.extend(walk::above(watch.root));
        }
        // File times are coarse: a file that was just written can change again unstamped.
        let settled = SystemTime::now() - Duration::from_secs(2);
        let during_checks = checks_started..SystemTime::now();
        let mut pack = Vec::new();
        for path in paths {
            let Some(role) = scope.role(&path) else { continue };
            let file = watch.root.join(&path);
            let Some(metadata) = regular(&file) else { continue };
            // What the check itself writes will differ as soon as the code is right.
            let is_output = || {
                !scope::is_snapshot(&path)
                    && metadata.modified().is_ok_and(|time| during_checks.contains(&time))
            };
            if role == Role::Fixture && (baseline.ignored.holds(&path) || is_output()) {
                continue;
            }
            let stamp = stamp(&metadata).filter(|(_, changed)| *changed < settled);
            let Ok((digest, bytes)) = read(&file) else { continue };
            let kept = bytes.and_then(|bytes| keep(&mut pack, &path, role, &bytes));
            baseline.entries.insert(path, Entry(stamp.map_or(0, |stamp| stamp.0), digest, kept));
        }
        files::write_atomic(&folder.join(PACK), pack)?;
        Ok(baseline)
    }

    pub fn of_revision(watch: &Watch, revision: &str, folder: &Path) -> Result<Self> {
        let revision = Revision::list(watch.root, revision)?;
        let read_one = |path: &str| decode(&revision.read(&[path]).ok()?.pop()?);
        let mut baseline = Self::new(Reach::of(&watch.commands, &read_one), folder);
        let scope = Scope::new(watch, &baseline.reach)?;
        baseline.is_walked = true;
        baseline.ignored = Ignored::ask_git(watch.root);
        let watched = |path: &&str| scope.role(path).is_some_and(|role| scope.watches(role));
        let paths: Vec<_> = revision.paths(&scope).filter(watched).collect();
        let mut pack = Vec::new();
        for batch in paths.chunks(2000) {
            for (path, bytes) in batch.iter().zip(revision.read(batch)?) {
                let kept = scope.role(path).and_then(|role| keep(&mut pack, path, role, &bytes));
                let digest = walk::large_file_digest(&bytes).unwrap_or_else(|| sha256(&bytes));
                baseline.entries.insert((*path).to_owned(), Entry(0, digest, kept));
            }
        }
        files::write_scratch(&folder.join(PACK), pack)?;
        Ok(Self { revision: Some(revision.commit), ..baseline })
    }

    fn new(reach: Reach, folder: &Path) -> Self {
        Self { version: VERSION, reach, folder: folder.to_owned(), ..Self::default() }
    }

    pub fn save(&self) -> Result<()> {
        files::write_atomic(&self.folder.join(INDEX), serde_json::to_vec(self)?)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(INDEX);
        let baseline: Self = files::read_json(&path)?
            .with_context(|| format!("{} is missing; arm the loop again", path.display()))?;
        if baseline.version != VERSION {
            bail!("{} is from another version of loophook; arm the loop again", path.display());
        }
        Ok(Self { folder: folder.to_owned(), ..baseline })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    /// Whether git ignored this file then.
    pub fn ignored(&self, path: &str) -> bool {
        self.ignored.holds(path)
    }

    /// The files that lay in this folder, at any depth.
    pub fn paths_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let holds_all = folder.is_empty() || folder.starts_with("..");
        let prefix = if holds_all { String::new() } else { format!("{folder}/") };
        let from = self.entries.range(prefix.clone()..).map(|(path, _)| path.as_str());
        from.take_while(move |path| path.starts_with(&prefix))
    }

    /// The watched files that are not as they were.
    pub fn changes(&self, root: &Path, scope: &Scope) -> Result<Vec<Change>> {
        let mut found = scope.named_files();
        let known = match self.is_walked && scope.is_wide() {
            true => {
                let was_watched = |folder: &str| self.paths_in(folder).next().is_some();
                found.extend(walk::disk(root, scope, &self.ignored, was_watched));
                if self.revision.is_none() {
                    found.extend(walk::above(root));
                }
                found.retain(|path| !self.entries.contains_key(path));
                Some(self.paths())
            }
            false => None,
        };
        let found: BTreeSet<_> = found.iter().map(String::as_str).collect();
        let paths = known.into_iter().flatten().chain(found);
        paths.filter_map(|path| self.change(root, scope, path).transpose()).collect()
    }

    fn change(&self, root: &Path, scope: &Scope, path: &str) -> Result<Option<Change>> {
        let (file, entry) = (root.join(path), self.entries.get(path));
        let stamp_now = || Some(stamp(&regular(&file)?)?.0);
        if entry.is_some_and(|entry| Some(entry.0) == stamp_now()) {
            return Ok(None);
        }
        let role = scope.role(path).filter(|role| scope.watches(*role));
        // A revision's links are not compared, so none of them counts as added.
        let is_link = || entry.is_none() && self.revision.is_some() && file.is_symlink();
        let Some(role) = role.filter(|_| !is_link()) else { return Ok(None) };
        let new = regular(&file).and_then(|_| read(&file).ok());
        if entry.map(|entry| &entry.1) == new.as_ref().map(|new| &new.0) {
            return Ok(None);
        }
        let text = self.text(path)?;
        let mut change = Change {
            path: path.to_owned(),
            role,
            has_inline_tests: false,
            old: entry.map(|entry| Version { digest: entry.1.clone(), text }),
            new: new
                .map(|(digest, bytes)| Version { digest, text: bytes.and_then(|b| decode(&b)) }),
        };
        suites::recast(scope, self, &mut change)?;
        let is_resaved = change.verb() == "changed"
            && !change.is_opaque()
            && change.old_text() == change.new_text();
        Ok((!is_resaved).then_some(change))
    }

    /// The text that a file had, if it was kept.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.copy(path)?.and_then(|bytes| decode(&bytes)))
    }

    fn copy(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(Entry(_, digest, Some((offset, length)))) = self.entries.get(path) else {
            return Ok(None);
        };
        let mut pack = fs_err::File::open(self.folder.join(PACK))?;
        let mut bytes = Vec::new();
        pack.seek(SeekFrom::Start(*offset))?;
        pack.by_ref().take(*length as u64).read_to_end(&mut bytes)?;
        let is_intact = self.revision.is_some() || sha256(&bytes) == *digest;
        ensure!(is_intact, "{} is damaged; arm the loop again", pack.path().display());
        Ok(Some(bytes))
    }

    /// A sentence that says where the original of a file is. It is unpacked for the purpose.
    pub fn way_back(&self, path: &str) -> Result<String> {
        if let Some(commit) = &self.revision {
            let object = shell_word(&format!("{commit:.12}:./{path}"));
            return Ok(format!("Put it back; `git show {object}` prints the original."));
        }
        let Some(bytes) = self.copy(path)? else { return Ok("Put it back as it was.".into()) };
        let original = self.folder.join("originals").join(path.replace("../", "parent/"));
        files::write_scratch(&original, bytes)?;
        Ok(format!("Put it back; the original is {}", original.display()))
    }
}

/// Adds a copy to the pack, if it is needed or there is room.
fn keep(pack: &mut Vec<u8>, path: &str, role: Role, bytes: &[u8]) -> Option<(u64, usize)> {
    let is_needed = || match role {
        Role::Source => decode(bytes).is_some_and(|text| {
            frozen::may_hold_tests(path, &text)
                || suites::may_be_one(&text)
                || suppressions::may_hold_any(&text)
        }),
        Role::Fixture | Role::Protected => false,
        _ => true,
    };
    (bytes.len() as u64 <= MAX_TEXT_BYTES && (pack.len() < PACK_BUDGET || is_needed())).then(|| {
        pack.extend_from_slice(bytes);
        ((pack.len() - bytes.len()) as u64, bytes.len())
    })
}

/// A named pipe or a device would never end.
fn regular(file: &Path) -> Option<Metadata> {
    file.metadata().ok().filter(Metadata::is_file)
}

/// The digest, and the content unless it is too large to compare as text.
fn read(file: &Path) -> Result<(String, Option<Vec<u8>>)> {
    let mut file = fs_err::File::open(file)?;
    let mut bytes = Vec::new();
    file.by_ref().take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Ok((files::sha256_of(bytes.as_slice().chain(file))?, None));
    }
    Ok((sha256(&bytes), Some(bytes)))
}

pub fn read_text(file: &Path) -> Option<String> {
    regular(file).and_then(|_| decode(&read(file).ok()?.1?))
}

/// Text in a legacy encoding is read as Latin-1, which keeps different bytes different.
fn decode(bytes: &[u8]) -> Option<String> {
    let (file, is_legacy) = TextFile::decode(bytes);
    let text = if is_legacy { bytes.iter().copied().map(char::from).collect() } else { file.text };
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}

/// A number that changes whenever the file does, and the time of the last change.
#[cfg(unix)]
fn stamp(metadata: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanos) =
        (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    let since_epoch = Duration::new(seconds, nanos);
    let identity = metadata.ino().rotate_left(32) ^ metadata.len().rotate_left(48);
    Some((since_epoch.as_nanos() as u64 ^ identity, SystemTime::UNIX_EPOCH + since_epoch))
}

/// Every time that other systems show can be set back.
#[cfg(not(unix))]
fn stamp(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}
