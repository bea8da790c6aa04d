use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use signal_hook::consts::{SIGINT, SIGTERM};

pub const INTERRUPTS: &[i32] = &[SIGINT, SIGTERM];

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

pub fn detach(mut command: Command) -> CommandWrap {
    use std::os::windows::process::CommandExt;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    command.into()
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// There is no signal to ask with.
pub fn ask_to_stop(_child: &dyn ChildWrapper) {}
