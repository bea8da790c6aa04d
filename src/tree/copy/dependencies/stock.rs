//! Bringing the dependencies of a kept copy up to date.
//!
//! They become the original's again. That undoes what trials did to them, and brings what has been
//! installed since. Only what a compiler has built in the copy stays, since the original's may have
//! its own path compiled in, and would have to be built again.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::needs::Needs;
use super::transfer::{Transfer, read_small, repointed};
use crate::sys::{files, names};
use crate::tree::copy::clock::TICK;
use crate::tree::copy::moves::Moves;
use crate::tree::copy::place::{self, Placed};
use crate::tree::copy::scratch;
use crate::tree::listing::{self, Kind, Stamp};

/// Seconds from 1970 to the year 2000. A file of that time is older than all of its sources.
const LONG_AGO: Duration = Duration::from_secs(946_684_800);

/// What has been brought into a copy.
#[derive(Serialize, Deserialize)]
pub struct Stock {
    /// Each copied folder with its copy, and each of Cargo's folders.
    layout: BTreeSet<String>,
    /// By their paths in the copy.
    files: HashMap<String, Placed>,
}

/// A file or folder of the original, by the path of its copy.
type Originals<'a> = HashMap<PathBuf, Original<'a>>;

struct Original<'a> {
    transfer: &'a Transfer,
    path: &'a Path,
    stamp: Stamp,
}

impl Original<'_> {
    fn file(&self) -> PathBuf {
        self.transfer.from.join(self.path)
    }
}

impl Stock {
    /// For a copy whose dependencies have just been brought.
    pub fn take(needs: &Needs, moves: &Moves) -> Self {
        let cargo_folders = cargo_folders(needs, moves);
        let mut stock = Self { layout: layout(needs, &cargo_folders), files: HashMap::new() };
        for (copy, original) in originals(needs, &cargo_folders) {
            stock.note(&copy, original.stamp);
        }
        stock
    }

    /// Makes all that is no source in `needs.aside` as it should be. False if cancelled.
    pub fn renew(
        &mut self,
        needs: &Needs,
        moves: &Moves,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<bool> {
        let cargo_folders = cargo_folders(needs, moves);
        ensure!(self.layout == layout(needs, &cargo_folders), "the project has other folders now");
        let originals = originals(needs, &cargo_folders);
        let before = std::mem::take(&mut self.files);
        for (copy, stamp) in clear_strangers(needs, &originals, &cargo_folders)? {
            let (original, placed) = (&originals[&copy], before.get(&names::of(&copy)));
            match what_becomes_of(&copy, stamp, original, placed, moves) {
                Fate::Stays => self.note(&copy, original.stamp),
                // It must still count as built here when the original next changes.
                Fate::StaysAsBuilt => {
                    self.files.insert(names::of(&copy), Placed::built_from(original.stamp));
                }
                Fate::Replaced => files::remove(&copy)?,
            }
        }

        let is_missing = |copy: &Path| !self.files.contains_key(&names::of(copy));
        let mut missing: Vec<_> = originals.iter().filter(|(copy, _)| is_missing(copy)).collect();
        for transfer in needs.transfers() {
            let own = missing.iter().filter(|(_, file)| std::ptr::eq(file.transfer, transfer));
            let files = own.map(|(_, file)| (file.path.to_owned(), file.stamp)).collect();
            let part = Transfer { from: transfer.from.clone(), to: transfer.to.clone(), files };
            if !part.run(moves, cancelled)? {
                return Ok(false);
            }
        }
        // What was built here from the files before these must be built again, so they get new
        // times. They keep their order, since some are built from others.
        missing.sort_by_key(|(_, original)| original.stamp.modified);
        let mut time = SystemTime::now();
        for (copy, original) in missing {
            if original.stamp.kind == Kind::File && copy.exists() {
                time += TICK;
                let is_upgrade = before.contains_key(&names::of(copy));
                adapt(copy, is_upgrade, time, moves)?;
            }
            self.note(copy, original.stamp);
        }
        Ok(true)
    }

    fn note(&mut self, copy: &Path, original: Stamp) {
        if original.kind != Kind::Folder
            && let Some(stamp) = Stamp::at(copy)
        {
            self.files.insert(names::of(copy), Placed::new(original, stamp));
        }
    }
}

/// The copies of Cargo's build folders. Cargo alone can tell what in them is out of date.
fn cargo_folders(needs: &Needs, moves: &Moves) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::from([needs.aside.join("target")]);
    folders.extend(needs.cargo_folders.iter().map(|build| moves.path(&build.folder)));
    for transfer in needs.transfers() {
        let is_sign =
            |path: &&PathBuf| path.ends_with(".rustc_info.json") || path.ends_with(".fingerprint");
        let signs = transfer.files.keys().filter(is_sign);
        folders.extend(signs.filter_map(|path| Some(transfer.to.join(path).parent()?.to_owned())));
    }
    let all = folders.clone();
    folders.retain(|folder| !folder.ancestors().skip(1).any(|above| all.contains(above)));
    folders
}

