//! Making the worktree in which a run begins.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::history;
use super::location::{self, TREE, folder, remove, repository_of};
use crate::deliver::branch::{self, resolve};
use crate::deliver::pull_request::Outlet;
use crate::model::skill::Loop;
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::{files, process};
use crate::tree::worktree::Worktree;

const TAKEN_UP: &str = "An earlier run at this did not pass. Its work was put back in the files \
    after the first check, and is judged with yours: see `git status` and `git diff`.";

/// A worktree in which a run is about to be armed.
pub struct RunSite {
    /// The folder in the worktree that stands for the loop's own.
    pub root: PathBuf,
    /// For the user alone.
    pub warnings: Vec<String>,
    /// For the summary.
    left_out: Vec<String>,
    /// The base with the earlier work that has not passed, if this run takes that up.
    unfinished: Option<String>,
    tree: Worktree,
    delivery: Delivery,
}

impl RunSite {
    /// The caller holds the seat of the branch.
    pub fn open(root: &Path, looped: &Loop, request: &str, wants_pr: bool) -> Result<Self> {
        let repository = repository_of(root)?;
        let branch = location::branch(&looped.name);
        let checkout = files::canonical(&repository.top)?;
        let head = branch::head(&checkout)?;
        branch::require_room(&checkout, &branch)?;
        let mut warnings = Vec::new();
        if wants_pr {
            warnings.extend(Outlet::of(&checkout, &branch)?.rehearse()?);
        }
        warnings.extend(warn_of_uncommitted(&checkout));
        warnings.extend(warn_of_absolute_paths(looped, &checkout));
        let own = folder(&repository, &branch)?.join(&files::sha256(process::fresh_mark())[..8]);
        let inside = files::canonical(root)?.strip_prefix(&checkout)?.to_owned();
        let mut site = Self {
            root: own.join(TREE).join(inside).components().collect(),
            warnings,
            left_out: Vec::new(),
            unfinished: None,
            tree: Worktree { path: own.join(TREE), original: checkout.clone() },
            delivery: Delivery {
                tip: resolve(&checkout, &format!("refs/heads/{branch}")),
                base: head.clone(),
                parents: vec![head.clone()],
                worktree: own.join(TREE),
                checkout,
                branch,
                wants_pr,
                ..Delivery::default()
            },
        };
        site.tree.create(&head)?;
        site.bring_earlier_work(&head, &history::digest(&looped.definition.goal, request))?;
        ensure!(site.root.is_dir(), "{} has no committed file; commit one", root.display());
        let missing = site.tree.furnish(None)?;
        site.warnings.extend(missing.map(|why| format!("the worktree has no dependencies: {why}")));
        Ok(site)
    }

    fn bring_earlier_work(&mut self, head: &str, digest: &str) -> Result<()> {
        let Delivery { checkout, branch, tip: Some(tip), .. } = self.delivery.clone() else {
            return Ok(());
        };
        if branch::is_ancestor(&checkout, &tip, head) || branch::was_squashed(&checkout, &tip, head)
        {
            return Ok(());
        }
        let past_runs = history::past_runs(&checkout, &branch)?;
        let open: Vec<_> = past_runs.iter().take_while(|run| !run.has_passed).collect();
        let sound = open.last().map_or(tip.clone(), |run| format!("{}^", run.commit));
        let merged = merge(&self.tree, head, &sound)?;
        let base = merged.as_deref().unwrap_or(head);
        let mut leave_out = |why: &str| {
            let warning =
                format!("earlier work on {branch} {why}, so it stays only in the branch's history");
            self.left_out.push(warning);
        };
        let is_same_request = open.first().is_some_and(|run| run.digest == digest);
        if is_same_request {
            self.unfinished = merge(&self.tree, base, &tip)?;
        } else if !open.is_empty() {
            leave_out("did not pass, and was for another request");
        }
        if merged.is_none() || (is_same_request && self.unfinished.is_none()) {
            leave_out("conflicts with HEAD");
        }
        let is_behind = !branch::is_ancestor(&checkout, head, &tip);
        self.delivery = Delivery {
            parents: [tip].into_iter().chain(is_behind.then(|| head.to_owned())).collect(),
            base: base.to_owned(),
            builds_on: merged.is_some(),
            takes_up: self.unfinished.is_some(),
            has_work: true,
            ..self.delivery.clone()
        };
        self.tree.switch_to(base)
    }

    /// For a run that has its baseline. Gives what its agent must be told.
    pub fn attach(self, run: &mut Run) -> Result<String> {
        self.left_out.iter().try_for_each(|warning| run.warn(warning))?;
        if let Some(work) = &self.unfinished {
            self.tree.git()?.args(["read-tree", "--reset", "-u", work]).run()?;
            self.tree.complete()?;
            self.tree.git()?.args(["reset", "--quiet"]).run()?;
        }
        self.delivery.save(run)?;
        Ok(if self.unfinished.is_some() { TAKEN_UP.into() } else { String::new() })
    }

    pub fn abandon(self) -> Result<()> {
        remove(&self.delivery.checkout, &self.delivery.worktree)
    }
}

/// A commit that has both, or `None` if they conflict.
fn merge(tree: &Worktree, ours: &str, theirs: &str) -> Result<Option<String>> {
    tree.switch_to(ours)?;
    let merge = ["merge", "--quiet", "--ff", "--no-edit", "--no-verify-signatures", theirs];
    if tree.git()?.args(merge).run().is_err() {
        return Ok(None);
    }
    tree.git()?.args(["rev-parse", "HEAD"]).text().map(Some)
}

fn warn_of_uncommitted(checkout: &Path) -> Option<String> {
    let paths = branch::uncommitted(checkout);
    if paths.is_empty() {
        return None;
    }
    Some(format!("the run will not see your uncommitted {}", text::some_of(&paths, 3)))
}

/// A check that names the checkout by its path would test the user's files, and not the work.
fn warn_of_absolute_paths(looped: &Loop, checkout: &Path) -> Option<String> {
    let path = checkout.to_string_lossy();
    if !looped.definition.contract().iter().any(|check| check.command.contains(&*path)) {
        return None;
    }
    Some(format!("a check names {path}, and may test that; use relative paths"))
}
