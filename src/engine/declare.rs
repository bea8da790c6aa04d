//! The agent's stated reason for a change that a person must look at.

use anyhow::{Result, ensure};

use super::contract::Baseline;
use super::inspect::GuardedBase;
use super::refusal::Refusal;
use super::trees;
use crate::model::edit::Edit;
use crate::model::journal::{Declaration, Event};
use crate::store::runs::Run;
use crate::syntax::text;

/// Records the reason for what has been edited so far, and gives the edits to old tests and to the
/// harness. It runs nothing, so that it can be allowed without asking.
pub fn declare(run: &mut Run, reason: &str) -> Result<Vec<Edit>> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    let tree = trees::now(run)?;
    let definition = run.frozen()?.definition;
    let baseline = Baseline::of(run)?.readings;
    let last = run.record.last_pass().map(|pass| &pass.checks[..]).unwrap_or_default();
    let guarded = GuardedBase::of(run, &definition, &baseline, last)?;
    let edits =
        guarded.map(|guarded| guarded.diff(tree.as_deref()).map(|diff| diff.edits().to_vec()));
    let mut edits = edits.transpose()?.unwrap_or_default();
    edits.retain(|edit| !edit.is_new_test());
    let findings = run.record.last_findings().map(|finding| finding.id.clone());
    let covers = edits.iter().map(Edit::subject).chain(findings).chain(tree).collect();
    let reason = text::clip(reason.trim(), 2000).into_owned();
    let declared = Event::Declared(Declaration { reason, covers: Some(covers) });
    let is_live =
        run.update(|record| if record.state.is_live() { vec![declared] } else { Vec::new() })?;
    ensure!(is_live, Refusal::Over(run.id().to_owned()));
    Ok(edits)
}
