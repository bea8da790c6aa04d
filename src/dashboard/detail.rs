//! One run in full, read when it is asked for: its review, its timeline and its summary.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::glance::{self, Glance, Meter};
use super::markdown::{self, Node};
use super::overview::{Link, Repo, Task};
use super::timeline::{self, Moment};
use crate::model::journal::State;
use crate::model::pass::Pass;
use crate::plans;
use crate::plans::report::TaskView;
use crate::plans::state::Verified;
use crate::report::files::Trees;
use crate::report::progress::{self, Series};
use crate::report::staleness::ChangedSince;
use crate::report::view::{Flagged, Review, View};
use crate::report::{delivery, next, running, summary};
use crate::store::guardrails::{self, Sign};
use crate::store::runs::Run;
use crate::tasks::plan::Status;

#[derive(Serialize)]
pub struct Detail<'a> {
    #[serde(flatten)]
    glance: Glance,
    repo: Option<Link<'a>>,
    /// The task at which it is an attempt, and perhaps not the latest.
    task: Option<Task<'a>>,
    can_approve: bool,
    /// Rejecting its task would take a commit off the branch.
    comes_off: bool,
    is_live: bool,
    is_guarded: bool,
    armed: Timestamp,
    root: &'a Path,
    review: Review<'a>,
    /// Which check or trial is under way.
    running: Option<String>,
    /// Why the verdict is stale, in a sentence.
    staleness: Option<String>,
    /// From the files of the last pass to those at the ending, if the run was cut short.
    unjudged: Option<Trees>,
    next: Vec<Node>,
    progress: Vec<Series>,
    timeline: Vec<Moment>,
    findings: Vec<Flagged<'a>>,
    signs: Vec<Sign>,
    summary: Vec<Node>,
}

pub fn of<'a>(run: &'a Run, repo: Option<&Repo<'a>>) -> Detail<'a> {
    let (record, budget) = (&run.record, glance::budget(run));
    let view = View::of(run).with_changes_on_disk();
    let (mut glance, mut review) = (Glance::of(run, &budget), view.review());
    let task = repo.and_then(|repo| repo.task_of(&glance));
    if let Some(task) = task.filter(|task| task.run.as_deref() == Some(run.id())) {
        heed(task, &mut glance, &mut review);
    }
    let until = if glance.is_at_work() { Timestamp::now() } else { record.updated_at() };
    glance.meters = Meter::all(record, &budget, until);
    glance.goal.clone_from(&record.arming.goal);
    glance.is_stale = review.is_stale;
    let judged = view.pass.and_then(Pass::tree_after);
    let next = [next::section(run, view.definition(), review.is_stale), delivery::section(run)];
    Detail {
        repo: repo.map(|repo| repo.place.clone()),
        task: task.map(Task::of),
        can_approve: can_approve(run, task),
        comes_off: task
            .is_some_and(|task| plans::would_come_off(&task.repo, &task.id).unwrap_or(false)),
        glance,
        is_live: record.state.is_live(),
        is_guarded: view.definition().is_some_and(|definition| definition.hardened),
        armed: record.armed_at,
        root: &record.arming.root,
        running: run.running().as_ref().map(running::line),
        staleness: review.changed_since.as_ref().map(ChangedSince::sentence),
        review,
        unjudged: timeline::trees(judged, record.unjudged().map(|(tree, _)| tree)),
        next: markdown::parse(&next.join("\n\n")),
        progress: progress::of(record),
        timeline: timeline::of(record),
        findings: view.findings(),
        signs: guardrails::read(&record.arming.guardrails).unwrap_or_default(),
        summary: markdown::parse(&summary::of_view(&view)),
    }
}

/// Adds what only the plan knows. Its merge, or a person, may have had the last word on the work.
fn heed(task: &TaskView, glance: &mut Glance, review: &mut Review) {
    let of_run = glance.standing;
    glance.heed(task);
    if glance.standing != of_run {
        review.verdict.clone_from(&glance.news);
        if task.verified == Some(Verified::NeedsReview) {
            review.needs.clone_from(&task.concerns);
        }
    }
    let remarks = &mut review.remarks;
    for decision in &task.decisions {
        let is_known = remarks.decisions.contains(decision)
            || remarks.declared.contains(&decision.as_str())
            || review.needs.iter().any(|need| need.contains(decision));
        if !is_known {
            remarks.decisions.push(decision.clone());
        }
    }
}

fn can_approve(run: &Run, task: Option<&TaskView>) -> bool {
    let record = &run.record;
    let needs_review = record.state == State::NeedsReview && record.why_not_merged().is_none();
    match task {
        Some(task) if task.run.as_deref() != Some(run.id()) => false,
        Some(task) if task.status == Status::Blocked => needs_review,
        Some(task) => task.verified == Some(Verified::NeedsReview),
        None => needs_review && !record.arming.is_of_a_task(),
    }
}
