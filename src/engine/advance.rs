//! One pass: check, evidence, guard, judge, journal.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::{items, lifecycle, observe, review, usage};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, Pause, Reviewer, State};
use crate::model::judge::{self, Verdict};
use crate::model::pass::Pass;
use crate::report::feedback;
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
    /// Asked now and then while a check runs; on `true` it is ended and nothing is judged.
    pub cancelled: Option<&'a dyn Fn() -> bool>,
}

/// `feedback` is for the agent, and `status` is one line for the user.
#[derive(Debug)]
pub enum Step {
    Continue {
        feedback: String,
        status: String,
        edited: bool,
    },
    /// No pass was spent. Get the review (see [`review`]), then advance again.
    Review {
        feedback: String,
        status: String,
    },
    Ended {
        state: State,
        status: String,
    },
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
        return end(
            run,
            State::Broken,
            "arming was cut short, so there is no baseline to compare with",
        );
    }
    let may_hold =
        |run: &Run, reviewer| !turn.at_host_cap && !review::was_asked(&run.record, reviewer);
    if review::is_monitor_due(&run.record, &definition) && may_hold(run, Reviewer::Monitor) {
        return hold(run, Reviewer::Monitor);
    }

    let warned = run.record.warnings().count();
    let Some(mut pass) = observe::pass(run, &definition, turn.cancelled.unwrap_or(&|| false))?
    else {
        return Ok(Step::Idle);
    };
    pass.number = run.record.iteration() + 1;
    pass.said =
        turn.said.as_deref().map(|said| text::clip(&text::one_line(said), 300).into_owned());
    measure(run, &definition, &turn, &mut pass)?;
    let has_claims = pass.items.as_ref().is_some_and(|items| items.awaits_checker);
    if has_claims && may_hold(run, Reviewer::Checker) {
        return hold(run, Reviewer::Checker);
    }
    if needs_checker(&definition, &pass) {
        if review::verdict_on(&run.record, &pass).is_none() && may_hold(run, Reviewer::Checker) {
            review::note_findings(run, &pass)?;
            return hold(run, Reviewer::Checker);
        }
        pass.objection = review::objection(&run.record, &pass);
    }

    let edited = !pass.changed.is_empty();
    // The run may have been disarmed, paused or reset while the check ran.
    let is_recorded = run.update(|record| {
        if record.state != State::Armed {
            return Vec::new();
        }
        pass.number = record.iteration() + 1;
        let verdict = judge::judge(&definition, &record.history(), &pass, turn.at_host_cap);
        let ending = match verdict {
            Verdict::End(state, reason) => Some(Event::Ended { state, reason }),
            Verdict::Continue => None,
        };
        [Event::Pass(Box::new(pass))].into_iter().chain(ending).collect()
    })?;
    if !is_recorded {
        return Ok(Step::Idle);
    }
    items::log(run, &definition)?;
    if run.record.state.is_live() {
        lifecycle::withdraw_summary(run)?;
        let news = run.record.warnings().skip(warned).map(|text| format!("\nwarning: {text}"));
        let status = feedback::status(run) + &news.collect::<String>();
        return Ok(Step::Continue { feedback: feedback::render(run, &definition), status, edited });
    }
    Ok(Step::Ended { state: run.record.state, status: lifecycle::finish(run)? })
}

/// A person accepts the last pass's findings, and the tree is judged again without spending a pass.
pub fn approve(run: &mut Run) -> Result<Step> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    let findings: Vec<_> = run.record.last_findings().map(|finding| finding.id.clone()).collect();
    ensure!(!findings.is_empty(), "run {} has no blocking finding to approve", run.id());
    let definition = run.frozen()?.definition;
    run.append(Event::Approved { findings })?;

    let Some(mut pass) = observe::pass(run, &definition, &|| false)? else { return Ok(Step::Idle) };
    pass.number = run.record.iteration();
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    if needs_checker(&definition, &pass) {
        pass.objection = review::objection(&run.record, &pass);
    }
    let showed = pass.showed();
    let obstacle = match (pass.blocking_findings().next(), &pass.objection) {
        (Some(finding), _) => Some(format!("there is a new finding: {finding}")),
        (None, Some(objection)) => Some(objection.clone()),
        (None, None) => {
            (pass.outcome != Outcome::Pass).then(|| format!("the check is not green: {showed}"))
        }
    };
    if let Some(obstacle) = obstacle {
        if pass.blocking_findings().next().is_some() {
            run.append(Event::Pass(Box::new(pass)))?;
        }
        bail!("the findings are approved, but {obstacle}");
    }
    let reason = format!("{showed}, with the guard's findings approved by a person");
    run.update(|_| {
        vec![Event::Pass(Box::new(pass)), Event::Ended { state: State::Passed, reason }]
    })?;
    Ok(Step::Ended { state: State::Passed, status: lifecycle::finish(run)? })
}

fn needs_checker(definition: &Definition, pass: &Pass) -> bool {
    let is_green = pass.outcome == Outcome::Pass && pass.blocking_findings().next().is_none();
    definition.checker && is_green && pass.objection.is_none()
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
            run.warn(format!("budget.{key} is not enforced: the host gave no figure for it"))?;
        }
    }
    Ok(())
}

fn hold(run: &mut Run, reviewer: Reviewer) -> Result<Step> {
    run.append(Event::ReviewAsked { reviewer })?;
    let status = feedback::status_line(run, &format!("waiting for the {reviewer}"));
    Ok(Step::Review { feedback: feedback::ask_for_review(run, reviewer), status })
}

fn end(run: &mut Run, state: State, reason: &str) -> Result<Step> {
    let status = lifecycle::end(run, state, reason)?;
    Ok(Step::Ended { state: run.record.state, status })
}
