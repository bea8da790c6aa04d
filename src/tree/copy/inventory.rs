//! All the files of a project, and whether they are too many to copy.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::tree::listing::{Listing, Stamp};

const MAX_BYTES: u64 = 10 << 30;
const MAX_FILES: usize = 500_000;
pub const PATIENCE: Duration = Duration::from_secs(20);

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

/// Folders that are of no use under another path, or would mislead there.
fn is_useless(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("__pycache__") => !folder.iter().any(|part| part == "site-packages"),
        Some("incremental") => folder.with_file_name(".fingerprint").exists(),
        _ => folder.ends_with(".claude/worktrees"),
    }
}
