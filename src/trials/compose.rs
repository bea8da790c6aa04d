//! Keeping a copy's containers apart from the user's.
//!
//! Compose names a project after its folder, and a copy's folder has the project's name. Without a
//! name of its own, a trial's `docker compose down --volumes` would remove the user's database.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::syntax::shell::Command;
use crate::sys::confine::Confinement;
use crate::sys::{files, process};

/// The programs that run Compose, each with the word by which its shim can tell.
pub const PROGRAMS: [(&str, &str); 4] =
    [("docker", "compose"), ("podman", "compose"), ("docker-compose", ""), ("podman-compose", "")];

/// Holds the command by which a trial has run Compose, if one has.
const USED_FILE: &str = "compose";

const CLEAN_UP_TIME: Duration = Duration::from_secs(60);

pub fn project_variable(mark: &str) -> (String, OsString) {
    ("COMPOSE_PROJECT_NAME".into(), mark.to_lowercase().into())
}

/// Remembers that the copy in `scratch` may have containers, if this command can start any.
pub fn note_use(scratch: &Path, command: &Command) -> Result<()> {
    let Some((program, word)) = PROGRAMS.iter().find(|(name, _)| *name == command.program()) else {
        return Ok(());
    };
    if (word.is_empty() || command.has(word)) && command.has("up run create") {
        fs_err::write(scratch.join(USED_FILE), format!("{program} {word}"))?;
    }
    Ok(())
}

/// Removes the containers and volumes of the copy, since the engine runs them and not we.
pub fn clean_up(scratch: &Path, confinement: &Confinement) -> Result<()> {
    let used = files::if_present(fs_err::read_to_string(scratch.join(USED_FILE)))?;
    let Some(compose) = used else { return Ok(()) };
    // Given a Compose file, `down` would also remove the volumes that it shares with the user's
    // project by name. Without one it goes by the project's label alone.
    let line = format!(
        r#"unset COMPOSE_FILE; {compose} --project-name "$COMPOSE_PROJECT_NAME" down --volumes"#
    );
    let tree = confinement.spawn(process::bash(&line, scratch), process::fresh_mark())?;
    tree.finish(CLEAN_UP_TIME, |_| {})?;
    Ok(())
}
