//! An agent's shell ends a command that takes long, with all that it has started.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use crate::sys::wait::wait_until;
use crate::sys::{console, files, process};

/// How long Claude Code waits, unless this variable says otherwise.
const USUAL: (&str, u64) = ("BASH_DEFAULT_TIMEOUT_MS", 120_000);

/// The shell leaves at once, so the command is nobody's descendant.
const SCRIPT: &str = r#"{ "$@" >"$0/out" 2>"$0/err"; echo $? >"$0/code"; } &"#;

/// How long we may take before the agent's shell tool gives up on us and drops our output.
pub fn of_shell() -> Duration {
    let chosen = std::env::var(USUAL.0).ok().and_then(|millis| millis.parse().ok());
    Duration::from_millis(chosen.unwrap_or(USUAL.1) / 4 * 3)
}

/// Runs our own command line again, with one more flag, in a process that outlives this one.
/// Passes on what it says; `None` if we can wait no longer.
pub fn detached(flag: &str) -> Result<Option<ExitCode>> {
    process::catch_interrupts();
    let folder = files::private_tempdir("loophook-")?;
    let mut command = process::bash(SCRIPT, &std::env::current_dir()?);
    let mut arguments = std::env::args_os().skip(1);
    command.arg(folder.path()).arg(std::env::current_exe()?);
    command.args(arguments.next()).arg(flag).args(arguments);
    command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null());
    process::detach(command, &process::fresh_mark())?.wait()?;

    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    let code = || read("code").strip_suffix('\n')?.parse::<u8>().ok();
    wait_until(of_shell(), || code().is_some() || process::interrupted());
    Ok(code().map(|code| {
        read("out").lines().for_each(console::say);
        read("err").lines().for_each(console::note);
        code.into()
    }))
}
