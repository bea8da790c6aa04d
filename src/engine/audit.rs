//! The verdict on anyone's change, with no run: for CI, or a review.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::examine::Examination;
use super::refusal::Refusal;
use super::{contract, inspect};
use crate::change::{self, Base, Diff, Watch};
use crate::check::{self, Setting};
use crate::model::definition::{Definition, NewTests, trial_time};
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::inference::Questions;
use crate::model::pass::Pass;
use crate::model::verdict::case::{Case, Terms};
use crate::sys::git::Git;
use crate::sys::names;
use crate::tree::worktree;
use crate::trials::{self, Subject};

/// What reading alone holds against the change since a revision. With `any_runner`, every test is
/// watched, whatever the commands are.
pub fn read(
    root: &Path,
    definition: &Definition,
    revision: &str,
    any_runner: bool,
) -> Result<Vec<Finding>> {
    let mut watch = inspect::watch(root, definition, std::iter::empty());
    if any_runner {
        (watch.tools, watch.runs_tests) = (change::every_runner(), true);
    }
    let base = Base::revision(&watch, revision)?;
    Ok(Diff::of(&watch, &base, &[], |_| None)?.audit())
}

/// Runs the checks and, if they are green, the trials.
pub fn judge(root: &Path, definition: &Definition, revision: &str) -> Result<Pass> {
    // The runner may be known only by its output, so the base must serve for any.
    let watch = inspect::watch(root, definition, std::iter::empty());
    let watch = Watch { tools: change::every_runner(), runs_tests: true, ..watch };
    // Before the check can write files, and before it spends time on a revision that is not there.
    let base = Base::revision(&watch, revision)?;
    let patch = patch(root, revision)?;
    let mut env = worktree::env(root);
    env.push((contract::DIFF_VARIABLE.into(), patch.path().into()));
    let (contract, setting) = (definition.contract(), Setting { env: &env, ..Setting::at(root) });
    let pass = check::run_once(&contract, &setting)?.context(Refusal::Interrupted)?;
    if pass.outcome != Outcome::Pass {
        return Ok(pass);
    }
    let watch = inspect::watch(root, definition, pass.checks.iter().map(|check| &check.reading));
    let diff = Diff::of(&watch, &base, &[], |_| None)?;
    let subject = Subject {
        definition,
        contract: &contract,
        setting: &setting,
        now: &pass.checks,
        base: None,
        diff: &diff,
        is_inherited: false,
        aim: None,
        asks: Questions { old_tests: true, showing: true },
        pace: pass.check_time(),
        time: trial_time(definition.check_time()),
        logs: None,
    };
    let trials = trials::run(&subject).context(Refusal::Interrupted)?;
    let terms = Terms { owes_test: definition.new_tests == NewTests::Required, ..Terms::default() };
    let case = Case { terms, checks: &pass.checks, ..Case::default() };
    let (verdict, trials) = Examination::new(&diff, diff.findings(), trials).decide(case);
    let (findings, obligations) = (verdict.findings, verdict.obligations);
    Ok(Pass { findings, obligations, trials: Some(trials), ..pass })
}

/// From the revision to the working tree, new files included.
fn patch(root: &Path, revision: &str) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    let git = || Git::at(root).args(["-c", "diff.autoRefreshIndex=false"]);
    let diff = || {
        git().args(["diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/"])
    };
    file.write_all(&diff().args([revision, "--"]).bytes()?)?;
    for path in git().args(["ls-files", "-z", "--others", "--exclude-standard"]).fields()? {
        let added = diff().args(["--no-index", "--", "/dev/null"]).arg(names::path(&path));
        file.write_all(&added.accept(1).bytes().unwrap_or_default())?;
    }
    Ok(file)
}
