//! Running the GitHub CLI.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::git_variables::REPOSITORY_VARIABLES;

/// Its standard output, as plain as for a script. An error is in its own words.
pub fn run<'a>(folder: &Path, args: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut gh = Command::new("gh");
    gh.args(args).current_dir(folder).stdin(Stdio::null()).env("NO_COLOR", "1");
    for name in REPOSITORY_VARIABLES.into_iter().chain(["CLICOLOR_FORCE", "GH_FORCE_TTY"]) {
        gh.env_remove(name);
    }
    let output = gh.output().context("gh: command not found; install the GitHub CLI")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
