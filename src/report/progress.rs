//! How a run went from pass to pass, in the user's own units.
//!
//! A score adds unlike things up for the judge. Here nothing is added: two checks may well run the
//! same tests.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::definition::BUILT_IN_NUMBERS;
use crate::model::evidence::{Outcome, Reading};
use crate::model::journal::Record;
use crate::model::pass::{CheckResult, Pass};

#[derive(Serialize)]
pub struct Series {
    /// What is counted: "Tests passing", or a metric's name.
    unit: String,
    /// The check that it comes from, where there are several.
    check: Option<String>,
    /// Its axis starts at zero.
    is_count: bool,
    /// One for each pass.
    values: Vec<Option<f64>>,
}

/// All that can be counted. The agent can read this too, so a live run's hidden checks are left out.
pub fn of(record: &Record) -> Vec<Series> {
    let passes: Vec<_> = record.passes().collect();
    let count = |unit: &str, value: &dyn Fn(&Pass) -> Option<usize>| Series {
        unit: unit.into(),
        check: None,
        is_count: true,
        values: passes.iter().map(|pass| value(pass).map(|count| count as f64)).collect(),
    };
    let mut all = vec![count("Items done", &|pass| Some(pass.items.as_ref()?.done))];
    let results = passes.iter().flat_map(|pass| &pass.checks);
    let shown = results.filter(|check| !(check.hidden && record.state.is_live()));
    let names: BTreeSet<_> = shown.map(|check| &check.name).collect();
    for &name in &names {
        let results: Vec<_> = passes.iter().map(|pass| pass.check(name)).collect();
        for series in of_check(&results) {
            if !all.iter().any(|known| known.unit == series.unit && known.values == series.values) {
                all.push(Series { check: (names.len() > 1).then(|| name.clone()), ..series });
            }
        }
    }
    all.retain(|series| series.values.iter().any(Option::is_some));
    if all.is_empty() && !names.is_empty() {
        let is_green = |check: &&CheckResult| check.reading.outcome == Outcome::Pass;
        all.push(count("Checks passing", &|pass| {
            Some(pass.checks.iter().filter(is_green).count())
        }));
    }
    all
}

/// A check's metrics, or else what its tools count.
fn of_check(results: &[Option<&CheckResult>]) -> Vec<Series> {
    let series = |unit: &str, is_count, value: &dyn Fn(&CheckResult) -> Option<f64>| {
        let values = results.iter().map(|result| result.and_then(value)).collect();
        Series { unit: unit.into(), check: None, is_count, values }
    };
    let names = results.iter().flatten().flat_map(|check| check.numbers.keys());
    let metrics: BTreeSet<_> =
        names.filter(|name| !BUILT_IN_NUMBERS.contains(&name.as_str())).collect();
    if !metrics.is_empty() {
        let metric = |name: &String| series(name, false, &|check| check.numbers.get(name).copied());
        return metrics.into_iter().map(metric).collect();
    }
    let count = |unit, value: fn(&Reading) -> Option<u64>| {
        let counted =
            |check: &CheckResult| if check.is_countable() { value(&check.reading) } else { None };
        series(unit, true, &|check| counted(check).map(|count| count as f64))
    };
    let readings = || results.iter().flatten().map(|check| &check.reading);
    if !readings().any(|reading| reading.runs_tests) {
        return vec![count("Findings left", |reading| reading.failed)];
    }
    let tests = match readings().any(|reading| reading.passed.is_some()) {
        true => count("Tests passing", |reading| reading.passed),
        false => count("Tests failing", |reading| reading.failed),
    };
    vec![tests, count("Findings left", |reading| reading.findings)]
}
