//! The command line. Each command has a file that parses, calls and prints.

mod doctor;
mod down;
mod import;
mod install;
mod list;
mod new;
mod plan;
mod shape;
mod task;
mod uninstall;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::runner::relay;
use crate::sys::console;

/// Keeps a coding agent working until a real check proves the work done.
#[derive(Parser)]
#[command(name = "loophook", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add the hooks, skills and agents to Claude Code, or to another host
    Install(install::Args),
    /// Take back what `install` added
    Uninstall(uninstall::Args),
    /// Find out why a loop would not run here
    Doctor(doctor::Args),
    /// Define a loop: a goal and the command that proves it
    New(new::Args),
    /// List the loops that can be run here
    List(list::Args),
    /// Convert hand-written loops
    Import(import::Args),
    /// Read and change the items in LOOP.md
    Task(task::Args),
    /// Register repositories, read their plans, and act on single tasks
    Plan(plan::Args),
    /// Stop the supervisor and everything that it started
    Down(down::Args),
}

pub fn main() -> ExitCode {
    relay::forward().unwrap_or_else(|| dispatch(Cli::parse().command)).unwrap_or_else(|error| {
        console::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Install(args) => install::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::New(args) => new::run(args),
        Command::List(args) => list::run(args),
        Command::Import(args) => import::run(args),
        Command::Task(args) => task::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Down(args) => down::run(args),
    }
}
