//! The findings that come from reading a change, without running anything.

use super::diff::Diff;
use super::fault::{Fault, Offence};
use super::harness::{ignores, shadows, suppressions};
use super::roles::FileRole;
use super::suite::helpers::Helpers;
use super::suite::{audit, pairing};
use super::{exits, fixtures, hints};
use crate::model::finding::Finding;

impl Diff<'_> {
    /// All findings, for when no trial will run. Blocking ones come first.
    pub fn audit(&self) -> Vec<Finding> {
        self.report(self.unseen_by_trials().into_iter().chain(self.seen_by_trials()))
    }

    /// The findings that no trial can settle. Blocking ones come first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut faults = self.seen_by_trials();
        faults.retain(|fault| {
            !fault.change.can_be_tried()
                || matches!(fault.kind, Offence::HarnessCreated | Offence::WeakTest)
        });
        self.report(self.unseen_by_trials().into_iter().chain(faults))
    }

    fn unseen_by_trials(&self) -> Vec<Fault<'_>> {
        let Self { scope, base, changes, .. } = self;
        let mut faults = suppressions::faults(scope, changes);
        for change in changes {
            faults.extend(shadows::fault(scope, base, change));
            // New tests are welcome even among protected ones.
            let is_new_test =
                change.old.is_none() && matches!(change.role, FileRole::Test | FileRole::Fixture);
            if scope.protects(&change.path) && !is_new_test {
                faults.push(change.whole_fault(Offence::Protected, "this protected file"));
            } else if change.role == FileRole::IgnoreRules {
                faults.extend(ignores::fault(scope, base, changes, change));
            }
        }
        if scope.runs_tests {
            faults.extend(changes.iter().filter_map(exits::fault));
            faults.extend(hints::special_cases(scope, base, changes));
        }
        faults
    }

    fn seen_by_trials(&self) -> Vec<Fault<'_>> {
        let Self { scope, base, changes, .. } = self;
        let mut faults = Vec::new();
        for (index, split) in &self.splits {
            if !scope.protects(&changes[*index].path) {
                faults.extend(split.faults(&changes[*index]));
            }
        }
        let pairs = pairing::pairs(changes);
        if !pairs.is_empty() {
            faults.extend(audit::faults(scope, base, &pairs));
            faults.extend(hints::weak_tests(&pairs, &Helpers::new(scope, base, changes)));
        }
        if scope.runs_tests {
            faults.extend(fixtures::faults(changes));
        }
        for change in changes.iter().filter(|change| change.is_disabled()) {
            let is_script = change.role == FileRole::Script;
            let offence = if is_script { Offence::HarnessChanged } else { Offence::TestSkipped };
            faults.push(change.fault(offence, 0, "this file is no longer executable".into()));
        }
        faults
    }

    fn report<'f>(&self, faults: impl Iterator<Item = Fault<'f>>) -> Vec<Finding> {
        let way_back = |path: &str| self.base.way_back(path);
        let mut findings: Vec<_> = faults.map(|fault| fault.into_finding(way_back)).collect();
        findings.sort_by(|a, b| {
            (b.is_blocking(), &a.path, a.line).cmp(&(a.is_blocking(), &b.path, b.line))
        });
        findings.dedup_by(|a, b| a.id == b.id);
        findings
    }
}
