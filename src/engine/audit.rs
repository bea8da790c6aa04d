//! The verdict on anyone's change, with no run: for CI, or a review.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::examine::Examination;
use super::refusal::Refusal;
use super::written::Written;
use super::{contract, inspect};
use crate::change::{self, Base, Diff, Store, Watch};
use crate::check::{self, Setting};
use crate::model::definition::{Definition, NewTests, trial_time};
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::inference::Questions;
use crate::model::pass::Pass;
use crate::model::snapshots::{Entry, Snapshots};
use crate::model::verdict::case::{Case, Statements, Terms};
use crate::store;
use crate::syntax::text::shell_word;
use crate::sys::files;
use crate::sys::git::{Git, Repository};
use crate::tree::worktree;
use crate::trials::{self, Results, Subject};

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
        watch.tools = change::every_runner();
        watch.runs_tests = true;
    }
    let audited = Audited::take(&watch, revision)?;
    watch.written = inspect::outputs(&Written::default(), &audited.snapshots, root);
    let now = inspect::entries_of(&audited.snapshots, root, &audited.now)?;
    Ok(Diff::of(&watch, &audited.base(&watch)?, &now)?.audit())
}

/// What a verdict with no run goes by, besides the files.
#[derive(Default)]
pub struct Inquiry<'a> {
    /// What some or all of the checks showed at the revision. Ratchets are held to it.
    pub baseline: Option<&'a Pass>,
    pub terms: Terms,
    pub statements: Statements<'a>,
    /// Make every trial, whether or not the verdict needs it.
    pub tries_all: bool,
}

/// Runs the checks and, if they are green, the trials.
pub fn judge(root: &Path, definition: &Definition, revision: &str) -> Result<Pass> {
    let terms = Terms { owes_test: definition.new_tests == NewTests::Required, ..Terms::default() };
    inquire(root, definition, revision, Inquiry { terms, tries_all: true, ..Inquiry::default() })
}

/// The same on the caller's terms, as for a merge.
pub fn inquire(
    root: &Path,
    definition: &Definition,
    revision: &str,
    inquiry: Inquiry,
) -> Result<Pass> {
    let Inquiry { baseline, terms, statements, tries_all } = inquiry;
    // The runner may be known only by its output, so the snapshots must serve for any.
    let watch = inspect::watch(root, definition, std::iter::empty());
    let watch = Watch { tools: change::every_runner(), runs_tests: true, ..watch };
    // Before the check can write files, and before it spends time on a revision that is not there.
    let audited = Audited::take(&watch, revision)?;
    let snapshots = &audited.snapshots;
    let patch = audited.folder.path().join("change.patch");
    fs_err::write(&patch, snapshots.exact_patch(&audited.base, &audited.now)?)?;
    let mut env = worktree::env(root);
    env.push((contract::DIFF_VARIABLE.into(), patch.into()));
    let contract = definition.contract();
    let setting = Setting { env: &env, ..Setting::at(root) };
    let readings = baseline.map(|baseline| check::readings(&baseline.checks));
    let checked = check::run_all(&contract, &setting, readings.as_ref())?;
    let checked = checked.context(Refusal::Interrupted)?;
    let pass = Pass::of(checked.into_iter().map(|checked| checked.result).collect());
    if pass.outcome != Outcome::Pass {
        return Ok(pass);
    }
    let after = snapshots.take()?;
    let written = Written::of_new_files(snapshots.added(&audited.now, &after)?);
    let mut watch =
        inspect::watch(root, definition, pass.checks.iter().map(|check| &check.reading));
    watch.written = inspect::outputs(&written, snapshots, root);
    let base = audited.base(&watch)?;
    let diff = Diff::of(&watch, &base, &inspect::entries_of(snapshots, root, &after)?)?;
    let case = Case {
        terms,
        baseline,
        checks: &pass.checks,
        is_unchanged: snapshots.changed(&audited.base, &audited.now)?.is_empty(),
        touches_harness: diff.touches_harness(),
        statements,
        ..Case::default()
    };
    let is_guarded = tries_all || definition.hardened;
    let subject = Subject {
        definition,
        contract: &contract,
        setting: &setting,
        now: &pass.checks,
        base: readings.as_ref().filter(|readings| readings.len() == contract.len()),
        diff: &diff,
        is_inherited: false,
        aim: None,
        asks: Questions {
            old_tests: is_guarded,
            showing: tries_all || case.needs_a_shown_test(),
            probes: tries_all,
        },
        pace: pass.check_time(),
        time: trial_time(definition.check_time()),
        logs: None,
    };
    let Results { trials, red } = trials::run(&subject).context(Refusal::Interrupted)?;
    if !red.is_empty() {
        let mut pass = pass.clone();
        pass.replace_checks(red);
        return Ok(pass);
    }
    let found = if is_guarded { diff.findings() } else { Vec::new() };
    let (verdict, trials) = Examination::new(&diff, found, trials).decide(case);
    let findings = verdict.findings;
    let obligations = verdict.obligations;
    Ok(Pass { findings, obligations, trials: Some(trials), ..pass })
}

/// A commit and the work tree, as two snapshots in a temporary store.
struct Audited {
    folder: TempDir,
    snapshots: Snapshots,
    commit: String,
    base: String,
    now: String,
}

impl Audited {
    fn take(watch: &Watch, revision: &str) -> Result<Self> {
        let root = watch.root;
        let repository = Repository::find(root).with_context(|| {
            format!("{} is in no git repository, so it has no base to compare with", root.display())
        })?;
        let verify =
            ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let commit = Git::at(root).args(verify).text().ok().with_context(|| {
            format!("there is no commit `{revision}`; fetch it, or name another with --base")
        })?;
        let folder = files::private_tempdir("loophook-audit-")?;
        let snapshots =
            Snapshots::create(root, Some(&repository), folder.path().join("own"), folder.path())?;
        snapshots.leave_out(&store::home()?)?;
        inspect::watch_in(&snapshots, watch)?;
        let now = snapshots.take()?;
        let base = snapshots.of_commit(&commit, &now)?;
        Ok(Self { folder, snapshots, commit, base, now })
    }

    fn base(&self, watch: &Watch) -> Result<Base<'_>> {
        let entries = inspect::entries_of(&self.snapshots, watch.root, &self.base)?;
        Base::new(self, entries, &watch.commands)
    }
}

impl Store for &Audited {
    fn contents(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        self.snapshots.contents(objects)
    }

    fn knows_ignored_files(&self) -> bool {
        false
    }

    fn way_back(&self, path: &str, _: &Entry) -> String {
        let object = shell_word(&format!("{:.12}:./{path}", self.commit));
        format!("Put it back; `git show {object}` prints the original.")
    }
}
