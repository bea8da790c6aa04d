//! Bringing a run up to date with other people's changes, before its work is judged.
//!
//! A colleague may have added, removed or broken tests, or moved the number that the loop improves.
//! So the checks run again, in a copy, on the new base and on the best pass with those changes.

use anyhow::{Context, Result, ensure};

use super::contract::{self, Baseline};
use super::written::Written;
use super::{examine, improve, inspect, others, trees};
use crate::check::{self, Readings, Setting};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::{Outcome, Reading};
use crate::model::finding::{Detail, Finding};
use crate::model::journal::Event;
use crate::model::mix::{Blob, Mix};
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::{CheckResult, Pass};
use crate::model::progress;
use crate::model::snapshots::{Origin, Snapshots};
use crate::model::verdict::case;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::sys;
use crate::trials::{self, ConfinedCopy, Contents};

#[derive(Debug, thiserror::Error)]
#[error("the checks were interrupted")]
struct Cancelled;

/// False if the checks were cancelled. The caller holds the `check` lock.
pub fn catch_up(
    run: &mut Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    if let Err(error) = others::at_stop(run).and_then(|()| others::join_base(run)) {
        run.warn(Warning::NotAttributed(error))?;
    }
    let Some(measured) = others::outdated_base(run)? else { return Ok(true) };
    let events = contract::for_run(run, cancelled, |setting| {
        Ok(measure_again(run, definition, setting, &measured))
    })?;
    match events {
        Ok(events) => {
            run.update(|_| events)?;
            others::note_measured(run, run.record.base_tree().unwrap_or(&measured))?;
        }
        Err(error) if error.is::<Cancelled>() => return Ok(false),
        Err(error) => {
            run.warn(Warning::NotMeasuredAgain(error))?;
            others::note_measured(run, &measured)?;
        }
    }
    Ok(true)
}

/// `measured` is the tree of which the baseline's results speak.
fn measure_again(
    run: &Run,
    definition: &Definition,
    setting: &Setting,
    measured: &str,
) -> Result<Vec<Event>> {
    let snapshots = run.record.arming.snapshots.as_ref().context("it has no snapshots")?;
    let mut contract = definition.contract();
    contract.retain(|check| !trials::is_remote(check));
    if contract.is_empty() {
        return Ok(Vec::new());
    }
    let mut remeasurer = Remeasurer { run, definition, snapshots, setting, contract, copy: None };
    let events = remeasurer.measure_all(measured);
    if let Some(copy) = remeasurer.copy {
        // The results do not depend on this run, so a failure to start it changes nothing.
        let _ = copy.close(&remeasurer.contract, setting.cancelled);
    }
    events
}

/// Runs a run's checks on its snapshots.
struct Remeasurer<'a> {
    run: &'a Run,
    definition: &'a Definition,
    snapshots: &'a Snapshots,
    setting: &'a Setting<'a>,
    /// The checks that can run on other files.
    contract: Vec<Check>,
    copy: Option<ConfinedCopy>,
}

