//! Forgetting old runs: one whose journal has not changed for 30 days is deleted.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::lifecycle;
use crate::model::judge::CutShort;
use crate::store::runs::{self, Run};
use crate::store::{self, sessions};
use crate::sys::owned;
use crate::sys::versioned::Newer;
use crate::tree::{copy, snapshot};

const DAY: Duration = Duration::from_secs(24 * 3600);
const KEEP_DAYS: u32 = 30;

/// Prunes, at most once a day. A failure only leaves old runs where they are.
pub fn daily() {
    let _ = prune();
}

fn prune() -> Result<()> {
    let home = store::home()?;
    let stamp = home.join("pruned");
    if age(&stamp).is_some_and(|age| age < DAY) {
        return Ok(());
    }
    let is_old = |path: &Path| age(path).is_some_and(|age| age > DAY * KEEP_DAYS);
    for id in runs::ids()? {
        let folder = runs::folder()?.join(&id);
        let journal = folder.join(runs::JOURNAL);
        if !is_old(if journal.exists() { &journal } else { &folder }) {
            continue;
        }
        match Run::open(&id) {
            // Ending it starts its 30 days again, so there is time to read the summary.
            Ok(mut run) if run.record.state.is_live() => {
                lifecycle::cut_short(&mut run, CutShort::Forgotten(KEEP_DAYS))?;
            }
            Err(error) if error.is::<Newer>() => {}
            // A folder that is not ours is refused, and must not keep the rest from going.
            _ => drop(runs::remove(&folder)),
        }
    }
    snapshot::prune(&home)?;
    copy::remove_abandoned(&std::env::temp_dir());
    for name in sessions::NOTES.into_iter().chain(["weakened", runs::TIMINGS]) {
        let folder = home.join(name);
        // In a state folder that has other uses, a folder of this name may be the user's.
        if owned::claim(&folder).is_err() && home.ends_with("loophook") {
            owned::adopt(&folder)?;
        }
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name() != owned::MARKER && is_old(&entry.path()) {
                let _ = owned::remove(&entry.path());
            }
        }
    }
    Ok(fs_err::write(stamp, "")?)
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
