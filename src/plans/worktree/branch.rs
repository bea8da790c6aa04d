//! Our branches: `loophook/plan` for verified work, and one for each unfinished task.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::git;
use crate::plans::state::{Task, Verified, slug};
use crate::syntax::text;
use crate::sys::files;

pub const PLAN_BRANCH: &str = "loophook/plan";
const PLAN_REF: &str = "refs/heads/loophook/plan";

/// Opens the line of a commit message that says which task it finished.
const TRAILER: &str = "Loophook-Task: ";

pub fn task_branch(id: &str) -> String {
    format!("loophook/task/{}", slug(id))
}

pub(super) fn task_ref(id: &str) -> String {
    format!("refs/heads/{}", task_branch(id))
}

pub(super) fn resolve(folder: &Path, revision: &str) -> Option<String> {
    git(folder).args(["rev-parse", "-q", "--verify", &format!("{revision}^{{commit}}")]).text().ok()
}

/// The tip of the plan branch. It starts at the user's HEAD, and follows HEAD for as long as
/// it holds nothing that HEAD lacks.
pub fn plan_tip(root: &Path) -> Result<String> {
    let is_in_head =
        |tip: &str| git(root).args(["merge-base", "--is-ancestor", tip, "HEAD"]).run().is_ok();
    let tip = match resolve(root, PLAN_REF) {
        Some(tip) if !is_in_head(&tip) => return Ok(tip),
        tip => tip.unwrap_or_default(),
    };
    let head = resolve(root, "HEAD");
    let head = head.with_context(|| format!("{} has no commit; make one", root.display()))?;
    if tip != head {
        move_plan_branch(root, &tip, &head)?;
    }
    Ok(head)
}

/// Whether the user has commits that the plan branch lacks.
pub fn is_behind_head(root: &Path) -> bool {
    git(root).args(["merge-base", "--is-ancestor", "HEAD", PLAN_REF]).run().is_err()
}

/// Refuses a plan branch that someone has checked out: moving it would change their work.
pub fn require_plan_branch_free(root: &Path) -> Result<()> {
    let holder = git(root).args(["for-each-ref", "--format=%(worktreepath)", PLAN_REF]).text()?;
    if !holder.is_empty() {
        bail!("{PLAN_BRANCH} is checked out in {holder}; switch to another branch there");
    }
    Ok(())
}

/// Moves the plan branch, unless it is no longer at `from`.
pub fn move_plan_branch(root: &Path, from: &str, to: &str) -> Result<()> {
    require_plan_branch_free(root)?;
    update_ref(root, PLAN_REF, &[to, from])
}

pub(super) fn update_ref(folder: &Path, name: &str, values: &[&str]) -> Result<()> {
    let update = || git(folder).args(["update-ref", name]).args(values).run();
    update().or_else(|_| {
        if resolve(folder, "refs/heads/loophook").is_some() {
            bail!(
                "git cannot have {PLAN_BRANCH} beside your branch `loophook`; rename that with \
                 `git branch -m loophook NAME`"
            );
        }
        // Git waits for a live lock, and our own locks keep other writers of our branches
        // away. So one that is still there was left by a crash.
        let lock = git(folder).args(["rev-parse", "--git-path", &format!("{name}.lock")]).text()?;
        files::if_present(fs_err::remove_file(folder.join(lock)))?;
        update()
    })
}

/// The message of the commit that finishes a task.
pub(super) fn message(task: &Task, verified: Verified) -> String {
    let subject = text::one_line(&format!("{}: {}", task.id, task.text));
    let (subject, acceptance) = (text::clip(&subject, 72), &task.acceptance);
    format!("{subject}\n\nAcceptance: {acceptance}\n\n{TRAILER}{} {verified}\n", task.digest())
}

/// Whether the plan branch has taken in the task since `work` left it.
pub fn has_merged(root: &Path, task: &Task, work: &str) -> Result<bool> {
    Ok(finished_in(root, &format!("{work}..{PLAN_REF}"))?.contains_key(&task.digest()))
}

/// The digests of the tasks that the plan branch, or else HEAD, records as finished.
pub fn merged_tasks(root: &Path) -> HashMap<String, Verified> {
    finished_in(root, PLAN_REF).or_else(|_| finished_in(root, "HEAD")).unwrap_or_default()
}

fn finished_in(root: &Path, commits: &str) -> Result<HashMap<String, Verified>> {
    let search = ["log", "--format=%B", "--fixed-strings", "--grep", TRAILER, commits, "--"];
    let entry = |line: &str| {
        let (digest, verified) = line.trim().strip_prefix(TRAILER)?.split_once(' ')?;
        Some((digest.to_owned(), verified.parse().ok()?))
    };
    Ok(git(root).args(search).text()?.lines().filter_map(entry).collect())
}

/// For a task that has been merged. A branch that someone has checked out stays.
pub fn delete_task_branch(root: &Path, id: &str) {
    let _ = git(root).args(["branch", "--quiet", "-D", &task_branch(id)]).run();
}

/// Writes a task's branch to a file, without the commits that the plan branch has.
pub fn bundle(root: &Path, id: &str, file: &Path) -> Result<()> {
    let commits = format!("{PLAN_REF}..{}", task_ref(id));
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
