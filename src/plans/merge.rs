//! Merging a task's work into the plan branch, once it has passed there too.
//!
//! Moving the branch is the one step that finishes a task. Its commit names the task, so
//! after a crash the branch itself says whether the step was taken.

use anyhow::{Result, bail};

use super::account::Account;
use super::branch::{self, PLAN_BRANCH};
use super::state::{Plan, Task, Verified};
use super::{baseline, contract, recheck, trees};
use crate::deliver::candidate::{self, Candidate, Refused};
use crate::deliver::packages;
use crate::engine::{self, known::Known};
use crate::model::evidence::Outcome;
use crate::model::obligation::{Objection, Obligation};
use crate::model::pass::Pass;
use crate::model::verdict::case::Statements;
use crate::store::runs::Run;
use crate::store::settings::{Settings, VerifyMode};
use crate::syntax::text;
use crate::tasks::plan::Role;

/// The caller holds [`trees::lock`].
pub fn merge(repo: &str, task: &Task, settings: &Settings, work: &str) -> Result<Account> {
    // Other tasks may have been merged or rejected while this one waited for the lock.
    let plan = &Plan::load(repo)?;
    let tip = &branch::plan_tip(plan)?;
    if let Some(verified) = branch::merged_since(&plan.root, task, work)? {
        return Ok(Account { verdict: Some(verified), ..task.account.clone() });
    }
    let tree = &trees::shared_at(plan, tip)?;
    let definition = &contract::definition(task, settings, &tree.path)?;
    let conflicts = trees::apply(tree, plan, work, task.base.as_deref(), &[])?;
    if !conflicts.is_empty() {
        let files = text::some_of(&conflicts, 10);
        bail!(Refused(format!("It conflicts with newer work on {PLAN_BRANCH}, in {files}.")));
    }
    let merged = &trees::commit_step(tree)?;
    let setup = settings.setup_command();
    let candidate = Candidate {
        tree,
        root: &tree.path,
        definition,
        base: tip,
        commit: merged,
        setup,
        lender: None,
        known: &baseline::known_for(plan, settings, tip),
    };
    // Work from another machine has no account, and the run of an earlier attempt is not its run.
    let run = task.account.verdict.and_then(|_| task.last_run());
    let merge = Merge { plan, task, settings, candidate, run, work };
    let (account, pass) = merge.verdict()?;
    let known = merge.known_after(&pass);
    merge.check_earlier_tasks()?;

    tree.git()?.args(["read-tree", "--reset", merged]).run()?;
    plan.stage_cells(tree, &|other| other.id == task.id || other.verified().is_some())?;
    let message = branch::message(task, account.verdict.unwrap_or(Verified::Reviewed));
    let commit = tree.commit_index(&[tip], &message)?;
    branch::move_plan_branch(&plan.root, tip, &commit)?;
    baseline::note(plan, settings, &commit, known);
    Ok(Account { commit: Some(commit), digest: Some(task.digest()), ..account })
}

struct Merge<'a> {
    plan: &'a Plan,
    task: &'a Task,
    settings: &'a Settings,
    /// The plan branch with the work.
    candidate: Candidate<'a>,
    /// The run that has judged the work, if one here has.
    run: Option<Run>,
    /// The commit of the work alone.
    work: &'a str,
}

