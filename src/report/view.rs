//! One view of a run. The summary, a pull request, `status` and the dashboard all read their facts
//! from here, so that no two of them can disagree.
//!
//! Each fact is worked out when it is asked for, since `status --json` may list thousands of runs.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::change::Work;
use super::finding::Worded;
use super::trials::Outline;
use super::{log, warning};
use crate::engine::skill;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Record, State};
use crate::model::pass::Pass;
use crate::model::progress;
use crate::model::requirement::Requirement;
use crate::store::runs::Run;
use crate::syntax::text;

pub struct View<'a> {
    pub run: &'a Run,
    pub record: &'a Record,
    /// The last pass whose files were left in place. It is the one that a person reviews.
    pub pass: Option<&'a Pass>,
    definition: OnceCell<Option<Definition>>,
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
    /// Of the last pass, if its checks were green.
    trials: Option<Outline<'a>>,
    /// Of the checker's latest review.
    requirements: &'a [Requirement],
    pub warning: Option<&'static str>,
    armed_at: Timestamp,
    pub updated_at: Timestamp,
}

impl<'a> View<'a> {
    pub fn of(run: &'a Run) -> Self {
        let record = &run.record;
        Self { run, record, pass: record.standing_pass(), definition: OnceCell::new() }
    }

    /// `None` if the frozen definition is gone or was altered.
    pub fn definition(&self) -> Option<&Definition> {
        self.definition.get_or_init(|| Some(self.run.frozen().ok()?.definition)).as_ref()
    }

    /// What was asked for: the request, or else the loop's goal.
    pub fn title(&self) -> &'a str {
        self.record.arming.request().unwrap_or(&self.record.arming.goal)
    }

    /// Why the run ended or paused, or else what its last check showed.
    pub fn news(&self) -> Option<String> {
        if let Some(pass) = self.record.failed_approval() {
            return Some(format!("an approval failed: {}", super::refusal::obstacle(pass)));
        }
        match self.record.reason.as_str() {
            "" => self.record.last_pass().map(Pass::showed),
            reason => Some(reason.to_owned()),
        }
    }

    /// The evidence for the work, and the old tests that it changed.
    pub fn work(&self) -> Work<'a> {
        self.pass.map(Work::of).unwrap_or_default()
    }

    /// The tests that went from red to green, other than those that [`Self::work`] names.
    pub fn mended(&self) -> Vec<&'a str> {
        let (mut tests, shown) = (self.record.mended_tests(), self.work().shown);
        tests.retain(|test| shown.iter().all(|known| known != test));
        tests
    }

    /// The tests that keep the check red.
    pub fn failing(&self) -> Vec<&'a str> {
        match self.pass {
            Some(pass) if pass.outcome != Outcome::Pass => pass.failing(),
            _ => Vec::new(),
        }
    }

    /// What the agent has declared.
    pub fn declared(&self) -> Vec<&'a str> {
        self.record.own_declarations().map(|declaration| declaration.reason.as_str()).collect()
    }

    /// The findings that the agent was to undo, and has not.
    pub fn not_undone(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        self.record.last_findings().filter(|finding| finding.review.is_none())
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
        all.extend(self.warning_findings().map(|finding| flag(finding, Weight::Warning)));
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

    fn warning_findings(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let findings = self.record.last_pass().into_iter().flat_map(|pass| &pass.findings);
        findings.filter(|finding| !finding.is_blocking())
    }

    /// What a reader should know, though it has decided nothing.
    pub fn warnings(&self) -> Vec<String> {
        let record = self.record;
        let mut all: Vec<_> = record.warnings().map(str::to_owned).collect();
        all.extend(self.warning_findings().map(ToString::to_string));
        all.extend(skill::edited_since_arming(self.run).map(|finding| finding.to_string()));
        all.extend(record.unjudged().map(|(_, paths)| log::unjudged(paths)));
        all.extend(self.flaky_passes().map(|[earlier, later]| {
            format!(
                "the check is flaky: passes {earlier} and {later} had the same files and different \
                 results"
            )
        }));
        all.extend(warning::retried(record));
        let mut seen = std::collections::HashSet::new();
        all.retain(|warning| seen.insert(warning.clone()));
        all
    }

    /// The numbers of the last two passes that had the same files and different results.
    fn flaky_passes(&self) -> Option<[u32; 2]> {
        let history = self.record.history();
        (2..=history.len()).rev().find_map(|end| {
            Some([progress::flaky_against(&history[..end])?.number, history[end - 1].number])
        })
    }

    /// `warning` says why the run may not be as live as its state says.
    pub fn row(&self, warning: Option<&'static str>) -> Row<'a> {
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
            trials: self.pass.filter(|pass| pass.trials.is_some()).map(Outline::of),
            requirements: record.checker_review().map_or(&[], |review| &review.requirements),
            warning,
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
        if let (State::Armed, Some(news)) = (state, self.news()) {
            line += &format!(": {news}");
        }
        text::clip(&line, 80).into_owned()
    }
}
