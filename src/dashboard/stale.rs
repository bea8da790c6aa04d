//! Which of the latest verdicts no longer speak for the files on disk.
//!
//! Finding out walks each project, so it is done only while a page is open, and seldom enough to
//! take a small share of one core however large the projects are.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::glance::{ATTENTION, Glance};
use crate::model::journal::State;
use crate::report::staleness::Disk;
use crate::store::runs::Run;

/// The pause after a look is this many times as long as the look took, and at least `MIN_PAUSE`.
const PAUSE_FACTOR: u32 = 30;
const MIN_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Stale {
    /// By the run's id, its files as they are now. An open page is told of each further edit.
    present_trees: BTreeMap<String, String>,
    next_look: Option<Instant>,
}

impl Stale {
    /// Looks at the newest run of each folder, if it is time to. True if anything has changed.
    pub fn refresh(&mut self, runs: &[Arc<Glance>], now: Timestamp) -> bool {
        let started = Instant::now();
        if self.next_look.is_some_and(|next| started < next) {
            return false;
        }
        let (mut disk, mut roots, mut found) = (Disk::default(), HashSet::new(), BTreeMap::new());
        for glance in runs.iter().filter(|glance| roots.insert(&glance.root)) {
            if matches!(glance.state, State::Passed | State::NeedsReview)
                && now.duration_since(glance.updated) < ATTENTION
                && let Ok(run) = Run::open(&glance.id)
                && let Some(changed) = disk.changed_since(&run)
            {
                found.insert(glance.id.clone(), changed.tree);
            }
        }
        self.next_look = Some(Instant::now() + MIN_PAUSE.max(started.elapsed() * PAUSE_FACTOR));
        let has_changed = found != self.present_trees;
        self.present_trees = found;
        has_changed
    }

    pub fn mark(&self, runs: &mut [Arc<Glance>]) {
        for glance in runs.iter_mut().filter(|glance| self.present_trees.contains_key(&glance.id)) {
            Arc::make_mut(glance).is_stale = true;
        }
    }
}
