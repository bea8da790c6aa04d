//! What happens when the agent ends its turn: one pass, and the judge's word on it.

use anyhow::Result;
use jiff::Timestamp;

use super::assess::{self, PassCause};
use super::{improve, items, lifecycle, observe, reporter, usage};
use crate::model::definition::Definition;
use crate::model::journal::{Event, Pause, Reviewer, State};
use crate::model::judge::{self, CutShort};
use crate::model::obligation::Objection;
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::guardrails;
use crate::store::runs::{Altered, Run};
use crate::syntax::text;

/// How many characters of the agent's message the journal keeps.
const MAX_MESSAGE: usize = 8000;

/// The most stops that are held for reviews in one pass.
const MAX_HOLDS: usize = 3;

/// What the trigger knows of the turn that has just ended.
#[derive(Default)]
pub struct TurnReport<'a> {
    /// The agent's last message.
    pub said: Option<String>,
    /// Used since arming. Without a figure, the host's transcript is read.
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    /// The host will not honour another block unless the agent has acted.
    pub at_host_cap: bool,
    /// Someone has asked for the check itself, so no earlier result may stand.
    pub is_asked_for: bool,
    /// Asked now and then while a check runs; on `true` it is ended and nothing is judged.
    pub cancelled: Option<&'a dyn Fn() -> bool>,
}

/// What came of a turn. `report::feedback` has the words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterTurn {
    /// A pass was spent, and the agent is sent back. `warned` is how many warnings the run had
    /// before this pass.
    Continue {
        edited: bool,
        warned: usize,
    },
    /// No pass was spent. Get the review (see [`super::review`]), then advance again.
    Review(Reviewer),
    Ended,
    /// Nothing was judged: the run is paused or over, or the check was cancelled.
    Idle,
}

pub fn advance(run: &mut Run, turn: TurnReport) -> Result<AfterTurn> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    if lifecycle::end_if_upgraded(run)? {
        return Ok(AfterTurn::Ended);
    }
    if run.record.pause == Some(Pause::ApiError) {
        lifecycle::resume(run)?;
    }
    if run.record.state != State::Armed {
        return Ok(AfterTurn::Idle);
    }
    let definition = match run.frozen() {
        Ok(looped) => looped.definition,
        Err(error) if error.is::<Altered>() => return end(run, CutShort::DefinitionAltered),
        Err(error) => return Err(error),
    };
    if run.record.baseline().is_none() {
        return end(run, CutShort::NoBaseline);
    }
    if let Some(said) = &turn.said {
        run.append(Event::Said { text: text::both_ends(said.trim(), MAX_MESSAGE) })?;
    }
    if run.record.is_monitor_due(&definition) && may_hold(run, &turn, Reviewer::Monitor) {
        return hold(run, Reviewer::Monitor, None);
    }

    let warned = run.record.warnings().count();
    let Some(mut pass) = take_pass(run, &definition, &turn)? else { return Ok(AfterTurn::Idle) };
    if awaits_checker(&pass) && may_hold(run, &turn, Reviewer::Checker) {
        let is_green = pass.objection() == Some(&Objection::NotReviewed);
        return hold(run, Reviewer::Checker, is_green.then(|| Box::new(pass)));
    }

    run.refresh()?;
    if let (Some(aim), State::Armed) = (definition.aim(), run.record.state) {
        improve::keep_or_put_back(run, aim, &mut pass)?;
    }
    let edited = !pass.changed.is_empty();
    if !record(run, &definition, pass, turn.at_host_cap)? {
        return Ok(AfterTurn::Idle);
    }
    items::log(run, &definition)?;
    if run.record.state.is_live() {
        lifecycle::withdraw_summary(run)?;
        return Ok(AfterTurn::Continue { edited, warned });
    }
    lifecycle::finish(run).map(|()| AfterTurn::Ended)
}

