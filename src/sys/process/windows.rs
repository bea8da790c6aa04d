use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use signal_hook::consts::{SIGINT, SIGTERM};

pub fn interrupts() -> Vec<i32> {
    vec![SIGINT, SIGTERM]
}

/// Git's bash. The first `bash` on the PATH is often the launcher of WSL, another machine.
pub fn bash() -> PathBuf {
    let beside_git = || {
        let git = which::which("git").ok()?;
        git.ancestors().map(|folder| folder.join("bin/bash.exe")).find(|bash| bash.is_file())
    };
    let chosen = std::env::var_os("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    chosen.or_else(beside_git).unwrap_or_else(|| "bash".into())
}

pub fn isolate(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(JobObject)
}

/// A terminal or an agent CLI may end its job, with all that is in it. Not every job may be left.
pub fn detach(mut command: Command) -> std::io::Result<Box<dyn ChildWrapper>> {
    use std::os::windows::process::CommandExt;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_BREAKAWAY_FROM_JOB: u32 = 0x0100_0000;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let apart = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    let mut spawn = |flags| command.creation_flags(flags).spawn();
    Ok(Box::new(spawn(apart | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| spawn(apart))?))
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// There is no signal to ask with.
pub fn ask_to_stop(_child: &dyn ChildWrapper) {}
