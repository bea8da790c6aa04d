//! Switching mutants on, one at a time, to find the changed lines that no test needs.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::bench::Bench;
use super::course::Course;
use super::runs::{Files, ProbeOptions, Ran, SLOWDOWN};
use crate::change::Probes;
use crate::model::inference::lab::table_of;
use crate::model::pass::CheckResult;
use crate::model::protection::{Protection, Survivor};
use crate::model::setback::Setback;
use crate::model::table::TestOutcome;

/// A mutant can make a loop endless. This is added to the time that its tests may take.
const TIME_BEFORE_A_HANG: Duration = Duration::from_secs(1);

#[derive(PartialEq)]
enum MutantFate {
    Noticed,
    Survived,
    /// The time was up.
    NotTried,
}

struct Mutator<'a, 'b> {
    bench: &'b mut Bench<'a>,
    instruments: ProbeOptions,
    ends: Instant,
}

/// `probed` are the runs of the present tree with probes, the narrowest first.
pub fn try_some(bench: &mut Bench, probed: &[Rc<Ran>], protection: &mut Protection) -> Result<()> {
    let Some(first) = probed.first() else { return Ok(()) };
    let candidates = candidates(bench.probes(), probed);
    protection.mutants_possible = candidates.len();
    let Files::Probed(instruments) = first.files.clone() else { return Ok(()) };
    // In a new copy for each run, every mutant would need a build of its own.
    if candidates.is_empty() || !instruments.has_mutants || bench.runs.needs_new_copies {
        return Ok(());
    }
    let (most, time) = (bench.subject.definition.mutants, bench.subject.time_for_advice());
    let mut mutator = Mutator { bench, instruments, ends: Instant::now() + time };

    let (mut fates, mut suspects) = (Vec::new(), Vec::new());
    for (id, present) in candidates.into_iter().take(most) {
        let course = reaching(present, mutator.bench.probes().mutants[id].spot);
        match mutator.try_one(id, &course, present)? {
            MutantFate::NotTried => break,
            MutantFate::Survived if !course.is_whole() => suspects.push(id),
            fate => fates.push((id, fate)),
        }
    }
    if !suspects.is_empty() {
        mutator.ends = Instant::now() + time;
        fates.extend(mutator.confirm(&suspects, &first.course.widened())?);
    }

    fates.sort_by_key(|(id, _)| *id);
    for (id, fate) in fates.into_iter().filter(|(_, fate)| *fate != MutantFate::NotTried) {
        protection.mutants_tried += 1;
        if fate == MutantFate::Survived {
            let mutant = &bench.probes().mutants[id];
            let (path, line) = (mutant.path.clone(), mutant.line);
            protection.survivors.push(Survivor { path, line, mutant: mutant.what.clone() });
        }
    }
    // This is the closing run. It keeps the probes, so that nothing has to be built again.
    bench.runs.run("probes", &first.files, &first.course, Duration::MAX).map(drop)
}

/// The mutants that some test reaches, each with the narrowest run in which one did. The probes
/// take turns, so that one long function does not use up the time.
fn candidates<'r>(probes: &Probes, probed: &'r [Rc<Ran>]) -> Vec<(usize, &'r Ran)> {
    let fired: Vec<HashSet<_>> =
        probed.iter().map(|ran| ran.hits.iter().map(|hit| hit.probe).collect()).collect();
    let mut turns: HashMap<usize, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (id, mutant) in probes.mutants.iter().enumerate() {
        if let Some(run) = fired.iter().position(|fired| fired.contains(&mutant.spot)) {
            let turn = turns.entry(mutant.spot).or_default();
            ranked.push((run, *turn, id));
            *turn += 1;
        }
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(run, _, id)| (id, &*probed[run])).collect()
}

/// The course of that run, without the tests that are known not to reach the probe.
fn reaching(present: &Ran, probe: usize) -> Course {
    let table = table_of(&present.checks);
    let mut tests = HashSet::new();
    for hit in present.hits.iter().filter(|hit| hit.probe == probe) {
        match &hit.test {
            Some(test) if table.outcome(test) == TestOutcome::Passed => tests.insert(test.as_str()),
            _ => return present.course.clone(),
        };
    }
    let mut others = passed(&present.checks);
    // To leave out a Go test, or a suite of Node's, is to leave out its subtests too.
    others.retain(|other| {
        !tests.iter().any(|test| test.starts_with(other) || other.starts_with(test))
    });
    present.course.without(&others).unwrap_or_else(|| present.course.clone())
}

fn passed(checks: &[CheckResult]) -> Vec<String> {
    table_of(checks).with(TestOutcome::Passed).map(str::to_owned).collect()
}

impl Mutator<'_, '_> {
    /// `present` is a run with no mutant, of these tests or of more.
    fn try_one(&mut self, id: usize, course: &Course, present: &Ran) -> Result<MutantFate> {
        let left = self.ends.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Ok(MutantFate::NotTried);
        }
        let patience = present.time() * SLOWDOWN + TIME_BEFORE_A_HANG;
        let ran = self.run(&[id], course, patience.min(left))?;
        Ok(if ran.has_timed_out() && left < patience {
            MutantFate::NotTried
        } else if Setback::of_tests(&ran.checks, &present.checks).is_some() {
            MutantFate::Noticed
        } else {
            MutantFate::Survived
        })
    }

    /// Runs the whole suite once, with all the `suspects` switched on. If tests fail there, each
    /// suspect is tried by itself against just those.
    fn confirm(&mut self, suspects: &[usize], whole: &Course) -> Result<Vec<(usize, MutantFate)>> {
        let subject = self.bench.subject;
        let patience = subject.pace * SLOWDOWN + TIME_BEFORE_A_HANG * 3;
        let together = self.run(suspects, whole, patience)?;
        if Setback::of_tests(&together.checks, subject.now).is_none() {
            return Ok(suspects.iter().map(|id| (*id, MutantFate::Survived)).collect());
        }
        let rest = whole.without(&passed(&together.checks)).unwrap_or_else(|| whole.clone());
        // Some of them may fail in the copy with no mutant at all.
        let present = self.run(&[], &rest, patience)?;
        let mut fates = Vec::new();
        for &id in suspects {
            fates.push((id, self.try_one(id, &rest, &present)?));
        }
        Ok(fates)
    }

    fn run(&mut self, mutants: &[usize], course: &Course, deadline: Duration) -> Result<Ran> {
        let instruments =
            ProbeOptions { switched_on: mutants.to_vec(), ..self.instruments.clone() };
        self.bench.runs.run("mutant", &Files::Probed(instruments), course, deadline)
    }
}
