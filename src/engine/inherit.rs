//! Holding new work to the tests as they were before someone's [`unsettled`] edits. Otherwise
//! arming again, or moving to a new worktree, would take a weakened test as the base and pass on it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::contract::Baseline;
use super::{examine, others, trees, unsettled};
use crate::model::definition::Definition;
use crate::model::journal::{Event, State, UnsettledEdits};
use crate::model::mix::{Blob, Mode};
use crate::model::snapshots::Snapshots;
use crate::model::warning::Warning;
use crate::store::{self, first_guard, runs::Run};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names};
use crate::tree::snapshot::Root;
use crate::tree::snapshot::compose::{self, Blobs};
use crate::tree::snapshot::replay::Change;

/// How many paths the journal keeps of an earlier run's work.
const MAX_PATHS: usize = 50;

/// Takes over the unsettled edits that have come into the run's present worktree, whose baseline
/// has left `tree`: those of its own earlier worktrees, and those of earlier runs.
pub fn take_over(run: &mut Run, definition: &Definition, tree: Option<&str>) -> Result<()> {
    let Some(tree) = tree else { return Ok(()) };
    if !definition.hardened {
        return Ok(());
    }
    for there in run.in_other_places() {
        take_out_of_base(run, tree, &there, &unsettled::of(&there)?)?;
    }
    // The user was told how each turn ended, and has gone on from there.
    if run.record.arming.is_turn {
        return Ok(());
    }
    if let Err(error) = from_earlier_runs(run, definition, tree) {
        run.warn(Warning::NotInherited(error))?;
    }
    Ok(())
}

/// The run follows the last one of any tests in its folder, or else of these very commands, and
/// the same in each other folder and worktree of the repository.
fn from_earlier_runs(run: &mut Run, definition: &Definition, tree: &str) -> Result<()> {
    let mut keys = vec![definition.contract().into_iter().map(|check| check.command).collect()];
    if examine::can_show(run, definition)? {
        keys.insert(0, Vec::new());
    }
    let root = run.record.arming.root.clone();
    if let Some(last) = last_run_in(run, &root, &keys) {
        note_unreviewed_work(run, &last)?;
        keep_test_counts(run, definition, &last)?;
        from_run(run, tree, &last)?;
    }
    let top = run.record.place().top.clone();
    let mut roots = roots_in(&top)?;
    // The last run in this folder has taken over what older runs in the checkout had left.
    let newer = roots.iter().rev().take_while(|other| **other != root);
    let mut elsewhere: Vec<_> = newer.cloned().collect();
    elsewhere.extend(same_folder_in_other_worktrees(&root).unwrap_or_default());
    for other in elsewhere {
        if let Some(last) = last_run_in(run, &other, &keys) {
            // A run elsewhere that cannot be read is no fault of this one.
            let _ = from_run(run, tree, &last);
        }
    }
    for key in &keys {
        files::write_scratch(&last_run_file(run, &root, key)?, run.id())?;
    }
    roots.retain(|other| *other != root);
    roots.push(root);
    let list: String = roots.iter().map(|root| names::of(root) + "\0").collect();
    files::write_scratch(&roots_file(&top)?, list)
}

/// The folders of a checkout in which runs have been armed, with the latest one last.
fn roots_in(top: &Path) -> Result<Vec<PathBuf>> {
    let list = files::if_present(fs_err::read_to_string(roots_file(top)?))?.unwrap_or_default();
    Ok(list.split_terminator('\0').map(names::path).collect())
}

fn roots_file(top: &Path) -> Result<PathBuf> {
    let name = &files::sha256(names::of(top))[..16];
    Ok(store::home()?.join("weakened").join(format!("{name}.roots")))
}

/// The last run that did not pass, as it was in the folder `root`.
fn last_run_in(run: &Run, root: &Path, keys: &[Vec<String>]) -> Option<Run> {
    let mut runs = keys.iter().filter_map(|key| {
        let id = fs_err::read_to_string(last_run_file(run, root, key).ok()?).ok()?;
        let last = Run::open(&id).ok()?;
        Some(last.at(last.record.places().rfind(|place| place.root == root)?))
    });
    let last = runs.find(|last| last.id() != run.id() && last.record.state != State::Passed)?;
    Some(others::with_base_joined(&last).unwrap_or(last))
}

