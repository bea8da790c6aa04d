//! A person's approval. It lifts findings; the verdict is still the judge's.

use anyhow::{Context, Result, bail, ensure};

use super::{lifecycle, observe, review};
use crate::model::journal::{Event, State};
use crate::model::judge;
use crate::report::refusal::INTERRUPTED;
use crate::report::{ending, reviewer};
use crate::store::runs::Run;

/// Accepts the last pass's findings, and judges the tree again without spending a pass.
pub fn approve(run: &mut Run) -> Result<()> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    let ids = run.record.last_findings().map(|finding| &finding.id);
    // What reading found at the ending stands for the edits that the trials have yet to see.
    let left = run.record.legacy().into_iter();
    let edits =
        left.flat_map(|left| left.findings.iter().filter_map(|it| left.marks.get(&it.path)));
    let findings: Vec<_> = ids.chain(edits.flatten()).cloned().collect();
    ensure!(!findings.is_empty(), "run {} has nothing that awaits approval", run.id());
    let definition = run.frozen()?.definition;
    run.append(Event::Approved { findings })?;

    let mut pass = observe::pass(run, &definition, &|| false)?.context(INTERRUPTED)?;
    pass.number = run.record.iteration();
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    if review::is_needed(&definition, &pass) {
        pass.objection =
            reviewer::objection(review::verdict_on(run, pass.tree.as_deref())?.as_ref());
    }
    let history = run.record.history();
    let judged = match definition.aim() {
        Some(aim) => {
            let best = run.record.standing_pass().filter(|_| pass.objection.is_none());
            pass.attempt = best.and_then(|best| best.attempt.clone());
            pass.attempt.is_some().then(|| judge::at_limit(aim, &[&history, &[&pass][..]].concat()))
        }
        None => judge::judge(&definition, &history, &pass, false),
    };
    let Some(passed) = judged.filter(|ending| ending.state() == State::Passed) else {
        let obstacle = ending::not_approved(&pass);
        if pass.findings.iter().any(|finding| finding.blocking) {
            run.append(Event::Pass(Box::new(pass)))?;
        }
        bail!(obstacle);
    };
    let reason = ending::approved(&ending::reason(passed, &definition, &run.record, &pass));
    run.update(|_| {
        vec![Event::Pass(Box::new(pass)), Event::Ended { state: passed.state(), reason }]
    })?;
    lifecycle::finish(run)
}
