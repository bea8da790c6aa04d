//! The Sync log of a list: a line for each pass and for each review.

use std::path::Path;

use anyhow::Result;
use jiff::ZonedDateTime;

use super::list::{self, edit};
use crate::engine::trees;
use crate::model::definition::Definition;
use crate::model::item::Item;
use crate::model::tally::ReviewKind;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::tasks::loop_md::{LogMoment, LoopMd};

/// Writes the pass that was just recorded into the Sync log. If that fails, the run is only warned.
pub fn log(run: &mut Run, definition: &Definition) -> Result<()> {
    let Some(path) = list::path(&run.record.home.root, definition) else { return Ok(()) };
    let Some(pass) = run.record.last_pass() else { return Ok(()) };
    let tally = pass.items.as_ref().map(ToString::to_string).unwrap_or_default();
    let state = match run.record.state {
        _ if pass.number == 0 => "; armed".into(),
        state if state.is_live() => String::new(),
        state => format!("; ended {state}"),
    };
    let detail = format!("check {}; {tally}{state}", pass.outcome);
    let logged = edit(&path, None, |list, _| {
        let tree = pass.tree.clone().map(|tree| steady_name(run, list, tree));
        list.log_cycle(&moment(tree.as_deref()), pass.number == 0, &detail)?;
        Ok(list.warnings())
    });
    let warnings = logged.unwrap_or_else(|error| vec![Warning::NoSyncLog(error).to_string()]);
    warnings.into_iter().try_for_each(|warning| run.warn(warning))
}

/// Logs a review, and opens an item for each finding that has none.
pub fn reviewed(
    path: &Path,
    run: Option<&mut Run>,
    review: ReviewKind,
    findings: &[Item],
) -> Result<Vec<Item>> {
    edit(path, run, |list, run| {
        let tree = match run {
            Some(run) => trees::now(run)?.map(|tree| steady_name(run, list, tree)),
            None => None,
        };
        list.log_review(&moment(tree.as_deref()), review, findings.len())?;
        list.add_new(findings)
    })
}

/// The log's last name for a tree, as long as only the check's own files have changed since.
/// Otherwise every report that the check writes would make a review due again.
pub fn steady_name(run: &Run, list: &LoopMd, tree: String) -> String {
    match list.last_tree() {
        Some(last) if trees::edits(run, last, &tree).is_ok_and(|edits| edits.is_empty()) => {
            last.to_owned()
        }
        _ => tree,
    }
}

pub fn moment(tree: Option<&str>) -> LogMoment<'_> {
    LogMoment { now: ZonedDateTime::now().datetime(), tree }
}
