//! Where a list stands at a pass.

use std::path::Path;

use anyhow::Result;

use super::sync_log::{moment, steady_name};
use super::{discover, done, list};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::model::tally::{ItemStep, Tally};
use crate::store::runs::Run;
use crate::tasks::loop_md::Section::{Blocked, Open};

/// Brings the list up to date with a pass, and the pass with the list.
///
/// A list that cannot be read or filled holds up the run, and says why: it may hide work.
pub fn tally(run: &mut Run, definition: &Definition, pass: &mut Pass) {
    let Some(path) = list::path(&run.record.home.root, definition) else { return };
    let tally = count(run, definition, pass, &path)
        .unwrap_or_else(|error| Tally { fault: Some(format!("{error:#}")), ..Tally::default() });
    let done = run.record.items(ItemStep::Done).count();
    let is_countable = pass.checks.iter().all(|check| !check.reading.build_error);
    if done > 0 && (pass.score.is_some() || is_countable) {
        pass.score.get_or_insert_default().points += done as f64;
    }
    pass.items = Some(Tally { done, ..tally });
}

/// Judges the items that the agent has claimed, adds those that discovery finds, and counts.
fn count(run: &mut Run, definition: &Definition, pass: &Pass, path: &Path) -> Result<Tally> {
    let claims = done::judge_claims(run, definition, pass, path)?;
    let found = discover::find(&run.record.arming.root, definition, &pass.checks);
    let mut tally = list::edit(path, Some(run), |list, run| {
        let Some(run) = run.as_deref() else { return Ok(claims) };
        if let Ok(found) = &found {
            let mut new = found.new_in(list);
            new.retain(|item| run.record.items(ItemStep::Dropped).all(|gone| gone.id != item.id));
            list.add(&new)?;
        }

        let open = list.items(Open);
        let blocked = list.items(Blocked);
        let is_finishing = pass.outcome == Outcome::Pass && open.is_empty() && blocked.is_empty();
        // This pass has no line in the log yet. It counts as a cycle unless it is the baseline.
        let is_cycle = run.record.baseline().is_some();
        let cycle = list.cycle().saturating_add(is_cycle.into());
        let tree = pass.tree.clone().map(|tree| steady_name(run, list, tree));
        Ok(Tally {
            open: open.len(),
            next: open.first().copied().cloned(),
            blocked: blocked.into_iter().take(50).cloned().collect(),
            due: list.due_reviews(&moment(tree.as_deref()), cycle, is_finishing)?,
            fault: found.as_ref().err().map(|error| format!("{error:#}")),
            ..claims
        })
    })?;
    tally.next = tally.next.map(|next| done::as_first_seen(run, next));
    Ok(tally)
}
