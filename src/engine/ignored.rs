//! Tests that were mended in files which git ignores, such as a `dist` that the check does not build.
//! A commit of the work would still be red.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::{contract, trees};
use crate::change::Diff;
use crate::check::Readings;
use crate::model::evidence::Outcome;
use crate::model::pass::CheckResult;
use crate::model::snapshots::{Entry, Origin, Snapshots};
use crate::store::runs::Run;
use crate::tree::listing;

/// Whether tests have turned green although the product is as it was, and an ignored file was
/// edited meanwhile. If none was, a flaky test or a newly installed package explains it.
pub fn have_mended(
    run: &Run,
    diff: &Diff,
    baseline: &Readings,
    now: &[CheckResult],
    tree: Option<&str>,
) -> Result<bool> {
    let Some((snapshots, tree)) = run.record.arming.snapshots.as_ref().zip(tree) else {
        return Ok(false);
    };
    let has_turned_green = |check: &CheckResult| {
        baseline.get(&check.name).is_some_and(|then| {
            let is_mended = |test: &String| !check.reading.failing.contains(test);
            (then.outcome == Outcome::Fail && check.exit == Some(0))
                || then.failing.iter().any(is_mended)
        })
    };
    // An edit to the tests or the harness may explain it too, and the trials judge that.
    let edits_old_tests = diff.edits().iter().any(|edit| edit.before.is_some());
    if !diff.runs_tests()
        || edits_old_tests
        || !now.iter().any(has_turned_green)
        || diff.changes_product()
    {
        return Ok(false);
    }
    // The one file is written after the baseline's check, and the other before each later check.
    // So their times, which are on the clock of the file system, leave out what a check has built.
    let written = |file: &Path| fs_err::metadata(file)?.modified();
    let from = written(&run.of_place(contract::BASELINE_FILE))? + Duration::from_nanos(1);
    let until = written(&trees::patch_file(run))?;
    let changed = changed_during(snapshots, tree, from..=until)?;
    Ok(changed.iter().any(|path| !path.split('/').any(|name| name.starts_with('.'))))
}

/// The ignored files that were last changed at one of these times, by their paths from the top.
/// `tree` is a snapshot of the present files.
pub fn changed_during(
    snapshots: &Snapshots,
    tree: &str,
    times: RangeInclusive<SystemTime>,
) -> Result<Vec<String>> {
    let entries = snapshots.entries_with_watched(tree)?;
    let is_own = |entry: &Entry| entry.origin != Origin::Ignored;
    let left_out = snapshots.left_out()?;
    let is_listed = |path: &str| {
        entries.get(path).is_some_and(is_own)
            || left_out.iter().any(|own| Path::new(path).starts_with(own))
    };
    Ok(listing::changed_ignored(&snapshots.top, is_listed, times).collect())
}
