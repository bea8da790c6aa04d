//! Written plans: their state, what is ready, and carrying out one task.

pub mod ingest;
pub mod report;
pub mod repos;
pub mod schedule;
pub mod settings;
pub mod state;

use anyhow::{Result, bail};

pub use report::listing;
pub use repos::remove;
use state::{Plan, TaskName};

use crate::sys::files::Lock;
use crate::tasks::plan::Status;

/// Gives a blocked task a person's answer. A live supervisor takes it up at once.
pub fn answer(repo: &str, id: &str, answer: &str) -> Result<()> {
    if answer.trim().is_empty() {
        bail!("the answer is empty; say what the agent should do");
    }
    let name = TaskName { repo: repo.to_owned(), id: id.to_owned() };
    name.update(|task| {
        if task.status != Status::Blocked {
            bail!("{name} is {}, and only a blocked task takes an answer", task.status);
        }
        let question = task.question.as_deref().unwrap_or_default();
        task.notes
            .push(format!("It was blocked: {question}\nA person answered: {}", answer.trim()));
        task.release();
        Ok(())
    })?;
    Ok(())
}

/// Makes the `running` tasks whose worker has died pending again, and counts them.
pub fn recover(plans: &[Plan]) -> Result<usize> {
    let mut recovered = 0;
    for plan in plans {
        for task in plan.tasks.iter().filter(|task| task.status == Status::Running) {
            let name = plan.name_of(task);
            let Some(_claim) = Lock::try_acquire(&name.lock_file()?)? else { continue };
            name.update(|task| {
                if task.status == Status::Running {
                    task.status = Status::Pending;
                    recovered += 1;
                }
                Ok(())
            })?;
        }
    }
    Ok(recovered)
}
