//! A person's approval of a finished task.

use anyhow::{Result, bail, ensure};

use super::actions::task_of;
use super::state::{Plan, Task, TaskName};
use super::{recheck, trees};
use crate::engine::{self, refusal::Refusal};
use crate::model::journal::Event;
use crate::store::runs::Run;
use crate::syntax::text::shell_word;

/// Accepts the finished task of this run, if it needs a review. It becomes `reviewed`, and not
/// `proven`. No approval can make a failing check pass, so a task that later work may have broken
/// is tried again first.
pub fn approve_finished(run: &Run, cancelled: &dyn Fn() -> bool) -> Result<Option<TaskName>> {
    let Some((name, _)) = task_of(run)?.filter(|(_, task)| task.is_done()) else {
        return Ok(None);
    };
    // No merge or rejection may come between the check and the approval.
    let _lock = trees::lock(&name.repo)?;
    let plan = Plan::load(&name.repo)?;
    let awaiting = plan.task(&name.id).filter(|task| task.awaits_review());
    let Some(task) = awaiting else { bail!("{name} awaits no review") };
    ensure!(
        task.run.as_deref() == Some(run.id()),
        "{name} has been done again since; look at that"
    );
    if (plan.owes_recheck || !task.is_standing())
        && let Some(concern) = recheck::failure_of(&plan, task)?
    {
        bail!(
            "{name} cannot be approved, since {concern}. Have it done again with `loophook plan \
             reject {} \"WHY\"`, or change its acceptance in the plan",
            shell_word(&name.to_string())
        );
    }
    ensure!(!cancelled(), Refusal::Interrupted);
    name.change(Task::approve)?;
    let findings = run.record.open_findings().map(|finding| finding.id.clone()).collect();
    engine::add_postscript(run.id(), Event::Approved { findings })?;
    Ok(Some(name))
}
