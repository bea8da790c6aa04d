//! The record of unsettled test edits: what a run has done to old tests and their harness, and
//! neither a pass nor a person has accepted.
//!
//! It is written whenever the agent stops working in a worktree: at a pause, at an ending other
//! than `passed`, and when the session moves on. [`super::inherit`] holds later work to it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::contract::Baseline;
use super::inspect::GuardedBase;
use crate::model::finding::Finding;
use crate::model::journal::{Event, State, UnsettledEdits};
use crate::model::snapshots::Snapshots;
use crate::store::runs::Run;
use crate::sys::git::Git;

/// Reads what the run has done up to a snapshot, or else up to the files as they are now.
pub fn find(run: &Run, tree: Option<&str>) -> Result<UnsettledEdits> {
    let definition = run.frozen()?.definition;
    let baseline = Baseline::of(run)?.readings;
    if !definition.hardened {
        return Ok(UnsettledEdits::default());
    }
    let Some(guarded) = GuardedBase::of(run, &definition, &baseline, &[])? else {
        return Ok(UnsettledEdits::default());
    };
    let tree = match tree {
        Some(tree) => Some(tree.to_owned()),
        None => run.record.arming.snapshots.as_ref().map(Snapshots::take).transpose()?,
    };
    let diff = guarded.diff(tree.as_deref())?;
    let mut findings = diff.audit();
    findings.retain(|finding| finding.is_blocking() && !run.record.is_approved(&finding.id));

    let edits = diff.edits().iter().filter(|edit| !edit.is_new_test());
    let of_edits = edits.map(|edit| (&edit.path, edit.fingerprint()));
    let of_findings = findings.iter().map(|finding| (&finding.path, finding.id.clone()));
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (path, id) in of_edits.chain(of_findings).filter(|(_, id)| !run.record.is_approved(id)) {
        by_file.entry(path.clone()).or_default().push(id);
    }
    Ok(UnsettledEdits { by_file, findings, uncommitted: Vec::new(), tree })
}

/// Writes the record for a run that has paused or ended with the files of `tree`.
pub fn record_at_stop(run: &mut Run, tree: Option<&str>) -> Result<()> {
    let mut edits = find(run, tree)?;
    let record = &run.record;
    if edits.by_file.is_empty() && !record.state.is_live() && record.unsettled_edits().is_none() {
        return Ok(());
    }
    // Where trials have ended the run, they have said more than reading can.
    let was_tried = record.last_pass().is_some_and(|pass| pass.trials.is_some())
        && matches!(record.state, State::Tampered | State::NeedsReview);
    let of_last_pass = record.standing_pass().map_or(&[][..], |pass| &pass.findings);
    let is_new = |found: &Finding| of_last_pass.iter().all(|known| known.id != found.id);
    edits.findings.retain(|found| !was_tried && is_new(found));
    edits.uncommitted = uncommitted(&record.arming.root, &edits);
    run.append(Event::Left(edits))
}

/// Writes the record for the worktree that the session is leaving. The run goes on, so what there
/// is to say against the edits is said by its next pass.
pub fn record_on_leaving(run: &mut Run, tree: Option<&str>) -> Result<()> {
    let edits = find(run, tree)?;
    run.append(Event::Left(UnsettledEdits { findings: Vec::new(), ..edits }))
}

/// The unsettled edits of a run in one of its worktrees, less those that have been approved since.
pub fn of(run: &Run) -> Result<UnsettledEdits> {
    let record = &run.record;
    let mut edits = match record.unsettled_edits() {
        _ if record.state == State::Passed => UnsettledEdits::default(),
        Some(recorded) => recorded.clone(),
        // Its agent is at work, or has crashed.
        None if record.state.is_live() => find(run, None)?,
        // The first release kept no such record, but its findings name the files.
        None => {
            let mut edits = UnsettledEdits::default();
            for finding in record.open_findings().filter(|finding| !finding.path.is_empty()) {
                edits.by_file.entry(finding.path.clone()).or_default().push(finding.id.clone());
            }
            edits
        }
    };
    edits.by_file.retain(|_, ids| {
        ids.retain(|id| !record.is_approved(id));
        !ids.is_empty()
    });
    Ok(edits)
}

/// Those of the edited files that differ from the last commit.
pub fn uncommitted(root: &Path, edits: &UnsettledEdits) -> Vec<String> {
    if edits.by_file.is_empty() {
        return Vec::new();
    }
    let ask = |line: &str| Git::at(root).args(line.split(' ')).fields().unwrap_or_default();
    let lists = [
        "diff -z --name-only --no-renames --relative HEAD",
        "ls-files -z --others --exclude-standard",
    ];
    lists.into_iter().flat_map(ask).filter(|path| edits.by_file.contains_key(path)).collect()
}
