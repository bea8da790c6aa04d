//! What we know of the process that drives a run. No verdict depends on it, so a missing or damaged
//! file reads as empty.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runs::Run;
use crate::model::journal::{Driver, State};
use crate::sys::files;
use crate::sys::process::{self, Process};

const FILE: &str = "contact.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contact {
    /// The hook has been called for this run.
    pub seen: bool,
    /// The host's process.
    pid: Option<u32>,
    started: Option<u64>,
    /// The namespace of process ids in which `pid` was seen. In another, it names a different
    /// process.
    namespace: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    /// The run was armed ahead of the prompt that starts it, so that prompt must not pause it.
    pub expects_prompt: bool,
    /// The host's last word was that it waits for a person's permission.
    pub is_waiting: bool,
    /// Stops that we have blocked since the agent last acted.
    pub idle_blocks: u32,
    /// The ids of the teammates that have started work and not gone idle since.
    pub working_teammates: BTreeSet<String>,
    /// For each kind of event, the routes that have delivered its latest occurrence.
    routes: BTreeMap<String, Vec<String>>,
}

impl Contact {
    pub const WAITING: &str = "its session waits at a permission prompt; answer it there";

    pub fn of(run: &Run) -> Self {
        files::read_json(&run.folder.join(FILE)).ok().flatten().unwrap_or_default()
    }

    pub fn update<T>(run: &Run, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = run.lock("contact")?;
        let before = Self::of(run);
        let mut contact = before.clone();
        let result = change(&mut contact);
        if contact != before {
            files::write_scratch(&run.folder.join(FILE), serde_json::to_vec(&contact)?)?;
        }
        Ok(result)
    }

    /// One event may reach us through several registrations. True for the one call that
    /// should act on it: the first, and after that any whose route has been here before.
    pub fn opens(&mut self, event: &str, route: &str) -> bool {
        let routes = self.routes.entry(event.to_owned()).or_default();
        let opens = routes.is_empty() || routes.iter().any(|known| known == route);
        if opens {
            routes.clear();
        }
        routes.push(route.to_owned());
        opens
    }

    /// Forgets the routes of every other kind of event. A skill's hooks come and go between turns,
    /// so each turn must learn anew which routes deliver its events.
    pub fn forget_routes_but(&mut self, event: &str) {
        self.routes.retain(|kind, _| kind == event);
    }

    pub fn start_turn(&mut self) {
        self.forget_routes_but("prompt");
        self.idle_blocks = 0;
    }

    /// Records the program that started this process as the run's host.
    pub fn note_host(&mut self) {
        let host = Process::launcher();
        self.pid = host.map(|host| host.pid);
        self.started = host.and_then(|host| host.started);
        self.namespace = process::namespace();
    }

    /// Whether the host that called this hook was started by the run's own agent, as `claude -p` in
    /// one of its commands is.
    pub fn has_started_caller(&self) -> bool {
        let hosts = Process::launcher().zip(self.pid);
        self.namespace == process::namespace()
            && hosts.is_some_and(|(caller, own)| caller.descends_from(own))
    }

    /// What to say if the host's process has vanished.
    pub fn loss(&self) -> Option<&'static str> {
        let host = Process { pid: self.pid?, started: self.started };
        (self.namespace == process::namespace() && !host.is_alive())
            .then_some("its session is gone; resume that, or run `loophook disarm`")
    }

    /// Whether the run's session no longer points to it, so that no stop will find it.
    pub fn is_disowned(run: &Run) -> bool {
        let owner = super::sessions::live_run(&run.record.arming.session).ok().flatten();
        owner.as_deref() != Some(run.id())
    }

    /// Why a run that is armed may never be judged.
    pub fn doubt(run: &Run) -> Option<&'static str> {
        if run.record.state != State::Armed {
            return None;
        }
        let contact = Self::of(run);
        if Self::is_disowned(run) {
            return Some("its sentinel was removed, so nothing judges it; run `loophook disarm`");
        }
        if let Some(loss) = contact.loss() {
            return Some(loss);
        }
        if contact.is_waiting {
            return Some(Self::WAITING);
        }
        if !contact.seen && run.record.arming.driver == Driver::Host && run.record.iteration() == 0
        {
            return Some(
                "its hook has never been seen; if the agent has stopped, run `loophook doctor`",
            );
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::Contact;

    #[test]
    fn each_stop_opens_once_in_whatever_order_its_routes_arrive() {
        let mut contact = Contact::default();
        for stop in ["a", "ab", "ba", "cab", "bca", "ab", "a"] {
            let opened =
                stop.chars().filter(|route| contact.opens("stop", &route.to_string())).count();
            assert_eq!(opened, 1, "{stop}");
        }
    }
}
