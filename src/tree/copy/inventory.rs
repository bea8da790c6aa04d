//! Everything in a project's folder, ignored or not, and whether that is too much to copy.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use crate::tree::listing::{self, Listing, Stamp};

const MAX_BYTES: u64 = 10 << 30;
const MAX_FILES: usize = 500_000;
pub const PATIENCE: Duration = Duration::from_secs(20);

/// All that a copy of `top` needs, with each `.git` as one entry. `None` if cancelled.
///
/// Worktrees that lie in the project are part of it, since Jest and Vitest collect their tests.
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
        if entry.file_type().is_dir() {
            if listing::is_tied_to_its_path(entry.path()) || is_cache_of_worktree(&entry) {
                walk.skip_current_dir();
                continue;
            } else if entry.file_name() == ".git" {
                walk.skip_current_dir();
            }
        }
        let Some(stamp) = Stamp::at(entry.path()) else { continue };
        listing.insert(entry.path().strip_prefix(top)?.to_owned(), stamp);
        bytes += stamp.len;
        if bytes > MAX_BYTES {
            let excess = format!("more than {} GB", MAX_BYTES >> 30);
            return Err(too_large(top, &excess, &listing, |stamp| stamp.len));
        }
        if listing.len() > MAX_FILES {
            return Err(too_large(top, &format!("more than {MAX_FILES} files"), &listing, |_| 1));
        }
        if listing.len() % 1024 == 0 {
            if cancelled() {
                return Ok(None);
            }
            if let Some(limit) = patience.filter(|limit| started.elapsed() > *limit) {
                let excess =
                    format!("more files than can be counted in {} seconds", limit.as_secs());
                return Err(too_large(top, &excess, &listing, |_| 1));
            }
        }
    }
    Ok(Some(listing))
}

/// Whether this is what was built in a worktree inside the project, such as Cargo's `target`. It
/// can be huge, and the project's own check does not use it.
fn is_cache_of_worktree(folder: &walkdir::DirEntry) -> bool {
    let mut between = folder.path().ancestors().take(folder.depth()).skip(1);
    folder.depth() > 1
        && folder.path().join("CACHEDIR.TAG").exists()
        && between.any(listing::is_worktree)
}

/// Names the entry at the top that weighs most, so that the user knows what to remove.
fn too_large(top: &Path, excess: &str, listing: &Listing, weigh: fn(&Stamp) -> u64) -> Error {
    let mut parts = HashMap::<_, u64>::new();
    for (path, stamp) in listing {
        *parts.entry(path.iter().next().unwrap_or_default()).or_default() += weigh(stamp);
    }
    let (heaviest, _) = parts.into_iter().max_by_key(|(_, weight)| *weight).unwrap_or_default();
    anyhow!(
        "{} is too large to copy: it holds {excess}. The largest part is {}; clean it or move it out",
        top.display(),
        heaviest.display()
    )
}
