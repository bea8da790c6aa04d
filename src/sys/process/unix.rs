use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// With SIGXFSZ caught, a write past the limit on file size is an error that we can report.
pub const INTERRUPTS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGXFSZ];

pub fn bash() -> PathBuf {
    "bash".into()
}

pub fn isolate(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(ProcessSession)
}

pub fn detach(command: std::process::Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    isolate(&mut command);
    command
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn ask_to_stop(child: &dyn ChildWrapper) {
    let _ = child.signal(SIGTERM);
}
