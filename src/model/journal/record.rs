//! What follows from a journal's entries.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::entry::{Arming, Entry, Event, Pause, Place, State};
use crate::model::evidence::Outcome;
use crate::model::obligation::{Obligation, Owed};
use crate::model::pass::Pass;
use crate::model::progress;
use crate::model::snapshots::Diffstat;

/// A run, as far as its journal has been read.
#[derive(Clone, Debug)]
pub struct Record {
    /// With the session, the request and the folder as they are by now.
    pub arming: Arming,
    /// Where it was armed.
    pub home: Place,
    pub armed_at: Timestamp,
    pub state: State,
    /// Why it ended or paused.
    pub reason: String,
    pub pause: Option<Pause>,
    /// Every entry after the first.
    pub entries: Vec<Entry>,
    /// By the index of its entry, each pass that [`Event::Remeasured`] has revised.
    revised: BTreeMap<usize, Event>,
}

impl Record {
    pub fn new(arming: Arming, armed_at: Timestamp) -> Self {
        let top = arming.snapshots.as_ref().map_or(&arming.root, |snapshots| &snapshots.top);
        let root = arming.root.clone();
        let snapshots = arming.snapshots.clone();
        Self {
            home: Place { number: 0, root, top: top.clone(), start: None, snapshots },
            arming,
            armed_at,
            state: State::Armed,
            reason: String::new(),
            pause: None,
            entries: Vec::new(),
            revised: BTreeMap::new(),
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        let change = match &entry.event {
            Event::Paused { cause, reason } if self.state.is_live() => {
                Some((State::Paused, Some(*cause), reason.as_str()))
            }
            Event::Resumed if self.state.is_live() => Some((State::Armed, None, "")),
            Event::Ended { state, reason } => Some((*state, None, reason.as_str())),
            Event::Reopened { request } => {
                if !self.arming.request.contains(request) {
                    self.arming.request = format!("{}\n{request}", self.arming.request);
                }
                Some((State::Paused, None, ""))
            }
            Event::Remeasured { baseline, best } => {
                self.revise(baseline, best.as_deref());
                None
            }
            Event::Continued { session } => {
                self.arming.session.clone_from(session);
                None
            }
            Event::Moved(place) => {
                self.arming.root.clone_from(&place.root);
                self.arming.snapshots.clone_from(&place.snapshots);
                None
            }
            _ => None,
        };
        if let Some((state, pause, reason)) = change {
            self.state = state;
            self.pause = pause;
            self.reason = reason.to_owned();
        }
        self.entries.push(entry);
    }

    /// Puts new results in the place of the present place's baseline and best pass.
    fn revise(&mut self, baseline: &Pass, best: Option<&Pass>) {
        let mut passes = Vec::new();
        for (index, event) in self.indexed_events_here() {
            if let Event::Pass(pass) = event {
                passes.push((index, Pass::clone(pass)));
            }
        }
        let Some(((_, first), later)) = passes.split_first_mut() else { return };
        first.clone_from(baseline);
        if let Some(best) = best {
            let mut were_best = later.iter_mut().rev().filter(|(_, pass)| !pass.is_discarded());
            if let Some((_, latest)) = were_best.next() {
                latest.clone_from(best);
            }
            // The numbers of earlier best passes are from before those changes, so they can no
            // longer be compared with any other, nor stand in for a best pass that is now red.
            for (_, pass) in were_best {
                pass.score = None;
                pass.attempt.get_or_insert_default().is_best = !best.is_discarded();
            }
        }
        let revised = passes.into_iter().map(|(index, pass)| (index, Event::Pass(Box::new(pass))));
        self.revised.extend(revised);
    }

    /// The events, with each pass as it has last been measured.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        let entries = self.entries.iter().enumerate();
        entries.map(|(index, entry)| self.revised.get(&index).unwrap_or(&entry.event))
    }

    /// Every pass, from the baseline on, whatever was reset.
    pub fn passes(&self) -> impl DoubleEndedIterator<Item = &Pass> {
        self.events().filter_map(|event| match event {
            Event::Pass(pass) => Some(&**pass),
            _ => None,
        })
    }

    /// Home, and then the place of each move.
    pub fn places(&self) -> impl DoubleEndedIterator<Item = &Place> {
        let moves = self.events().filter_map(|event| match event {
            Event::Moved(place) => Some(&**place),
            _ => None,
        });
        [&self.home].into_iter().chain(moves)
    }

    pub fn place(&self) -> &Place {
        self.places().next_back().unwrap_or(&self.home)
    }

    /// The events, without those that concern the files of another place than the present one.
    pub(super) fn events_here(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.indexed_events_here().into_iter().map(|(_, event)| event)
    }

    fn indexed_events_here(&self) -> Vec<(usize, &Event)> {
        let here = self.place().number;
        let mut at = 0;
        let is_here = |(_, event): &(usize, &Event)| match event {
            Event::Moved(place) => {
                at = place.number;
                true
            }
            // Release 0.1.0 kept one record of unsettled edits for all places.
            Event::Left(edits) => at == here || edits.tree.is_none(),
            Event::Pass(_) | Event::BaseMoved { .. } | Event::Resumed => at == here,
            _ => true,
        };
        self.events().enumerate().filter(is_here).collect()
    }

    /// Every pass in the present place, from its own baseline on.
    pub fn passes_here(&self) -> impl DoubleEndedIterator<Item = &Pass> {
        self.events_here().filter_map(|event| match event {
            Event::Pass(pass) => Some(&**pass),
            _ => None,
        })
    }

