//! Every run on this machine, kept up to date for two `stat`s each.
//!
//! An ended run is read again only when its journal or its summary has changed. A live run
//! is looked at every time, because its session can vanish without a word in the journal.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use jiff::Timestamp;

use super::glance::{self, ATTENTION, Glance};
use crate::model::definition::Budget;
use crate::model::journal::{Driver, State};
use crate::store::runs::{self, Run};
use crate::store::sessions;

#[derive(Default)]
pub struct Index(BTreeMap<String, Entry>);

struct Entry {
    journal: Stamp,
    /// Delivering the work to its branch changes the summary, and not the journal.
    summary: Option<Stamp>,
    /// Or why the journal cannot be read.
    glance: Result<Arc<Glance>, String>,
    live: Option<Live>,
}

struct Live {
    run: Run,
    budget: Budget,
    signs: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp(u64, SystemTime);

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(file.len(), file.modified().ok()?))
    }
}

impl Index {
    /// True if anything has changed.
    pub fn refresh(&mut self, now: Timestamp) -> Result<bool> {
        let (folder, ids) = (runs::folder()?, runs::ids()?);
        let (mut known, mut changed) = (std::mem::take(&mut self.0), false);
        for id in ids {
            // A run that is being armed has no journal yet.
            let Some(journal) = Stamp::of(&folder.join(&id).join(runs::JOURNAL)) else { continue };
            let summary = Stamp::of(&folder.join(&id).join(runs::SUMMARY));
            let kept = known
                .remove(&id)
                .filter(|entry| entry.journal == journal && entry.summary == summary);
            changed |= kept.is_none();
            let mut entry = kept.unwrap_or_else(|| Entry::read(&id, journal, summary));
            changed |= entry.look_around(now);
            self.0.insert(id, entry);
        }
        Ok(changed || !known.is_empty())
    }

    /// Newest first.
    pub fn glances(&self) -> Vec<Arc<Glance>> {
        self.0.values().rev().filter_map(|entry| entry.glance.clone().ok()).collect()
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.0.values().rev().filter_map(|entry| entry.glance.as_ref().err().cloned())
    }
}

impl Entry {
    fn read(id: &str, journal: Stamp, summary: Option<Stamp>) -> Self {
        let run = match Run::open(id) {
            Ok(run) => run,
            Err(error) => {
                return Self { journal, summary, glance: Err(format!("{error:#}")), live: None };
            }
        };
        let is_live = run.record.state.is_live();
        let budget = if is_live { glance::budget(&run) } else { Budget::default() };
        let glance = Ok(Arc::new(Glance::of(&run, &budget)));
        Self {
            journal,
            summary,
            glance,
            live: is_live.then_some(Live { run, budget, signs: None }),
        }
    }

    /// Takes in what is not in the journal. True if any of it has changed.
    fn look_around(&mut self, now: Timestamp) -> bool {
        let Ok(glance) = &mut self.glance else { return false };
        let Some(live) = &mut self.live else {
            let unanswered = is_unanswered(glance, now);
            let changed = unanswered != glance.unanswered;
            if changed {
                Arc::make_mut(glance).unanswered = unanswered;
            }
            return changed;
        };
        let fresh = Glance::of(&live.run, &live.budget);
        let signs = Stamp::of(&live.run.record.arming.guardrails);
        let changed = fresh != **glance || signs != live.signs;
        (*glance, live.signs) = (Arc::new(fresh), signs);
        changed
    }
}

/// A prompt in its session answers a failure, but only an approval answers a call for review.
fn is_unanswered(run: &Glance, now: Timestamp) -> bool {
    let is_awaited =
        || sessions::awaiting_person(&run.session).is_ok_and(|id| id.as_ref() == Some(&run.id));
    run.state.has_failed()
        && now.duration_since(run.updated) < ATTENTION
        && (run.driver == Driver::Runner || run.state == State::NeedsReview || is_awaited())
}
