//! Everything in a project's folder, ignored or not, and whether that is too much to copy.

use std::collections::HashMap;
use std::fs::FileType;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use crate::tree::listing::{self, Listing, Stamp, Visit};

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
    let choose = |path: &Path, kind: FileType| {
        if !kind.is_dir() {
            Visit::List
        } else if listing::is_tied_to_its_path(&top.join(path)) || is_cache_of_worktree(top, path) {
            Visit::Skip
        } else if path.ends_with(".git") {
            Visit::List
        } else {
            Visit::Enter
        }
    };
    let (started, mut listing, mut bytes) = (Instant::now(), Listing::default(), 0);
    for batch in listing::everything_below(top, choose) {
        if cancelled() {
            return Ok(None);
        }
        bytes += batch.iter().map(|(_, stamp)| stamp.len).sum::<u64>();
        listing.extend(batch);
        if bytes > MAX_BYTES {
            let excess = format!("more than {} GB", MAX_BYTES >> 30);
            return Err(too_large(top, &excess, &listing, |stamp| stamp.len));
        }
        if listing.len() > MAX_FILES {
            return Err(too_large(top, &format!("more than {MAX_FILES} files"), &listing, |_| 1));
        }
        if let Some(limit) = patience
            && started.elapsed() > limit
        {
            let excess = format!("more files than can be counted in {} seconds", limit.as_secs());
            return Err(too_large(top, &excess, &listing, |_| 1));
        }
    }
    Ok(Some(listing))
}

/// Whether this is what was built in a worktree inside the project, such as Cargo's `target`. It
/// can be huge, and the project's own check does not use it.
fn is_cache_of_worktree(top: &Path, folder: &Path) -> bool {
    let mut between = folder.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty());
    top.join(folder).join("CACHEDIR.TAG").exists()
        && between.any(|above| listing::is_worktree(&top.join(above)))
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
