//! Driving a run: an agent's turn, then the engine's pass, until the engine ends it.
//!
//! The engine alone judges the work. The runner ends a run only when it has no agent that can
//! go on: the CLI is broken, or it lacks a permission.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::ask::{Answer, TurnOutcome, ask};
use super::crew::Options;
use super::ledger::{self, Ledger};
use super::provider::{Access, Permissions, Provider, Usage, toolchain};
use super::request::{Conversation, Request};
use super::watch::{Progress, Watch};
use crate::engine::{self, AfterTurn, TurnReport, review};
use crate::gates;
use crate::model::evidence;
use crate::model::journal::{Doubt, Event, Pause, Record, Reviewer, State};
use crate::model::skill::Loop;
use crate::report::brief::{self, Occasion};
use crate::report::{feedback, reviewer, status};
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::process;

/// How long an agent that has run `loophook block` may take to finish its reply.
const LAST_WORDS: SignedDuration = SignedDuration::from_secs(60);

const UNATTENDED: &str = "Nobody is watching this session, so ask no questions. Run one plain \
    command at a time: the checks and the project's tests are allowed, and others may be refused.";

#[derive(Debug)]
pub struct Driven {
    /// Since arming, reviews and earlier runners included.
    pub usage: Usage,
    /// The maker's, for [`Options::resume`].
    pub conversation: Option<Conversation>,
    /// Why the run has not ended, if it has not. It is paused: end it, or drive it again.
    pub stopped: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Cancelled,
    /// The deadline came, or a usage limit lasts too long.
    OutOfTime(String),
}

/// Drives a live run to its ending, which is then in `run.record`. The run may be new, paused,
/// or left by a runner that died.
pub fn drive(run: &mut Run, options: &Options, watch: &Watch) -> Result<Driven> {
    let _driving = ledger::claim(run)?;
    let mark = options.mark.clone().unwrap_or_else(process::fresh_mark);
    let mut ledger = Ledger::new(options.crew.clone(), mark, options.resume.clone());
    let mut is_judging = options.check_first;
    run.refresh()?;
    if let Some(old) = Ledger::of(run)? {
        ensure!(process::end_marked(&old.mark), "run {} has an agent that will not end", run.id());
        (ledger.usage, ledger.conversation) = (old.usage, old.conversation);
        is_judging |= has_unjudged_work(run);
    }
    ledger.save(run)?;
    engine::resume(run)?;

    let mut driver = DriveLoop {
        looped: run.frozen()?,
        maker: options.crew.maker()?,
        reviewer: options.crew.reviewer()?,
        ledger: RefCell::new(ledger),
        // The engine itself ends a run that has no baseline.
        unjudged: (is_judging || run.record.baseline().is_none()).then(Answer::default),
        is_briefed: false,
        run,
        options,
        watch,
    };
    let mut stopped = None;
    while driver.run.record.state.is_live() && stopped.is_none() {
        stopped = driver.step()?;
        driver.run.refresh()?;
    }
    let Ledger { usage, conversation, .. } = driver.ledger.into_inner();
    let reason = match &stopped {
        Some(Stop::OutOfTime(reason)) => reason.clone(),
        _ => "the runner was stopped".to_owned(),
    };
    let paused = Event::Paused { cause: Pause::SessionEnd, reason };
    let is_paused =
        run.update(|record| Vec::from_iter(record.state.is_live().then_some(paused)))?;
    if is_paused {
        engine::note_agent_gone(run);
        engine::remove_copy(run)?;
    }
    Ok(Driven { usage, conversation, stopped: if is_paused { stopped } else { None } })
}

/// Whether a pass is due before the agent is launched. Checking unchanged files again after a crash
/// would only use up a pass.
fn has_unjudged_work(run: &Run) -> bool {
    let was_held = run.record.since_last_pass().any(|e| matches!(e, Event::ReviewAsked { .. }));
    was_held || has_changed(run) != Some(false)
}

/// Whether the files differ from those of the last pass. `None` where no snapshot can tell.
fn has_changed(run: &Run) -> Option<bool> {
    let now = run.record.arming.snapshots.as_ref()?.take().ok()?;
    let edits = engine::edits(run, run.record.last_pass()?.tree_after()?, &now).ok()?;
    Some(!edits.is_empty())
}

struct DriveLoop<'a> {
    run: &'a mut Run,
    looped: Loop,
    options: &'a Options,
    watch: &'a Watch<'a>,
    maker: Provider,
    reviewer: Provider,
    ledger: RefCell<Ledger>,
    /// The maker's turn that awaits its pass.
    unjudged: Option<Answer>,
    /// The maker has had the brief from this runner.
    is_briefed: bool,
}

