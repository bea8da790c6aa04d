//! What a confinement is asked to allow, and how much of the rest a machine can prevent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// All paths are absolute, with their links followed.
pub struct Policy {
    /// The folder that belongs to the commands. Their home and temporary folder are made in it.
    pub own: PathBuf,
    /// What the user has opened for writing.
    pub opened: Vec<PathBuf>,
    /// What stays read-only even if it lies in `/tmp` or in a cache, such as the project.
    pub protected: Vec<PathBuf>,
    /// Whether other machines may be reached.
    #[cfg_attr(windows, allow(dead_code, reason = "Windows cannot enforce it"))]
    pub network: bool,
    /// Ports of this machine that are closed too, unless `network` is set.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "Only Linux finds any"))]
    pub closed_ports: Vec<u16>,
    /// The variables to set, on top of those that we have inherited.
    pub env: BTreeMap<String, OsString>,
    /// Every process carries it, so that it can be found after we have died.
    pub mark: String,
}

impl Policy {
    /// The variables that a command would get if it were not confined.
    pub(super) fn variables(&self) -> BTreeMap<String, OsString> {
        let inherited = std::env::vars_os();
        let inherited =
            inherited.filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        inherited.chain(self.env.clone()).collect()
    }
}

pub struct Strength {
    /// Whether the system keeps commands from writing outside their own folders.
    pub confines_writes: bool,
    /// What holds on this machine and what does not, for `doctor`.
    pub description: String,
}

impl Strength {
    pub(super) fn home_alone(cause: &str) -> Self {
        let description = format!(
            "only by a home of their own, since {cause}; they can write to any absolute path, reach \
             other machines and signal your processes"
        );
        Self { confines_writes: false, description }
    }
}
