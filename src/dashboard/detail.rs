//! One run in full, read when it is asked for: its review, its timeline and its summary.
//!
//! The agent can reach this server too, so while a run is live a hidden check shows only
//! whether it passed. Passes are addressed by their place in the journal, since their numbers
//! repeat after a reset.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::glance::{self, Glance, Meter};
use super::markdown::{self, Node};
use super::overview::{Link, Repo};
use super::review::{self, Review};
use super::texts::{Trees, is_withheld};
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, Record, State};
use crate::model::pass::{Pass, Score, Spent};
use crate::plans::report::TaskView;
use crate::plans::state::Verified;
use crate::report::progress::{self, Series};
use crate::report::view::{Flagged, View};
use crate::report::{log, summary};
use crate::store::guardrails::{self, Sign};
use crate::store::runs::Run;
use crate::tasks::plan::Status;

/// The most tests that a pass names as fixed, and as broken.
const MAX_NAMES: usize = 12;

#[derive(Serialize)]
pub struct Detail<'a> {
    #[serde(flatten)]
    glance: Glance,
    repo: Option<Link<'a>>,
    /// The task at which it is an attempt, and perhaps not the latest.
    task: Option<&'a TaskView>,
    can_approve: bool,
    is_live: bool,
    armed: Timestamp,
    root: &'a Path,
    review: Review<'a>,
    progress: Vec<Series>,
    timeline: Vec<Moment<'a>>,
    findings: Vec<Flagged<'a>>,
    signs: Vec<Sign>,
    summary: Vec<Node>,
}

#[derive(Serialize)]
struct Moment<'a> {
    at: Timestamp,
    text: String,
    pass: Option<PassView<'a>>,
}

#[derive(Serialize)]
struct PassView<'a> {
    index: usize,
    number: u32,
    outcome: Outcome,
    score: Option<Score>,
    /// Since arming.
    spent: Spent,
    fixed: Names,
    /// They were failing, and no longer run.
    gone: Names,
    broken: Names,
    failing: Names,
    changed: Names,
    has_tree: bool,
    edits: Option<Trees<'a>>,
    said: Option<String>,
    /// Why green checks were not enough.
    doubt: Option<String>,
    checks: Vec<CheckView>,
}

#[derive(Serialize)]
struct CheckView {
    name: String,
    is_withheld: bool,
}

#[derive(Serialize)]
struct Names {
    first: Vec<String>,
    count: usize,
}

pub fn of<'a>(run: &'a Run, repo: Option<&Repo<'a>>) -> Detail<'a> {
    let (record, budget) = (&run.record, glance::budget(run));
    let view = View::of(run);
    let mut glance = Glance::of(run, &budget);
    let task = repo.and_then(|repo| repo.task_of(&glance));
    if let Some(task) = task {
        glance.heed(task);
    }
    let needs_review = record.state == State::NeedsReview && record.why_not_merged().is_none();
    let until = if glance.is_at_work() { Timestamp::now() } else { record.updated_at() };
    glance.meters = Meter::all(record, &budget, until);
    glance.goal.clone_from(&record.arming.goal);
    Detail {
        repo: repo.map(|repo| repo.place.clone()),
        task,
        can_approve: match task {
            Some(task) if task.run.as_deref() != Some(run.id()) => false,
            Some(task) if task.status == Status::Blocked => needs_review,
            Some(task) => task.verified == Some(Verified::NeedsReview),
            None => needs_review && !glance.serves_a_task,
        },
        glance,
        is_live: record.state.is_live(),
        armed: record.armed_at,
        root: &record.arming.root,
        review: review::of(&view),
        progress: progress::of(record),
        timeline: timeline(record),
        findings: view.findings(),
        signs: guardrails::read(&record.arming.guardrails).unwrap_or_default(),
        summary: markdown::parse(&summary::render(run)),
    }
}

fn timeline(record: &Record) -> Vec<Moment<'_>> {
    let (mut moments, mut passes) = (Vec::new(), Vec::new());
    for entry in &record.entries {
        let at = entry.at;
        if let Event::Pass(pass) = &entry.event {
            let view = PassView::of(record, &passes, pass);
            moments.push(Moment { at, text: pass.showed(), pass: Some(view) });
            passes.push(&**pass);
        } else if let Some(text) = log::describe(&entry.event) {
            moments.push(Moment { at, text, pass: None });
        }
    }
    moments
}

impl<'a> PassView<'a> {
    fn of(record: &Record, earlier: &[&'a Pass], pass: &'a Pass) -> Self {
        // What was fixed during a spell of build errors shows once the tests run again.
        let before = earlier.iter().rfind(|earlier| earlier.score.is_some()).or(earlier.last());
        let change = pass.since(before.unwrap_or(&pass));
        let checks = pass.checks.iter().map(|check| CheckView {
            name: check.name.clone(),
            is_withheld: is_withheld(record, check),
        });
        let checks: Vec<_> = checks.collect();
        let start =
            earlier.iter().rfind(|pass| !pass.is_discarded()).and_then(|pass| pass.tree_after());
        Self {
            index: earlier.len(),
            number: pass.number,
            outcome: pass.outcome,
            // A score counts the tests of hidden checks too.
            score: if checks.iter().any(|check| check.is_withheld) { None } else { pass.score },
            spent: pass.spent,
            fixed: Names::of(&change.fixed),
            gone: Names::of(&change.vanished),
            broken: Names::of(&change.broken),
            failing: Names::of(&[change.revealed, change.still].concat()),
            changed: Names::of(&pass.changed),
            has_tree: pass.tree.is_some(),
            edits: if pass.changed.is_empty() {
                None
            } else {
                Trees::between(start, pass.tree.as_deref())
            },
            said: pass.said.clone(),
            doubt: glance::doubt_about(pass),
            checks,
        }
    }
}

impl Names {
    fn of(names: &[impl AsRef<str>]) -> Self {
        let first = names.iter().take(MAX_NAMES).map(|name| glance::brief(name.as_ref()));
        Self { first: first.collect(), count: names.len() }
    }
}
