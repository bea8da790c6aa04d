//! Keeps a coding agent working until a real check proves the work done.

mod check;
mod cli;
mod model;
mod runner;
mod setup;
mod store;
mod sys;
mod tasks;

use std::process::ExitCode;

fn main() -> ExitCode {
    cli::main()
}