impl Remeasurer<'_> {
    fn measure_all(&mut self, measured: &str) -> Result<Vec<Event>> {
        let run = self.run;
        let record = &self.run.record;
        let first = record.passes_here().next().context("it has no baseline")?;
        let base = record.base_tree().context("it has no base")?;
        let mut readings = Baseline::of(run)?.readings;
        let mut events = Vec::new();

        let mut baseline = first.clone();
        if !trees::are_alike(run, measured, base)? {
            let mut checks = self.measure_base(base, measured, &readings)?;
            readings.extend(check::readings(&checks));
            for result in &mut checks {
                check::ratchet(&self.contract, result, &readings);
            }
            baseline = self.with_results(first, checks);
            // A request that a red test stood for needs a test of its own once others have fixed that.
            let has_request = record.arming.request().is_some();
            let can_show = examine::can_show(run, self.definition)?;
            if !record.owes(&Owed::Test)
                && record.place().number == 0
                && case::owes_test(self.definition, has_request, &baseline, can_show)
            {
                let owed = Obligation { owed: Owed::Test, state: Fulfilment::Due };
                events.push(Event::Obligation(owed));
            }
        }
        let best = match progress::best(record.passes_here())
            .filter(|(best, _)| !std::ptr::eq(*best, first))
        {
            Some((best, _)) => Some(Box::new(self.measure_best(best, &readings)?)),
            None => None,
        };
        Baseline { readings }.write(run)?;
        events.push(Event::Remeasured { baseline: Box::new(baseline), best });
        Ok(events)
    }

    /// A test that fails only because it runs in a copy must not count as red at the base, since a
    /// ratchet would then let the agent break it. So worse results need a control on the old base.
    fn measure_base(
        &mut self,
        base: &str,
        old: &str,
        known: &Readings,
    ) -> Result<Vec<CheckResult>> {
        let is_worse = |result: &CheckResult| {
            known.get(&result.name).is_some_and(|before| is_worse(&result.reading, before))
        };
        let checks = self.run_on(base, None)?;
        if checks.iter().any(is_worse) {
            let is_faithful = !self.run_on(old, None)?.iter().any(is_worse);
            ensure!(
                is_faithful,
                "in a copy, the checks do not repeat their results on the old base"
            );
        }
        Ok(checks)
    }

    fn measure_best(&mut self, best: &Pass, readings: &Readings) -> Result<Pass> {
        let tree = best.tree_after().context("the best pass has no snapshot")?;
        let updated = others::brought_up_to_date(self.run, best, tree)?;
        let checks = self.run_on(&updated.tree, Some(readings))?;
        let mut pass = self.with_results(best, checks);
        // These files now hold later work of the agent's, which no trial has seen.
        if !updated.overlaps.is_empty() {
            let detail = Detail::Entangled { paths: updated.overlaps };
            let finding = Finding::new(detail, &updated.tree);
            pass.findings.push(finding.for_review("someone else changed the same lines"));
        }
        Ok(pass)
    }

    /// The pass as it would have been with these results. A check that did not run keeps its own.
    fn with_results(&self, old: &Pass, mut checks: Vec<CheckResult>) -> Pass {
        let is_local =
            |result: &&CheckResult| self.contract.iter().any(|own| own.name == result.name);
        checks.extend(old.checks.iter().filter(|result| !is_local(result)).cloned());
        let place_of =
            |result: &CheckResult| old.checks.iter().position(|own| own.name == result.name);
        checks.sort_by_key(|result| place_of(result).unwrap_or(usize::MAX));
        let mut pass = old.clone();
        pass.set_checks(checks);
        let is_green = pass.outcome == Outcome::Pass;
        if let Some(aim) = self.definition.aim() {
            improve::rank(aim, &mut pass, is_green);
        }
        pass.abridged()
    }

    fn run_on(&mut self, tree: &str, baseline: Option<&Readings>) -> Result<Vec<CheckResult>> {
        let step = self.setting.start_trial("catch-up");
        let mix = self.mix_for(tree)?;
        let copy = match &mut self.copy {
            Some(copy) => copy,
            none => {
                none.insert(ConfinedCopy::new(self.definition, self.setting)?.context(Cancelled)?)
            }
        };
        copy.lay(&mix, Contents::of(&mix))?;
        let checked = copy.run(&self.contract, self.setting, baseline, None)?.context(Cancelled)?;
        sys::progress::finish(step);
        let mut results = Vec::new();
        for (check::Checked { result, output }, number) in checked.into_iter().zip(1..) {
            let log = format!("tree-{tree:.12}-{number}.log");
            fs_err::write(self.run.folder.join(&log), output)?;
            results.push(CheckResult { log, ..result });
        }
        Ok(results)
    }

    /// What turns the present files into those of `tree`. The check's own outputs stay.
    fn mix_for(&self, tree: &str) -> Result<Mix> {
        let snapshots = self.snapshots;
        let root = &self.run.record.arming.root;
        let now = inspect::entries_of(snapshots, root, &snapshots.take()?)?;
        let wanted = inspect::entries_of(snapshots, root, tree)?;
        let outputs = inspect::outputs(&Written::of(self.run), snapshots, root);
        let can_lay = |path: &String, origin: Origin| {
            matches!(origin, Origin::Project | Origin::Ignored) && !outputs.contains(path)
        };
        let mut mix = Mix::new();
        for (path, entry) in &now {
            if !wanted.contains_key(path) && can_lay(path, entry.origin) {
                mix.insert(path.clone(), None);
            }
        }
        let differing: Vec<_> = (wanted.iter())
            .filter(|(path, entry)| now.get(*path) != Some(entry) && can_lay(path, entry.origin))
            .collect();
        let objects: Vec<_> = differing.iter().map(|(_, entry)| entry.object.clone()).collect();
        for ((path, entry), bytes) in differing.into_iter().zip(snapshots.contents(&objects)?) {
            // A file that was too large to keep stays as it is.
            if let Some(bytes) = bytes {
                mix.insert(path.clone(), Some(Blob { mode: entry.mode, bytes }));
            }
        }
        Ok(mix)
    }
}

fn is_worse(now: &Reading, before: &Reading) -> bool {
    let has_new_failure = now.failing.iter().any(|name| !before.failing.contains(name));
    let has_turned_red = before.outcome == Outcome::Pass && now.outcome != Outcome::Pass;
    has_new_failure || has_turned_red || now.passed < before.passed || now.failed > before.failed
}
