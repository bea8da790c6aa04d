//! The flags that choose the agents, wherever loophook launches them.

use crate::agent::{Crew, provider};
use crate::engine::select::SESSION_VARIABLE;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Agents")]
pub struct CrewFlags {
    /// The agent CLI to launch; `loophook doctor` lists them [default: claude]
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,

    /// The provider's model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    /// Another agent CLI for the checker and the monitor
    #[arg(long, value_name = "NAME")]
    checker_provider: Option<String>,

    /// Start a new session for each pass, instead of resuming one
    #[arg(long)]
    fresh: bool,

    /// A command that the agent may run besides the check (the key `allow` is for paths)
    #[arg(long, value_name = "CMD")]
    allow: Vec<String>,

    /// Let the agent run anything but the human gates
    #[arg(long)]
    bypass_permissions: bool,
}

impl CrewFlags {
    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let Self { provider, model, checker_provider, fresh, allow, bypass_permissions } = self;
        let named =
            [("provider", provider), ("model", model), ("checker-provider", checker_provider)];
        let given = named.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        let valued = given.chain(allow.iter().map(|command| ("allow", command)));
        let switches = [("--fresh", fresh), ("--bypass-permissions", bypass_permissions)];
        let set = switches.into_iter().filter(|(_, is_set)| **is_set).map(|(flag, _)| flag.into());
        valued.flat_map(|(flag, value)| [format!("--{flag}"), value.clone()]).chain(set).collect()
    }

    /// These flags over earlier choices, which another provider does not inherit.
    pub fn over(&self, earlier: Crew) -> Crew {
        let given = self.crew();
        if self.provider.is_some() {
            return given;
        }
        Crew {
            provider: earlier.provider,
            model: given.model.or(earlier.model),
            checker: given.checker.or(earlier.checker),
            fresh: given.fresh || earlier.fresh,
            bypass: given.bypass || earlier.bypass,
            allow: if given.allow.is_empty() { earlier.allow } else { given.allow },
        }
    }

    pub fn crew(&self) -> Crew {
        Crew {
            provider: self.provider.clone().unwrap_or_else(|| provider::DEFAULT.to_owned()),
            model: self.model.clone(),
            checker: self.checker_provider.clone(),
            fresh: self.fresh,
            bypass: self.bypass_permissions,
            allow: self.allow.clone(),
        }
    }
}

/// An agent that we launched must not launch agents, nor change the terms of its own work.
pub fn refuse_launched_agent() -> anyhow::Result<()> {
    anyhow::ensure!(
        std::env::var_os(SESSION_VARIABLE).is_none(),
        "an agent that loophook launched cannot do this; use `loophook block`"
    );
    Ok(())
}
