//! Telling the agent's work from what others have changed during a turn that had no run yet.
//!
//! Once the run has started, [`crate::engine::others`] takes over.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use crate::engine::{ignored, others};
use crate::model::snapshots::Snapshots;
use crate::store::turns::{Call, Turn};
use crate::sys::{files, names};
use crate::tree::snapshot::compose;

/// The tree `at_prompt`, with those changes up to `now` that are known not to be the agent's.
///
/// `has_all_calls` says that the host reports every tool call that can change a file.
pub fn base_of(
    turn: &Turn,
    snapshots: &Snapshots,
    (at_prompt, now): (&str, &str),
    has_all_calls: bool,
) -> Result<String> {
    let mut changed = snapshots.differing(at_prompt, now)?;
    if changed.is_empty() {
        return Ok(at_prompt.to_owned());
    }
    let calls = turn.calls()?;
    let may_change_any = !has_all_calls || calls.iter().any(|call| call.file.is_none());
    let (own, of_other_sessions) = (files_of(calls), files_of(turn.calls_of_others()?));
    let is_someone_elses = |name: &mut String| {
        let file = files::resolve(&snapshots.top.join(names::path(&compose::path_of(name))));
        !own.contains(&file) && (!may_change_any || of_other_sessions.contains(&file))
    };
    let theirs: Vec<_> = changed.extract_if(.., is_someone_elses).collect();
    if changed.is_empty() {
        return Ok(now.to_owned());
    }

    let mut base = snapshots.compose(at_prompt, now, &theirs)?;
    base = without_stashed(turn, snapshots, base, now)?;
    let changed = HashSet::<_>::from_iter(changed);
    for mut change in others::brought_in_by_git(&snapshots.top, turn.reflog_bytes)? {
        change.before.retain(|path, _| changed.contains(path));
        change.after.retain(|path, _| changed.contains(path));
        base = snapshots.rebase(&base, change)?.tree;
    }
    Ok(base)
}

/// The base without the user's uncommitted work, where the turn has stashed that as it found it.
fn without_stashed(turn: &Turn, snapshots: &Snapshots, base: String, now: &str) -> Result<String> {
    let mut stash = others::stashed_since(&snapshots.top, &turn.checkout.repository, turn.began)?;
    let found = snapshots.blobs_of(&base, &Vec::from_iter(stash.before.keys().cloned()))?;
    stash.before.retain(|path, blob| found[path] == *blob);
    stash.after.retain(|path, _| stash.before.contains_key(path));
    if stash.after.is_empty() {
        return Ok(base);
    }
    let without = snapshots.with_blobs(&base, &stash.after)?;
    // After `git stash apply` the work is back, and is still the user's.
    let again = snapshots.replay(now, &stash)?;
    let is_back = again.tree != now || !again.overlaps.is_empty();
    Ok(if is_back { base } else { without })
}

/// Whether the agent has written an ignored file with a file tool. `now` is the present tree.
pub fn has_edited_ignored(turn: &Turn, snapshots: &Snapshots, now: &str) -> Result<bool> {
    let top = files::resolve(&snapshots.top);
    let mut written = files_of(turn.calls()?);
    written.retain(|file| file.starts_with(&top));
    if written.is_empty() {
        return Ok(false);
    }
    let changed = ignored::changed_during(snapshots, now, turn.began..=SystemTime::now())?;
    Ok(changed.iter().any(|path| written.contains(&top.join(names::path(path)))))
}

pub fn files_of(calls: Vec<Call>) -> HashSet<PathBuf> {
    calls.into_iter().filter_map(|call| call.file).collect()
}
