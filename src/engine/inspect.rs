//! Putting the guard to work on a run: its base, and what differs from it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::trees;
use crate::change::{self, Base, Diff, Watch};
use crate::check::Readings;
use crate::model::definition::Definition;
use crate::model::evidence::Reading;
use crate::model::pass::CheckResult;
use crate::store::runs::Run;

const CHECKER: &str = ".claude/agents/loop-checker.md";

/// What a run's change is measured from.
pub struct Sight<'a> {
    run: &'a Run,
    watch: Watch<'a>,
    base: Base,
}

impl<'a> Sight<'a> {
    /// `None` for a run that is not guarded.
    pub fn of(
        run: &'a Run,
        definition: &'a Definition,
        baseline: &'a Readings,
        now: &'a [CheckResult],
    ) -> Result<Option<Self>> {
        if !definition.hardened && !folder(run).exists() {
            return Ok(None);
        }
        let readings = baseline.values().chain(now.iter().map(|check| &check.reading));
        let watch = watch(&run.record.arming.root, definition, readings);
        Ok(Some(Self { run, watch, base: Base::stored(&folder(run))? }))
    }

    /// The change to what the guard watches, which is quick to find.
    pub fn diff(&self) -> Result<Diff<'_>> {
        Diff::of(&self.watch, &self.base, &[], |_| None)
    }

    /// The change to every file, up to this tree.
    pub fn whole_diff(&self, tree: &str) -> Result<Diff<'_>> {
        // A file that was too large to keep stays as it is, and is not taken for a new one.
        let old = trees::in_base(self.run, &trees::since_base(self.run, tree)?)?;
        let paths: Vec<_> = old.keys().cloned().collect();
        Diff::of(&self.watch, &self.base, &paths, |path| old.get(path).cloned().flatten())
    }
}

pub fn take_baseline(
    run: &Run,
    definition: &Definition,
    baseline: &Readings,
    checks_started: SystemTime,
) -> Result<()> {
    let watch = watch(&run.record.arming.root, definition, baseline.values());
    change::take_baseline(&watch, &folder(run), checks_started)
}

/// Makes a run's base hold these files as that of an earlier run does.
pub fn inherit(from: &Run, to: &Run, paths: &[String]) -> Result<()> {
    change::inherit(&folder(from), &folder(to), paths)
}

pub fn watch<'a>(
    root: &'a Path,
    definition: &'a Definition,
    readings: impl Iterator<Item = &'a Reading>,
) -> Watch<'a> {
    let (contract, readings) = (definition.contract(), readings.collect::<Vec<_>>());
    let checker = definition.checker.then(|| CHECKER.to_owned());
    let tests = readings.iter().flat_map(|reading| reading.passing.iter().chain(&reading.failing));
    Watch {
        root,
        commands: contract.iter().map(|check| check.command.clone()).collect(),
        tools: readings.iter().flat_map(|reading| reading.tools.clone()).collect(),
        runs_tests: readings.iter().any(|reading| reading.runs_tests),
        reported: tests.map(String::as_str).collect(),
        reports: contract.iter().filter_map(|check| check.report.clone()).collect(),
        tests: &definition.tests,
        protect: definition.protect.iter().cloned().chain(checker).collect(),
        allow: &definition.allow,
    }
}

fn folder(run: &Run) -> PathBuf {
    run.of_place("guard")
}
