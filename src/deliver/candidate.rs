//! Checking a commit as committed: in a clean worktree, which has nothing else of the agent's.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::work;
use crate::check::{self, Checked, Readings, Setting};
use crate::engine::audit::{self, Inquiry};
use crate::engine::known::Known;
use crate::engine::{self, refusal::Refusal};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::model::snapshots::Diffstat;
use crate::model::verdict::case::{self, Statements, Terms};
use crate::store::runs::Run;
use crate::syntax::text;
use crate::tree::worktree::{self, SetUpFailed, Worktree};
use crate::trials;

/// Why work is not delivered. No branch has moved.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// A commit that is about to be delivered.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    /// The clean worktree.
    pub tree: &'a Worktree,
    /// The loop's folder in it.
    pub root: &'a Path,
    pub definition: &'a Definition,
    /// The commit without the work, and the one with it.
    pub base: &'a str,
    pub commit: &'a str,
    pub setup: Option<&'a str>,
    /// A worktree whose packages are used before those of the checkout.
    pub lender: Option<&'a Worktree>,
    /// The results that are known for the base.
    pub known: &'a Known,
}

impl Candidate<'_> {
    /// Makes the worktree hold the base.
    pub fn lay_base(&self) -> Result<()> {
        self.lay(self.base)
    }

    fn lay(&self, commit: &str) -> Result<()> {
        self.tree.switch_to(commit)?;
        if let Some(lender) = self.lender {
            self.tree.borrow_packages(lender)?;
        }
        self.tree.furnish(self.setup).map(drop)
    }

    /// A set-up that fails only with the work is the work's fault.
    fn lay_commit(&self) -> Result<()> {
        match self.lay(self.commit) {
            Err(error) if error.is::<SetUpFailed>() => {
                self.lay_base()?;
                bail!(Refused(format!("With it, {error}.")))
            }
            result => result,
        }
    }

    /// For the very tree that `run` has judged, on the base that it had. That verdict stands if the
    /// checks pass here too, where the files that the commit leaves out are missing. If none are, the
    /// checks have seen these files already, and the pass holds only those that had to run again.
    pub fn confirm(&self, run: &Run) -> Result<Pass> {
        let judged = run.record.standing_pass();
        let mut checks = self.definition.contract();
        // A remote check asks a server about a commit, and knows nothing of these files. And a loop
        // that improves a number can pass with a check that is still short of its target.
        checks.retain(|check| {
            let result = judged.and_then(|pass| pass.check(&check.name));
            let was_red = result.is_some_and(|result| result.reading.outcome != Outcome::Pass);
            !trials::is_remote(check) && !was_red
        });
        self.lay_commit()?;
        if self.is_as_judged(run) {
            checks.retain(may_ask_git);
        }
        self.run(&checks, Some(&engine::baseline_readings(run)?), self.commit, Some(run))
    }

    /// Whether the commit, as it is laid, has all the files of the run's own worktree and no others.
    fn is_as_judged(&self, run: &Run) -> bool {
        let Some(snapshots) = &run.record.arming.snapshots else { return false };
        let own = Worktree { path: snapshots.top.clone(), original: self.tree.original.clone() };
        own.is_ready() && own.has_same_files_as(self.tree)
    }

    /// For work that `run` has judged on another base. What the run has shown stays shown, and what
    /// its agent has declared or a person has accepted still counts.
    pub fn judge_again(&self, run: &Run) -> Result<Pass> {
        let mut ratchets = self.definition.contract();
        ratchets.retain(|check| check.ratchet);
        let baseline = if ratchets.is_empty() { None } else { Some(self.baseline(&ratchets)?) };
        self.ask(Inquiry {
            baseline: baseline.as_ref(),
            statements: Statements::of_run(&run.record, None),
            ..Inquiry::default()
        })
    }

    /// For a task's work that no run here has judged. Gives the baseline too.
    pub fn judge(&self, has_request: bool, statements: Statements) -> Result<(Pass, Pass)> {
        let baseline = self.baseline(&self.definition.contract())?;
        let runs_tests = baseline.checks.iter().any(|check| check.reading.runs_tests);
        let terms = Terms {
            new_tests: self.definition.new_tests,
            has_request,
            owes_test: case::owes_test(self.definition, has_request, &baseline, runs_tests),
            owes_proof: true,
            has_checker: false,
        };
        let pass = self.ask(Inquiry {
            baseline: Some(&baseline),
            terms,
            statements,
            ..Inquiry::default()
        })?;
        Ok((baseline, pass))
    }

    fn baseline(&self, checks: &[Check]) -> Result<Pass> {
        let checked = self.known.complete(checks, |unknown| {
            self.lay_base()?;
            let results = self.run(unknown, None, self.base, None)?.checks.into_iter();
            Ok(Some(results.map(|result| Checked { result, output: String::new() }).collect()))
        })?;
        Ok(Pass::of(checked.into_iter().flatten().map(|checked| checked.result).collect()))
    }

    fn ask(&self, inquiry: Inquiry) -> Result<Pass> {
        self.lay_commit()?;
        audit::inquire(self.root, self.definition, self.base, inquiry)
    }

    pub fn diffstat(&self) -> Result<Diffstat> {
        work::diffstat(&self.tree.original, self.base, self.commit)
    }

    /// Runs checks on the commit that is laid.
    fn run(
        &self,
        checks: &[Check],
        baseline: Option<&Readings>,
        laid: &str,
        run: Option<&Run>,
    ) -> Result<Pass> {
        let patch = tempfile::NamedTempFile::new()?;
        let diff = ["diff-tree", "-p", "--binary", self.base, laid];
        fs_err::write(&patch, self.tree.git()?.args(diff).bytes()?)?;
        let mut env = vec![(engine::DIFF_VARIABLE.to_owned(), patch.path().into())];
        env.extend(run.map(|run| (engine::RUN_VARIABLE.to_owned(), run.id().into())));
        run_checks(checks, self.root, baseline, env)
    }
}

/// Such a check may have passed over the new files, which git did not track until the commit.
fn may_ask_git(check: &Check) -> bool {
    let programs = ["git", "pre-commit", "prek", "lefthook"];
    check.is_static || programs.iter().any(|program| text::has_word(&check.command, program))
}

/// Runs checks outside any run, with these variables besides those of the worktree.
pub fn run_checks(
    checks: &[Check],
    folder: &Path,
    baseline: Option<&Readings>,
    more_env: Vec<(String, OsString)>,
) -> Result<Pass> {
    let env = [worktree::env(folder), more_env].concat();
    let checked = check::run_all(checks, &Setting { env: &env, ..Setting::at(folder) }, baseline)?;
    let checked = checked.context(Refusal::Interrupted)?;
    Ok(Pass::of(checked.into_iter().map(|checked| checked.result).collect()))
}

/// What to tell the agent of the files that its commit lacks. It is empty if there are none.
pub fn advice_on_left_out(run: &Run, left_out: &[String]) -> String {
    if left_out.is_empty() {
        return String::new();
    }
    format!(
        " Its commit leaves out {}, of which copies are in {}. If the checks need an ignored file, \
         add it with `git add -f`.",
        text::some_of(left_out, 10),
        work::left_out_folder(run).display()
    )
}
