//! The last step of a task: its work is merged, or is sent back with the reason.

use anyhow::Result;

use super::worker::{Assignment, Worker};
use crate::deliver::candidate::Refused;
use crate::deliver::work;
use crate::plans::state::{Stage, Task};
use crate::plans::task::NOT_MERGED;
use crate::plans::{branch, contract, merge, trees};
use crate::tree::worktree::Worktree;

/// How often a refused merge is reworked before the planner is asked.
const MAX_FAILED_MERGES: u32 = 2;

impl Worker<'_> {
    pub fn merge(&self, assignment: &Assignment, work: &str) -> Result<Task> {
        let Assignment { plan, task, settings, tree } = assignment;
        // Held until the state says that the task is done, so that the next merge checks it.
        let _lock = trees::lock(&plan.name)?;
        if assignment.must_wait()? {
            return self.put_off();
        }
        let Refused(why) = match merge::merge(&plan.name, task, settings, work) {
            Ok(account) => {
                let commit = account.commit.as_deref();
                if let Some(warning) = commit.and_then(|id| work::unsigned(&plan.root, id)) {
                    (self.shift.say)(&format!("{}: {warning}", self.name));
                }
                tree.iter().try_for_each(Worktree::remove)?;
                branch::delete_task_branch(&plan.root, &task.id);
                return self.name.change(|task| task.finish(account));
            }
            Err(error) => error.downcast()?,
        };
        (self.shift.say)(&format!("{}: {why}", self.name));
        contract::note_not_merged(task, &why);
        self.name.change(|task| {
            task.failed_merges += 1;
            if task.failed_merges > MAX_FAILED_MERGES {
                task.stage = Stage::Consult;
                task.question = Some(why);
            } else {
                task.notes.push(format!("{NOT_MERGED} {why} Do again what is missing."));
                task.stage = Stage::Start;
            }
        })
    }
}
