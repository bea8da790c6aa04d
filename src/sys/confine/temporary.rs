//! Temporary folders for confined commands, in place of those that they share with the user.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::places::Places;
use super::policy::Policy;
use crate::sys::files;

/// What tests need from the user's `XDG_RUNTIME_DIR`. systemd's sockets are not among them, since
/// a recipe could restart the user's services through those.
const SERVICES: [&str; 4] = ["docker.sock", "podman", "wayland-0", "wayland-1"];

/// Makes the folders, and gives the variables that lead to them.
pub fn make(policy: &Policy, places: &Places) -> Result<BTreeMap<String, OsString>> {
    let mut env = BTreeMap::new();
    let temporary = policy.own.join("tmp");
    files::make_private(&temporary)?;
    for name in ["TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR"] {
        env.insert(name.into(), temporary.clone().into());
    }

    if let Some(users) = places.variables.get("XDG_RUNTIME_DIR").map(Path::new) {
        let own = policy.own.join("run");
        files::make_private(&own)?;
        for name in SERVICES.iter().filter(|name| users.join(name).exists()) {
            files::symlink(&users.join(name), &own.join(name))?;
        }
        env.insert("XDG_RUNTIME_DIR".into(), own.into());
    }

    // On Linux, Java takes `/tmp` whatever `TMPDIR` says. It announces this variable on standard
    // error, which a test may notice, so it is set only where `/tmp` is closed.
    if cfg!(target_os = "linux") && places.holds_protected(Path::new("/tmp")) {
        let mut options = places.variables.get("JAVA_TOOL_OPTIONS").cloned().unwrap_or_default();
        options.push(" -Djava.io.tmpdir=");
        options.push(&temporary);
        env.insert("JAVA_TOOL_OPTIONS".into(), options);
    }
    Ok(env)
}
