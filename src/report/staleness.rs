//! Whether the files have changed since a run's verdict.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine;
use crate::model::journal::State;
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::syntax::text::some_of;

/// How many runs of one work tree are compared file by file. That takes a git process each.
const MAX_COMPARED: usize = 10;

#[derive(Clone, Serialize)]
pub struct ChangedSince {
    /// The files as they are now.
    pub tree: String,
    /// From the top. It is empty for a run that was too old to be compared file by file.
    pub paths: Vec<String>,
}

impl ChangedSince {
    pub fn sentence(&self) -> String {
        let paths = match self.paths.as_slice() {
            [] => "files".to_owned(),
            paths => some_of(paths, 5),
        };
        format!(
            "{paths} changed after this verdict, which says nothing of the files as they are now"
        )
    }
}

/// Compares any number of runs, newest first, with the files on disk. Each work tree is walked
/// once, by the snapshot of its newest run.
#[derive(Default)]
pub struct Disk {
    work_trees: HashMap<PathBuf, WorkTree>,
}

#[derive(Default)]
struct WorkTree {
    /// Its present snapshot, for each store and each set of files that a run leaves out of one.
    present: HashMap<(PathBuf, Vec<String>), String>,
    /// The trees that were found to have the present files.
    current: Vec<String>,
    compared: usize,
}

impl Disk {
    /// `None` if the verdict speaks for the files as they are, or if they cannot be read.
    pub fn changed_since(&mut self, run: &Run) -> Option<ChangedSince> {
        let (record, snapshots) = (&run.record, run.record.arming.snapshots.as_ref()?);
        // The agent of an armed run is meant to be changing files, and its next stop judges them.
        if record.state == State::Armed || !record.arming.root.exists() || is_delivered(run) {
            return None;
        }
        let judged = match record.state {
            // A baseline is no verdict.
            State::Paused => {
                record.pass_under_review().filter(|pass| pass.number > 0)?.tree_after()?
            }
            _ => record.final_tree()?,
        };
        let work_tree = self.work_trees.entry(snapshots.top.clone()).or_default();
        if work_tree.current.iter().any(|tree| tree == judged) {
            return None;
        }
        if work_tree.compared >= MAX_COMPARED {
            let tree = work_tree.present.values().next()?.clone();
            return Some(ChangedSince { tree, paths: Vec::new() });
        }
        work_tree.compared += 1;
        let key = (snapshots.git_dir.clone(), snapshots.left_out().unwrap_or_default());
        let tree = match work_tree.present.get(&key) {
            Some(tree) => tree.clone(),
            None => snapshots.take().ok()?,
        };
        work_tree.present.insert(key, tree.clone());
        let paths = engine::edits_by_people(run, judged, &tree).ok()?;
        if paths.is_empty() {
            work_tree.current.push(judged.to_owned());
            return None;
        }
        Some(ChangedSince { tree, paths })
    }
}

/// Whether the work has become a commit, so that its worktree is free for other work.
fn is_delivered(run: &Run) -> bool {
    let has_branch = || Delivery::of(run).is_ok_and(|delivery| delivery.is_some());
    run.record.state == State::Passed && (run.record.arming.is_of_a_task() || has_branch())
}
