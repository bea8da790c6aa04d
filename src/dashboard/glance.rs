//! A run at a glance: what a list shows of it, and whether anybody is still behind it.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::standing::{Standing, WhoseTurn};
use crate::model::definition::Budget;
use crate::model::journal::{Driver, Event, Pause, Record, State};
use crate::plans::report::TaskView;
use crate::plans::state::Verified;
use crate::report::remarks::Remarks;
use crate::report::view::View;
use crate::store::liveness;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::tasks::plan::Status;

/// How long an ended run asks for attention: from Friday evening to Monday morning.
pub const ATTENTION: SignedDuration = SignedDuration::from_hours(72);

/// In characters, for each of the remarks that the overview shows.
const MAX_REMARK: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Glance {
    pub id: String,
    #[serde(rename = "loop")]
    pub name: String,
    pub goal: String,
    /// Its request, or else its goal.
    pub title: String,
    pub standing: Standing,
    /// Why it ended, paused or is in doubt; else what its last check showed.
    pub news: String,
    /// Its files are known to have changed since its verdict.
    pub is_stale: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<WhoseTurn>,
    pub iteration: u32,
    pub tokens: Option<u64>,
    /// The limits that it has. Empty once it has ended.
    pub meters: Vec<Meter>,
    pub updated: Timestamp,

    #[serde(skip)]
    pub state: State,
    #[serde(skip)]
    pub pause: Option<Pause>,
    #[serde(skip)]
    pub driver: Driver,
    #[serde(skip)]
    pub session: String,
    #[serde(skip)]
    pub project: PathBuf,
    #[serde(skip)]
    pub root: PathBuf,
    /// What was warned of, decided or refused, if it has passed lately with nobody watching.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// It is an attempt at a plan's task, so the task speaks for it.
    #[serde(skip)]
    pub serves_a_task: bool,
    #[serde(skip)]
    pub is_turn: bool,
    /// It failed lately, and as far as we can tell no person has taken that up.
    #[serde(skip)]
    pub unanswered: bool,
}

/// How much of something a run has used. Time is in milliseconds, and cost in US dollars.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Meter {
    kind: &'static str,
    used: Option<f64>,
    limit: Option<f64>,
}

impl Glance {
    pub fn of(run: &Run, budget: &Budget) -> Self {
        let (record, arming) = (&run.record, &run.record.arming);
        let is_live = record.state.is_live();
        let view = View::of(run);
        let standing = if liveness::death(run).is_some() {
            Standing::Dead
        } else if record.why_not_merged().is_some() {
            Standing::NotMerged
        } else {
            Standing::Run(record.state)
        };
        let doubt = liveness::doubt(run).or(record.why_not_merged());
        let has_passed_unwatched = record.state == State::Passed
            && arming.driver == Driver::Runner
            && Timestamp::now().duration_since(record.updated_at()) < ATTENTION;
        let mut meters = Meter::all(record, budget, record.updated_at());
        meters.retain(|meter| is_live && meter.limit.is_some());
        Self {
            id: arming.id.clone(),
            name: arming.name.clone(),
            goal: brief(&arming.goal),
            title: brief(view.title()),
            standing,
            news: doubt.map_or_else(|| view.news(), str::to_owned),
            is_stale: false,
            role: (standing == Standing::Run(State::Armed)).then(|| turn(run)),
            iteration: record.iteration(),
            tokens: record.last_pass().and_then(|pass| pass.spent.tokens),
            meters,
            updated: record.updated_at(),
            state: record.state,
            pause: record.pause,
            driver: arming.driver,
            session: arming.session.clone(),
            project: arming.project.clone(),
            root: arming.root.clone(),
            remarks: if has_passed_unwatched {
                Remarks::of(run).lines(MAX_REMARK)
            } else {
                Vec::new()
            },
            serves_a_task: run.record.arming.is_of_a_task(),
            is_turn: arming.is_turn,
            unanswered: false,
        }
    }

    /// Takes in what has become of the work, if this is the task's latest run and it is green.
    pub fn heed(&mut self, task: &TaskView) {
        let Standing::Run(state @ (State::Passed | State::NeedsReview)) = self.standing else {
            return;
        };
        if task.run.as_ref() != Some(&self.id) {
            return;
        }
        if let (true, Some(reason)) = (task.is_rejected, task.rejections.last()) {
            self.standing = Standing::Rejected;
            self.news = format!("a person rejected it: {reason}");
            return;
        }
        let (standing, news) = match (task.status, state, task.verified) {
            // Strict mode holds such work back until a person has approved it.
            (Status::Blocked, State::NeedsReview, _) => return,
            (Status::Blocked, ..) => (Standing::NotMerged, task.question.as_deref()),
            (Status::Pending | Status::Running, ..) => {
                (Standing::NotMerged, Some("its check is green, and it waits for its merge"))
            }
            (Status::Done, State::Passed, Some(Verified::NeedsReview)) => {
                (Standing::Run(State::NeedsReview), task.concerns.last().map(String::as_str))
            }
            (Status::Done, State::NeedsReview, Some(Verified::Reviewed)) => (
                Standing::Run(State::Passed),
                Some("the check is green, and a person has approved the work"),
            ),
            (Status::Done, ..) => return,
        };
        self.standing = standing;
        if let Some(news) = news {
            self.news = news.to_owned();
        }
    }

    pub fn is_at_work(&self) -> bool {
        self.role.is_some()
    }

    /// It is live, and will not go on by itself.
    pub fn is_stranded(&self) -> bool {
        self.standing == Standing::Dead || self.pause == Some(Pause::SessionEnd)
    }
}

/// A text as a title in a list.
pub fn brief(text: &str) -> String {
    text::gist(text, 200)
}

/// A run whose definition cannot be trusted shows no budget.
pub fn budget(run: &Run) -> Budget {
    run.frozen().map(|looped| looped.definition.budget).unwrap_or_default()
}

impl Meter {
    pub fn all(record: &Record, budget: &Budget, now: Timestamp) -> Vec<Self> {
        let spent = record.last_pass().map(|pass| pass.spent).unwrap_or_default();
        let time_limit = budget.time.map(|time| time.0.as_millis() as f64);
        let all = [
            ("passes", Some(record.iteration().into()), Some(record.arming.max_iterations.into())),
            ("tokens", spent.tokens.map(|n| n as f64), budget.tokens.map(|n| n.0 as f64)),
            ("time", Some(record.active_millis(now) as f64), time_limit),
            ("files", spent.files.map(f64::from), budget.files.map(f64::from)),
            ("cost", spent.cost, budget.cost),
        ];
        all.into_iter().map(|(kind, used, limit)| Self { kind, used, limit }).collect()
    }
}

fn turn(run: &Run) -> WhoseTurn {
    if run.is_checking() {
        return WhoseTurn::Check;
    }
    let turn = run.record.since_last_pass().find_map(|event| match event {
        Event::ReviewAsked { reviewer, .. } | Event::ReviewStarted { reviewer, .. } => {
            Some(WhoseTurn::Reviewer(*reviewer))
        }
        Event::Review(_) => Some(WhoseTurn::Maker),
        _ => None,
    });
    turn.unwrap_or(WhoseTurn::Maker)
}
