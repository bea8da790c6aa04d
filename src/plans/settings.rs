//! How tasks are carried out. A repository's setting wins over the global one.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::state::{self, Plan};
use crate::model::definition::Definition;
use crate::model::values::words;
use crate::sys::files::Lock;

words! {
    #[derive(Default)]
    pub enum VerifyMode {
        /// The acceptance passes.
        #[default]
        DevFirst = "dev-first",
        /// Also, the repository's tests gain no failure and lose no test.
        Tests = "tests",
        /// Also, the tamper guard finds nothing and a checker approves.
        Strict = "strict",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub verify_mode: Option<VerifyMode>,
    /// Runs in each new worktree. Empty for none.
    pub setup: Option<String>,
    /// The repository's tests, where detection gets them wrong.
    pub test_command: Option<String>,
    pub in_place: Option<bool>,
    /// `KEY=VALUE` for the loop of each task, as for `--set`.
    pub loop_keys: Vec<String>,
}

impl Settings {
    pub fn global() -> Result<Self> {
        Ok(state::read(&global_file()?)?.unwrap_or_default())
    }

    /// The settings in force for a repository.
    pub fn of(plan: &Plan) -> Result<Self> {
        Ok(plan.settings.clone().over(Self::global()?))
    }

    /// These settings, with `base` for whatever they leave open.
    pub fn over(self, mut base: Self) -> Self {
        let key = |assignment: &str| assignment.split('=').next().map(|key| key.trim().to_owned());
        base.loop_keys.retain(|old| self.loop_keys.iter().all(|new| key(new) != key(old)));
        Self {
            verify_mode: self.verify_mode.or(base.verify_mode),
            setup: self.setup.or(base.setup),
            test_command: self.test_command.or(base.test_command),
            in_place: self.in_place.or(base.in_place),
            loop_keys: [base.loop_keys, self.loop_keys].concat(),
        }
    }

    /// Stores these settings, for one repository or globally. `reset` drops the earlier ones.
    pub fn store(self, repo: Option<&str>, reset: bool) -> Result<()> {
        let mut trial = Definition::default();
        let keys = self.loop_keys.iter().map(String::as_str);
        ["goal=a task", "check_command=true"]
            .into_iter()
            .chain(keys)
            .try_for_each(|key| trial.set(key))?;
        trial.validate()?;
        let merged = |old| if reset { self } else { self.over(old) };
        let Some(repo) = repo else {
            let _lock = Lock::acquire(&state::home()?.join("settings.lock"))?;
            return state::write(&global_file()?, &merged(Self::global()?));
        };
        Plan::update(repo, |plan| {
            plan.settings = merged(plan.settings.clone());
            Ok(())
        })
    }

    pub fn mode(&self) -> VerifyMode {
        self.verify_mode.unwrap_or_default()
    }

    pub fn works_in_place(&self) -> bool {
        self.in_place.unwrap_or_default()
    }

    pub fn setup_command(&self) -> Option<&str> {
        self.setup.as_deref().filter(|command| !command.trim().is_empty())
    }
}

fn global_file() -> Result<PathBuf> {
    Ok(state::home()?.join("settings.json"))
}
