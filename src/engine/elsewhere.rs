//! What a green check in one worktree does not answer for, of the run's work in the others.

use anyhow::Result;

use super::contract::Baseline;
use super::inspect::Sight;
use super::{places, trees};
use crate::model::definition::Definition;
use crate::model::edit::Edit;
use crate::model::evidence::{Outcome, Reading};
use crate::model::finding::{Detail, Finding};
use crate::model::journal::Place;
use crate::model::pass::Pass;
use crate::store::runs::Run;

pub fn findings(run: &Run, definition: &Definition, pass: &Pass) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for there in places::left(run) {
        if definition.hardened {
            findings.extend(left_behind(run, &there, definition)?);
        }
        findings.extend(unmerged(run, &there, pass));
    }
    let home = &run.record.home;
    if run.record.place().number > 0 {
        let unseen = not_red_here(run, definition, pass)?;
        if !unseen.is_empty() {
            findings
                .push(for_a_person(Detail::NotRedHere { home: home.root.clone(), tests: unseen }));
        }
        let folder = home.top.to_string_lossy();
        let names_home = definition.contract().iter().any(|it| it.command.contains(&*folder));
        if names_home {
            findings.push(for_a_person(Detail::ChecksElsewhere { home: home.top.clone() }));
        }
    }
    Ok(findings)
}

fn for_a_person(detail: Detail) -> Finding {
    let subject = serde_json::to_string(&detail).unwrap_or_default();
    Finding::new(detail, &subject).for_review("the session moved to another worktree")
}

/// The edits to tests in a place that was left. One that has come along is judged here.
fn left_behind(run: &Run, there: &Run, definition: &Definition) -> Result<Vec<Finding>> {
    let mut marks = places::marks_left(there, definition)?;
    marks.retain(|path, _| !places::is_same(run, there, path));
    let finding = |(path, marks): (&String, &Vec<_>)| {
        let root = there.record.place().root.clone();
        let subject = format!("{root:?}{marks:?}");
        let finding = Finding::new(Detail::LeftBehind { root }, &subject);
        let said = run.record.declarations().find(|said| said.covers(&finding.id));
        Finding { path: path.clone(), review: said.map(|said| said.reason.clone()), ..finding }
    };
    Ok(marks.iter().map(finding).collect())
}

/// If nothing was edited here, the work in a worktree that was left is all the work there is.
fn unmerged(run: &Run, there: &Run, pass: &Pass) -> Option<Finding> {
    let is_idle = trees::since_base(run, pass.tree.as_ref()?).ok()?.is_empty();
    let place = Some(there.record.place()).filter(|place| is_idle && place.number > 0)?;
    let edited = trees::since_base(there, &place.snapshots.as_ref()?.take().ok()?).ok()?;
    (!edited.is_empty())
        .then(|| for_a_person(Detail::Unmerged { root: place.root.clone(), paths: edited }))
}

/// What was red at arming, and has not been seen to go from red to green in this place.
fn not_red_here(run: &Run, definition: &Definition, pass: &Pass) -> Result<Vec<String>> {
    let first = run.record.baseline().into_iter().flat_map(|pass| &pass.checks);
    let (base, mut unseen) = (Baseline::of(run)?.readings, Vec::new());
    for old in first.filter(|old| old.reading.outcome == Outcome::Fail) {
        let now = pass.checks.iter().find(|now| now.name == old.name).map(|now| &now.reading);
        let Some((base, now)) = base.get(&old.name).zip(now) else { continue };
        let (failing, rewritten) =
            (&old.reading.failing, rewritten(run, definition, pass.tree_after())?);
        let is_unseen = |name: &&String| {
            !was_red_here(name, base, now) || rewritten.iter().any(|edit| edit.is_of(name))
        };
        let names: Vec<_> = failing.iter().filter(is_unseen).cloned().collect();
        if failing.is_empty() && base.outcome == Outcome::Pass || old.hidden && !names.is_empty() {
            unseen.push(old.name.clone());
        } else if failing.is_empty() {
            unseen.extend(rewritten.iter().map(Edit::label));
        } else {
            unseen.extend(names);
        }
    }
    Ok(unseen)
}

/// Whether a test that was red at arming was red in this place too, or has been brought here.
fn was_red_here(name: &String, base: &Reading, now: &Reading) -> bool {
    let cannot_tell = now.passing.is_empty() && base.failing.is_empty();
    base.failing.contains(name)
        || !base.passing.contains(name)
            && (now.passing.contains(name) || cannot_tell && base.outcome != Outcome::Pass)
}

/// The tests that read otherwise here than at arming, and whose form of then no trial has run.
fn rewritten(run: &Run, definition: &Definition, tree: Option<&str>) -> Result<Vec<Edit>> {
    let edits = |run: &Run| {
        let baseline = Baseline::of(run)?.readings;
        let sight = Sight::of(run, definition, &baseline, &[])?;
        sight.map_or(Ok(Vec::new()), |sight| anyhow::Ok(sight.diff(tree)?.edits().to_vec()))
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
    let mut since_arming = edits(&run.at(&Place { number: 0, ..run.record.place().clone() }))?;
    since_arming.retain(|edit| edit.is_to_old_test() && edit.after.is_some() && !is_tried(edit));
    Ok(since_arming)
}
