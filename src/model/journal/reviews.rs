//! What a record says of the checker and the monitor.

use super::entry::{Event, Review, Reviewer};
use super::record::Record;
use crate::model::definition::Definition;
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::Pass;
use crate::model::tally::ItemStep;

impl Record {
    pub fn reviews(&self, by: Reviewer) -> impl DoubleEndedIterator<Item = &Review> {
        self.events().filter_map(move |event| match event {
            Event::Review(review) if review.reviewer == by => Some(review),
            _ => None,
        })
    }

    /// The checker's latest review, which has the table of requirements and the notes.
    pub fn checker_review(&self) -> Option<&Review> {
        self.reviews(Reviewer::Checker).next_back()
    }

    /// The checker's rejections since the run was last reset or reopened.
    pub fn rejections(&self) -> Vec<&Review> {
        let mut rejections = Vec::new();
        for event in self.events() {
            match event {
                Event::Review(review @ Review { reviewer: Reviewer::Checker, .. })
                    if !review.agreed && review.doubt.is_none() =>
                {
                    rejections.push(review);
                }
                Event::Reset | Event::Reopened { .. } => rejections.clear(),
                _ => {}
            }
        }
        rejections
    }

    /// Whether the loop has a checker, and the run has not had to go on without it.
    pub fn has_checker(&self, definition: &Definition) -> bool {
        let is_waived = |debt: &Obligation| {
            debt.owed == Owed::Review && matches!(debt.state, Fulfilment::Waived { .. })
        };
        definition.checker && !self.obligations().any(is_waived)
    }

    /// The checker's last word, if it was on these very files and no item has used it up. Where no
    /// snapshots are taken, it must have come since the last pass instead.
    pub fn review_of(&self, tree: Option<&str>) -> Option<&Review> {
        let has_snapshots = self.arming.snapshots.is_some();
        for event in self.events().rev() {
            match event {
                Event::Review(review) if review.reviewer == Reviewer::Checker => {
                    let is_same_tree = tree.is_some() && review.tree.as_deref() == tree;
                    return (is_same_tree || !has_snapshots).then_some(review);
                }
                Event::Item { change: ItemStep::Done, .. } => return None,
                Event::Pass(_) if !has_snapshots => return None,
                _ => {}
            }
        }
        None
    }

    /// How many stops have been held for this reviewer since the last pass.
    pub fn times_asked(&self, reviewer: Reviewer) -> usize {
        let asks = |event: &&Event| matches!(event, Event::ReviewAsked { reviewer: by, .. } if *by == reviewer);
        self.since_last_pass().filter(asks).count()
    }

    /// The green pass that waits for the checker, and so is not yet among the passes.
    pub fn held_pass(&self) -> Option<&Pass> {
        if !self.state.is_live() {
            return None;
        }
        self.since_last_pass().find_map(|event| match event {
            Event::ReviewAsked { pass, .. } => pass.as_deref(),
            _ => None,
        })
    }

    /// The pass that a person is shown: one that waits for the checker, or else the standing one.
    pub fn pass_under_review(&self) -> Option<&Pass> {
        self.held_pass().or(self.standing_pass())
    }

    pub fn is_monitor_due(&self, definition: &Definition) -> bool {
        let is_done = |event: &Event| matches!(event, Event::Review(review) if review.reviewer == Reviewer::Monitor);
        let iteration = self.iteration();
        definition
            .monitor_every
            .is_some_and(|every| iteration > 0 && iteration.is_multiple_of(every))
            && !self.since_last_pass().any(is_done)
    }
}
