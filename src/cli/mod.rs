//! The command line. Each command has a file that parses, calls and prints.

mod shape;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::sys::console;

/// Keeps a coding agent working until a real check proves the work done.
#[derive(Parser)]
#[command(name = "loophook", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

pub fn main() -> ExitCode {
    dispatch(Cli::parse().command).unwrap_or_else(|error| {
        console::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {}
}
