//! Whether anything is still going to judge a live run.

use super::contact::Contact;
use super::runs::Run;
use crate::model::journal::{Driver, Pause};
use crate::sys::files::Lock;

/// In the folder of a run that `loophook run` drives: what it remembers, and its lock.
pub const RUNNER_FILE: &str = "runner.json";
pub const RUNNER_LOCK: &str = "runner.lock";

/// Why nothing will judge this live run, if its process has vanished without a word.
pub fn death(run: &Run) -> Option<&'static str> {
    let record = &run.record;
    if !record.state.is_live() || record.pause == Some(Pause::SessionEnd) {
        None
    } else if record.baseline().is_none() && !run.is_checking() {
        Some("its arming was cut short; run `loophook disarm`, and arm the loop again")
    } else if record.arming.driver == Driver::Host {
        Contact::of(run).loss()
    } else if !run.folder.join(RUNNER_FILE).exists() || Lock::is_held(&run.folder.join(RUNNER_LOCK))
    {
        None
    } else if record.arming.is_of_a_task() {
        Some("its worker died; `loophook up` carries on")
    } else {
        Some("its runner has died; `loophook run --continue` carries on")
    }
}

/// The same, or any lesser reason why the run may not be as live as its state says.
pub fn doubt(run: &Run) -> Option<&'static str> {
    death(run).or_else(|| Contact::doubt(run))
}
