//! Keeps a coding agent working until a real check proves the work done.

mod agent;
mod change;
mod check;
mod cli;
mod dashboard;
mod deliver;
mod engine;
mod gates;
mod hook;
mod hosts;
mod model;
mod plans;
mod report;
mod runners;
mod setup;
mod store;
mod syntax;
mod sys;
mod tasks;
#[cfg(test)]
mod testing;
mod tree;
mod trials;

use std::process::ExitCode;

fn main() -> ExitCode {
    engine::reporter::set(&report::announce::Announcer);
    let mut arguments = std::env::args_os().skip(1);
    let command = arguments.next().unwrap_or_default();
    if command == trials::gated::COMMAND {
        return trials::gated::main(arguments);
    }
    if command == runners::steering::wrapper::COMMAND {
        return runners::steering::wrapper::main(runners::WRAPPERS, arguments);
    }
    // The hook comes before clap: it starts on every stop, and clap's exit 2 would block it.
    if command == "hook" && !arguments.any(|a| a == "--help" || a == "-h") {
        hook::main(std::env::args_os().skip(2));
        return ExitCode::SUCCESS;
    }
    cli::main()
}
