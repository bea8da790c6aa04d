//! The thread that looks at the state folder, and the snapshots that it publishes.
//!
//! It polls: a process that dies writes nothing that a file watcher could report.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::dismissed::Dismissed;
use super::index::Index;
use super::overview::{self, Facts};
use super::stale::Stale;
use crate::plans;
use crate::plans::supervisor;

const WATCHED_PACE: Duration = Duration::from_millis(250);
const IDLE_PACE: Duration = Duration::from_millis(900);

/// "The last 24 hours" moves on even when nothing happens.
const MAX_AGE: SignedDuration = SignedDuration::from_mins(1);

pub type Snapshots = watch::Sender<Arc<Snapshot>>;

pub struct Snapshot {
    pub facts: Facts,
    /// Rendered once, however many ask for it.
    pub overview: Bytes,
}

#[derive(Default)]
struct Watcher {
    index: Index,
    stale: Stale,
    /// All that the last snapshot had besides runs, as JSON.
    rest: Vec<u8>,
    published: Timestamp,
}

/// Returns once there is a first snapshot.
pub fn start() -> Snapshots {
    let mut watcher = Watcher::default();
    let (first, _) = watcher.look(false);
    let snapshots = watch::Sender::new(watcher.snapshot(first));
    let publisher = snapshots.clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(if publisher.is_closed() { IDLE_PACE } else { WATCHED_PACE });
            if let (facts, true) = watcher.look(!publisher.is_closed()) {
                publisher.send_replace(watcher.snapshot(facts));
            }
        }
    });
    snapshots
}

impl Watcher {
    /// The facts, and whether they are news. What cannot be read becomes a problem among them.
    fn look(&mut self, is_page_open: bool) -> (Facts, bool) {
        let now = Timestamp::now();
        let mut problems = Vec::new();
        let mut note = |error: anyhow::Error| problems.push(format!("{error:#}"));
        let have_runs_changed = self.index.refresh(now).map_err(&mut note).unwrap_or_default();
        let plans = plans::listing().map_err(&mut note).unwrap_or_default();
        let supervisor = supervisor::status().map_err(&mut note).unwrap_or_default();
        let dismissed = Dismissed::read().map_err(&mut note).unwrap_or_default();
        problems.extend(self.index.problems());

        let mut runs = self.index.glances();
        let have_files_changed = is_page_open && self.stale.refresh(&runs, now);
        self.stale.mark(&mut runs);

        let rest =
            serde_json::to_vec(&(&plans, &supervisor, &dismissed, &problems)).unwrap_or_default();
        let is_old = now.duration_since(self.published).abs() > MAX_AGE;
        let is_news = have_runs_changed || have_files_changed || rest != self.rest || is_old;
        self.rest = rest;
        (Facts { now, runs, plans, supervisor, dismissed, problems }, is_news)
    }

    fn snapshot(&mut self, mut facts: Facts) -> Arc<Snapshot> {
        facts.heed_tasks();
        self.published = facts.now;
        let overview = serde_json::to_vec(&overview::of(&facts)).unwrap_or_default().into();
        Arc::new(Snapshot { facts, overview })
    }
}
