//! The base: a stamp and a digest of each watched file, and a pack of copies.
//!
//! A file is read again only if its stamp differs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::content::{self, Content, regular, stamp};
use super::file::Change;
use super::harness::reach::Reach;
use super::harness::{config, suppressions};
use super::revision::{self, Revision};
use super::scope::{self, Role, Scope};
use super::walk::{self, Ignored};
use super::watch::Watch;
use super::words::folder;
use crate::syntax::source::language;
use crate::syntax::text::shell_word;
use crate::sys::files::{self, MAX_TEXT_BYTES, sha256};
use crate::sys::names;

/// Version 1 followed no link, and kept no build file and no name that is not UTF-8.
const VERSION: u32 = 2;
const INDEX: &str = "baseline.json";
const PACK: &str = "baseline.pack";

/// Past this size the pack takes only what a comparison cannot do without.
const PACK_BUDGET: usize = 32 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Base {
    version: u32,
    pub(super) reach: Reach,
    /// Whether the tree was walked. A check such as `test -f done` depends on no other file.
    is_walked: bool,
    ignored: Ignored,
    /// What the check itself wrote among the tests. It will differ as soon as the code is right.
    #[serde(default)]
    outputs: BTreeSet<String>,
    entries: BTreeMap<String, Entry>,
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    commit: Option<String>,
    /// The pack, as long as it is not on disk.
    #[serde(skip)]
    pack: Vec<u8>,
    /// What git says has changed since the commit, with the bytes that it had.
    #[serde(skip)]
    touched: BTreeMap<String, Option<Vec<u8>>>,
}

/// The stamp (0 if it proves nothing), the digest, and the copy's offset and length in the pack.
#[derive(Serialize, Deserialize)]
struct Entry(u64, String, Option<(u64, usize)>);

/// Gives the bytes that a file had in the base, if it was there.
pub type Old<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// Keeps in `folder` all that a later comparison may need, once the checks have run.
pub fn take_baseline(watch: &Watch, folder: &Path, checks_started: SystemTime) -> Result<()> {
    let file_of = |path: &str| watch.root.join(names::path(path));
    let reach = Reach::of(&watch.commands, &|path| content::read_text(&file_of(path)));
    let mut base = Base { version: VERSION, reach, folder: folder.into(), ..Base::default() };
    let scope = Scope::new(watch, &base.reach)?;
    base.is_walked = scope.is_wide() || !base.reach.is_inert;
    let mut paths = scope.named_files();
    if base.is_walked {
        base.ignored = Ignored::ask_git(watch.root);
        paths.extend(walk::disk(watch.root, &scope, &base.ignored, true, |_| false));
        paths.extend(walk::above(watch.root));
    }
    // File times are coarse: a file that was just written can change again unstamped.
    let settled = SystemTime::now() - Duration::from_secs(2);
    let during_checks = checks_started..SystemTime::now();
    for path in paths {
        let Some(role) = scope.role(&path) else { continue };
        let Some(metadata) = regular(&file_of(&path)) else { continue };
        let is_output = metadata.modified().is_ok_and(|time| during_checks.contains(&time));
        if role == Role::Fixture && is_output && !scope::is_snapshot(&path) {
            base.outputs.insert(path);
        } else if role != Role::Fixture || !base.ignored.holds(&path) {
            let stamp = stamp(&metadata).filter(|(_, changed)| *changed < settled);
            let Some((digest, bytes)) = content::read(&file_of(&path)) else { continue };
            let kept = bytes.and_then(|bytes| base.keep(&path, role, &bytes));
            base.entries.insert(path, Entry(stamp.map_or(0, |stamp| stamp.0), digest, kept));
        }
    }
    base.save()
}

/// Makes the baseline in `into` hold these files as the one in `from` does.
pub fn inherit(from: &Path, into: &Path, paths: &[String]) -> Result<()> {
    let (earlier, mut base) = (Base::stored(from)?, Base::stored(into)?);
    base.pack = fs_err::read(into.join(PACK))?;
    for path in paths {
        base.entries.remove(path);
        if let Some(Entry(_, digest, _)) = earlier.entries.get(path) {
            let kept = earlier.copy(path)?.and_then(|bytes| base.keep(path, Role::Test, &bytes));
            base.entries.insert(path.clone(), Entry(0, digest.clone(), kept));
        }
        base.reach.scripts.extend(earlier.reach.scripts.get(path).cloned());
        base.reach.included.extend(earlier.reach.included.get(path).cloned());
        if let Some(settings) = earlier.reach.settings.get(path) {
            base.reach.settings.insert(path.clone(), settings.clone());
        }
    }
    base.save()
}

