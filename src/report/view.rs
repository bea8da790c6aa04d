//! One view of a run, which answers "can I merge this?". The summary, a pull request, `status` and
//! the dashboard all draw from its [`Review`], so that no two of them can disagree.
//!
//! A [`Row`] needs only the journal, since `status --json` may list thousands of runs. A review
//! also reads the snapshots.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::change::ExaminedWork;
use super::files::Files;
use super::finding::Worded;
use super::remarks::Remarks;
use super::requirements::Requirements;
use super::staleness::{ChangedSince, Disk};
use super::trials::TrialsJson;
use super::unprotected::Unprotected;
use super::{running, verdict};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Record, State};
use crate::model::pass::Pass;
use crate::model::requirement::Requirement;
use crate::model::snapshots::Snapshots;
use crate::store::liveness;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::progress::Running;

pub struct View<'a> {
    pub run: &'a Run,
    pub record: &'a Record,
    pub pass: Option<&'a Pass>,
    changed_since: Option<ChangedSince>,
    definition: OnceCell<Option<Definition>>,
}

/// What a person judges a run by, in the order in which it is shown. All of it is plain text.
#[derive(Serialize)]
pub struct Review<'a> {
    pub state: State,
    /// One sentence, which starts with the state.
    pub verdict: String,
    pub is_stale: bool,
    pub changed_since: Option<ChangedSince>,
    /// What a person must settle before the work can be merged.
    pub needs: Vec<String>,
    pub request: Option<&'a str>,
    pub requirements: Requirements<'a>,
    pub remarks: Remarks<'a>,
    pub unprotected: Unprotected<'a>,
    #[serde(flatten)]
    pub work: ExaminedWork<'a>,
    /// The tests that went from red to green, other than those that show the change.
    pub mended: Vec<&'a str>,
    pub files: Files,
}

/// A finding, with what has become of it.
#[derive(Serialize)]
pub struct Flagged<'a> {
    #[serde(flatten)]
    pub finding: Worded<'a>,
    standing: Weight,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Weight {
    Blocking,
    NeedsReview,
    Warning,
    Approved,
    Undone,
}

/// A run, as every command's JSON shows it.
#[derive(Serialize)]
pub struct Row<'a> {
    pub id: &'a str,
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub session: &'a str,
    pub root: &'a Path,
    pub state: State,
    pub iteration: u32,
    pub max_iterations: u32,
    pub summary: Option<PathBuf>,
    goal: &'a str,
    request: Option<&'a str>,
    reason: &'a str,
    pub is_stale: bool,
    /// Of the last pass, if its checks were green.
    trials: Option<TrialsJson<'a>>,
    /// Of the checker's latest review.
    requirements: &'a [Requirement],
    /// Why the run may not be as live as its state says.
    pub warning: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<Running>,
    armed_at: Timestamp,
    pub updated_at: Timestamp,
}

impl<'a> View<'a> {
    /// The run as it was judged. Whoever shows it later adds [`Self::with_changes_on_disk`].
    pub fn of(run: &'a Run) -> Self {
        let (record, pass) = (&run.record, run.record.pass_under_review());
        Self { run, record, pass, changed_since: None, definition: OnceCell::new() }
    }

    /// Finds out whether the verdict is stale. This walks the project.
    pub fn with_changes_on_disk(self) -> Self {
        self.compared_with(&mut Disk::default())
    }

    /// The same for one of many runs.
    pub fn compared_with(self, disk: &mut Disk) -> Self {
        Self { changed_since: disk.changed_since(self.run), ..self }
    }

    /// `None` if the frozen definition is gone or was altered.
    pub fn definition(&self) -> Option<&Definition> {
        self.definition.get_or_init(|| Some(self.run.frozen().ok()?.definition)).as_ref()
    }

