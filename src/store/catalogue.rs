//! Which runs belong to which project, so that listing a few does not open them all.
//!
//! It holds only what never changes about a run, and follows the folder of runs by itself, so no
//! writer has to know of it. Deleting it loses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runs;
use crate::sys::files;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    version: u32,
    /// When the folder of runs had last changed.
    stamp: Option<SystemTime>,
    /// The ids are one string, which is far quicker to read than a list.
    shelves: Vec<(RunLocation, String)>,
    /// Runs that are being armed, or are damaged.
    unread: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunLocation {
    pub project: PathBuf,
    /// `None` for a plan's task, which has a new folder each time.
    pub root: Option<PathBuf>,
}

impl Catalogue {
    pub fn open() -> Result<Self> {
        let (path, folder) = (super::home()?.join("runs.json"), runs::folder()?);
        let stored = files::read_json::<Self>(&path).ok().flatten();
        let stored = stored.filter(|stored| stored.version == VERSION).unwrap_or_default();
        let stamp = settled_stamp(&folder);
        let has_become_readable = |id: &String| runs::arming(&folder.join(id)).is_some();
        if stamp.is_some()
            && stamp == stored.stamp
            && !stored.unread.iter().any(has_become_readable)
        {
            return Ok(stored);
        }
        let fresh = Self { stamp, ..stored.updated(&folder)? };
        // If the catalogue cannot be stored, the next command only has to build it again.
        let _ = files::write_scratch(&path, serde_json::to_vec(&fresh)?);
        Ok(fresh)
    }

    fn updated(self, folder: &Path) -> Result<Self> {
        let mut unshelved: BTreeSet<_> = runs::ids()?.into_iter().collect();
        let mut shelves: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (place, ids) in self.shelves {
            shelves.insert(place, ids.split('/').filter_map(|id| unshelved.take(id)).collect());
        }
        let mut unread = Vec::new();
        for id in unshelved {
            let Some(arming) = runs::arming(&folder.join(&id)) else {
                unread.push(id);
                continue;
            };
            let root = (!arming.is_of_a_task()).then_some(arming.root);
            shelves.entry(RunLocation { project: arming.project, root }).or_default().push(id);
        }
        shelves.retain(|_, ids| !ids.is_empty());
        let shelves = shelves.into_iter().map(|(place, ids)| (place, ids.join("/"))).collect();
        Ok(Self { version: VERSION, stamp: None, shelves, unread })
    }

    /// The ids of the runs in these places, newest first.
    pub fn ids(&self, wanted: impl Fn(&RunLocation) -> bool) -> Vec<&str> {
        let shelves = self.shelves.iter().filter(|(place, _)| wanted(place));
        let mut ids: Vec<_> = shelves.flat_map(|(_, ids)| ids.split('/')).collect();
        ids.sort_by(|a, b| b.cmp(a));
        ids
    }
}

/// `None` while the file system's clock may not have ticked since, so that a further change
/// could get the same time.
fn settled_stamp(folder: &Path) -> Option<SystemTime> {
    let stamp = folder.metadata().ok()?.modified().ok()?;
    let is_coarse = stamp.duration_since(SystemTime::UNIX_EPOCH).ok()?.subsec_nanos() == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 20 });
    (stamp.elapsed().ok()? > tick).then_some(stamp)
}
