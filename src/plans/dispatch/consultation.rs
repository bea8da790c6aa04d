//! What becomes of a task whose run did not pass: the planner is asked, and then a person.

use anyhow::Result;

use super::worker::{Assignment, Worker};
use crate::model::journal::State;
use crate::plans::planner::{Planner, ProviderDown};
use crate::plans::proposal::{self, Proposal};
use crate::plans::state::{Stage, Task};
use crate::syntax::text::clip;
use crate::tree::worktree::Worktree;

impl Worker<'_> {
    pub fn consult(&self, assignment: &Assignment) -> Result<Task> {
        let Assignment { plan, task, tree, .. } = assignment;
        let folder = if tree.iter().all(Worktree::is_ready) {
            assignment.folder()
        } else {
            plan.root.clone()
        };
        let planner =
            Planner { plan, folder, shift: self.shift, spend: &|usage| self.spend(usage) };
        let (note, parts) = match planner.unblock(task) {
            Ok(Proposal::Decision(decision)) => {
                let note = format!("The planner decided: {decision}");
                self.name.change(|task| task.decisions.push(clip(&note, 400).into()))?;
                (note, Vec::new())
            }
            Ok(Proposal::Tasks(parts)) => {
                ("The planner split off tasks, which are done now.".into(), parts)
            }
            Ok(Proposal::Ask(question)) => {
                return self
                    .wait_for_person(assignment, &format!("\nThe planner asks: {question}"));
            }
            Err(error) if self.shift.is_over() => return Err(error),
            // Two agents in a row could not run: going on would block every task in turn.
            Err(error) if error.is::<ProviderDown>() && task.has_ended(State::Broken) => {
                return self.name.change(|task| task.stage = Stage::Start).and(Err(error));
            }
            Err(error) => {
                return self.wait_for_person(
                    assignment,
                    &format!("\nThe planner did not help: {error:#}"),
                );
            }
        };
        let task = self.name.change(|task| {
            let question = task.question.take().unwrap_or_default();
            task.notes.push(format!("It was blocked: {question}\n{}", clip(&note, 4000)));
            task.parts.extend(parts.iter().map(|part| part.id.clone()));
            task.stage = Stage::Start;
            task.consultations += 1;
            task.failed_merges = 0;
        })?;
        if parts.is_empty() {
            return Ok(task);
        }
        proposal::append(&plan.name, &format!("Split from {} by the planner", task.id), &parts)?;
        self.put_off()
    }

    /// The work stays on the task's branch, where a person can read it or add to it.
    pub fn wait_for_person(&self, assignment: &Assignment, postscript: &str) -> Result<Task> {
        assignment.remove_tree()?;
        let question = assignment.task.question.as_deref().unwrap_or_default();
        self.block(&format!("{}{postscript}", clip(question, 2000)))
    }
}
