//! What a person can change from the page. Each action calls what its command calls, and
//! answers with a line to show.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::engine;
use crate::plans;
use crate::plans::supervisor;
use crate::store::runs::Run;
use crate::syntax::text;

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Disarm {
        run: String,
    },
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
    pub fn perform(self) -> Result<String> {
        match self {
            Self::Disarm { run: id } => {
                let record = Run::open(&id)?.record;
                ensure!(record.state.is_live(), "the run has already ended: {}", record.state);
                engine::disarm(&record.arming.session, &id, "a person disarmed it")??;
                Ok(format!("Disarmed {}.", record.arming.name))
            }
            Self::Answer { repo, task, answer } => {
                plans::answer(&repo, &task, &answer)?;
                let is_supervised = supervisor::status()?.is_some_and(|status| status.alive);
                let next = if is_supervised { "" } else { " `loophook up` carries on." };
                Ok(format!("Answered {task}.{next}"))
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
