//! Finding the changed code that no test runs, and the new tests that never ran.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::bench::Bench;
use super::course::Course;
use super::mutants;
use super::runs::{Cancelled, Files, Ran};
use crate::change::Probes;
use crate::model::inference::lab::Extent;
use crate::model::inference::written;
use crate::model::protection::Protection;
use crate::model::setback::Setback;
use crate::model::trials::Trials;

/// Fills in `trials.protection`. These facts only advise, so a run that cannot be made leaves its
/// files unmeasured, and the only error is that of a cancellation.
pub fn measure(bench: &mut Bench, trials: &mut Trials) -> Result<()> {
    let mut seen = ProbedRuns::default();
    unless_cancelled(run_probes(bench, &mut seen))?;
    trials.protection = of_runs(bench.probes(), &seen);

    let now = bench.subject.now;
    let present = seen.narrow.as_ref().map_or(now, |ran| &ran.checks);
    trials.passed_new = written::passed(&trials.edits, present);
    trials.protection.unrun_tests = written::never_run(trials, present);

    let probed: Vec<_> = seen.probed().cloned().collect();
    unless_cancelled(mutants::try_some(bench, &probed, &mut trials.protection))
}

fn unless_cancelled(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.is::<Cancelled>() => Err(error),
        _ => Ok(()),
    }
}

/// The runs of the present tree that say what the tests reach.
#[derive(Default)]
pub struct ProbedRuns {
    pub narrow: Option<Rc<Ran>>,
    /// It is made only if the chosen tests leave some probe unfired.
    pub whole: Option<Rc<Ran>>,
    /// Every test has had its turn in the whole run, so what has not fired is run by no test.
    pub is_complete: bool,
}

impl ProbedRuns {
    pub fn probed(&self) -> impl Iterator<Item = &Rc<Ran>> {
        self.narrow.iter().chain(&self.whole).filter(|ran| matches!(ran.files, Files::Probed(_)))
    }

    pub fn fired(&self) -> BTreeSet<usize> {
        self.probed().flat_map(|ran| &ran.hits).map(|hit| hit.probe).collect()
    }

    /// Those of the probes that were in the runs.
    fn built(&self, probes: &Probes) -> Probes {
        match self.probed().next().map(|ran| &ran.files) {
            Some(Files::Probed(instruments)) => probes.without(&instruments.left_out),
            _ => probes.without(&probes.loads),
        }
    }
}

pub fn run_probes(bench: &mut Bench, seen: &mut ProbedRuns) -> Result<()> {
    seen.narrow = bench.narrow_present()?;
    let Some(instruments) = bench.instruments.clone() else { return Ok(()) };
    let whole = match seen.probed().next() {
        None => bench.present(Extent::Whole)?,
        Some(_) if !leaves_doubt(bench.probes(), seen) => return Ok(()),
        Some(narrow) => {
            // A trial on the whole suite may have had this run as its control already.
            let files = Files::Probed(instruments);
            let usual = Course { selection: None, ..narrow.course.clone() };
            let known = bench.runs.known(&files, &usual).next();
            match known {
                Some(ran) => ran,
                None => bench.runs.recall("probes", &files, &narrow.course.widened(), 0)?,
            }
        }
    };
    // A test that fails only in a copy has had its turn, though it may have stopped short.
    let setback = Setback::of_tests(&whole.checks, bench.subject.now);
    seen.is_complete = matches!(whole.files, Files::Probed(_))
        && setback.is_none_or(|worse| worse.names_tests() && !worse.is_partial);
    seen.whole = Some(whole);
    Ok(())
}

/// Whether some other test may run changed code that these runs have not.
fn leaves_doubt(probes: &Probes, seen: &ProbedRuns) -> bool {
    let (probes, fired) = (seen.built(probes), seen.fired());
    !probes.unrun(&fired).is_empty()
        || probes.unmeasured(&fired).iter().any(|path| probes.has_file(path))
}

pub fn of_runs(probes: &Probes, seen: &ProbedRuns) -> Protection {
    let (probes, fired) = (seen.built(probes), seen.fired());
    let (mut unrun, mut unmeasured) = (probes.unrun(&fired), probes.unmeasured(&fired));
    if !seen.is_complete {
        unmeasured.extend(unrun.drain(..).map(|spot| spot.path));
        unmeasured.sort();
        unmeasured.dedup();
    }
    let has_functions = !probes.unrun(&BTreeSet::new()).is_empty();
    let uncalled = probes.uncalled;
    Protection {
        is_probed: true,
        has_functions,
        unrun,
        unmeasured,
        uncalled,
        ..Protection::default()
    }
}