impl Base {
    /// The baseline that [`take_baseline`] left in `folder`.
    pub fn stored(folder: &Path) -> Result<Self> {
        let path = folder.join(INDEX);
        let base: Self = files::read_json(&path)?
            .with_context(|| format!("{} is missing; arm the loop again", path.display()))?;
        let is_known = (1..=VERSION).contains(&base.version);
        ensure!(
            is_known,
            "{} is from another version of loophook; arm the loop again",
            path.display()
        );
        Ok(Self { folder: folder.to_owned(), ..base })
    }

    /// A git revision. It knows by itself which other files have changed, and what they held.
    pub fn revision(watch: &Watch, revision: &str) -> Result<Self> {
        let revision = Revision::list(watch.root, revision)?;
        let read = |path: &str| content::decode(&revision.read(&[path]).ok()?.pop()?);
        let mut base = Self {
            version: VERSION,
            reach: Reach::of(&watch.commands, &read),
            is_walked: true,
            ignored: Ignored::ask_git(watch.root),
            commit: Some(revision.commit.clone()),
            touched: revision.touched()?,
            ..Self::default()
        };
        let scope = Scope::new(watch, &base.reach)?;
        let watched = |path: &&str| scope.role(path).is_some_and(|role| scope.watches(path, role));
        let paths: Vec<_> = revision.paths(&scope).filter(watched).collect();
        for batch in paths.chunks(2000) {
            for (path, bytes) in batch.iter().zip(revision.read(batch)?) {
                let kept = scope.role(path).and_then(|role| base.keep(path, role, &bytes));
                base.entries.insert((*path).to_owned(), Entry(0, digest(&bytes), kept));
            }
        }
        Ok(base)
    }

    fn save(&self) -> Result<()> {
        files::write_atomic(&self.folder.join(PACK), &self.pack)?;
        files::write_atomic(&self.folder.join(INDEX), serde_json::to_vec(self)?)
    }

    /// Adds a copy to the pack, if it is needed or there is room.
    fn keep(&mut self, path: &str, role: Role, bytes: &[u8]) -> Option<(u64, usize)> {
        let is_needed = || match role {
            Role::Source => content::decode(bytes).is_some_and(|text| {
                language(path).is_some_and(|language| !language.tail_with_tests(&text).is_empty())
                    || suppressions::may_hold_any(&text)
            }),
            Role::Fixture | Role::Other => false,
            _ => true,
        };
        let start = self.pack.len();
        (bytes.len() as u64 <= MAX_TEXT_BYTES && (start < PACK_BUDGET || is_needed())).then(|| {
            self.pack.extend_from_slice(bytes);
            (start as u64, bytes.len())
        })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    /// Whether git ignored this file then.
    pub(super) fn ignored(&self, path: &str) -> bool {
        self.ignored.holds(path)
    }

    /// The files that lay in this folder, at any depth.
    pub(super) fn paths_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let holds_all = folder.is_empty() || folder.starts_with("..");
        let prefix = if holds_all { String::new() } else { format!("{folder}/") };
        let from = self.entries.range(prefix.clone()..).map(|(path, _)| path.as_str());
        from.take_while(move |path| path.starts_with(&prefix))
    }

    /// The watched files that are not as they were, and those of `others` that are not.
    pub(super) fn changes(
        &self,
        scope: &Scope,
        others: &[String],
        old: Old,
    ) -> Result<Vec<Change>> {
        let mut found = scope.named_files();
        let is_wide = self.is_walked && scope.is_wide();
        if is_wide {
            let was_watched = |folder: &str| self.paths_in(folder).next().is_some();
            let linked = self.version > 1 && self.commit.is_none();
            let mut walked = walk::disk(&scope.root, scope, &self.ignored, linked, was_watched);
            let is_new_kind =
                |path: &str| config::is_build(path) || names::bytes(path) != path.as_bytes();
            walked.retain(|path| !self.has(path) && (self.version > 1 || !is_new_kind(path)));
            found.extend(walked);
            found.extend(walk::above(&scope.root).into_iter().filter(|_| self.commit.is_none()));
        }
        let role_of = |path| Some((path, scope.role(path).filter(|it| scope.watches(path, *it))?));
        let watched = self.paths().filter(|_| is_wide).chain(found.iter().map(String::as_str));
        let mut roles: BTreeMap<_, _> = watched.filter_map(role_of).collect();
        for path in others.iter().chain(self.touched.keys()).filter(|it| !walk::is_leaving(it)) {
            if !scope.is_report(path) {
                roles.entry(path).or_insert(Role::Other);
            }
        }
        let old = |path: &str| self.touched.get(path).map_or_else(|| old(path), Clone::clone);
        let change = |(path, role)| self.change(&scope.root, path, role, &old).transpose();
        roles.into_iter().filter_map(change).collect()
    }

