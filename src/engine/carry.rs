//! Findings outlive a failed run. Otherwise arming again would take the weakened check as its
//! baseline, and pass on it.

use std::path::PathBuf;

use anyhow::Result;

use super::contract::Baseline;
use super::inspect;
use crate::model::definition::Definition;
use crate::model::finding::Finding;
use crate::model::journal::Event;
use crate::model::pass::CheckResult;
use crate::report::warning::Warning;
use crate::store::{self, runs::Run};
use crate::sys::files;

/// Records how a run that has ended left the check. Its passes were scanned only if green.
pub fn leave(run: &mut Run) -> Result<()> {
    let definition = run.frozen()?.definition;
    let note = note(run, &definition)?;
    if !run.record.state.has_failed() {
        return Ok(files::if_present(fs_err::remove_file(note)).map(drop)?);
    }
    let mut findings = inspect::weakenings(run, &definition)?;
    findings.retain(|new| run.record.open_findings().all(|known| known.id != new.id));
    if !findings.is_empty() {
        run.append(Event::Left { findings })?;
    }
    match run.record.open_findings().next() {
        Some(_) => files::write_atomic(&note, run.id()),
        None => Ok(()),
    }
}

/// Takes over the baseline of the run that left these checks weakened, if they still are.
/// A change that a person made after its ending has another id, and does not count.
pub fn inherit(run: &mut Run, definition: &Definition, now: &[CheckResult]) -> Result<()> {
    let Some(id) = files::if_present(fs_err::read_to_string(note(run, definition)?))? else {
        return Ok(());
    };
    let last = Run::open(&id)?;
    let stands = |finding: &Finding| last.record.open_findings().any(|left| left.id == finding.id);
    let (left, since): (Vec<_>, Vec<_>) =
        inspect::findings(&last, definition, now)?.into_iter().partition(stands);
    let Some(finding) = left.first() else { return Ok(()) };
    inspect::copy_baseline(&last, run)?;
    Baseline::of(&last)?.write(run)?;
    let findings =
        since.into_iter().map(|finding| finding.id).chain(last.record.accepted().cloned());
    run.append(Event::Excused { findings: findings.collect() })?;
    run.warn(Warning::Inherited { run: &id, finding })
}

/// The file that names such a run, for these commands in this folder.
fn note(run: &Run, definition: &Definition) -> Result<PathBuf> {
    let commands: Vec<_> = definition.contract().into_iter().map(|check| check.command).collect();
    let key = serde_json::to_string(&(run.record.arming.root.to_string_lossy(), commands))?;
    Ok(store::home()?.join("weakened").join(&files::sha256(key)[..16]))
}
