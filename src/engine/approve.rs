//! A person's approval. It lifts findings; the verdict is still the judge's.

use anyhow::{Context, Result, bail, ensure};

use super::assess::{self, Occasion};
use super::refusal::Refusal;
use super::{lifecycle, reporter};
use crate::model::finding::Finding;
use crate::model::journal::{Event, State};
use crate::model::judge;
use crate::store::runs::Run;

/// Accepts the last pass's findings, and judges the tree again without spending a pass.
pub fn approve(run: &mut Run) -> Result<()> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    let ids = run.record.last_findings().map(|finding| &finding.id);
    // What reading found at the ending stands for the edits that the trials have yet to see.
    let left = run.record.unsettled_edits().into_iter();
    let edits = left.flat_map(|left| {
        left.findings.iter().filter_map(|finding| left.by_file.get(&finding.path))
    });
    let findings: Vec<_> = ids.chain(edits.flatten()).cloned().collect();
    ensure!(!findings.is_empty(), Refusal::NothingToApprove(run.id().to_owned()));
    let definition = run.frozen()?.definition;
    run.append(Event::Approved { findings })?;

    let mut pass = assess::pass(run, &definition, Occasion::Approval, &|| false)?
        .context(Refusal::Interrupted)?;
    pass.number = run.record.iteration();
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    let history = run.record.history();
    let judged = match definition.aim() {
        Some(aim) => {
            if pass.objection().is_none() {
                pass.attempt = run.record.standing_pass().and_then(|best| best.attempt.clone());
            }
            pass.attempt.is_some().then(|| judge::at_limit(aim, &[&history, &[&pass][..]].concat()))
        }
        None => judge::judge(&definition, &history, &pass, false),
    };
    let Some(passed) = judged.filter(|ending| ending.state() == State::Passed) else {
        // A new finding is recorded, so that the person can look at it and approve again.
        if pass.findings.iter().any(Finding::is_blocking) {
            run.append(Event::Pass(Box::new(pass.clone())))?;
        }
        bail!(Refusal::NotApproved(Box::new(pass)));
    };
    let reporter = reporter::get()?;
    let reason = reporter.approved(&reporter.reason(passed, &definition, &run.record, &pass));
    run.update(|_| {
        vec![Event::Pass(Box::new(pass)), Event::Ended { state: passed.state(), reason }]
    })?;
    lifecycle::finish(run)
}
