//! What loophook keeps on disk.

pub mod always;
pub mod catalogue;
pub mod contact;
pub mod delivery;
pub mod first_guard;
mod first_journal;
pub mod guardrails;
pub mod lists;
pub mod liveness;
pub mod proofs;
pub mod runs;
pub mod saved;
pub mod sessions;
pub mod settings;
pub mod skills;
pub mod turns;

use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};

use crate::sys::files;

/// The state folder, which is made private, since logs and snapshots hold whatever the project
/// does. It is never in a work tree, so `git clean` cannot lose a run and a cloned repository
/// cannot arrive armed.
pub fn home() -> Result<PathBuf> {
    static MADE: Once = Once::new();
    let home = location()?;
    // A failure is ignored here. A caller that writes to the folder reports it then, and one that
    // only reads can do without the folder.
    MADE.call_once(|| {
        let _ = files::create_private(&home);
        #[cfg(unix)]
        let _ = close(&home);
    });
    Ok(home)
}

/// Where [`home`] is, for a hook that may have nothing to do.
fn location() -> Result<PathBuf> {
    if let Some(home) = std::env::var_os("LOOPHOOK_HOME").filter(|home| !home.is_empty()) {
        return Ok(std::path::absolute(home)?);
    }
    let folders = directories::ProjectDirs::from("", "", "loophook").context(
        "cannot find your home folder; set LOOPHOOK_HOME to a folder for loophook's state",
    )?;
    Ok(folders.state_dir().unwrap_or(folders.data_local_dir()).to_owned())
}

/// Shuts others out of a folder that the user or the first release made. `LOOPHOOK_HOME` may
/// name one that has other uses, such as `/tmp`, and that one keeps its mode.
#[cfg(unix)]
fn close(home: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    const FIRST_RELEASE: &str = "awaiting dashboard guardrails known limits lists plans proofs \
        providers.toml pruned relay reviews runs saved sessions weakened worktrees";
    let is_ours =
        |entry: std::fs::DirEntry| FIRST_RELEASE.split(' ').any(|name| entry.file_name() == name);
    let mode = home.metadata()?.permissions().mode();
    let (is_open, is_sticky) = (mode & 0o077 != 0, mode & 0o1000 != 0);
    if is_open
        && !is_sticky
        && (home.ends_with("loophook") || home.read_dir()?.flatten().all(is_ours))
    {
        std::fs::set_permissions(home, PermissionsExt::from_mode(mode & 0o700))?;
    }
    Ok(())
}

/// The folder for worktrees. A space in its path, as in `Application Support` on macOS, would
/// break many projects' scripts, so then it lies apart from the state.
pub fn worktrees() -> Result<PathBuf> {
    let home = home()?;
    let is_plain = |path: &Path| !path.to_string_lossy().contains(char::is_whitespace);
    let Some(user) = skills::user_home().filter(|user| !is_plain(&home) && is_plain(user)) else {
        return Ok(home.join("worktrees"));
    };

    let apart = user.join(".loophook").join("worktrees").join(&files::key(&home)[..8]);
    files::create_private(&apart).with_context(|| format!("cannot create {}", apart.display()))?;
    Ok(apart)
}