impl DriveLoop<'_> {
    fn step(&mut self) -> Result<Option<Stop>> {
        match (self.review_owed(), self.unjudged.take()) {
            (Some(reviewer), turn) => {
                self.unjudged = turn;
                self.review(reviewer)
            }
            (None, Some(turn)) => self.judge(turn),
            (None, None) => self.work(),
        }
    }

    fn review_owed(&self) -> Option<Reviewer> {
        let record = &self.run.record;
        let mut unanswered =
            record.since_last_pass().take_while(|event| !matches!(event, Event::Review(_)));
        let asked = unanswered.find_map(|event| match event {
            Event::ReviewAsked { reviewer, .. } => Some(*reviewer),
            _ => None,
        });
        asked.or(record.is_monitor_due(&self.looped.definition).then_some(Reviewer::Monitor))
    }

    fn work(&mut self) -> Result<Option<Stop>> {
        let news = feedback::render(self.run, &self.looped.definition);
        // The brief has the last failure, but not what the checker or the guard objects to.
        let is_disputed = (self.run.record.last_pass())
            .is_some_and(|pass| pass.objection().is_some() || !pass.findings.is_empty());
        let brief = brief::render(self.run, &self.looped, Occasion::Armed);
        let parts = [&*self.options.role, UNATTENDED, &brief, if is_disputed { &news } else { "" }];
        let prompt = parts.join("\n\n").trim().to_owned();
        let follow_up = if self.is_briefed { &news } else { &prompt };
        let conversation =
            if self.options.crew.fresh { None } else { self.ledger.borrow().conversation.clone() };

        let answer =
            self.ask(None, &prompt, conversation.as_ref().map(|known| (known, &**follow_up)))?;
        self.is_briefed = true;
        self.ledger.get_mut().conversation.clone_from(&answer.conversation);
        self.ledger.borrow().save(self.run)?;
        let stop = match &answer.outcome {
            // The time budget ran out, which is for the engine to say.
            TurnOutcome::Cancelled if !self.watch.is_cancelled() => None,
            // What a CLI did before it failed may be enough.
            TurnOutcome::Failed(why) if has_changed(self.run) == Some(true) => {
                self.run.warn(text::one_line(why)).map(|()| None)?
            }
            outcome => self.handle_failed_turn(outcome)?,
        };
        self.unjudged = Some(answer);
        Ok(stop)
    }

    fn review(&mut self, reviewer: Reviewer) -> Result<Option<Stop>> {
        let materials = review::begin(self.run, reviewer)?;
        let prompt = reviewer::request(self.run, reviewer, &materials)?;
        let answer = self.ask(Some(reviewer), &prompt, None)?;
        if matches!(answer.outcome, TurnOutcome::Replied | TurnOutcome::CutShort(_)) {
            let review = review::conclude(self.run, reviewer, &answer.reply)?;
            if review.doubt == Some(Doubt::NoVerdict) && !self.reviewer.can_be_read_only() {
                review::go_without_checker(self.run, &self.reviewer.name)?;
            }
            if self.run.record.state.is_live() {
                self.watch.tell(Progress::Judged(&reviewer::concluded(self.run, &review)));
            }
        }
        self.handle_failed_turn(&answer.outcome)
    }

    /// Deals with a turn that did not end in a reply.
    fn handle_failed_turn(&mut self, outcome: &TurnOutcome) -> Result<Option<Stop>> {
        match outcome {
            TurnOutcome::Replied => {}
            TurnOutcome::CutShort(why) => self.run.warn(why)?,
            TurnOutcome::Failed(why) => engine::end(self.run, State::Broken, why)?,
            TurnOutcome::OutOfTime(why) => return Ok(Some(Stop::OutOfTime(why.clone()))),
            TurnOutcome::Cancelled => return Ok(Some(Stop::Cancelled)),
        }
        Ok(None)
    }

    fn judge(&mut self, turn: Answer) -> Result<Option<Stop>> {
        let refused = (!turn.denials.is_empty())
            .then(|| format!("{} refused {}", self.maker.name, text::some_of(&turn.denials, 5)));
        if refused.is_some() {
            self.run.append(Event::Refused { calls: turn.denials.clone() })?;
        }
        let usage = self.ledger.borrow().usage;
        let cancelled = || self.watch.is_cancelled();
        let facts = TurnReport {
            said: Some(turn.reply.clone()).filter(|reply| !reply.is_empty()),
            tokens: (usage.tokens > 0).then_some(usage.tokens),
            cost: (usage.cost > 0.0).then_some(usage.cost),
            cancelled: Some(&cancelled),
            ..TurnReport::default()
        };
        match engine::advance(self.run, facts)? {
            AfterTurn::Review(_) => self.unjudged = Some(turn),
            AfterTurn::Ended => {}
            AfterTurn::Idle => return Ok(Some(Stop::Cancelled)),
            AfterTurn::Continue { edited, warned } => {
                self.watch.tell(Progress::Judged(&status::pass(self.run, warned)));
                let last = self.run.record.last_pass();
                let is_red = last.is_some_and(|pass| pass.outcome != evidence::Outcome::Pass);
                if let Some(refused) = refused
                    && is_red
                    && !edited
                {
                    let remedy = "do it yourself, or allow a command with --allow CMD";
                    let reason = format!("{refused}, and nothing was changed; {remedy}");
                    engine::end(self.run, State::Blocked, &reason)?;
                }
            }
        }
        Ok(None)
    }

    fn permissions(&self, reviewer: Option<Reviewer>) -> Permissions {
        let (definition, crew) = (&self.looped.definition, &self.options.crew);
        let root = &self.run.record.arming.root;
        let (hidden, shown): (Vec<_>, Vec<_>) =
            definition.contract().into_iter().partition(|check| check.hidden);
        let mut checks: Vec<_> = shown.into_iter().map(|check| check.command).collect();
        // A task's own command may run one file, and the agent must be able to see what else it
        // breaks. The whole suite could print a hidden check's tests, though.
        if reviewer.is_none() && hidden.is_empty() {
            checks.extend(toolchain::test_commands(root));
        }
        let extra = match reviewer {
            Some(_) => Vec::new(),
            None => [crew.allow.clone(), toolchain::commands(root)].concat(),
        };
        let results = self.run.record.last_pass().into_iter().flat_map(|pass| &pass.checks);
        let logs = results.filter(|result| !result.hidden).map(|result| result.log.as_str());
        let patch = (reviewer == Some(Reviewer::Checker)).then_some(review::PATCH_FILE);
        Permissions {
            access: if reviewer.is_some() { Access::ReadOnly } else { crew.access() },
            allow: extra,
            checks,
            folder: root.clone(),
            deny: gates::deny_prefixes(&definition.human_gates),
            read: logs.chain(patch).map(|name| self.run.folder.join(name)).collect(),
            neighbours: self.options.neighbours.clone(),
        }
    }

    /// One turn of the maker or of a reviewer, which stops as soon as the run has ended.
    fn ask(
        &mut self,
        reviewer: Option<Reviewer>,
        prompt: &str,
        resume: Option<(&Conversation, &str)>,
    ) -> Result<Answer> {
        // The budgets do not cut a review short: without it a green pass could not be judged.
        let budget = if reviewer.is_none() { Some(&self.looped.definition.budget) } else { None };
        let (arming, archive) = (&self.run.record.arming, self.run.folder.join("agent"));
        let (mark, spent) = (self.ledger.borrow().mark.clone(), self.ledger.borrow().usage.tokens);
        let request = Request {
            provider: if reviewer.is_some() { &self.reviewer } else { &self.maker },
            folder: &arming.root,
            prompt,
            resume,
            permissions: self.permissions(reviewer),
            archive: &archive,
            label: reviewer.map_or("maker", Reviewer::as_str),
            session: Some(&arming.session),
            deadline: self.options.deadline,
            tokens: budget.and_then(|budget| Some(budget.tokens?.0.saturating_sub(spent))),
            mark: Some(&mark),
        };
        let (latest, fault) = (RefCell::new(self.run.clone()), RefCell::new(Ok(())));
        let cancelled = || {
            let mut latest = latest.borrow_mut();
            let time = budget.and_then(|budget| budget.time).map(|time| time.0.as_millis());
            let is_over = latest.refresh().is_ok() && is_over(&latest.record, time);
            is_over || fault.borrow().is_err() || self.watch.is_cancelled()
        };
        let progress = |progress: Progress| {
            if let Err(error) = self.note(&mut latest.borrow_mut(), progress, reviewer) {
                *fault.borrow_mut() = Err(error);
            }
            self.watch.tell(progress);
        };
        let answer = ask(&request, &Watch { cancelled: &cancelled, progress: &progress })?;
        fault.into_inner()?;
        self.run.refresh()?;
        Ok(answer)
    }

    /// Puts on disk, as it happens, what a crash must not lose and what `status` should show.
    fn note(&self, run: &mut Run, progress: Progress, reviewer: Option<Reviewer>) -> Result<()> {
        let mut ledger = self.ledger.borrow_mut();
        match progress {
            Progress::Session(known) if reviewer.is_none() => {
                ledger.conversation = Some(known.clone());
                ledger.save(run)
            }
            Progress::Spent(usage) => {
                ledger.usage += usage;
                ledger.save(run)
            }
            Progress::Waiting { .. } => {
                engine::pause(run, Pause::ApiError, &progress.to_string()).map(drop)
            }
            Progress::Started { .. } => engine::resume(run).map(drop),
            _ => Ok(()),
        }
    }
}

/// Whether the agent has no more reason to run, given a time budget in milliseconds.
fn is_over(record: &Record, time: Option<u128>) -> bool {
    let now = Timestamp::now();
    match record.state {
        State::Armed => time.is_some_and(|time| u128::from(record.active_millis(now)) >= time),
        State::Paused => false,
        State::Blocked => now > record.updated_at() + LAST_WORDS,
        _ => true,
    }
}