fn layout(needs: &Needs, cargo_folders: &BTreeSet<PathBuf>) -> BTreeSet<String> {
    let describe =
        |folder: &Transfer| format!("{} {}", names::of(&folder.from), names::of(&folder.to));
    needs
        .transfers()
        .map(describe)
        .chain(cargo_folders.iter().map(|path| names::of(path)))
        .collect()
}

fn originals<'a>(needs: &'a Needs, cargo_folders: &BTreeSet<PathBuf>) -> Originals<'a> {
    let mut originals = Originals::new();
    for transfer in needs.transfers() {
        for (path, &stamp) in &transfer.files {
            let copy = transfer.to.join(path);
            let is_cargos = cargo_folders.iter().any(|folder| copy.starts_with(folder));
            if !is_cargos && !path.ends_with(".git") {
                originals.entry(copy).or_insert(Original { transfer, path, stamp });
            }
        }
    }
    originals
}

/// Removes from the scratch folder whatever a new copy would not have, and gives the dependencies
/// that are left. The trials' home, temporary files and repositories go, and are made anew.
fn clear_strangers(
    needs: &Needs,
    originals: &Originals,
    cargo_folders: &BTreeSet<PathBuf>,
) -> Result<Vec<(PathBuf, Stamp)>> {
    let destinations = needs.transfers().map(|transfer| &transfer.to).chain(cargo_folders);
    let frame: BTreeSet<_> = destinations.flat_map(|folder| folder.ancestors()).collect();
    let mut left = Vec::new();
    let mut walk = walkdir::WalkDir::new(&needs.aside).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry?;
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let source =
            path.strip_prefix(&needs.project.to).ok().and_then(|path| needs.sources.get(path));
        let expected = source.or(originals.get(path).map(|original| &original.stamp));
        if is_folder {
            if cargo_folders.contains(path) || listing::is_tied_to_its_path(path) {
                walk.skip_current_dir();
            } else if !frame.contains(path) && expected != Some(&Stamp::FOLDER) {
                walk.skip_current_dir();
                files::remove(path)?;
            }
        } else if expected.is_none_or(|stamp| stamp.kind == Kind::Folder) {
            if entry.depth() > 1 || !scratch::is_own_file(entry.file_name()) {
                files::remove(path)?;
            }
        } else if source.is_none() {
            match Stamp::at(path) {
                Some(stamp) => left.push((path.to_owned(), stamp)),
                None => files::remove(path)?,
            }
        }
    }
    Ok(left)
}

enum Fate {
    Stays,
    StaysAsBuilt,
    Replaced,
}

fn what_becomes_of(
    copy: &Path,
    stamp: Stamp,
    original: &Original,
    placed: Option<&Placed>,
    moves: &Moves,
) -> Fate {
    let is_original_unchanged = placed.is_some_and(|placed| placed.has_original(original.stamp));
    let is_untouched = placed.is_some_and(|placed| placed.has_copy(stamp));
    if is_original_unchanged && is_untouched {
        return Fate::Stays;
    }
    if stamp.kind != Kind::File || original.stamp.kind != Kind::File {
        return Fate::Replaced;
    }
    if !is_untouched {
        let name = copy.file_name().unwrap_or_default();
        let is_ninjas_memory = name == ".ninja_log" || name == ".ninja_deps";
        let is_generated = name == "build.ninja" || copy.iter().any(|part| part == "CMakeFiles");
        if is_ninjas_memory
            || (is_generated && is_original_unchanged)
            || is_built_for_original(&original.file(), moves)
        {
            return Fate::StaysAsBuilt;
        }
    }
    if stamp.mode == original.stamp.mode && has_same_content(copy, &original.file(), moves) {
        Fate::Stays
    } else {
        Fate::Replaced
    }
}

/// Whether this is a program, a library or an object file with the original's path in it.
fn is_built_for_original(file: &Path, moves: &Moves) -> bool {
    let mut start = [0; 8];
    let is_read = File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    // A program that is too large to search is taken to have it.
    is_read
        && listing::is_compiled(&start)
        && read_small(file).is_none_or(|content| moves.is_named_in(&content))
}

fn has_same_content(copy: &Path, original: &Path, moves: &Moves) -> bool {
    let (Some(ours), Some(theirs)) = (read_small(copy), read_small(original)) else { return false };
    ours == repointed(&theirs, moves).unwrap_or(theirs)
}

/// Gives a file that has just been brought its time. With a new time it will not be made again in
/// the copy, so it must not lead to the original.
fn adapt(copy: &Path, is_upgrade: bool, time: SystemTime, moves: &Moves) -> Result<()> {
    if let Some(moved) = read_small(copy).and_then(|content| repointed(&content, moves)) {
        return place::write(copy, &moved, time);
    }
    // What has been linked with the old form of a library must be linked again.
    let is_library =
        copy.extension().is_some_and(|extension| extension == "a" || extension == "lib");
    let must_be_rebuilt = !(is_library && is_upgrade) && is_built_for_original(copy, moves);
    let time = if must_be_rebuilt { SystemTime::UNIX_EPOCH + LONG_AGO } else { time };
    Ok(place::set_time(copy, time)?)
}
