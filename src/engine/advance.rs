//! One pass: check, evidence, guard, judge, journal.

use anyhow::Result;
use jiff::Timestamp;

use super::{improve, items, lifecycle, observe, review, usage};
use crate::model::definition::Definition;
use crate::model::journal::{Event, Pause, Reviewer, State};
use crate::model::judge;
use crate::model::pass::Pass;
use crate::model::trials::Trials;
use crate::report::warning::Warning;
use crate::report::{ending, reviewer};
use crate::store::guardrails;
use crate::store::runs::{Altered, Run};
use crate::syntax::text;

/// What the trigger knows of the turn that has just ended.
#[derive(Default)]
pub struct Turn<'a> {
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

/// What came of a turn. [`crate::report::feedback`] has the words for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// `warned` is how many warnings the run had before this pass.
    Continue {
        edited: bool,
        warned: usize,
    },
    /// No pass was spent. Get the review (see [`review`]), then advance again.
    Review(Reviewer),
    Ended,
    /// Nothing was judged: the run is paused or over, or the check was cancelled.
    Idle,
}

pub fn advance(run: &mut Run, turn: Turn) -> Result<Step> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    if run.record.pause == Some(Pause::ApiError) {
        lifecycle::resume(run)?;
    }
    if run.record.state != State::Armed {
        return Ok(Step::Idle);
    }
    let definition = match run.frozen() {
        Ok(looped) => looped.definition,
        Err(error) if error.is::<Altered>() => {
            return end(run, State::Tampered, &error.to_string());
        }
        Err(error) => return Err(error),
    };
    if run.record.baseline().is_none() {
        return end(run, State::Broken, ending::NO_BASELINE);
    }
    let may_hold = |run: &Run, reviewer| !turn.at_host_cap && !run.record.was_asked(reviewer);
    if run.record.is_monitor_due(&definition) && may_hold(run, Reviewer::Monitor) {
        return hold(run, Reviewer::Monitor, None);
    }

    let warned = run.record.warnings().count();
    let pass = match reusable(run, &definition, &turn)? {
        None => observe::pass(run, &definition, turn.cancelled.unwrap_or(&|| false))?,
        reused => reused,
    };
    let Some(mut pass) = pass else { return Ok(Step::Idle) };
    if let Some(aim) = definition.aim() {
        improve::compare(run, aim, &mut pass)?;
    }
    pass.signs = guardrails::read(&run.record.arming.guardrails).map_or(0, |signs| signs.len());
    pass.number = run.record.iteration() + 1;
    pass.said =
        turn.said.as_deref().map(|said| text::clip(&text::one_line(said), 300).into_owned());
    measure(run, &definition, &turn, &mut pass)?;
    let has_claims = pass.items.as_ref().is_some_and(|items| items.awaits_checker);
    if has_claims && may_hold(run, Reviewer::Checker) {
        return hold(run, Reviewer::Checker, pass.trials);
    }
    if review::is_needed(&definition, &pass) {
        let verdict = review::verdict_on(run, pass.tree.as_deref())?;
        if verdict.is_none() && may_hold(run, Reviewer::Checker) {
            // The checker is to hear of the guard's warnings on the pass that is held.
            pass.findings.iter().try_for_each(|finding| run.warn(finding))?;
            return hold(run, Reviewer::Checker, pass.trials);
        }
        pass.objection = reviewer::objection(verdict.as_ref());
    }

    run.refresh()?;
    if let Some(aim) = definition.aim().filter(|_| run.record.state == State::Armed) {
        improve::settle(run, aim, &mut pass)?;
    }
    let edited = !pass.changed.is_empty();
    // The run may have been disarmed, paused or reset while the check ran.
    let is_recorded = run.update(|record| {
        if record.state != State::Armed {
            return Vec::new();
        }
        pass.number = record.iteration() + 1;
        let judged = judge::judge(&definition, &record.history(), &pass, turn.at_host_cap);
        let ending = judged.map(|judged| Event::Ended {
            state: judged.state(),
            reason: ending::reason(judged, &definition, record, &pass),
        });
        [Event::Pass(Box::new(pass))].into_iter().chain(ending).collect()
    })?;
    if !is_recorded {
        return Ok(Step::Idle);
    }
    items::log(run, &definition)?;
    if run.record.state.is_live() {
        lifecycle::withdraw_summary(run)?;
        return Ok(Step::Continue { edited, warned });
    }
    lifecycle::finish(run).map(|()| Step::Ended)
}

/// The last result, if it may stand for a stop with nothing edited. No ending rests on one.
fn reusable(run: &mut Run, definition: &Definition, turn: &Turn) -> Result<Option<Pass>> {
    let pass = if turn.is_asked_for { None } else { observe::unchanged(run, definition)? };
    let Some(mut pass) = pass else { return Ok(None) };
    pass.number = run.record.iteration() + 1;
    measure(run, definition, turn, &mut pass)?;
    let ending = judge::judge(definition, &run.record.history(), &pass, turn.at_host_cap);
    Ok(ending.is_none().then_some(pass))
}

fn measure(run: &mut Run, definition: &Definition, turn: &Turn, pass: &mut Pass) -> Result<()> {
    let spent = &mut pass.spent;
    spent.millis = run.record.active_millis(Timestamp::now());
    spent.tokens = turn.tokens.or_else(|| usage::tokens(run));
    spent.cost = turn.cost;
    let budget = &definition.budget;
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

fn hold(run: &mut Run, reviewer: Reviewer, trials: Option<Trials>) -> Result<Step> {
    let shown = trials.unwrap_or_default().shown;
    run.append(Event::ReviewAsked { reviewer, shown }).map(|()| Step::Review(reviewer))
}

fn end(run: &mut Run, state: State, reason: &str) -> Result<Step> {
    lifecycle::end(run, state, reason).map(|()| Step::Ended)
}
