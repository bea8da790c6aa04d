//! One `loophook run` at a time in each place, so that no two agents edit the same files.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::ledger::Ledger;
use crate::store::{self, runs, runs::Run};
use crate::sys::files::{self, Lock};
use crate::sys::git::{self, Repository};
use crate::sys::process;

/// Held until it is dropped or the process dies.
pub struct Seat {
    /// Names the session of the last run to sit here.
    note: PathBuf,
    _lock: Lock,
}

impl Seat {
    /// For work in `folder`. A run's snapshots take in its whole checkout, so that is the place.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::take(&git::top_of(folder)?, "in this folder; wait for it, or add --worktree")
    }

    pub fn on_branch(repository: &Repository, branch: &str) -> Result<Self> {
        Self::take(&repository.common_dir.join(branch), &format!("on {branch}; wait for it"))
    }

    fn take(place: &Path, remedy: &str) -> Result<Self> {
        let note = store::home()?.join("seats").join(&files::key(place)[..16]);
        if let Some(_lock) = Lock::try_acquire(&note.with_extension("lock"))? {
            return Ok(Self { note, _lock });
        }
        match last_run(&note)?.filter(|run| run.record.state.is_live()) {
            Some(Run { record, .. }) => bail!(
                "another loophook is driving run {} of `{}` {remedy}. To end it: loophook disarm --session {}",
                record.arming.id,
                record.arming.name,
                record.arming.session
            ),
            None => bail!("another `loophook run` is at work {remedy}"),
        }
    }

    /// The last run to work here. If its runner died, the agent that it left is ended.
    pub fn clear(&self) -> Result<Option<Run>> {
        let Some(run) = last_run(&self.note)? else { return Ok(None) };
        if let Some(ledger) = Ledger::of(&run)?
            && run.record.state.is_live()
        {
            let id = run.id();
            ensure!(process::end_marked(&ledger.mark), "run {id} has an agent that will not end");
        }
        Ok(Some(run))
    }

    pub fn give_to(&self, session: &str) -> Result<()> {
        files::write_atomic(&self.note, session)
    }
}

fn last_run(note: &Path) -> Result<Option<Run>> {
    let Some(session) = files::if_present(fs_err::read_to_string(note))? else { return Ok(None) };
    Ok(runs::matching(|arming| arming.session == session)?.next())
}
