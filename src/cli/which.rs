//! The flags that say which run a command means.

use anyhow::{Context, Result, bail};

use crate::engine::always::turn::{self, Occasion};
use crate::engine::{restore, select};
use crate::store::runs::{self, Run};

#[derive(clap::Args)]
pub struct SessionFlag {
    /// The session that owns the run [default: this one, or this project's]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

impl SessionFlag {
    pub fn id(&self) -> Option<String> {
        self.session.clone().or_else(select::ambient_session)
    }

    /// Under always-on the agent may need its turn's run before the stop that would start it.
    pub fn live_or_turn_run(&self) -> Result<Run> {
        if let Some(session) = self.id() {
            turn::run_if_changed(&session, Occasion::Command)?;
        }
        self.live_run()
    }

    pub fn live_run(&self) -> Result<Run> {
        let session = self.id();
        let run = select::live(session.as_deref(), &std::env::current_dir()?)?;
        let place = session.map_or("this project".into(), |session| format!("session {session}"));
        run.with_context(|| {
            format!("no run is live in {place}; `loophook status` shows how the last one ended")
        })
    }
}

#[derive(clap::Args)]
pub struct AnyRun {
    /// The run's id [default: the newest of this session or project]
    #[arg(long, value_name = "ID", conflicts_with = "session")]
    run: Option<String>,

    #[command(flatten)]
    session: SessionFlag,
}

impl AnyRun {
    /// Like [`Self::open`], but a run of another worktree must be named by its id.
    pub fn open_here(&self) -> Result<Run> {
        let run = self.open()?;
        let session = self.session.session.as_deref();
        match self.run {
            Some(_) => Ok(run),
            None => restore::in_worktree(run, session, &std::env::current_dir()?),
        }
    }

    pub fn open(&self) -> Result<Run> {
        let cwd = std::env::current_dir()?;
        match (&self.run, &self.session.session) {
            (Some(id), _) if !runs::ids()?.contains(id) => {
                bail!("there is no run `{id}`; `loophook status --all` lists their ids")
            }
            (Some(id), _) => Run::open(id),
            (_, Some(session)) => select::latest(Some(session), &cwd),
            // If this session has no run, take the project's newest: a new session may ask about
            // last night's.
            _ => select::latest(self.session.id().as_deref(), &cwd)
                .or_else(|_| select::latest(None, &cwd)),
        }
    }
}
