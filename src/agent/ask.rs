//! One turn of an agent, however many launches that takes.
//!
//! A usage limit is waited out, a conversation that cannot be resumed is started afresh, and
//! a CLI that fails is tried again, a few times. Nothing here knows about runs or checks.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::launch::{End, Launched, launch};
use super::limits;
use super::provider::{Provider, Usage};
use super::request::{Conversation, Request};
use super::watch::{LIFT, Progress, Watch, local};
use crate::model::values::Span;
use crate::syntax::text;
use crate::sys::process;

/// Failed launches in a row that end a turn.
const MAX_FAILURES: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TurnOutcome {
    #[default]
    Replied,
    /// The agent was at work when a limit on time or tokens stopped it.
    CutShort(String),
    /// The CLI does not work, for this reason.
    Failed(String),
    /// The deadline came, or a usage limit lasts beyond it.
    OutOfTime(String),
    Cancelled,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub outcome: TurnOutcome,
    pub reply: String,
    /// Of all the launches, failed ones included.
    pub usage: Usage,
    pub conversation: Option<Conversation>,
    /// The tool calls that the CLI refused.
    pub denials: Vec<String>,
}

/// Runs one turn. An error is a fault of ours, such as a full disk; the CLI's are outcomes.
pub fn ask(request: &Request, watch: &Watch) -> Result<Answer> {
    process::catch_interrupts();
    let provider = request.provider;
    let is_ours = |known: &Conversation| provider.can_resume() && known.provider == provider.name;
    let resume = request.resume.filter(|(conversation, _)| is_ours(conversation));
    let mut answer =
        Answer { conversation: resume.map(|(known, _)| known.clone()), ..Answer::default() };
    let mut prompt = resume.map_or(request.prompt, |(_, follow_up)| follow_up);
    let patience = Timestamp::now() + provider.max_wait.0;
    let mut failures = 0;
    answer.outcome = loop {
        if let Some(outcome) = wait_for_limit(request, patience, watch) {
            break outcome;
        }
        let resumed = answer.conversation.is_some();
        watch.tell(Progress::Started { label: request.label, provider: &provider.name, resumed });
        let launched = match launch(request, prompt, answer.conversation.as_ref(), watch) {
            Ok(launched) => launched,
            Err(error) => break TurnOutcome::Failed(format!("{error:#}")),
        };
        watch.tell(Progress::Spent(answer.add(provider, &launched)));
        let report = &launched.report;
        if let Some(outcome) = outcome_of(request, &launched, watch) {
            limits::forget(provider)?;
            break outcome;
        }
        if let Some(limit) = report.failure.as_ref().filter(|failure| limits::is_limit(failure)) {
            limits::record(provider, limit, report.reset)?;
            continue;
        }
        let why = explain(provider, &launched);
        if let Some(remedy) = (provider.dialect.remedy)(&launched.stderr) {
            break TurnOutcome::Failed(format!("{remedy}\n{why}"));
        }
        let reached_model = report.worked || report.failure.iter().any(|f| f.status.is_some());
        if launched.end == End::Strayed || !reached_model {
            (answer.conversation, prompt) = (None, request.prompt);
        }
        failures += 1;
        if failures == MAX_FAILURES {
            let log = launched.folder.display();
            break TurnOutcome::Failed(format!(
                "{why}\nThat was failure {failures} in a row; see {log}"
            ));
        }
        watch.tell(Progress::Retrying(&why));
        // A server's error may pass with time, so it gets the longer pause. A CLI that cannot start
        // will fail again however long we wait.
        let pause = provider.retry_after.0 / if is_transient(&launched) { 1 } else { 60 };
        sleep_while(request, watch, Timestamp::now() + pause * failures, || true);
    };
    Ok(answer)
}

