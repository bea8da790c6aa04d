//! Running a check, and reading what it showed.

mod capture;
pub mod ci;
mod contract;
mod coverage;
pub mod detect;
mod execute;
mod facts;
pub mod read;
mod report;
mod statics;
mod unstopped;
mod weigh;

use std::path::Path;

use crate::syntax::shell;
use crate::sys::process;
pub use contract::{
    Readings, hold_to_baseline, ratchet, readings, run_all, run_once, run_unjudged,
};
pub use execute::{Checked, Setting};
pub use statics::leave_out_if_unusable;

/// The program that a command starts with, if that is certainly not installed.
///
/// A relative path is never missing in this sense: writing that script may be the work.
pub fn missing_program(command: &str, root: &Path) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+./".contains(c);
    let is_setting = |word: &String| shell::assigned_name(word).is_some_and(|name| name != "PATH");
    let first = shell::steps(command).into_iter().next().filter(|step| !step.is_grouped)?;
    let program = first.words.into_iter().find(|word| !is_setting(word))?;
    let is_relative = program.contains('/') && !program.starts_with('/');
    if is_relative || !program.chars().all(is_plain) || which::which(&program).is_ok() {
        return None;
    }
    let known_to_bash = process::bash("command -v -- \"$0\"", root).arg(&program).output().ok()?;
    (!known_to_bash.status.success()).then_some(program)
}
