//! Our branches: `loophook/plan` for verified work, and one for each unfinished task.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::state::{Plan, Task, Verified};
use crate::deliver::branch::{current, head, is_ancestor, require_free, resolve, slug, update_ref};
use crate::syntax::text;
use crate::tree::worktree::git;

pub const PLAN_BRANCH: &str = "loophook/plan";
const PLAN_REF: &str = "refs/heads/loophook/plan";

/// The latest commit of the user's that the plan branch has taken in.
const TAKEN_REF: &str = "refs/loophook/taken";

/// Opens the line of a commit message that says which task it finished.
const TRAILER: &str = "Loophook-Task: ";

pub fn task_branch(id: &str) -> String {
    format!("loophook/task/{}", slug(id))
}

fn task_ref(id: &str) -> String {
    format!("refs/heads/{}", task_branch(id))
}

/// The tip of the plan branch. It starts at the user's HEAD, and follows HEAD for as long as
/// it holds nothing that HEAD lacks.
pub fn plan_tip(plan: &Plan) -> Result<String> {
    let root = &plan.root;
    let tip = match resolve(root, PLAN_REF) {
        Some(tip) if !is_ancestor(root, &tip, "HEAD") || is_user_on_another_branch(plan) => {
            return Ok(tip);
        }
        tip => tip.unwrap_or_default(),
    };
    let head = head(root)?;
    if tip != head {
        move_plan_branch(root, &tip, &head)?;
        note_taken(root, &head)?;
    }
    Ok(head)
}

/// Whether the user has checked out another branch than the one that they had at `up`. Its commits
/// must not be taken into the plan branch.
pub fn is_user_on_another_branch(plan: &Plan) -> bool {
    let current = current(&plan.root);
    current.as_deref() == Some(PLAN_REF) || plan.follows.is_some() && plan.follows != current
}

pub fn note_taken(root: &Path, head: &str) -> Result<()> {
    match resolve(root, TAKEN_REF) {
        Some(taken) if taken == head => Ok(()),
        _ => update_ref(root, TAKEN_REF, &[head]),
    }
}

/// If the plan branch took in a commit that has since left HEAD's history, the commits that are
/// the branch's own.
pub fn stranded(root: &Path) -> Result<Option<Vec<BranchCommit>>> {
    if !is_ancestor(root, TAKEN_REF, PLAN_REF) || is_ancestor(root, TAKEN_REF, "HEAD") {
        return Ok(None);
    }
    let mut own = commits_beyond(root, &["HEAD", TAKEN_REF])?;
    own.retain(|commit| {
        !commit.parents.get(1).is_some_and(|theirs| is_ancestor(root, theirs, TAKEN_REF))
    });
    Ok(Some(own))
}

pub struct BranchCommit {
    pub id: String,
    pub parents: Vec<String>,
    pub message: String,
    /// Of the task that it finished.
    pub digest: Option<String>,
}

/// The commits of the plan branch that HEAD lacks, oldest first.
pub fn unmerged(root: &Path) -> Vec<BranchCommit> {
    commits_beyond(root, &["HEAD"]).unwrap_or_default()
}

fn commits_beyond(root: &Path, others: &[&str]) -> Result<Vec<BranchCommit>> {
    let log = ["log", "-z", "--first-parent", "--reverse", "--format=%H %P%n%B"];
    let read = |entry: String| {
        let (ids, message) = entry.split_once('\n')?;
        let mut ids = ids.split_whitespace().map(str::to_owned);
        let digest = message.lines().rev().find_map(trailer).map(|(digest, _)| digest);
        Some(BranchCommit {
            id: ids.next()?,
            parents: ids.collect(),
            message: message.into(),
            digest,
        })
    };
    let entries = git(root).args(log).args([PLAN_REF, "--not"]).args(others).arg("--").fields()?;
    Ok(entries.into_iter().filter_map(read).collect())
}

pub fn require_plan_branch_free(root: &Path) -> Result<()> {
    require_free(root, PLAN_BRANCH)
}

/// Moves the plan branch, unless it is no longer at `from`.
pub fn move_plan_branch(root: &Path, from: &str, to: &str) -> Result<()> {
    require_plan_branch_free(root)?;
    update_ref(root, PLAN_REF, &[to, from])
}

/// The message of the commit that finishes a task.
pub fn message(task: &Task, verified: Verified) -> String {
    let subject = text::one_line(&format!("{}: {}", task.id, task.text));
    let subject = text::clip(&subject, 72);
    let acceptance = &task.acceptance;
    format!("{subject}\n\nAcceptance: {acceptance}\n\n{TRAILER}{} {verified}\n", task.digest())
}

/// How the task was verified, if the plan branch has taken it in since `work` left it.
pub fn merged_since(root: &Path, task: &Task, work: &str) -> Result<Option<Verified>> {
    Ok(finished_in(root, &format!("{work}..{PLAN_REF}"))?.remove(&task.digest()))
}

/// The digests of the tasks that the plan branch, or else HEAD, records as finished.
pub fn merged_tasks(root: &Path) -> HashMap<String, Verified> {
    finished_in(root, PLAN_REF).or_else(|_| finished_in(root, "HEAD")).unwrap_or_default()
}

pub fn finished_in(root: &Path, commits: &str) -> Result<HashMap<String, Verified>> {
    let search = ["log", "--format=%B", "--fixed-strings", "--grep", TRAILER, commits, "--"];
    Ok(git(root).args(search).text()?.lines().rev().filter_map(trailer).collect())
}

fn trailer(line: &str) -> Option<(String, Verified)> {
    let (digest, verified) = line.trim().strip_prefix(TRAILER)?.split_once(' ')?;
    Some((digest.to_owned(), verified.parse().ok()?))
}

pub fn task_tip(root: &Path, id: &str) -> Option<String> {
    resolve(root, &task_ref(id))
}

pub fn set_task_branch(root: &Path, id: &str, commit: &str) -> Result<()> {
    update_ref(root, &task_ref(id), &[commit])
}

/// For a task that has been merged. A branch that someone has checked out stays.
pub fn delete_task_branch(root: &Path, id: &str) {
    let _ = git(root).args(["branch", "--quiet", "-D", &task_branch(id)]).run();
}

/// Writes a task's branch to a file, without the commits that HEAD has.
pub fn bundle(root: &Path, id: &str, file: &Path) -> Result<()> {
    let commits = format!("HEAD..{}", task_ref(id));
    git(root).args(["bundle", "create", "--quiet"]).arg(file).arg(commits).run()
}

/// Reads a task's branch, and no other, from a file. Returns its commit.
pub fn unbundle(root: &Path, id: &str, file: &Path) -> Result<String> {
    let name = task_ref(id);
    git(root)
        .args(["fetch", "--quiet", "--no-tags"])
        .arg(file)
        .arg(format!("+{name}:{name}"))
        .run()?;
    resolve(root, &name).with_context(|| format!("{} has no {name}", file.display()))
}