/// The file that names the last run of these commands in a folder, or with none, of any tests.
fn last_run_file(run: &Run, root: &Path, commands: &[String]) -> Result<PathBuf> {
    let arming = &run.record.arming;
    let mut key = serde_json::to_string(&(root.to_string_lossy(), commands))?;
    // A plan reports what each task did to the tests, and the next task goes on from there.
    if arming.is_of_a_task() {
        key += &arming.session;
    }
    Ok(store::home()?.join("weakened").join(&files::sha256(key)[..16]))
}

fn same_folder_in_other_worktrees(root: &Path) -> Option<Vec<PathBuf>> {
    let repository = Repository::find(root)?;
    let below = root.strip_prefix(&repository.top).ok()?;
    let list = Git::at(root).args(["worktree", "list", "--porcelain"]).text().ok()?;
    let tops = list.lines().filter_map(|line| line.strip_prefix("worktree "));
    let roots = tops.map(|top| Path::new(top).join(below).components().collect());
    Some(roots.filter(|other| other != root).collect())
}

/// Notes the files in which the last run's work is still there, for the summary to point to.
fn note_unreviewed_work(run: &mut Run, last: &Run) -> Result<()> {
    let work_in = |tree: &str| trees::since_base(last, tree).unwrap_or_default();
    let now = last.record.arming.snapshots.as_ref().and_then(|snapshots| snapshots.take().ok());
    let mut changed = now.as_deref().map(work_in).unwrap_or_default();
    if last.record.state != State::Armed
        && let Some(left) = others::files_left_by_agent(last)
    {
        let by_agent = work_in(&left);
        changed.retain(|path| by_agent.contains(path));
    }
    changed.truncate(MAX_PATHS);
    let event = match last.record.follows() {
        _ if !changed.is_empty() => Event::Follows { run: last.id().into(), changed },
        Some((earlier, changed)) => Event::Follows { run: earlier.into(), changed: changed.into() },
        None => return Ok(()),
    };
    run.append(event)
}

/// If the last run's code kept tests from running, only its older counts can show them missing.
fn keep_test_counts(run: &Run, definition: &Definition, last: &Run) -> Result<()> {
    let mut findings = last.record.open_findings();
    let hid_tests = findings.any(|finding| finding.path.is_empty() && finding.review.is_none());
    if hid_tests && last.frozen()?.definition.contract() == definition.contract() {
        Baseline::of(last)?.write(run)?;
    }
    Ok(())
}

fn from_run(run: &mut Run, tree: &str, last: &Run) -> Result<()> {
    let mut edits = unsettled::of(last)?;
    // A person who was asked to look at the work, and has committed it, has accepted it.
    if last.record.state == State::NeedsReview {
        let still_uncommitted = unsettled::uncommitted(&last.record.arming.root, &edits);
        for path in edits.uncommitted.iter().filter(|path| !still_uncommitted.contains(path)) {
            edits.by_file.remove(path);
        }
    }
    let paths = take_out_of_base(run, tree, last, &edits)?;
    if paths.is_empty() {
        return Ok(());
    }
    let mut events: Vec<_> = last.record.declarations().cloned().map(Event::Declared).collect();
    events.push(Event::Excused { findings: last.record.accepted().cloned().collect() });
    run.update(|_| events)?;
    run.warn(Warning::Inherited { run: last.id(), paths: &paths })
}

