//! A task's own worktree, and the branch that verified work is merged into.
//!
//! Worktrees live in the state folder. Only branches under `loophook/` are ever moved, the
//! user's hooks do not run, and nothing is pushed. Every step can be repeated after a crash.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::plan::state::{self, Plan, Task, Verified, slug};
use crate::model::text;
use crate::store;
use crate::sys::files::{self, Lock};
use crate::sys::git::Git;
use crate::sys::process::{self, Exit, Tree};

pub const PLAN_BRANCH: &str = "loophook/plan";
const PLAN_REF: &str = "refs/heads/loophook/plan";

/// Opens the line of a commit message that says which task it finished.
const TRAILER: &str = "Loophook-Task: ";

const SETUP_TIME: Duration = Duration::from_secs(30 * 60);

/// Left by checks and never meant for a commit, even where nothing ignores them.
const LITTER: [&str; 2] = ["__pycache__/", "node_modules/"];

pub fn task_branch(id: &str) -> String {
    format!("loophook/task/{}", slug(id))
}

fn git(folder: &Path) -> Git {
    let settings =
        ["core.hooksPath=/dev/null", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false"];
    let identity = ["NAME", "EMAIL"].into_iter().zip(["loophook", "loophook@localhost"]);
    let git = Git::at(folder).args(settings.into_iter().flat_map(|setting| ["-c", setting]));
    identity.fold(git, |git, (part, value)| {
        git.env(&format!("GIT_AUTHOR_{part}"), value).env(&format!("GIT_COMMITTER_{part}"), value)
    })
}

pub fn resolve(folder: &Path, revision: &str) -> Option<String> {
    git(folder).args(["rev-parse", "-q", "--verify", &format!("{revision}^{{commit}}")]).text().ok()
}

/// The tip of the plan branch. It starts at the user's HEAD, and follows HEAD for as long as
/// it holds nothing that HEAD lacks.
pub fn plan_tip(root: &Path) -> Result<String> {
    let head = || {
        resolve(root, "HEAD").with_context(|| format!("{} has no commit; make one", root.display()))
    };
    let tip = resolve(root, PLAN_REF);
    match tip {
        Some(tip)
            if git(root).args(["merge-base", "--is-ancestor", &tip, "HEAD"]).run().is_err() =>
        {
            Ok(tip)
        }
        _ => {
            let head = head()?;
            if tip.as_ref() != Some(&head) {
                move_plan_branch(root, tip.as_deref().unwrap_or_default(), &head)?;
            }
            Ok(head)
        }
    }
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
    update_ref(root, &[PLAN_REF, to, from])
}

fn update_ref(folder: &Path, args: &[&str]) -> Result<()> {
    let update = || git(folder).arg("update-ref").args(args).run();
    update().or_else(|_| {
        // Git waits for a live lock, and our own locks keep other writers of our branches
        // away. So one that is still there was left by a crash.
        let lock = git(folder).args(["rev-parse", "--git-path", &format!("{}.lock", args[0])]);
        files::if_present(fs_err::remove_file(folder.join(lock.text()?)))?;
        update()
    })
}

/// Held while a repository's worktrees are added or removed, or its plan branch is moved.
pub fn lock(repo: &str) -> Result<Lock> {
    Lock::acquire(&state::folder(repo)?.join("git.lock"))
}

/// The digests of the tasks that the plan branch, or else HEAD, records as finished.
pub fn merged_tasks(root: &Path) -> HashMap<String, Verified> {
    let log = |revision| {
        let search = ["log", "--format=%B", "--fixed-strings", "--grep", TRAILER, revision, "--"];
        git(root).args(search).text()
    };
    let messages = log(PLAN_REF).or_else(|_| log("HEAD")).unwrap_or_default();
    let entry = |line: &str| {
        let (digest, verified) = line.trim().strip_prefix(TRAILER)?.split_once(' ')?;
        Some((digest.to_owned(), verified.parse().ok()?))
    };
    messages.lines().filter_map(entry).collect()
}

fn trees(repo: &str) -> Result<PathBuf> {
    Ok(store::home()?.join("worktrees").join(slug(repo)))
}

/// Removes our worktrees of a repository, after saving unfinished work on the tasks' branches.
pub fn remove_all(plan: &Plan) -> Result<()> {
    for task in &plan.tasks {
        let tree = Worktree::of_task(plan, &task.id)?;
        if plan.root.is_dir() && tree.is_ready() {
            tree.save(task)?;
        }
        tree.remove()?;
    }
    Worktree::for_merging(plan)?.remove()?;
    files::if_present(fs_err::remove_dir_all(trees(&plan.name)?))?;
    Ok(())
}

/// One of our worktrees. Its HEAD is detached, so it holds no branch against the user.
#[derive(Debug)]
pub struct Worktree {
    pub path: PathBuf,
    root: PathBuf,
    /// Written last, so a worktree without it is half made. It lists the untracked files that
    /// the set-up command made, which stay out of commits.
    seal: PathBuf,
}

impl Worktree {
    pub fn of_task(plan: &Plan, id: &str) -> Result<Self> {
        Self::named(plan, &format!("task-{}", slug(id)))
    }

    /// Where merges are checked. It is kept between tasks, with its build caches.
    pub fn for_merging(plan: &Plan) -> Result<Self> {
        Self::named(plan, "plan")
    }

    fn named(plan: &Plan, name: &str) -> Result<Self> {
        let trees = trees(&plan.name)?;
        let seal = trees.join(format!("{name}.ready"));
        Ok(Self { path: trees.join(name), root: plan.root.clone(), seal })
    }

    pub fn is_ready(&self) -> bool {
        self.seal.exists() && self.path.join(".git").exists()
    }

    /// Checks out a commit afresh. The caller holds [`lock`], and then calls [`Self::set_up`].
    pub fn create(&self, commit: &str) -> Result<()> {
        self.remove()?;
        // The second `--force` takes over a record that a crash left locked.
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"];
        git(&self.root).args(add).arg(&self.path).arg(commit).run()
    }

    pub fn set_up(&self, command: Option<&str>, cancelled: impl FnMut() -> bool) -> Result<()> {
        let Some(command) = command else { return files::write_scratch(&self.seal, "") };
        let before =
            if self.seal.exists() { fs_err::read_to_string(&self.seal)? } else { String::new() };
        let mut bash = process::bash(command, &self.path);
        bash.env("LOOPHOOK_REPO", &self.root);
        let mut tail = Vec::new();
        let keep_tail = |chunk: &[u8]| {
            tail.extend_from_slice(chunk);
            tail.drain(..tail.len().saturating_sub(1500));
        };
        let how = match Tree::spawn(bash)?.wait(SETUP_TIME, keep_tail, cancelled)? {
            Exit::Code(0) => {
                let made = ["ls-files", "-z", "--others", "--exclude-standard", "--directory"];
                let made = git(&self.path).args(made).arg("--no-empty-directory").fields()?;
                let patterns = made.iter().map(|path| format!("/{}\n", path.replace('[', "\\[")));
                return files::write_scratch(&self.seal, before + &patterns.collect::<String>());
            }
            Exit::Code(code) => format!("exited with {code}"),
            Exit::TimedOut | Exit::Cancelled => "did not finish".to_owned(),
        };
        let said = String::from_utf8_lossy(&tail);
        bail!("the set-up command `{command}` {how}: {}", text::plain(&said).trim())
    }

    /// Makes the tracked files those of a commit, and drops untracked ones but for the set-up's.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        git(&self.path).args(["reset", "--quiet", "--hard", commit]).run()?;
        let kept = fs_err::read_to_string(&self.seal).unwrap_or_default();
        let kept = kept.lines().chain(LITTER).flat_map(|pattern| ["--exclude", pattern]);
        git(&self.path).args(["clean", "--quiet", "-d", "--force"]).args(kept).run()
    }

    /// Drops the locks of a git that was killed here. The caller is the only user of the tree.
    pub fn clear_locks(&self) -> Result<()> {
        let link = fs_err::read_to_string(self.path.join(".git"))?;
        let git_dir = self.path.join(link.trim_start_matches("gitdir:").trim());
        for name in ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"] {
            files::if_present(fs_err::remove_file(git_dir.join(name)))?;
        }
        Ok(())
    }

    /// Commits whatever is here to the task's branch, and returns the commit.
    pub fn save(&self, task: &Task) -> Result<String> {
        let here = || git(&self.path);
        let listing = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
        let litter = LITTER.into_iter().flat_map(|pattern| ["--exclude", pattern]);
        let changed =
            here().args(listing).args(litter).arg("--exclude-from").arg(&self.seal).bytes()?;
        here()
            .args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"])
            .input(changed)
            .run()?;
        let commit = self.commit_index(&format!("Work on {}", task.id))?;
        update_ref(&self.path, &[&format!("refs/heads/{}", task_branch(&task.id)), &commit])?;
        Ok(commit)
    }

    fn commit_index(&self, message: &str) -> Result<String> {
        let tree = git(&self.path).arg("write-tree").text()?;
        git(&self.path).args(["commit-tree", "-p", "HEAD", &tree]).input(message).text()
    }

    /// Brings earlier work into the files. Where it conflicts, what is checked out wins.
    pub fn take_over(&self, commit: &str) -> Result<()> {
        if self.squash(commit, &["--strategy-option=ours"])?.is_empty() {
            return git(&self.path).args(["reset", "--quiet"]).run();
        }
        self.switch_to("HEAD")
    }

    /// Makes one commit of a task's work on top of HEAD, or names the files in conflict.
    /// No branch moves.
    pub fn merge(
        &self,
        work: &str,
        task: &Task,
        verified: Verified,
    ) -> Result<Result<String, Vec<String>>> {
        let conflicts = self.squash(work, &[])?;
        if !conflicts.is_empty() {
            return Ok(Err(conflicts));
        }
        let subject = text::one_line(&format!("{}: {}", task.id, task.text));
        let (subject, digest) = (text::clip(&subject, 72), task.digest());
        let message = format!(
            "{subject}\n\nAcceptance: {}\n\n{TRAILER}{digest} {verified}\n",
            task.acceptance
        );
        self.commit_index(&message).map(Ok)
    }

    fn squash(&self, commit: &str, options: &[&str]) -> Result<Vec<String>> {
        let merge = ["merge", "--quiet", "--squash", "--ff", "--no-verify-signatures"];
        let Err(error) = git(&self.path).args(merge).args(options).arg(commit).run() else {
            return Ok(Vec::new());
        };
        let conflicts =
            git(&self.path).args(["diff", "-z", "--name-only", "--diff-filter=U"]).fields()?;
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    /// The caller holds [`lock`].
    pub fn remove(&self) -> Result<()> {
        files::if_present(fs_err::remove_file(&self.seal))?;
        if self.path.exists() {
            // Git refuses a half-made worktree, and one whose repository is gone.
            let _ = git(&self.root)
                .args(["worktree", "remove", "--force", "--force"])
                .arg(&self.path)
                .run();
            files::if_present(fs_err::remove_dir_all(&self.path))?;
        }
        Ok(())
    }
}

/// Deletes the branch of a task whose work has been merged.
pub fn delete_task_branch(root: &Path, id: &str) -> Result<()> {
    git(root).args(["branch", "--quiet", "-D", &task_branch(id)]).run()
}
