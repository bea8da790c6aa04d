//! Who works on a run, and on what terms.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::provider::{self, Access, Provider};
use super::request::Conversation;
use crate::sys::git;

/// The user's choices. They are kept with the run, so that it can be carried on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crew {
    pub provider: String,
    pub model: Option<String>,
    /// The provider of the checker and the monitor, if it is another.
    pub checker: Option<String>,
    /// A new conversation for each pass.
    pub fresh: bool,
    pub bypass: bool,
    /// Commands that the agent may run besides the checks.
    pub allow: Vec<String>,
}

impl Default for Crew {
    fn default() -> Self {
        let provider = provider::DEFAULT.to_owned();
        Self {
            provider,
            model: None,
            checker: None,
            fresh: false,
            bypass: false,
            allow: Vec::new(),
        }
    }
}

/// How [`drive`](super::drive) is to work on one run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub crew: Crew,
    /// Put before the brief in every new conversation, and said again to `resume`.
    pub role: String,
    /// A conversation from an earlier run, for the first pass to carry on.
    pub resume: Option<Conversation>,
    /// Judge the project as it is before any agent is launched. That spends a pass.
    pub check_first: bool,
    pub deadline: Option<Timestamp>,
    /// The repositories that this work depends on, which its agents may read.
    pub neighbours: Vec<PathBuf>,
    /// Marks this run's agents, and no others: see [`Request::mark`](super::Request::mark).
    pub mark: Option<String>,
}

impl Crew {
    pub fn maker(&self) -> Result<Provider> {
        let mut provider = Provider::find(&self.provider)?;
        if self.model.is_some() {
            let name = &provider.name;
            ensure!(provider.takes_model(), "provider `{name}` has no `with_model`; drop --model");
            provider.model.clone_from(&self.model);
        }
        Ok(provider)
    }

    pub fn reviewer(&self) -> Result<Provider> {
        self.checker.as_deref().map_or_else(|| self.maker(), Provider::find)
    }

    pub fn access(&self) -> Access {
        if self.bypass { Access::Bypass } else { Access::Edit }
    }

    /// What the user should know before starting. An error if a provider cannot be used.
    pub fn warnings(&self) -> Result<Vec<String>> {
        let (maker, reviewer) = (self.maker()?, self.reviewer()?);
        let other = Some(&reviewer).filter(|reviewer| reviewer.program != maker.program);
        if let Some(complaint) =
            git::too_old().or_else(|| maker.too_old()).or_else(|| other?.too_old())
        {
            bail!(complaint);
        }
        let caveat = |p: &Provider| Some(format!("{}: {}", p.name, p.caveat.as_ref()?));
        let mut warnings: Vec<_> = [&maker, &reviewer].into_iter().filter_map(caveat).collect();
        warnings.dedup();
        let holds_gates =
            maker.dialect.policy.is_some() || (maker.dialect.is_sandboxed && !self.bypass);
        if !holds_gates {
            warnings.push(format!("{}: nothing makes it keep to the human gates", maker.name));
        }
        Ok(warnings)
    }
}
