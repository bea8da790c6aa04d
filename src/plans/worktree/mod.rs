//! A task's own worktree, and the one in which merges are checked.
//!
//! Worktrees live outside the project. Only branches under `loophook/` are ever moved, the
//! user's hooks do not run, and nothing is pushed. Every step can be repeated after a crash.

mod branch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

pub use branch::{
    PLAN_BRANCH, bundle, delete_task_branch, has_merged, is_behind_head, merged_tasks,
    move_plan_branch, plan_tip, require_plan_branch_free, task_branch, unbundle,
};

use crate::plans::state::{self, Plan, Stage, Task, Verified, slug};
use crate::store;
use crate::syntax::text;
use crate::sys::files::{self, Lock};
use crate::sys::git::Git;
use crate::sys::process::{self, Exit, Tree};

const SETUP_TIME: Duration = Duration::from_mins(30);

/// Left by checks and never meant for a commit, even where nothing ignores them.
const LITTER: [&str; 4] = ["__pycache__/", "node_modules/", "/.venv/", "/target/"];

fn git(folder: &Path) -> Git {
    let settings = [
        "core.hooksPath=/dev/null",
        // A commit must be on the disk before the state says that its task is done.
        "core.fsync=committed",
        "maintenance.auto=false",
        "commit.gpgSign=false",
        "user.name=loophook",
        "user.email=loophook@localhost",
    ];
    // A checkout may have to fetch large files.
    let git = Git::at(folder).patience(std::time::Duration::from_secs(30 * 60));
    git.args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}

/// Held while a repository's worktrees are added or removed, or its plan branch is moved.
pub fn lock(repo: &str) -> Result<Lock> {
    Lock::acquire(&state::folder(repo)?.join("git.lock"))
}

fn trees(repo: &str) -> Result<PathBuf> {
    // Work that the first release began goes on where it is.
    let first = store::home()?.join("worktrees").join(slug(repo));
    Ok(if first.exists() { first } else { store::worktrees()?.join(slug(repo)) })
}

/// Removes our worktrees of a repository, after saving unfinished work on the tasks' branches.
pub fn remove_all(plan: &Plan) -> Result<()> {
    for task in &plan.tasks {
        let tree = Worktree::of_task(plan, &task.id)?;
        if task.stage == Stage::Work && plan.root.is_dir() && tree.is_ready() {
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

    /// Where merges are checked. It is kept between tasks.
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

    fn git(&self) -> Git {
        git(&self.path)
    }

    /// Checks out a commit afresh. The caller holds [`lock`].
    pub fn create(&self, commit: &str) -> Result<()> {
        self.remove()?;
        // The second `--force` takes over a record that a crash left locked.
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"];
        git(&self.root).args(add).arg(&self.path).arg(commit).run()?;
        files::write_scratch(&self.seal, "")
    }

    /// Like [`Self::create`], but reuses the worktree if it is sound.
    pub fn open_at(&self, commit: &str) -> Result<()> {
        if self.is_ready() && self.switch_to(commit).is_ok() { Ok(()) } else { self.create(commit) }
    }

    /// Leaves the files of a commit and nothing else, but for Cargo's cache, which is slow to
    /// build and notices every change.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        self.git().args(["checkout", "--quiet", "--force", "--detach", commit]).run()?;
        let kept = self.path.join("Cargo.toml").exists().then_some("--exclude=/target/");
        self.git().args(["clean", "--quiet", "-ffdx"]).args(kept).run()
    }

    pub fn set_up(&self, command: Option<&str>) -> Result<()> {
        let Some(command) = command else { return Ok(()) };
        let mut bash = process::bash(command, &self.path);
        bash.env("LOOPHOOK_REPO", &self.root);
        let mut tail = Vec::new();
        let keep_tail = |chunk: &[u8]| {
            tail.extend_from_slice(chunk);
            tail.drain(..tail.len().saturating_sub(1500));
        };
        let how = match Tree::spawn(bash)?.wait(SETUP_TIME, keep_tail, || false)? {
            Exit::Code(0) => return self.seal_untracked(),
            Exit::Code(code) => format!("exited with {code}"),
            Exit::TimedOut | Exit::Cancelled => "did not finish".to_owned(),
        };
        let said = String::from_utf8_lossy(&tail);
        bail!("the set-up command `{command}` {how}: {}", text::plain(&said).trim())
    }

    fn seal_untracked(&self) -> Result<()> {
        let listing = ["ls-files", "-z", "--others", "--exclude-standard", "--directory"];
        let paths = self.git().args(listing).arg("--no-empty-directory").fields()?;
        let pattern = |path: &String| format!("/{}\n", path.replace('[', "\\["));
        files::write_scratch(&self.seal, paths.iter().map(pattern).collect::<String>())
    }

    /// Commits whatever is here to the task's branch, and returns the commit. No agent may be
    /// at work here.
    pub fn save(&self, task: &Task) -> Result<String> {
        let link = fs_err::read_to_string(self.path.join(".git"))?;
        let git_dir = self.path.join(link.trim_start_matches("gitdir:").trim());
        files::if_present(fs_err::remove_file(git_dir.join("index.lock")))?;

        let listing =
            self.git().args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
        let listing = listing.args(LITTER.into_iter().flat_map(|pattern| ["--exclude", pattern]));
        let changed = listing.arg("--exclude-from").arg(&self.seal).bytes()?;
        let stage = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        self.git().args(stage).input(changed).run()?;
        let commit = self.commit_index(&format!("Work on {}", task.id))?;
        branch::update_ref(&self.path, &branch::task_ref(&task.id), &[&commit])?;
        Ok(commit)
    }

    fn commit_index(&self, message: &str) -> Result<String> {
        let tree = self.git().arg("write-tree").text()?;
        self.git().args(["commit-tree", "-p", "HEAD", &tree]).input(message).text()
    }

    /// Brings a task's earlier work into the files. Where it conflicts, the newer work wins.
    pub fn take_over(&self, task: &Task) -> Result<()> {
        let Some(work) = branch::resolve(&self.path, &branch::task_ref(&task.id)) else {
            return Ok(());
        };
        // Only what cannot be settled line by line is left: a file that one side has deleted.
        for path in self.squash(&work, &["--strategy-option=ours"])? {
            self.git()
                .args(["--literal-pathspecs", "restore", "--source=HEAD", "-SW", "--", &path])
                .run()?;
        }
        self.git().args(["reset", "--quiet"]).run()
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
        self.commit_index(&branch::message(task, verified)).map(Ok)
    }

    fn squash(&self, commit: &str, options: &[&str]) -> Result<Vec<String>> {
        let merge = ["merge", "--quiet", "--squash", "--ff", "--no-verify-signatures"];
        let Err(error) = self.git().args(merge).args(options).arg(commit).run() else {
            return Ok(Vec::new());
        };
        let conflicts =
            self.git().args(["diff", "-z", "--name-only", "--diff-filter=U"]).fields()?;
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    /// The caller holds [`lock`].
    pub fn remove(&self) -> Result<()> {
        files::if_present(fs_err::remove_file(&self.seal))?;
        if self.path.exists() {
            // Git refuses a half-made worktree, and one whose repository is gone.
            let remove = ["worktree", "remove", "--force", "--force"];
            let _ = git(&self.root).args(remove).arg(&self.path).run();
            files::if_present(fs_err::remove_dir_all(&self.path))?;
        }
        Ok(())
    }
}
