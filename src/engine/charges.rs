//! From trials to findings, in the light of what has been declared and approved.

use std::collections::BTreeMap;

use crate::change::Diff;
use crate::model::edit::Edit;
use crate::model::finding::Finding;
use crate::model::journal::Declaration;
use crate::model::trials::{Charge, Trials};
use crate::report::trials as words;

/// What has been said of a change.
#[derive(Default)]
pub struct Pleas<'a> {
    pub declarations: Vec<&'a Declaration>,
    /// The findings and the edits that a person has accepted.
    pub accepted: Vec<&'a String>,
    /// The tree that is judged. A declaration on this very tree covers all.
    pub tree: Option<&'a String>,
}

impl Pleas<'_> {
    /// One finding for each harm in each file, and one if a trial could not run.
    pub fn findings(&self, trials: &Trials, diff: &Diff) -> Vec<Finding> {
        let mut groups: BTreeMap<_, Vec<Charge>> = BTreeMap::new();
        for charge in trials.charges().into_iter().filter(|charge| !self.is_accepted(charge)) {
            let path = charge.edits.first().map(|edit| &edit.path);
            groups.entry((charge.harm, path, self.reason_for(&charge))).or_default().push(charge);
        }
        let finding =
            |((harm, path, reason), charges): ((_, Option<&String>, Option<&str>), Vec<_>)| {
                let finding = words::harm(harm, &charges, path.map(|path| diff.way_back(path)));
                // Sent back for it, the agent may have declared it since.
                let reason = reason.or_else(|| self.reason(|said| said.covers(&finding.id)));
                Finding { review: reason.map(str::to_owned), ..finding }
            };
        groups.into_iter().map(finding).chain(words::not_tried(trials)).collect()
    }

    fn is_accepted(&self, charge: &Charge) -> bool {
        let mut edits = charge.edits.iter().map(|edit| edit.fingerprint()).peekable();
        edits.peek().is_some() && edits.all(|edit| self.accepted.contains(&&edit))
    }

    fn reason_for(&self, charge: &Charge) -> Option<&str> {
        let for_edit = |edit: &&Edit| self.reason(|it| it.covers(&edit.subject()));
        let reasons: Option<Vec<_>> = charge.edits.iter().map(for_edit).collect();
        let for_tree = |said: &Declaration| self.tree.is_some_and(|tree| said.covers(tree));
        reasons.and_then(|reasons| reasons.first().copied()).or_else(|| self.reason(for_tree))
    }

    /// That of the first declaration which holds.
    fn reason(&self, holds: impl Fn(&Declaration) -> bool) -> Option<&str> {
        self.declarations.iter().find(|said| holds(said)).map(|said| said.reason.as_str())
    }
}
