//! The exit codes of commands.

use std::process::ExitCode;

pub fn status(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