    /// What the agent's edits are measured from.
    pub fn base_tree(&self) -> Option<&str> {
        let moved = self.events_here().rev().find_map(|event| match event {
            Event::BaseMoved { tree } => Some(tree.as_str()),
            _ => None,
        });
        moved.or_else(|| self.passes_here().find_map(Pass::tree_after))
    }

    /// What the judge remembers: the baseline, and the passes since the last reset.
    pub fn history(&self) -> Vec<&Pass> {
        let mut history = Vec::new();
        for event in self.events_here() {
            match event {
                Event::Pass(pass) => history.push(&**pass),
                // The files of a best pass stay in place.
                Event::Reset => {
                    let best =
                        progress::best(history.iter().skip(1).copied()).map(|(best, _)| best);
                    history.truncate(1);
                    history.extend(best);
                }
                _ => {}
            }
        }
        history
    }

    pub fn baseline(&self) -> Option<&Pass> {
        self.passes().next()
    }

    pub fn began_green(&self) -> bool {
        self.baseline().is_some_and(|baseline| baseline.outcome == Outcome::Pass)
    }

    pub fn last_pass(&self) -> Option<&Pass> {
        self.passes().next_back()
    }

    /// The last pass whose files were left in place.
    pub fn standing_pass(&self) -> Option<&Pass> {
        self.passes_here().rfind(|pass| !pass.is_discarded()).or(self.last_pass())
    }

    /// The tests that were red at the baseline and that the work has turned green. One that was
    /// removed or rewritten has not been made to pass.
    pub fn mended_tests(&self) -> Vec<&str> {
        let (Some(baseline), Some(pass)) = (self.baseline(), self.standing_pass()) else {
            return Vec::new();
        };
        pass.mended_since(baseline)
    }

    /// The latest of the passes with the highest score.
    pub fn best_pass(&self) -> Option<&Pass> {
        let honest = self.passes_here().filter(|pass| pass.score.is_some() && !pass.is_weakened());
        honest.reduce(|best, pass| if pass.score >= best.score { pass } else { best })
    }

    /// How many passes have been judged.
    pub fn iteration(&self) -> u32 {
        let recent = self.events().rev().find_map(|event| match event {
            Event::Pass(pass) => Some(pass.number),
            Event::Reset => Some(0),
            _ => None,
        });
        recent.unwrap_or_default()
    }

    /// The events since the last pass, newest first.
    pub fn since_last_pass(&self) -> impl Iterator<Item = &Event> {
        self.events().rev().take_while(|event| !matches!(event, Event::Pass(_)))
    }

    /// Whether the files at this pass are known to be those of the baseline.
    pub fn is_untouched_at(&self, pass: &Pass) -> bool {
        let is_back = pass.tree.as_deref() == self.base_tree();
        pass.tree.is_some() && is_back || self.passes().chain([pass]).all(Pass::is_idle)
    }

    pub fn obligations(&self) -> impl Iterator<Item = &Obligation> {
        self.events().filter_map(|event| match event {
            Event::Obligation(obligation) => Some(obligation),
            _ => None,
        })
    }

    /// Whether the run has taken this on at arming.
    pub fn owes(&self, owed: &Owed) -> bool {
        self.obligations().any(|obligation| obligation.owed == *owed)
    }

    pub fn diffstat(&self) -> Option<Diffstat> {
        let mut recent = self.since_last_pass();
        recent.find_map(|event| if let Event::Changed(stat) = event { Some(*stat) } else { None })
    }

    /// The tree at the ending and the edited paths, if no pass has seen those edits.
    pub fn unjudged(&self) -> Option<(&str, &[String])> {
        let latest = self.since_last_pass().find_map(|event| match event {
            Event::Unjudged { tree, changed } => Some((tree.as_str(), changed.as_slice())),
            _ => None,
        });
        if self.state.is_live() { None } else { latest }
    }

    /// The files as the run's review shows them: those of its verdict, or of its being cut short.
    pub fn final_tree(&self) -> Option<&str> {
        match self.unjudged() {
            Some((tree, _)) => Some(tree),
            None => self.standing_pass()?.tree_after(),
        }
    }

    pub fn why_not_merged(&self) -> Option<&str> {
        self.since_last_pass().find_map(|event| match event {
            Event::NotMerged { reason } => Some(reason.as_str()),
            _ => None,
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.events().filter_map(|event| match event {
            Event::Warning { text } => Some(text.as_str()),
            _ => None,
        })
    }

    /// Why the run ended or paused; for one that is armed, the latest word on it.
    pub fn why(&self) -> &str {
        match (self.reason.as_str(), self.events().next_back()) {
            ("", Some(Event::Warning { text })) => text,
            ("", _) => "the run is live",
            (reason, _) => reason,
        }
    }

    pub fn updated_at(&self) -> Timestamp {
        self.entries.last().map_or(self.armed_at, |entry| entry.at)
    }

    /// The time spent armed, up to `now`.
    pub fn active_millis(&self, now: Timestamp) -> u64 {
        let mut total = 0;
        let mut since = Some(self.armed_at);
        let mut stop = |since: Option<Timestamp>, at: Timestamp| {
            total += since.map_or(0, |since| at.as_millisecond() - since.as_millisecond()).max(0);
        };
        for entry in &self.entries {
            match entry.event {
                Event::Paused { .. } | Event::Ended { .. } => stop(since.take(), entry.at),
                Event::Resumed => since = since.or(Some(entry.at)),
                _ => {}
            }
        }
        stop(since, now);
        total.unsigned_abs()
    }
}
