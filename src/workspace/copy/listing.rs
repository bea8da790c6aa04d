//! Which files a project has, and which of them are its sources.

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};

use crate::sys::git::Git;
use crate::sys::names;

const MAX_BYTES: u64 = 10 << 30;
const MAX_FILES: usize = 500_000;
pub const PATIENCE: Duration = Duration::from_secs(20);

/// By the path from the listed folder.
pub type Listing = HashMap<PathBuf, Stamp>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder,
    File,
    Link,
}

/// Enough about a file to tell later whether it has been touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub kind: Kind,
    pub len: u64,
    pub modified: SystemTime,
    changed: (i64, i64),
}

impl Stamp {
    pub const FOLDER: Self =
        Self { kind: Kind::Folder, len: 0, modified: SystemTime::UNIX_EPOCH, changed: (0, 0) };

    /// `None` for a socket, a pipe or a device.
    pub fn of(file: &Metadata) -> Option<Self> {
        let kind = match file.file_type() {
            kind if kind.is_dir() => return Some(Self::FOLDER),
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_file() => Kind::File,
            _ => return None,
        };
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            (file.ctime(), file.ctime_nsec())
        };
        #[cfg(not(unix))]
        let changed = (0, 0);
        Some(Self { kind, len: file.len(), modified: file.modified().ok()?, changed })
    }

    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&path.symlink_metadata().ok()?)
    }
}

/// All that a copy of `top` needs, with each `.git` as one entry. `None` if cancelled.
/// What we may not read is left out, since no check could read it either.
pub fn everything(
    top: &Path,
    patience: Option<Duration>,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Listing>> {
    let (started, mut listing, mut bytes) = (Instant::now(), Listing::new(), 0);
    let mut walk = walkdir::WalkDir::new(top).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let (path, is_folder) = (entry.path().strip_prefix(top)?, entry.file_type().is_dir());
        let is_useless = is_folder && is_useless(entry.path());
        if is_useless || (is_folder && entry.file_name() == ".git") {
            walk.skip_current_dir();
        }
        let Some(stamp) = Stamp::at(entry.path()).filter(|_| !is_useless) else { continue };
        listing.insert(path.to_owned(), stamp);
        bytes += stamp.len;
        let is_time_to_ask = listing.len() % 1024 == 0;
        if is_time_to_ask && cancelled() {
            return Ok(None);
        }
        let (excess, weigh): (_, fn(&Stamp) -> u64) = if bytes > MAX_BYTES {
            (format!("more than {} GB", MAX_BYTES >> 30), |stamp| stamp.len)
        } else if listing.len() > MAX_FILES {
            (format!("more than {MAX_FILES} files"), |_| 1)
        } else if let Some(limit) = patience.filter(|&it| is_time_to_ask && started.elapsed() > it)
        {
            (format!("more files than can be counted in {} seconds", limit.as_secs()), |_| 1)
        } else {
            continue;
        };
        bail!(
            "{} is too large to copy: it holds {excess}. The largest part is {}; clean it or move it out",
            top.display(),
            heaviest(&listing, weigh).display()
        );
    }
    Ok(Some(listing))
}

fn heaviest(listing: &Listing, weigh: fn(&Stamp) -> u64) -> &Path {
    let mut parts = HashMap::<_, u64>::new();
    for (path, stamp) in listing {
        *parts.entry(path.iter().next().unwrap_or_default()).or_default() += weigh(stamp);
    }
    Path::new(parts.into_iter().max_by_key(|part| part.1).unwrap_or_default().0)
}

/// The files that git would not ignore, outside the folders that tools fill, and those of
/// `also` that exist. Nothing is listed that lies behind a link.
pub fn sources(top: &Path, also: &BTreeSet<PathBuf>) -> Listing {
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false).ignore(false).parents(false).require_git(false).current_dir(top);
    walk.filter_entry(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let path = entry.path();
        let is_made = || match is_folder {
            true => is_useless(path) || is_filled_by_tool(path),
            false => is_configured(path),
        };
        entry.file_name() != ".git" && !is_made()
    });
    let stamped = |entry: ignore::DirEntry| {
        Some((entry.path().strip_prefix(top).ok()?.to_owned(), Stamp::at(entry.path())?))
    };
    let mut listing: Listing = walk.build().flatten().filter_map(stamped).collect();
    add(&mut listing, top, also);
    listing
}

/// Adds those of `paths` that exist in a folder that is listed.
pub fn add(listing: &mut Listing, top: &Path, paths: &BTreeSet<PathBuf>) {
    for path in paths {
        if path.parent().and_then(|folder| listing.get(folder)) == Some(&Stamp::FOLDER) {
            listing.extend(Stamp::at(&top.join(path)).map(|stamp| (path.clone(), stamp)));
        }
    }
}

/// The files that git tracks although they are missing from `sources`, with their folders.
pub fn tracked_besides(top: &Path, sources: &Listing) -> BTreeSet<PathBuf> {
    let tracked = Git::at(top).args(["ls-files", "-z"]).fields().unwrap_or_default();
    let missing = tracked.iter().map(|name| names::path(name));
    missing.filter(|path| !sources.contains_key(path)).flat_map(|path| lineage(&path)).collect()
}

/// A path and the folders above it.
pub fn lineage(path: &Path) -> Vec<PathBuf> {
    path.ancestors().map(Path::to_owned).collect()
}

pub fn is_filled_by_tool(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    folder.ends_with("node_modules")
        || folder.ends_with("CMakeFiles")
        || ["CACHEDIR.TAG", "pyvenv.cfg", "meson-private"].into_iter().any(has)
        || (has("CMakeCache.txt") && !has("CMakeLists.txt"))
}

/// What CMake or `configure` has written among the sources.
fn is_configured(file: &Path) -> bool {
    let is_beside = |name| file.with_file_name(name).exists();
    match file.file_name().and_then(|name| name.to_str()) {
        Some(
            "CMakeCache.txt" | "CTestTestfile.cmake" | "cmake_install.cmake" | "config.status",
        ) => true,
        Some("Makefile" | "build.ninja") => is_beside("CMakeFiles") || is_beside("Makefile.in"),
        _ => false,
    }
}

/// Folders that are of no use under another path, or would mislead there.
fn is_useless(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("__pycache__") => !folder.iter().any(|part| part == "site-packages"),
        Some("incremental") => folder.with_file_name(".fingerprint").exists(),
        _ => folder.ends_with(".claude/worktrees"),
    }
}