    /// What was asked for: the request, or else the loop's goal.
    pub fn title(&self) -> &'a str {
        self.record.arming.request().unwrap_or(&self.record.arming.goal)
    }

    /// What is running, or why the run ended or paused, or else how its last pass went.
    pub fn news(&self) -> String {
        match self.run.running() {
            Some(step) => running::line(&step),
            None => verdict::news(self.run, self.pass),
        }
    }

    pub fn review(&self) -> Review<'a> {
        let arming = &self.record.arming;
        let judged = arming.snapshots.as_ref().zip(self.pass.and_then(Pass::tree_after));
        let judged = judged.map(|(snapshots, tree)| (snapshots, arming.root.as_path(), tree));
        Review {
            unprotected: self.unprotected(judged),
            files: Files::of(self.run, self.pass),
            ..self.review_from_journal()
        }
    }

    /// The review without the files and the quoted lines, for which git has to be asked.
    pub fn review_from_journal(&self) -> Review<'a> {
        let (run, record, pass) = (self.run, self.record, self.pass);
        let needs = verdict::needs(run, pass);
        let mut remarks = Remarks::of(run);
        // A declaration stands beside its finding for as long as that needs a person.
        remarks.declared.retain(|reason| {
            record.open_findings().all(|finding| finding.review.as_deref() != Some(reason))
        });
        let work = pass.map(ExaminedWork::of).unwrap_or_default();
        let mut mended = record.mended_tests();
        mended.retain(|test| work.shown.iter().all(|known| known != test));
        let has_checker =
            self.definition().is_some_and(|definition| record.has_checker(definition));
        Review {
            state: record.state,
            verdict: verdict::sentence(run, pass, self.changed_since.is_some()),
            is_stale: self.changed_since.is_some(),
            changed_since: self.changed_since.clone(),
            needs,
            request: record.arming.request(),
            requirements: Requirements::of(record, pass, has_checker),
            remarks,
            unprotected: self.unprotected(None),
            work,
            mended,
            files: Files::default(),
        }
    }

    fn unprotected(&self, files: Option<(&Snapshots, &Path, &str)>) -> Unprotected<'a> {
        let trials = self.pass.and_then(|pass| pass.trials.as_ref());
        trials.map(|trials| Unprotected::of(&trials.protection, files)).unwrap_or_default()
    }

    /// The present findings, and then those of files that have since been found in order.
    pub fn findings(&self) -> Vec<Flagged<'a>> {
        let record = self.record;
        let flag = |finding: &'a Finding, weight| {
            let standing = if record.is_approved(&finding.id) { Weight::Approved } else { weight };
            Flagged { finding: Worded::of(finding), standing }
        };
        let mut all = Vec::new();
        for finding in record.last_findings() {
            let is_for_review = finding.review.is_some();
            all.push(flag(
                finding,
                if is_for_review { Weight::NeedsReview } else { Weight::Blocking },
            ));
        }
        let last = record.last_pass().into_iter().flat_map(|pass| &pass.findings);
        let warnings = last.filter(|finding| !finding.is_blocking());
        all.extend(warnings.map(|finding| flag(finding, Weight::Warning)));
        // Only a green pass is examined, so a red one does not show that anything was undone.
        let earlier =
            record.passes().rev().skip_while(|pass| pass.outcome != Outcome::Pass).skip(1);
        for finding in earlier.flat_map(|pass| &pass.findings) {
            if all.iter().all(|known| known.finding.path != finding.path) {
                all.push(flag(finding, Weight::Undone));
            }
        }
        all
    }

    pub fn row(&self) -> Row<'a> {
        let (record, arming) = (self.record, &self.record.arming);
        Row {
            id: &arming.id,
            name: &arming.name,
            session: &arming.session,
            root: &arming.root,
            state: record.state,
            iteration: record.iteration(),
            max_iterations: arming.max_iterations,
            summary: Some(self.run.summary()).filter(|path| path.exists()),
            goal: &arming.goal,
            request: arming.request(),
            reason: &record.reason,
            is_stale: self.changed_since.is_some(),
            trials: self.pass.filter(|pass| pass.trials.is_some()).map(TrialsJson::of),
            requirements: record.checker_review().map_or(&[], |review| &review.requirements),
            warning: liveness::doubt(self.run),
            running: self.run.running(),
            armed_at: record.armed_at,
            updated_at: record.updated_at(),
        }
    }

    /// For a host's status line.
    pub fn line(&self) -> String {
        let (record, arming) = (self.record, &self.record.arming);
        let (name, state) = (&arming.name, record.state);
        let mut line =
            format!("loophook {name} {}/{} {state}", record.iteration(), arming.max_iterations);
        if let Some(step) = self.run.running() {
            // It is longer than other news, and its end must not be cut off.
            return text::gist(&format!("{line}: {}", running::line(&step)), 120);
        } else if state == State::Armed {
            line += &format!(": {}", self.news());
        } else if self.changed_since.is_some() {
            line += ", but stale";
        }
        text::gist(&line, 80)
    }
}
