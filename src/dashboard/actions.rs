//! What a person can change from the page. Each action calls what its command calls, and
//! answers with a line to show.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::diffs::Tree;
use super::dismissed;
use crate::deliver::lone_run;
use crate::engine;
use crate::model::journal::State;
use crate::plans::{self, supervisor};
use crate::store::runs::Run;
use crate::syntax::text;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Disarm {
        run: String,
    },
    Approve {
        run: String,
        /// The files that the page showed. By default they are those of the run's verdict.
        tree: Option<Tree>,
    },
    Reject {
        repo: String,
        task: String,
        reason: String,
        /// The attempt that the page showed.
        run: Option<String>,
    },
    Dismiss {
        run: String,
    },
    DismissSupervisor,
    Answer {
        repo: String,
        task: String,
        answer: String,
    },
    StopSupervisor,
    /// `confirm` repeats the repository's name.
    RemovePlan {
        repo: String,
        confirm: String,
    },
}

impl Action {
    /// `cancelled` says that whoever asked has stopped waiting.
    pub fn perform(self, cancelled: &dyn Fn() -> bool) -> Result<String> {
        match self {
            Self::Disarm { run: id } => {
                let record = Run::open(&id)?.record;
                ensure!(record.state.is_live(), "the run has already ended: {}", record.state);
                engine::disarm(&record.arming.session, &id, "a person disarmed it")??;
                Ok(format!("Disarmed {}.", record.arming.name))
            }
            Self::Approve { run, tree } => {
                approve(&mut Run::open(&run)?, tree.as_ref().map(|tree| &*tree.0), cancelled)
            }
            Self::Reject { repo, task, reason, run } => {
                let rejected = plans::reject(&repo, &task, &reason, run.as_deref(), cancelled)?;
                Ok(format!("{rejected}{}", way_on()?))
            }
            Self::Dismiss { run: id } => {
                let run = Run::open(&id)?;
                dismissed::add_run(&run)?;
                Ok(format!(
                    "Dismissed {}. It stays on its repository's page.",
                    run.record.arming.name
                ))
            }
            Self::DismissSupervisor => dismissed::add_supervisor().map(|()| "Dismissed.".into()),
            Self::Answer { repo, task, answer } => {
                plans::answer(&repo, &task, &answer)?;
                Ok(format!("Answered {task}.{}", way_on()?))
            }
            Self::StopSupervisor => Ok(match supervisor::down()?.interrupted {
                0 => "The supervisor is stopped.".into(),
                tasks => format!(
                    "The supervisor is stopped, with {} cut short. `loophook up` carries on.",
                    text::count(tasks, "task")
                ),
            }),
            Self::RemovePlan { repo, confirm } => {
                ensure!(confirm.trim() == repo.trim(), "type `{repo}` to remove its plan");
                plans::remove(&repo)?;
                Ok(format!("Removed the plan of {repo}. Its files and branches stay."))
            }
        }
    }
}

fn approve(run: &mut Run, tree: Option<&str>, cancelled: &dyn Fn() -> bool) -> Result<String> {
    if let Some(task) = plans::approve_finished(run, cancelled)? {
        return Ok(format!("Approved {task}."));
    }
    let state = run.record.state;
    ensure!(state == State::NeedsReview, "the run is {state}, and awaits no review");
    let _seat = lone_run::reopen(run)?;
    engine::Approval::of(run)?.only_for(tree)?.judge(cancelled)?;
    lone_run::deliver(run)?;
    let Some((task, _)) = plans::task_of(run)? else {
        return Ok(format!("Approved {}. It has passed.", run.record.arming.name));
    };
    // Strict mode has held its merge back.
    plans::answer(&task.repo, &task.id, "Approved.")?;
    Ok(format!("Approved {task}, which is merged next.{}", way_on()?))
}

/// What it takes for a pending task to go on, after a space.
fn way_on() -> Result<&'static str> {
    let is_supervised = supervisor::status()?.is_some_and(|status| status.alive);
    Ok(if is_supervised { "" } else { " `loophook up` carries on." })
}
