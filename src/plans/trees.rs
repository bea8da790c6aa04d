//! A task's own worktree, the one in which merges are checked, and moving work between them.

use std::path::PathBuf;

use anyhow::Result;

use super::state::{self, Plan, Task};
use super::{branch, rows};
use crate::deliver::branch::slug;
use crate::deliver::work::{self, CommittedWork};
use crate::store::{self, runs::Run};
use crate::sys::files::{self, Lock};
use crate::sys::owned;
use crate::tree::worktree::{self, Worktree};

/// This file in a run's folder says that the task's branch holds all of the run's work.
const SAVED_FILE: &str = "saved";

/// Held while a repository's worktrees are added or removed, or its plan branch is moved.
pub fn lock(repo: &str) -> Result<Lock> {
    Lock::acquire(&state::folder(repo)?.join("git.lock"))
}

fn folder(repo: &str) -> Result<PathBuf> {
    let folder = store::worktrees()?.join(slug(repo));
    worktree::claim_folder(&folder)?;
    Ok(folder)
}

fn named(plan: &Plan, name: &str) -> Result<Worktree> {
    Ok(Worktree { path: folder(&plan.name)?.join(name), original: plan.root.clone() })
}

pub fn of_task(plan: &Plan, id: &str) -> Result<Worktree> {
    named(plan, &format!("task-{}", slug(id)))
}

/// The worktree for merges, at this commit. It is kept between tasks. The caller holds [`lock`].
pub fn shared_at(plan: &Plan, commit: &str) -> Result<Worktree> {
    let tree = named(plan, "plan")?;
    tree.open_at(commit).map(|()| tree)
}

/// Removes the copies of the folders that the project names as `../NAME`, so that a night does not
/// build on those of the last. The caller holds [`lock`].
pub fn forget_neighbours(plan: &Plan) -> Result<()> {
    for entry in files::if_present(fs_err::read_dir(folder(&plan.name)?))?.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_worktree = name.starts_with("task-") || name.split('.').next() == Some("plan");
        if !is_worktree && name != owned::MARKER {
            owned::remove(&entry.path())?;
        }
    }
    Ok(())
}

/// Removes our worktrees of a repository, after saving unfinished work on the tasks' branches.
pub fn remove_all(plan: &Plan) -> Result<()> {
    for task in &plan.tasks {
        if let Some(mut run) = task.last_run()
            && plan.root.is_dir()
        {
            save_if_unsaved(plan, task, &mut run)?;
        }
        of_task(plan, &task.id)?.remove()?;
    }
    named(plan, "plan")?.remove()?;
    owned::remove(&folder(&plan.name)?)
}

/// Commits the work in a task's worktree to the task's branch.
pub fn save(
    tree: &Worktree,
    plan: &Plan,
    task: &Task,
    mut run: Option<&mut Run>,
) -> Result<CommittedWork> {
    let work = work::commit(
        run.as_deref_mut(),
        tree,
        &format!("Work on {}", task.id),
        rows::whole_files(plan),
    )?;
    branch::set_task_branch(&plan.root, &task.id, &work.commit)?;
    if let Some(run) = run {
        files::write_scratch(&run.folder.join(SAVED_FILE), "")?;
    }
    Ok(work)
}

/// For a run whose agent is about to work.
pub fn note_unsaved(run: &Run) -> Result<()> {
    files::if_present(fs_err::remove_file(run.folder.join(SAVED_FILE)))?;
    Ok(())
}

/// Saves what a run has left in its worktree, as after a crash or an upgrade, before that worktree
/// is removed or made anew.
pub fn save_if_unsaved(plan: &Plan, task: &Task, run: &mut Run) -> Result<Option<CommittedWork>> {
    let tree = Worktree { path: run.record.home.root.clone(), original: plan.root.clone() };
    let saved = run.folder.join(SAVED_FILE);
    if saved.exists() || tree.path == plan.root {
        return Ok(None);
    }
    if tree.is_ready() {
        return save(&tree, plan, task, Some(run)).map(Some);
    }
    work::rescue(run, &tree)?;
    // The next worktree at this path is not this run's, and must never be saved as its work.
    files::write_scratch(&saved, "").map(|()| None)
}

/// Makes a commit of the index that only serves as a step of a merge, and goes on no branch.
pub fn commit_step(tree: &Worktree) -> Result<String> {
    let files = tree.git()?.arg("write-tree").text()?;
    tree.git()?.args(["commit-tree", "-m", "Merged", "-p", "HEAD", &files]).text()
}

/// Brings a task's earlier work into the files. Where it conflicts, the newer work wins.
pub fn take_over(tree: &Worktree, plan: &Plan, id: &str, base: Option<&str>) -> Result<()> {
    let Some(work) = branch::task_tip(&plan.root, id) else { return Ok(()) };
    // Only what cannot be settled line by line is left: a file that one side has deleted.
    for path in apply(tree, plan, &work, base, &["--strategy-option=ours"])? {
        // Git restores no unmerged path that HEAD lacks.
        tree.git()?.args(["update-index", "--add", "--remove", "--", &path]).run()?;
        tree.git()?.args(["restore", "--source=HEAD", "-SW", "--", &path]).run()?;
    }
    tree.complete()?;
    tree.git()?.args(["reset", "--quiet"]).run()
}

/// Stages what `work` has changed since `base`, or else since it left HEAD, but for the plan's
/// tasks. Gives the files in conflict.
pub fn apply(
    tree: &Worktree,
    plan: &Plan,
    work: &str,
    base: Option<&str>,
    options: &[&str],
) -> Result<Vec<String>> {
    let mut conflicts = stage(tree, work, base, options)?;
    rows::keep(tree, plan, "HEAD", &mut conflicts).map(|()| conflicts)
}

/// The same for a commit of the user's, whose tasks win.
pub fn take_in(tree: &Worktree, plan: &Plan, theirs: &str) -> Result<Vec<String>> {
    let mut conflicts = stage(tree, theirs, None, &[])?;
    rows::keep(tree, plan, theirs, &mut conflicts).map(|()| conflicts)
}

fn stage(tree: &Worktree, work: &str, base: Option<&str>, options: &[&str]) -> Result<Vec<String>> {
    let applied = match base {
        // The base may be on the plan branch no more, and a merge would bring it back.
        Some(base) => {
            let whole = ["commit-tree", "-m", "Work", "-p", base, &format!("{work}^{{tree}}")];
            let whole = tree.git()?.args(whole).text()?;
            tree.git()?.args(["cherry-pick", "--no-commit"]).args(options).arg(whole).run()
        }
        None => {
            let merge = ["merge", "--quiet", "--squash", "--ff", "--no-verify-signatures"];
            tree.git()?.args(merge).args(options).arg(work).run()
        }
    };
    let Err(error) = applied else { return Ok(Vec::new()) };
    let conflicts = tree.git()?.args(["diff", "-z", "--name-only", "--diff-filter=U"]).fields()?;
    if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
}
