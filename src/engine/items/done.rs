//! Earning Done: the item's check passes and, while a run is live, the checker approves.
//!
//! An item that cannot be finished on the spot stays *claimed*. The next pass proves it again
//! and asks for the checker, which is also the way of every item in a run that the runner drives.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::discover;
use super::earn::earn;
use super::list::{UNFINISHED, edit};
use crate::check::{self, Setting};
use crate::engine::catch_up::catch_up;
use crate::engine::refusal::{NotDone, Refusal};
use crate::engine::{contract, trees};
use crate::model::definition::{Check, Definition, SINGLE_CHECK};
use crate::model::evidence::Outcome;
use crate::model::item::Item;
use crate::model::journal::{Driver, Event};
use crate::model::pass::{CheckResult, Pass};
use crate::model::roll;
use crate::model::tally::{ItemStep, Tally};
use crate::store::lists::{self, CommandAuthor};
use crate::store::runs::Run;
use crate::syntax::{markdown, text};
use crate::tasks::loop_md::{LoopMd, Section};

/// What items are proven against.
pub struct Prover<'a> {
    pub list: &'a LoopMd,
    pub root: &'a Path,
    /// The loop that is bound to the list, if there is one.
    pub definition: Option<&'a Definition>,
    /// An agent may be asking, so a command in the list runs only if a person has allowed it.
    pub for_agent: bool,
}

/// Marks items done, all of them or none, and gives them with their evidence.
/// `None` if they are claimed, and the next pass will judge them.
pub fn finish(
    prover: &Prover,
    run: Option<&mut Run>,
    items: Vec<Item>,
) -> Result<Option<Vec<Item>>> {
    let Some(run) = run else {
        let (proven, _) = prover.prove_all(items, None)?;
        return record(&prover.list.path, None, proven, Vec::new()).map(Some);
    };
    let items: Vec<_> = items.into_iter().map(|item| as_first_seen(run, item)).collect();
    if run.record.arming.driver == Driver::Runner {
        return claim(run, &items).map(|()| None);
    }
    let _checking = run.lock("check")?;
    let definition = run.frozen()?.definition;
    ensure!(catch_up(run, &definition, &|| false)?, Refusal::Interrupted);
    let tree = trees::now(run)?;
    let (proven, checks) = prover.prove_all(items, Some(run))?;
    let credit = prover.earn(run, &proven, &checks, tree.as_ref())?;
    run.refresh()?;
    match run.record.review_of(tree.as_deref()).cloned() {
        Some(review) if review.agreed => {
            record(&prover.list.path, Some(run), proven, credit).map(Some)
        }
        Some(review) => bail!(NotDone::Rejected(review.text)),
        None => {
            claim(run, &proven)?;
            bail!(NotDone::NotReviewed)
        }
    }
}

/// Judges the items claimed since the last pass. The tally holds only what became of them.
pub(super) fn judge_claims(
    run: &mut Run,
    definition: &Definition,
    pass: &Pass,
    path: &Path,
) -> Result<Tally> {
    let claimed: Vec<_> = run.record.claimed().into_iter().cloned().collect();
    let mut tally = Tally::default();
    if claimed.is_empty() {
        return Ok(tally);
    }
    let list = LoopMd::read(path)?;
    let root = run.record.arming.root.clone();
    let prover = Prover { list: &list, root: &root, definition: Some(definition), for_agent: true };
    let mut proven = Vec::new();
    for item in claimed {
        match prover.prove(item, &pass.checks, Some(run)) {
            Ok(item) => proven.push(item),
            Err(error) => tally.refusals.push(format!("{error:#}")),
        }
    }
    if proven.is_empty() {
        return Ok(tally);
    }
    let credit = prover.earn(run, &proven, &pass.checks, pass.tree.as_ref());
    run.refresh()?;
    match (credit, run.record.review_of(pass.tree.as_deref()).cloned()) {
        (Err(error), _) => tally.refusals.push(format!("{error:#}")),
        (Ok(credit), Some(review)) if review.agreed => {
            drop(record(path, Some(run), proven, credit)?)
        }
        (_, Some(review)) => tally.refusals.push(NotDone::Rejected(review.text).to_string()),
        (_, None) => tally.awaits_checker = true,
    }
    Ok(tally)
}

/// The item as the run first saw it. An edit cannot give it an easier check.
pub(super) fn as_first_seen(run: &Run, item: Item) -> Item {
    let known = run.record.owed().into_iter().find(|known| known.id == item.id);
    Item { check: known.map_or(item.check, |known| known.check.clone()), ..item }
}

fn claim(run: &mut Run, items: &[Item]) -> Result<()> {
    let claim = |item: &Item| Event::Item { change: ItemStep::Claimed, item: item.clone() };
    run.update(|_| items.iter().map(claim).collect()).map(drop)
}

fn record(
    path: &Path,
    run: Option<&mut Run>,
    mut proven: Vec<Item>,
    credit: Vec<Event>,
) -> Result<Vec<Item>> {
    edit(path, run, |list, run| {
        let approval = if run.is_some() { "; the checker approved" } else { "" };
        for item in &mut proven {
            let note = item.note.get_or_insert_default();
            *note += approval;
            list.move_item(&item.id, &UNFINISHED, Section::Done, note)?;
        }
        let done = |item: &Item| Event::Item { change: ItemStep::Done, item: item.clone() };
        if let Some(run) = run {
            run.update(|_| proven.iter().map(done).chain(credit).collect())?;
        }
        Ok(proven)
    })
}

