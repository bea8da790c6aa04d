//! Where settings are stored: for one repository in its plan, and for all in a file of their own.

use std::path::PathBuf;

use anyhow::Result;

use super::state::{self, Plan};
use crate::store::settings::Settings;
use crate::sys::files::Lock;

impl Settings {
    pub fn global() -> Result<Self> {
        Ok(state::read(&global_file()?)?.unwrap_or_default())
    }

    /// The settings in force for a repository.
    pub fn of(plan: &Plan) -> Result<Self> {
        Ok(Self::global()?.for_plan(plan))
    }

    /// The same, given these global ones.
    pub fn for_plan(&self, plan: &Plan) -> Self {
        plan.settings.clone().over(self.clone()).over(plan.committed.clone())
    }

    /// Stores these settings, for one repository or globally. `reset` drops the earlier ones.
    pub fn store(self, repo: Option<&str>, reset: bool) -> Result<()> {
        self.validate()?;
        let merged = |old| if reset { self } else { self.over(old) };
        let Some(repo) = repo else {
            let _lock = Lock::acquire(&state::home()?.join("settings.lock"))?;
            state::write(&global_file()?, &merged(Self::global()?))?;
            for plan in Plan::all()?.iter().filter(|plan| plan.left_out.is_some()) {
                Plan::change(&plan.name, |plan| plan.left_out = None)?;
            }
            return Ok(());
        };
        Plan::change(repo, |plan| {
            plan.settings = merged(plan.settings.clone());
            // The new settings may mend what kept it out of this night, so a live supervisor tries again.
            plan.left_out = None;
        })
    }
}

fn global_file() -> Result<PathBuf> {
    Ok(state::home()?.join("settings.json"))
}