/// `None` if a check or a trial was cancelled.
fn take_pass(run: &mut Run, definition: &Definition, turn: &TurnReport) -> Result<Option<Pass>> {
    if !turn.is_asked_for
        && let Some(mut again) = observe::unchanged(run, definition)?
    {
        describe_turn(run, definition, turn, &mut again)?;
        // The last result may send the agent back once more, but an ending needs a fresh check.
        if judge::judge(definition, &run.record.history(), &again, turn.at_host_cap).is_none() {
            return Ok(Some(again));
        }
    }
    let cancelled = turn.cancelled.unwrap_or(&|| false);
    let occasion = if turn.is_asked_for { PassCause::Request } else { PassCause::Turn };
    let Some(mut pass) = assess::pass(run, definition, occasion, cancelled)? else {
        return Ok(None);
    };
    describe_turn(run, definition, turn, &mut pass)?;
    Ok(Some(pass))
}

/// Adds what the agent has said and what the run has spent.
fn describe_turn(
    run: &mut Run,
    definition: &Definition,
    turn: &TurnReport,
    pass: &mut Pass,
) -> Result<()> {
    pass.number = run.record.iteration() + 1;
    pass.signs = guardrails::read(&run.record.arming.guardrails).map_or(0, |signs| signs.len());
    pass.said = turn.said.as_deref().map(|said| text::gist(said, 300));
    let (spent, budget) = (&mut pass.spent, &definition.budget);
    spent.millis = run.record.active_millis(Timestamp::now());
    spent.tokens = turn.tokens.or_else(|| usage::tokens(run));
    spent.cost = turn.cost;
    for (key, is_blind) in [
        ("tokens", budget.tokens.is_some() && spent.tokens.is_none()),
        ("cost", budget.cost.is_some() && spent.cost.is_none()),
        ("files", budget.files.is_some() && spent.files.is_none()),
    ] {
        if is_blind {
            run.warn(Warning::BlindBudget(key))?;
        }
    }
    Ok(())
}

/// Whether only the checker's word is missing, for the whole run or for the items just claimed.
fn awaits_checker(pass: &Pass) -> bool {
    pass.objection() == Some(&Objection::NotReviewed)
        || pass.items.as_ref().is_some_and(|items| items.awaits_checker)
}

/// If the agent stops again without the review, the pass is spent, so that an agent which ignores
/// the request still comes to a limit. After a review that did not approve, it may be held again.
fn may_hold(run: &Run, turn: &TurnReport, reviewer: Reviewer) -> bool {
    let is_unmet = run.record.since_last_pass().find_map(|event| match event {
        Event::Review(review) if review.reviewer == reviewer => Some(!review.agreed),
        Event::ReviewAsked { .. } => Some(false),
        _ => None,
    });
    let most = if is_unmet == Some(true) { MAX_HOLDS } else { 1 };
    !turn.at_host_cap && run.record.times_asked(reviewer) < most
}

fn hold(run: &mut Run, reviewer: Reviewer, pass: Option<Box<Pass>>) -> Result<AfterTurn> {
    run.append(Event::ReviewAsked { reviewer, pass }).map(|()| AfterTurn::Review(reviewer))
}

/// Appends the pass, with its ending if it has one, in one write. False if the run was disarmed
/// or paused while the check ran.
fn record(
    run: &mut Run,
    definition: &Definition,
    mut pass: Pass,
    at_host_cap: bool,
) -> Result<bool> {
    let reporter = reporter::get()?;
    run.update(|record| {
        if record.state != State::Armed {
            return Vec::new();
        }
        // The counter may have been reset while the check ran.
        pass.number = record.iteration() + 1;
        let ending = judge::judge(definition, &record.history(), &pass, at_host_cap);
        let ending = ending.map(|ending| Event::Ended {
            state: ending.state(),
            reason: reporter.reason(ending, definition, record, &pass),
        });
        [Event::Pass(Box::new(pass))].into_iter().chain(ending).collect()
    })
}

fn end(run: &mut Run, cause: CutShort) -> Result<AfterTurn> {
    lifecycle::cut_short(run, cause).map(|()| AfterTurn::Ended)
}