impl Prover<'_> {
    /// Runs the loop's checks: the run's, the bound loop's, or the one in the stop condition.
    pub fn loop_checks(&self, run: Option<&Run>) -> Result<Vec<CheckResult>> {
        match (self.definition, run, self.list.stop_command()) {
            (Some(definition), Some(run), _) => {
                contract::run_checks(run, definition, &|| false)?.context(Refusal::Interrupted)
            }
            (Some(definition), ..) if !definition.contract().is_empty() => {
                self.run(&definition.contract())
            }
            (.., Some(command)) => self.run_listed(&command),
            (.., None) => bail!(NotDone::NoCheck(self.list.path.clone())),
        }
    }

    /// The loop's check in a few words, if it is a single command.
    fn loop_command(&self) -> Option<String> {
        let command = match self.definition {
            Some(definition) => definition.check_command.clone(),
            None => self.list.stop_command(),
        };
        command.map(|command| text::gist(&command, 80))
    }

    fn prove_all(
        &self,
        items: Vec<Item>,
        run: Option<&Run>,
    ) -> Result<(Vec<Item>, Vec<CheckResult>)> {
        let is_needed = items.iter().any(|item| item.check.is_none());
        let checks = if is_needed { self.loop_checks(run)? } else { Vec::new() };
        let proven = items.into_iter().map(|item| self.prove(item, &checks, run));
        Ok((proven.collect::<Result<_>>()?, checks))
    }

    /// The item with its evidence as its note.
    fn prove(&self, item: Item, checks: &[CheckResult], run: Option<&Run>) -> Result<Item> {
        let evidence = match (&item.check, item.test()) {
            (Some(command), _) => self.run_listed(command).and_then(green),
            (None, Some(_)) => self.test_passes(&item, checks, run),
            (None, None) => green(checks.to_vec()).map(|showed| match self.loop_command() {
                Some(command) => format!("{}: {showed}", markdown::code_span(&command)),
                None => showed,
            }),
        };
        let evidence = evidence.with_context(|| format!("item {} is not done", item.id))?;
        Ok(Item { note: Some(evidence), ..item })
    }

    fn earn(
        &self,
        run: &Run,
        items: &[Item],
        checks: &[CheckResult],
        tree: Option<&String>,
    ) -> Result<Vec<Event>> {
        let Some(definition) = self.definition else { return Ok(Vec::new()) };
        let ids: Vec<_> = items.iter().map(|item| item.id.as_str()).collect();
        earn(run, definition, items, checks, tree)
            .with_context(|| format!("item {} is not done", ids.join(", ")))
    }

    fn test_passes(
        &self,
        item: &Item,
        checks: &[CheckResult],
        run: Option<&Run>,
    ) -> Result<String> {
        let showed = Pass::of(checks.to_vec()).showed();
        let suites = || checks.iter().filter(|check| !check.hidden && check.reading.runs_tests);
        let readings = || suites().map(|check| &check.reading);
        let is_its_test = |name: &String| Item::for_test(name).is_ok_and(|test| test.id == item.id);
        let have_run = suites().count() > 0 && suites().all(CheckResult::is_countable);
        ensure!(have_run, NotDone::NotRun(showed));
        ensure!(!readings().flat_map(|now| &now.failing).any(is_its_test), NotDone::StillFails);

        // Where the runner names no passing test, the counts must show that none went missing.
        let is_whole = |check: &CheckResult| {
            let before = run.and_then(|run| run.record.baseline()?.check(&check.name));
            let now = &check.reading;
            now.failing.len() as u64 >= now.failed.unwrap_or(0)
                && !now.partial
                && !now.skipping.iter().any(is_its_test)
                && before.is_none_or(|before| roll::missing(&before.reading, now).is_empty())
        };
        let is_seen = if readings().any(|now| !now.passing.is_empty()) {
            readings().flat_map(|now| &now.passing).any(is_its_test)
        } else {
            suites().all(is_whole)
        };
        ensure!(is_seen, NotDone::NotSeen(showed));

        let last = run.and_then(|run| run.record.last_pass());
        let known = last.map(|pass| discover::failing(&pass.checks)).unwrap_or_default();
        let mut new = discover::failing(checks);
        new.retain(|test| !known.contains(test) && !self.list.has(&UNFINISHED, &test.id));
        let new: Vec<_> = new.iter().filter_map(Item::test).map(str::to_owned).collect();
        ensure!(new.is_empty(), NotDone::BreaksOthers(new));
        Ok(format!("it passes and nothing new fails ({showed})"))
    }

    /// Runs a command that stands in the list, where the agent could have put it.
    fn run_listed(&self, command: &str) -> Result<Vec<CheckResult>> {
        ensure!(
            !self.for_agent
                || lists::author(&self.list.path, command)? == Some(CommandAuthor::Person),
            NotDone::NotAllowed(command.into())
        );
        let timeout = self.definition.map_or(Definition::default().timeout, |given| given.timeout);
        let name = SINGLE_CHECK.into();
        let command = command.into();
        self.run(&[Check { name, command, timeout: Some(timeout), ..Check::default() }])
    }

    fn run(&self, contract: &[Check]) -> Result<Vec<CheckResult>> {
        Ok(check::run_once(contract, &Setting::at(self.root))?
            .context(Refusal::Interrupted)?
            .checks)
    }
}

fn green(checks: Vec<CheckResult>) -> Result<String> {
    let pass = Pass::of(checks);
    let red = pass.checks.iter().find(|c| !c.hidden && c.reading.outcome != Outcome::Pass);
    let excerpt = red.map(|check| check.reading.excerpt.clone()).unwrap_or_default();
    ensure!(pass.outcome == Outcome::Pass, NotDone::Red { showed: pass.showed(), excerpt });
    Ok(pass.showed())
}
