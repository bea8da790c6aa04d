//! What a record says of findings, and of the declarations and approvals that answer them.

use super::entry::{Declaration, Event, UnsettledEdits};
use super::record::Record;
use crate::model::finding::Finding;
use crate::model::pass::Pass;

impl Record {
    pub fn declarations(&self) -> impl DoubleEndedIterator<Item = &Declaration> {
        self.events().filter_map(|event| match event {
            Event::Declared(declaration) => Some(declaration),
            _ => None,
        })
    }

    /// What the agent has declared, without a plan's standing leave to edit tests.
    pub fn own_declarations(&self) -> impl DoubleEndedIterator<Item = &Declaration> {
        self.declarations().filter(|declaration| declaration.covers.is_some())
    }

    /// What the agent left in the present place, unless it has worked there since.
    pub fn unsettled_edits(&self) -> Option<&UnsettledEdits> {
        for event in self.events_here().rev() {
            match event {
                Event::Left(edits) => return Some(edits),
                Event::Pass(_) | Event::Resumed => return None,
                _ => {}
            }
        }
        None
    }

    /// The pass of the latest approval, if that did not make the run pass and no pass has followed.
    pub fn failed_approval(&self) -> Option<&Pass> {
        for event in self.events().rev() {
            match event {
                Event::ApprovalFailed(pass) => return Some(pass),
                Event::Pass(pass) if pass.is_approval => return Some(pass),
                Event::Pass(_) | Event::Ended { .. } => return None,
                _ => {}
            }
        }
        None
    }

    /// The earlier run whose changes nobody is known to have reviewed, and their files.
    pub fn follows(&self) -> Option<(&str, &[String])> {
        self.events().find_map(|event| match event {
            Event::Follows { run, changed } => Some((run.as_str(), changed.as_slice())),
            _ => None,
        })
    }

    /// The blocking findings of the last pass and of the ending.
    pub fn last_findings(&self) -> impl Iterator<Item = &Finding> {
        let left = self.unsettled_edits().into_iter().flat_map(|edits| &edits.findings);
        let last = self.standing_pass().into_iter().flat_map(|pass| &pass.findings);
        last.filter(|finding| finding.is_blocking()).chain(left)
    }

    /// Those of them that no person has accepted.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.last_findings().filter(|finding| !self.is_approved(&finding.id))
    }

    /// The ids of the findings that no longer count.
    pub fn accepted(&self) -> impl Iterator<Item = &String> {
        self.events().flat_map(|event| match event {
            Event::Approved { findings } | Event::Excused { findings } => &findings[..],
            _ => &[],
        })
    }

    pub fn is_approved(&self, finding: &str) -> bool {
        self.accepted().any(|id| id == finding)
    }
}