impl Merge<'_> {
    /// What the merged work is worth, and its checks here. It leaves the merged files in the worktree.
    fn verdict(&self) -> Result<(Account, Pass)> {
        let Self { task, settings, candidate, .. } = self;
        let (account, pass) = match &self.run {
            Some(run) => {
                let pass = if self.was_judged_here(run) {
                    candidate.confirm(run)?
                } else {
                    candidate.judge_again(run)?
                };
                self.require_sound(&pass)?;
                (task.account.clone().with_findings_of(&pass, run), pass)
            }
            None => {
                let declaration = contract::standing_declaration(settings);
                let statements = Statements {
                    declarations: declaration.iter().collect(),
                    ..Statements::default()
                };
                let (baseline, pass) = candidate.judge(task.role != Role::Reviewer, statements)?;
                self.require_sound(&pass)?;
                let diffstat = candidate.diffstat()?;
                (Account::of_merge(&baseline, &pass, &task.acceptance, diffstat), pass)
            }
        };
        if account.verdict == Some(Verified::NeedsReview) && settings.mode() == VerifyMode::Strict {
            let concerns = text::some_of(&account.concerns, 5);
            bail!(Refused(format!(
                "It needs a review, which strict mode does not merge: {concerns}"
            )));
        }
        Ok((account, pass))
    }

    /// The results that the next task can start with.
    fn known_after(&self, pass: &Pass) -> Known {
        let mut contract = self.candidate.definition.contract();
        let mut known = baseline::measured_in(self.candidate.tree, &contract, &pass.checks);
        // A check is missing from the pass if the run has seen it pass on the same files.
        contract.retain(|check| pass.check(&check.name).is_none());
        if let Some(run) = &self.run
            && !contract.is_empty()
        {
            known.extend(engine::known_results(run).only(&contract));
        }
        known
    }

    /// Whether the run judged the work on the commit that the branch is still at, and by the same
    /// checks. Work that has a commit was merged before, and a rejection has since moved it.
    fn was_judged_here(&self, run: &Run) -> bool {
        let task = self.task;
        task.base.as_deref() == Some(self.candidate.base)
            && task.account.commit.is_none()
            && run.frozen().is_ok_and(|frozen| {
                frozen.definition.contract() == self.candidate.definition.contract()
            })
    }

    fn require_sound(&self, pass: &Pass) -> Result<()> {
        if pass.outcome != Outcome::Pass {
            return Err(self.blame(pass)?);
        }
        if let Some(finding) = pass.findings_to_undo().next() {
            bail!(Refused(format!("On {PLAN_BRANCH} it weakens a test: {finding}")));
        }
        // A merge launches no agent. Work that only a checker can judge was reviewed where it was
        // made, so it is merged as `reviewed`, and never as `proven`.
        let mut objections = pass.obligations.iter().filter_map(Obligation::objection);
        match objections.find(|objection| **objection != Objection::NotReviewed) {
            Some(open) => bail!(Refused(format!("On {PLAN_BRANCH}: {}", open))),
            None => Ok(()),
        }
    }

    /// The error for checks that fail on the branch. Work that lists new packages, and fails even
    /// with no newer work beside it, is not sent back: no agent can install them here.
    fn blame(&self, red: &Pass) -> Result<anyhow::Error> {
        let Self { plan, task, candidate, .. } = self;
        let left_out =
            self.run.as_ref().map(|run| candidate::advice_on_left_out(run, &task.account.left_out));
        let why = format!(
            "It passed in its worktree, but not on a clean {PLAN_BRANCH}, which lacks the ignored \
             files that it added and may have newer work: {}.{}",
            red.showed(),
            left_out.unwrap_or_default()
        );
        let changed = ["diff-tree", "-r", "-z", "--name-only", candidate.base, candidate.commit];
        let changed = candidate.tree.git()?.args(changed).fields()?;
        let list = changed.iter().find(|path| packages::are_listed_in(path));
        let (Some(list), Some(run), None) = (list, &self.run, candidate.setup) else {
            return Ok(Refused(why).into());
        };
        let base = task.base.as_deref().unwrap_or(candidate.base);
        let alone = Candidate { base, commit: self.work, ..*candidate };
        if base != candidate.base && alone.confirm(run)?.outcome == Outcome::Pass {
            return Ok(Refused(why).into());
        }
        Ok(anyhow::anyhow!(
            "{why} It changes {list}, and a clean worktree has only your checkout's packages. \
             Install the new ones there or give a set-up, and then answer: {}",
            packages::how_to_set_up(&plan.name, &candidate.tree.path)
        ))
    }

    /// Refuses work that undoes an earlier task. The worktree holds the merged files.
    fn check_earlier_tasks(&self) -> Result<()> {
        let Self { plan, settings, candidate, .. } = self;
        let mut earlier = recheck::duties(plan, settings, candidate.root);
        // The work's own checks have just run. A ratchet may have passed with failures, though.
        earlier.retain(|duty| {
            let mut own =
                candidate.definition.checks.iter().filter(|own| own.command == duty.command);
            !own.any(|own| !own.ratchet || !duty.is_acceptance)
        });
        let leaves_doubt = earlier.len() > recheck::AT_EACH_MERGE
            || recheck::may_lose_shown_tests(plan, candidate);
        let mut failed = Vec::new();
        for duty in earlier.iter().take(recheck::AT_EACH_MERGE) {
            let failure = duty.try_in(candidate.root, settings)?;
            if !failure.tasks.is_empty() {
                failed.push((duty, failure));
            }
        }
        if !failed.is_empty() {
            candidate.lay_base()?;
        }
        for (duty, with_work) in failed {
            let without = duty.try_in(candidate.root, settings)?;
            for task in &without.tasks {
                recheck::mark_undone(plan, task, &duty.concern(&without.showed))?;
            }
            let undone = with_work.tasks.iter().find(|task| !without.tasks.contains(task));
            if let Some(Task { id, .. }) = undone {
                bail!(Refused(format!(
                    "It undoes {id}, whose check `{}` fails with it: {}. If that is meant, a \
                     person must change the acceptance of {id} in the plan.",
                    duty.command, with_work.showed
                )));
            }
        }
        if leaves_doubt {
            recheck::owe(&plan.name)?;
        }
        Ok(())
    }
}