/// Takes the edits of `earlier` back out of the run's base, and gives the files in which `tree`
/// still has them. What a person has changed in those files since stays in the base.
fn take_out_of_base(
    run: &mut Run,
    tree: &str,
    earlier: &Run,
    edits: &UnsettledEdits,
) -> Result<Vec<String>> {
    if edits.by_file.is_empty() {
        return Ok(Vec::new());
    }
    let snapshots = snapshots_of(run)?.clone();
    let root = Root::new(&snapshots, &run.record.arming.root);
    let names_of = |path: &String| compose::stored_names(&root.in_snapshot(path));
    let earlier_root = Root::new(snapshots_of(earlier)?, &earlier.record.arming.root);
    let edited = edits.by_file.keys().map(|path| earlier_root.in_snapshot(path));
    let mut names: Vec<_> = edited.flat_map(|path| compose::stored_names(&path)).collect();
    let base = run.record.base_tree().unwrap_or(tree).to_owned();
    let now = snapshots.blobs_of(&base, &names)?;
    let mut held = snapshots.with_blobs(&base, &originals(earlier, edits, &earlier_root, &now)?)?;

    // Where lines cannot tell the person's edits from the agent's, the ids of the edits must.
    let mut doubtful = names.clone();
    let mut by_agent = UnsettledEdits::default();
    if let Some(left) = &edits.tree {
        let since = change_since(earlier, left, &snapshots, &base, &names)?;
        // The files that may be renamed ones come back into the base with the change.
        let mut candidates = since.before.clone();
        candidates.retain(|name, _| !names.contains(name));
        let rebased = snapshots.rebase(&snapshots.with_blobs(&held, &candidates)?, since)?;
        held = rebased.tree;
        doubtful = rebased.overlaps;
        names.extend(rebased.renamed.into_values());
        if !doubtful.is_empty() {
            let mut before = rebased.before;
            before.retain(|name, _| names.contains(name));
            let on_held = run.with(Event::BaseMoved { tree: held.clone() });
            by_agent = unsettled::find(&on_held, Some(&snapshots.with_blobs(tree, &before)?))?;
        }
    }
    let found = unsettled::find(&run.with(Event::BaseMoved { tree: held.clone() }), Some(tree))?;
    let mut paths = Vec::new();
    let mut by_person = Vec::new();
    for (path, ids) in found.by_file {
        if !names_of(&path).iter().any(|name| names.contains(name)) {
            continue;
        }
        let is_doubtful = names_of(&path).iter().any(|name| doubtful.contains(name));
        let earlier_path = earlier_root.relative(&root.in_snapshot(&path));
        let is_old = |id: &String| edits.has(&earlier_path, id) || by_agent.has(&path, id);
        let (old, new): (Vec<_>, Vec<_>) =
            ids.into_iter().partition(|id| !is_doubtful || is_old(id));
        if !old.is_empty() {
            paths.push(path);
            by_person.extend(new);
        }
    }
    if paths.is_empty() {
        return Ok(paths);
    }
    let names: Vec<_> = paths.iter().flat_map(names_of).collect();
    let mut events = vec![Event::BaseMoved { tree: snapshots.compose(&base, &held, &names)? }];
    // The first release recorded no ids of edits, so there an unknown one need not be new.
    if !by_person.is_empty() && earlier.record.unsettled_edits().is_some() {
        events.push(Event::Excused { findings: by_person });
    }
    run.update(|_| events)?;
    Ok(paths)
}

/// What has happened to these files from the tree `left` of an earlier run to the tree `now`. If one
/// of them is gone, the change has all new files too, since it may have been renamed.
fn change_since(
    earlier: &Run,
    left: &str,
    snapshots: &Snapshots,
    now: &str,
    names: &[String],
) -> Result<Change> {
    let theirs = snapshots_of(earlier)?;
    let old = theirs.names_in(left)?;
    let new = snapshots.names_in(now)?;
    let mut names = names.to_vec();
    if names.iter().any(|name| old.contains(name) && !new.contains(name)) {
        names.extend(new.difference(&old).cloned());
    }
    Ok(Change { before: theirs.blobs_of(left, &names)?, after: snapshots.blobs_of(now, &names)? })
}

/// The edited files as the base of `earlier` has them, under the names that `now` has for them.
fn originals(earlier: &Run, edits: &UnsettledEdits, root: &Root, now: &Blobs) -> Result<Blobs> {
    let base = earlier.record.base_tree().context("that run has no snapshot of its base")?;
    let names: Vec<_> = now.keys().cloned().collect();
    let mut blobs = snapshots_of(earlier)?.blobs_of(base, &names)?;
    for (path, original) in first_guard::originals(earlier, edits.by_file.keys())? {
        let names = compose::stored_names(&root.in_snapshot(&path));
        let present = names.iter().find_map(|name| Some((name, now[name].as_ref()?.mode)));
        let (name, mode) = present.unwrap_or((&names[0], Mode::File));
        blobs.insert(name.clone(), original.map(|bytes| Blob { mode, bytes }));
    }
    Ok(blobs)
}

fn snapshots_of(run: &Run) -> Result<&Snapshots> {
    let snapshots = run.record.arming.snapshots.as_ref();
    snapshots.with_context(|| format!("run {} has no snapshots", run.id()))
}
