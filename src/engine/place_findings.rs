//! What green checks in one worktree do not answer for, in a run that has been in others.

use anyhow::Result;

use super::contract::Baseline;
use super::inspect::GuardedBase;
use super::{trees, unsettled};
use crate::model::definition::Definition;
use crate::model::edit::Edit;
use crate::model::evidence::{Outcome, Reading};
use crate::model::finding::{Detail, Finding};
use crate::model::journal::Place;
use crate::model::pass::Pass;
use crate::model::test_id::TestId;
use crate::store::runs::Run;
use crate::sys::names;

pub fn findings(run: &Run, definition: &Definition, pass: &Pass) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for there in run.in_other_places() {
        findings.extend(left_behind(run, &there)?);
        findings.extend(unmerged(run, &there, pass));
    }
    let home = &run.record.home;
    if run.record.place().number == 0 {
        return Ok(findings);
    }
    let tests = not_red_here(run, definition, pass)?;
    if !tests.is_empty() {
        findings.push(for_a_person(Detail::NotRedHere { home: home.root.clone(), tests }));
    }
    let folder = home.top.to_string_lossy();
    if definition.contract().iter().any(|check| check.command.contains(&*folder)) {
        findings.push(for_a_person(Detail::ChecksElsewhere { home: home.top.clone() }));
    }
    Ok(findings)
}

fn for_a_person(detail: Detail) -> Finding {
    let subject = serde_json::to_string(&detail).unwrap_or_default();
    Finding::new(detail, &subject).for_review("the session moved to another worktree")
}

/// The unsettled edits of a place that was left, unless they have been undone there. One that has
/// come along is judged here instead.
fn left_behind(run: &Run, there: &Run) -> Result<Vec<Finding>> {
    let recorded = unsettled::of(there)?.by_file;
    if recorded.is_empty() {
        return Ok(Vec::new());
    }
    let now = unsettled::find(there, None)?.by_file;
    let root = &there.record.place().root;
    let mut findings = Vec::new();
    for (path, ids) in recorded {
        let read = |run: &Run| std::fs::read(run.record.arming.root.join(names::path(&path))).ok();
        if !now.contains_key(&path) || read(run) == read(there) {
            continue;
        }
        let detail = Detail::LeftBehind { root: root.clone() };
        let finding = Finding::new(detail, &format!("{root:?}{ids:?}"));
        let declared = run.record.declarations().find(|said| said.covers(&finding.id));
        findings.push(Finding {
            path,
            review: declared.map(|said| said.reason.clone()),
            ..finding
        });
    }
    Ok(findings)
}

/// If nothing was edited here, the work in a worktree that was left is all the work there is.
fn unmerged(run: &Run, there: &Run, pass: &Pass) -> Option<Finding> {
    let place = there.record.place();
    if place.number == 0 || !trees::since_base(run, pass.tree.as_ref()?).ok()?.is_empty() {
        return None;
    }
    let paths = trees::since_base(there, &place.snapshots.as_ref()?.take().ok()?).ok()?;
    (!paths.is_empty()).then(|| for_a_person(Detail::Unmerged { root: place.root.clone(), paths }))
}

/// What was red at arming, and has not been seen to go from red to green in this place.
fn not_red_here(run: &Run, definition: &Definition, pass: &Pass) -> Result<Vec<String>> {
    let at_arming = run.record.baseline().into_iter().flat_map(|pass| &pass.checks);
    let readings = Baseline::of(run)?.readings;
    let mut unseen = Vec::new();
    for old in at_arming.filter(|old| old.reading.outcome == Outcome::Fail) {
        let Some((base, now)) = readings.get(&old.name).zip(pass.check(&old.name)) else {
            continue;
        };
        let rewritten = rewritten(run, definition, pass.tree_after())?;
        let mut tests = old.reading.failing.clone();
        tests.retain(|test| {
            !was_red_here(test, base, &now.reading)
                || rewritten.iter().any(|edit| edit.is_of(&TestId::of(test)))
        });
        let names_no_test = old.reading.failing.is_empty();
        if (names_no_test && base.outcome == Outcome::Pass) || (old.hidden && !tests.is_empty()) {
            unseen.push(old.name.clone());
        } else if names_no_test {
            unseen.extend(rewritten.iter().map(Edit::label));
        } else {
            unseen.extend(tests);
        }
    }
    Ok(unseen)
}

/// Whether a test that was red at arming was red in this place too, or has been brought here.
fn was_red_here(test: &String, base: &Reading, now: &Reading) -> bool {
    if base.failing.contains(test) {
        return true;
    }
    let names_no_test = now.passing.is_empty() && base.failing.is_empty();
    let is_here_now =
        now.passing.contains(test) || (names_no_test && base.outcome != Outcome::Pass);
    is_here_now && !base.passing.contains(test)
}

/// The tests that read otherwise here than at arming, and whose form of then no trial has run.
fn rewritten(run: &Run, definition: &Definition, tree: Option<&str>) -> Result<Vec<Edit>> {
    let edits = |run: &Run| {
        let baseline = Baseline::of(run)?.readings;
        let guarded = GuardedBase::of(run, definition, &baseline, &[])?;
        guarded.map_or(Ok(Vec::new()), |guarded| anyhow::Ok(guarded.diff(tree)?.edits().to_vec()))
    };
    let tried = edits(run)?;
    let is_tried = |edit: &Edit| {
        tried.iter().any(|own| own.label() == edit.label() && own.before == edit.before)
    };
    let home = run.at(&run.record.home);
    if let (Some(here), Some(there), Some(base)) =
        (&run.record.arming.snapshots, &home.record.arming.snapshots, home.record.base_tree())
    {
        here.fetch(there, base)?;
    }
    // With the number of home, this place's files are compared with the base of home.
    let mut since_arming = edits(&run.at(&Place { number: 0, ..run.record.place().clone() }))?;
    since_arming.retain(|edit| edit.is_to_old_test() && edit.after.is_some() && !is_tried(edit));
    Ok(since_arming)
}