impl Answer {
    /// Takes in a launch, and returns what it cost.
    fn add(&mut self, provider: &Provider, launched: &Launched) -> Usage {
        let report = &launched.report;
        let known = if launched.end == End::Strayed { None } else { self.conversation.as_ref() };
        let mut spent = known.map(|known| known.spent).unwrap_or_default();
        let usage = report.usage(spent);
        spent += usage;
        self.usage += usage;
        let id = report.session.as_ref().or(known.map(|known| &known.id));
        self.conversation = match id {
            Some(id) if provider.can_resume() => Some(Conversation::new(provider, id, spent)),
            _ => None,
        };
        self.reply.clone_from(&report.reply);
        for denial in &report.denials {
            if !self.denials.contains(denial) {
                self.denials.push(denial.clone());
            }
        }
        usage
    }
}

/// `None` if the launch failed.
fn outcome_of(request: &Request, launched: &Launched, watch: &Watch) -> Option<TurnOutcome> {
    let Launched { end, report, .. } = launched;
    let is_sound = report.failure.is_none();
    match end {
        // Even with no result that we can read, since the check shows what was done.
        End::Exited(0) | End::Lingered if is_sound => Some(TurnOutcome::Replied),
        End::Stopped => Some(stop(request, watch).unwrap_or(TurnOutcome::Cancelled)),
        End::Spent => Some(TurnOutcome::CutShort(explain(request.provider, launched))),
        End::Overran | End::Silent if is_sound && (report.worked || report.finished) => {
            Some(TurnOutcome::CutShort(explain(request.provider, launched)))
        }
        _ => None,
    }
}

fn is_transient(launched: &Launched) -> bool {
    launched.report.failure.as_ref().is_some_and(|failure| match failure.status {
        Some(status) => status >= 500,
        None => {
            let message = failure.message.to_lowercase();
            ["connect", "network", "timed out", "fetch failed"].iter().any(|w| message.contains(w))
        }
    })
}

fn explain(provider: &Provider, launched: &Launched) -> String {
    let what = match (launched.end, &launched.report.failure) {
        (_, Some(failure)) => format!("failed: {}", text::clip(&failure.message, 1000)),
        (End::Overran, _) => format!("was stopped after {}", provider.timeout),
        (End::Silent, _) => {
            let silence = provider.idle_timeout.unwrap_or(Span(Duration::ZERO));
            format!("was stopped after {silence} without output")
        }
        (End::Spent, _) => "was stopped at the token budget".to_owned(),
        (End::Strayed, _) => "did not resume the conversation".to_owned(),
        (End::Stopped | End::Lingered, _) => "was stopped".to_owned(),
        (End::Exited(code), _) => format!("exited with status {code}"),
    };
    let said = match (launched.end, launched.stderr.as_str()) {
        (End::Exited(_), "") => text::clip(&launched.report.reply, 1000),
        (End::Exited(_) | End::Silent | End::Overran, stderr) => stderr.into(),
        _ => "".into(),
    };
    format!("{} {what}\n{said}", provider.name).trim_end().to_owned()
}

/// Waits while the provider is at its limit. An outcome means that the turn cannot go on.
fn wait_for_limit(request: &Request, patience: Timestamp, watch: &Watch) -> Option<TurnOutcome> {
    let provider = request.provider;
    while let Some(until) = limits::in_force(provider)
        && stop(request, watch).is_none()
    {
        if until > request.deadline.map_or(patience, |deadline| deadline.min(patience)) {
            let (name, until) = (&provider.name, local(until));
            return Some(TurnOutcome::OutOfTime(format!(
                "{name} is at its usage limit until {until}, which is too long to wait; {LIFT}"
            )));
        }
        watch.tell(Progress::Waiting { provider: &provider.name, until });
        sleep_while(request, watch, until, || limits::in_force(provider) == Some(until));
    }
    stop(request, watch)
}

/// Waits by the wall clock, so that time which the machine spends suspended counts too.
fn sleep_while(request: &Request, watch: &Watch, until: Timestamp, holds: impl Fn() -> bool) {
    while Timestamp::now() < until && stop(request, watch).is_none() && holds() {
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn stop(request: &Request, watch: &Watch) -> Option<TurnOutcome> {
    let late =
        || request.is_late().then(|| TurnOutcome::OutOfTime("the deadline has passed".into()));
    watch.is_cancelled().then_some(TurnOutcome::Cancelled).or_else(late)
}