    fn change(&self, root: &Path, path: &str, role: Role, old: Old) -> Result<Option<Change>> {
        let (file, entry) = (root.join(names::path(path)), self.entries.get(path));
        let stamp_now = || Some(stamp(&regular(&file)?)?.0);
        let is_unrecorded = || {
            // Git's links are not compared, so none of them counts as added.
            (self.commit.is_some() || role == Role::Other) && file.is_symlink()
                || role == Role::Fixture && (self.outputs.contains(path) || self.ignored(path))
        };
        if entry.map_or_else(is_unrecorded, |entry| Some(entry.0) == stamp_now()) {
            return Ok(None);
        }
        let new = content::read(&file);
        let is_now = |digest: Option<&String>| digest == new.as_ref().map(|new| &new.0);
        let before = match entry {
            Some(Entry(_, digest, _)) if is_now(Some(digest)) => return Ok(None),
            Some(Entry(_, digest, _)) => {
                Some((digest.clone(), self.copy(path)?.or_else(|| old(path))))
            }
            None if new.is_none() && role != Role::Other => None,
            None => old(path).map(|bytes| (digest(&bytes), Some(bytes))),
        };
        // A fixture that was there and has no entry is the check's output.
        let is_output = role == Role::Fixture && entry.is_none() && before.is_some();
        if is_output || is_now(before.as_ref().map(|before| &before.0)) {
            return Ok(None);
        }
        let [old, new] =
            [before, new].map(|it| it.map(|(digest, bytes)| Content::new(digest, bytes)));
        let mut folders = Path::new(folder(path)).ancestors().filter(|it| *it != Path::new(""));
        // A copy holds the whole repository.
        let is_outside = role != Role::Other && path.matches("../").count() > walk::depth(root)
            || path.trim_start_matches("../").starts_with(".git/")
            || folders.any(|folder| root.join(folder).is_symlink());
        let change = Change { path: path.to_owned(), role, old, new, outlines: None, is_outside };
        let has_both = change.old.is_some() && change.new.is_some();
        let is_resaved = has_both && !change.is_opaque() && change.old_text() == change.new_text();
        // An old program, put back with a new time, would keep `make` from building it again.
        let is_built = [&change.old, &change.new].into_iter().flatten().any(Content::is_built)
            && !scope::is_in_data(path)
            && (role == Role::Fixture || role == Role::Other && entry.is_none());
        Ok((!is_resaved && !is_built).then_some(change))
    }

    /// The text that a file had, if it was kept.
    pub(super) fn text(&self, path: &str) -> Option<String> {
        content::decode(&self.copy(path).ok()??)
    }

    fn copy(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(Entry(_, digest, Some((offset, length)))) = self.entries.get(path) else {
            return Ok(None);
        };
        if self.commit.is_some() {
            return Ok(self.pack.get(*offset as usize..*offset as usize + length).map(Vec::from));
        }
        let mut pack = fs_err::File::open(self.folder.join(PACK))?;
        let mut bytes = Vec::new();
        pack.seek(SeekFrom::Start(*offset))?;
        pack.by_ref().take(*length as u64).read_to_end(&mut bytes)?;
        ensure!(
            sha256(&bytes) == *digest,
            "{} is damaged; arm the loop again",
            pack.path().display()
        );
        Ok(Some(bytes))
    }

    /// A sentence that says where the original of a file is. It is unpacked for the purpose.
    pub fn way_back(&self, path: &str) -> String {
        if let Some(commit) = &self.commit {
            let object = shell_word(&format!("{commit:.12}:./{path}"));
            return format!("Put it back; `git show {object}` prints the original.");
        }
        let original = self.folder.join("originals").join(path.replace("../", "parent/"));
        match self.copy(path).ok().flatten().map(|bytes| files::write_scratch(&original, bytes)) {
            Some(Ok(())) => format!("Put it back; the original is {}", original.display()),
            _ => "Put it back as it was.".into(),
        }
    }
}

/// The digest that a file from git has on disk.
fn digest(bytes: &[u8]) -> String {
    revision::large_file_digest(bytes).unwrap_or_else(|| sha256(bytes))
}
