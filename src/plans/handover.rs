//! Handing a task's outcome from one machine to another: a result file and a git bundle.
//!
//! The sender's agent could have written the result, so the receiver runs its own plan's commands
//! on the work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dispatch::{self, Steps};
use super::shift::Shift;
use super::state::{self, Plan, Stage, Task, TaskName};
use super::{branch, choice, history, trees};
use crate::deliver::branch::slug;
use crate::sys::files;
use crate::tasks::plan::Status;

#[derive(Debug, Serialize, Deserialize)]
struct Handover {
    id: String,
    /// Of the task as the sender read it.
    digest: String,
    at: Timestamp,
    /// The branch in the bundle, if the work passed.
    branch: Option<String>,
    /// The commit on which that work is built.
    base: Option<String>,
    question: Option<String>,
    tokens: u64,
}

/// Writes what became of a task into a folder. True if its work passed.
pub fn hand_back(plan: &Plan, task: &Task, folder: &Path) -> Result<bool> {
    let result = std::path::absolute(folder)?.join(format!("{}.json", slug(&task.id)));
    fs_err::create_dir_all(folder)?;
    let has_passed = matches!(task.stage, Stage::Merge(_));
    if has_passed {
        branch::bundle(&plan.root, &task.id, &result.with_extension("bundle"))?;
    }
    let handover = Handover {
        id: task.id.clone(),
        digest: task.digest(),
        at: Timestamp::now(),
        branch: has_passed.then(|| branch::task_branch(&task.id)),
        base: task.base.clone(),
        question: if task.status == Status::Blocked { task.question.clone() } else { None },
        tokens: task.tokens,
    };
    state::write(&result, &handover)?;
    Ok(has_passed)
}

/// Takes in the latest result of each task, from a folder and those just below it, and merges
/// the work that passes again here.
pub fn collect(repo: &str, folder: &Path, shift: &Shift) -> Result<()> {
    let mut results = Vec::new();
    for path in json_files(&std::path::absolute(folder)?, 1)? {
        results.extend(state::read::<Handover>(&path)?.map(|result| (result, path)));
    }
    results.sort_by_key(|(result, _)| result.at);
    let mut latest: BTreeMap<_, _> =
        results.into_iter().map(|found| (found.0.digest.clone(), found)).collect();

    let plan = Plan::load(repo)?;
    // Even with nothing to merge, the branch exists afterwards.
    trees::lock(repo).and_then(|_lock| history::catch_up(&plan))?;
    for task in &plan.tasks {
        let Some((result, path)) = latest.remove(&task.digest()) else { continue };
        let name = plan.name_of(task);
        if task.is_done() {
            name.change(|task| task.tokens = task.tokens.max(result.tokens))?;
        } else if let Err(error) = receive(&plan, &name, &result, &path, shift) {
            (shift.say)(&format!("{name}: not merged: {error:#}"));
        }
    }
    for (result, path) in latest.values() {
        (shift.say)(&format!(
            "{}: ignored, since the plan has no such `{}` now",
            path.display(),
            result.id
        ));
    }
    Ok(())
}

fn receive(
    plan: &Plan,
    name: &TaskName,
    result: &Handover,
    path: &Path,
    shift: &Shift,
) -> Result<()> {
    choice::choose(Some(name.clone()), None)?;
    let unbundle = |_| branch::unbundle(&plan.root, &name.id, &path.with_extension("bundle"));
    let work =
        result.branch.as_ref().map(unbundle).transpose().context("its bundle cannot be read")?;
    name.change(|task| {
        task.tokens = task.tokens.max(result.tokens);
        match (work, &result.question) {
            (Some(work), _) => {
                // With no account of the work, its merge asks the engine for one.
                task.stage = Stage::Merge(work);
                task.account = Default::default();
                task.base = result
                    .base
                    .clone()
                    .filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
            }
            (None, Some(question)) => task.block(question),
            (None, None) => {}
        }
    })?;
    dispatch::carry_out(name, shift, Steps::Merge).map(drop)
}

/// A folder that is missing holds no results: every sender may have failed.
fn json_files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in files::if_present(fs_err::read_dir(folder))?.into_iter().flatten() {
        let path = entry?.path();
        if path.is_dir() && depth > 0 {
            found.extend(json_files(&path, depth - 1)?);
        } else if path.extension().is_some_and(|ending| ending == "json") {
            found.push(path);
        }
    }
    Ok(found)
}
