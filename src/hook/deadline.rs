//! The hook's own time limits. A host ends a hook that is late without telling anyone, so we give
//! up first and say why.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::hosts::Reply;
use crate::model::definition::{self, HOOK_TIMEOUT};
use crate::store::runs::Run;

/// A minute less than the host allows.
pub const LONGEST: Duration = HOOK_TIMEOUT.saturating_sub(Duration::from_mins(1));

/// What a pass may take besides its checks: snapshots, the guard, `notify`.
const OVERHEAD: Duration = Duration::from_mins(10);

/// The longest that a pass can take, with the baseline of a worktree before it.
pub fn of_pass(run: &Run) -> Duration {
    let check_time = run.record.arming.check_time.0;
    let limit = 2 * check_time + definition::trial_time(check_time) + OVERHEAD;
    limit.min(LONGEST)
}

/// Does the work on a thread of its own, and waits for it no longer than `limit`.
pub fn within(
    limit: Duration,
    work: impl FnOnce() -> Result<Reply> + Send + 'static,
) -> Result<Reply> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()))?;
    match receiver.recv_timeout(limit) {
        Ok(reply) => reply,
        Err(RecvTimeoutError::Timeout) => bail!("it hung for {} minutes", limit.as_secs() / 60),
        Err(RecvTimeoutError::Disconnected) => bail!("it panicked, which is a bug"),
    }
}
