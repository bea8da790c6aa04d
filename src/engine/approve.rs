//! A person's approval. It lifts findings; the verdict is still the judge's.

use anyhow::{Context, Result, bail, ensure};

use super::{lifecycle, observe, review};
use crate::model::journal::Event;
use crate::model::judge::{self, Ending};
use crate::report::{ending, reviewer};
use crate::store::runs::Run;

/// Accepts the last pass's findings, and judges the tree again without spending a pass.
pub fn approve(run: &mut Run) -> Result<()> {
    let _checking = run.lock("check")?;
    run.refresh()?;
    let findings: Vec<_> = run.record.last_findings().map(|finding| finding.id.clone()).collect();
    ensure!(!findings.is_empty(), "run {} has no blocking finding to approve", run.id());
    let definition = run.frozen()?.definition;
    run.append(Event::Approved { findings })?;

    let mut pass =
        observe::pass(run, &definition, &|| false)?.context("the check was interrupted")?;
    pass.number = run.record.iteration();
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    if review::is_needed(&definition, &pass) {
        pass.objection =
            reviewer::objection(review::verdict_on(run, pass.tree.as_deref())?.as_ref());
    }
    let judged = judge::judge(&definition, &run.record.history(), &pass, false);
    let Some(passed @ Ending::Passed) = judged else {
        let obstacle = ending::not_approved(&pass);
        if pass.blocking_findings().next().is_some() {
            run.append(Event::Pass(Box::new(pass)))?;
        }
        bail!(obstacle);
    };
    let reason = ending::approved(&ending::reason(passed, &definition, &pass));
    run.update(|_| {
        vec![Event::Pass(Box::new(pass)), Event::Ended { state: passed.state(), reason }]
    })?;
    lifecycle::finish(run)
}
