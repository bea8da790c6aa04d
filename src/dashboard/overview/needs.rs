//! What waits for a person in one repository.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;

use super::repo::{Link, Repo};
use crate::dashboard::glance::{ATTENTION, Glance, brief};
use crate::dashboard::standing::Standing;
use crate::model::journal::State;
use crate::plans::report::TaskView;
use crate::syntax::text;
use crate::tasks::plan::Status;

#[derive(Serialize)]
pub struct Need<'a> {
    repo: Link<'a>,
    standing: Standing,
    label: &'a str,
    title: String,
    question: String,
    /// The task that takes an answer.
    task: Option<&'a str>,
    run: Option<&'a str>,
    can_disarm: bool,
    can_dismiss: bool,
    pub at: Option<Timestamp>,
}

impl<'a> Repo<'a> {
    pub fn needs(&self) -> Vec<Need<'a>> {
        let runs = self.needy_runs().map(|run| Need {
            run: Some(&run.id),
            can_disarm: run.state.is_live(),
            can_dismiss: !run.state.is_live(),
            at: Some(run.updated),
            ..self.need(run.standing, &run.name, &run.title, &run.news)
        });
        let problem = self.plan.and_then(|plan| plan.problem.as_deref());
        let broken = Standing::Run(State::Broken);
        let problem = problem.map(|why| self.need(broken, "plan", "The plan has a problem", why));
        self.tasks().filter_map(|task| self.need_of(task)).chain(runs).chain(problem).collect()
    }

    /// Work that has passed with nobody watching, of which the agent or the checker had something
    /// to say.
    pub fn reports(&self) -> Vec<Need<'a>> {
        let of_tasks = self
            .passed_tasks()
            .filter_map(|task| Some((&task.id, self.run(task.run.as_deref()?)?)));
        let mut reports = Vec::new();
        for (label, run) in of_tasks.chain(self.loose_runs().map(|run| (&run.name, run))) {
            let is_due = self.facts.now.duration_since(run.updated) < ATTENTION
                && !self.facts.dismissed.has_run(&run.id, run.updated);
            if is_due && !run.remarks.is_empty() {
                reports.push(Need {
                    run: Some(&run.id),
                    can_dismiss: true,
                    at: Some(run.updated),
                    ..self.need(run.standing, label, &run.title, &run.remarks.join("\n"))
                });
            }
        }
        reports
    }

    /// A failed run stops asking once its loop and request have been armed again. Any later run of
    /// its session does the same, unless it awaits a review.
    pub(super) fn needy_runs(&self) -> impl Iterator<Item = &'a Glance> {
        let (mut sessions, mut loops) = (HashSet::new(), HashSet::new());
        self.loose_runs().filter(move |run| {
            let is_last_of_session = sessions.insert(&run.session);
            let is_latest = loops.insert((&run.name, &run.title))
                && (is_last_of_session || run.state == State::NeedsReview);
            let asks = run.unanswered && !self.facts.dismissed.has_run(&run.id, run.updated);
            run.is_stranded() || (asks && is_latest)
        })
    }

    fn need_of(&self, task: &'a TaskView) -> Option<Need<'a>> {
        let run = task.run.as_deref().and_then(|id| self.run(id));
        let need = |state, question: &str| Need {
            run: run.map(|run| &*run.id),
            at: task.updated,
            ..self.need(Standing::Run(state), &task.id, &task.text, question)
        };
        let is_for_review =
            run.is_some_and(|run| run.standing == Standing::Run(State::NeedsReview));
        match task.status {
            // An answer would run the agent again, where strict mode only waits for an approval.
            Status::Blocked if is_for_review => {
                Some(need(State::NeedsReview, run.map_or("", |run| &run.news)))
            }
            Status::Blocked => {
                let question = task.question.as_deref().unwrap_or("The plan marks it as blocked.");
                Some(Need { task: Some(&task.id), ..need(State::Blocked, question) })
            }
            Status::Pending => self.stranding(task).map(|why| need(State::Blocked, &why)),
            Status::Done if task.needs_person => {
                Some(need(State::NeedsReview, &text::some_of(&task.concerns, 3)))
            }
            Status::Running | Status::Done => None,
        }
    }

    /// Why a task will wait for ever, if it depends on a plan that has been removed.
    fn stranding(&self, task: &TaskView) -> Option<String> {
        let is_registered = |name: &&String| {
            let mut ids = self.facts.plans.iter().filter_map(|plan| name.strip_prefix(&plan.name));
            ids.any(|id| id.starts_with(':'))
        };
        let gone: Vec<_> = task.waits_for.iter().filter(|name| !is_registered(name)).collect();
        (!gone.is_empty()).then(|| {
            format!(
                "It waits for {}, whose plan was removed. Bring that back with `loophook plan \
                 discover`, or take the dependency out of this plan; then run `loophook plan ingest`.",
                text::some_of(&gone, 5)
            )
        })
    }

    fn need(&self, standing: Standing, label: &'a str, title: &str, question: &str) -> Need<'a> {
        Need {
            repo: self.place.clone(),
            standing,
            label,
            title: brief(title),
            question: question.to_owned(),
            task: None,
            run: None,
            can_disarm: false,
            can_dismiss: false,
            at: None,
        }
    }
}
