//! The command line. Each command has a file that parses, calls and prints.

mod approve;
mod arm;
mod audit;
mod block;
mod check;
mod ci;
mod completions;
mod crew;
mod dashboard;
mod declare;
mod demo;
mod disarm;
mod doctor;
mod down;
mod exit;
mod explain;
mod export;
mod help;
mod import;
mod install;
mod list;
mod log;
mod new;
mod patience;
mod plan;
mod prove;
mod reset;
mod restore;
mod resume;
mod review;
mod run;
mod screen;
mod shape;
mod sign;
mod status;
mod summary;
mod task;
mod uninstall;
mod up;
mod which;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::agent::relay;
use crate::sys::console;

/// Keeps a coding agent working until a real check proves the work done.
#[derive(Parser)]
#[command(name = "loophook", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Show the runs, and how they ended
    Status(status::Args),
    /// Print a run's report
    Summary(summary::Args),
    /// End a run now
    Disarm(disarm::Args),
    /// Start a run in an agent's session
    Arm(arm::Args),
    /// Go on with a paused run
    Resume(which::SessionFlag),
    /// Clear a run's counter and history
    Reset(which::SessionFlag),
    /// Judge one pass of a live run now
    Check(check::Args),
    /// End the run honestly, saying what stands in the way
    Block(block::Args),
    /// Say why an old test had to change, or why no test shows the work
    Declare(declare::Args),
    /// Keep lessons from failed attempts
    #[command(subcommand)]
    Sign(sign::Args),
    /// Print a run's journal, or a pass's output
    Log(log::Args),
    /// Accept what a run left for a person to look at, and judge it again
    Approve(which::AnyRun),
    /// Judge the change since a revision, by reading it or by running its tests
    Audit(audit::Args),
    /// Put the files back as they were at a run's best pass, saving a copy of today's
    Restore(restore::Args),
    /// Show that a loop's check can fail
    Prove(prove::Args),
    /// Print completions for a shell
    Completions(completions::Args),
    /// Watch a scripted agent be sent back until a test shows its feature
    Demo,
    /// Answer an agent's hook: JSON in, JSON out, always exit 0
    Hook {
        /// The agent CLI that is calling [default: claude]
        #[arg(long)]
        host: Option<String>,

        /// The registration that is calling, so that an event counts once
        #[arg(long)]
        route: Option<String>,
    },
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
    /// Show how a command's output is read as evidence, and why
    Explain(explain::Args),
    /// Convert hand-written loops
    Import(import::Args),
    /// Read and change the items in LOOP.md
    Task(task::Args),
    /// Launch an agent, and drive one loop to its ending
    Run(run::Args),
    /// Check that GitHub's checks pass on the commit at HEAD
    Ci(ci::Args),
    /// Check that a fresh reviewer finds nothing serious in this branch
    Review(review::Args),
    /// Register repositories, read their plans, and act on single tasks
    Plan(plan::Args),
    /// Start the supervisor, which carries out every plan
    Up(up::Args),
    /// Stop the supervisor, its agents and the background dashboard
    Down(down::Args),
    /// Write a workflow that runs a loop or a plan on other machines
    Export(export::Args),
    /// Show every loop on this machine, live, in a browser
    Dashboard(dashboard::Args),
}

pub fn main() -> ExitCode {
    crate::sys::process::survive_file_limit();
    relay::forward().unwrap_or_else(|| dispatch(parse())).unwrap_or_else(|error| {
        console::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

/// The hook runs `block` and `declare` outside the sandbox, but not as a part of a longer line.
fn explain_sandbox(error: anyhow::Error) -> anyhow::Error {
    use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    if causes.any(|cause| matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem)) {
        return error
            .context("nothing was recorded; in a sandbox, run this command alone on its line");
    }
    error
}

fn parse() -> CliCommand {
    let matches = help::grouped(Cli::command()).try_get_matches();
    let matches = matches.unwrap_or_else(|error| help::with_synonym(error).exit());
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
}

fn dispatch(command: CliCommand) -> anyhow::Result<ExitCode> {
    match command {
        CliCommand::Status(args) => status::run(args),
        CliCommand::Summary(args) => summary::run(args),
        CliCommand::Disarm(args) => disarm::run(args),
        CliCommand::Arm(args) => arm::run(args),
        CliCommand::Resume(args) => resume::run(args),
        CliCommand::Reset(args) => reset::run(args),
        CliCommand::Check(args) => check::run(args),
        CliCommand::Block(args) => block::run(args).map_err(explain_sandbox),
        CliCommand::Declare(args) => declare::run(args).map_err(explain_sandbox),
        CliCommand::Sign(args) => sign::run(args),
        CliCommand::Log(args) => log::run(args),
        CliCommand::Approve(args) => approve::run(args),
        CliCommand::Audit(args) => audit::run(args),
        CliCommand::Restore(args) => restore::run(args),
        CliCommand::Prove(args) => prove::run(args),
        CliCommand::Completions(args) => completions::run(args, Cli::command()),
        CliCommand::Demo => demo::run(),
        CliCommand::Hook { .. } => unreachable!("`main` answers the hook before parsing"),
        CliCommand::Install(args) => install::run(args),
        CliCommand::Uninstall(args) => uninstall::run(args),
        CliCommand::Doctor(args) => doctor::run(args),
        CliCommand::New(args) => new::run(args),
        CliCommand::List(args) => list::run(args),
        CliCommand::Explain(args) => explain::run(args),
        CliCommand::Import(args) => import::run(args),
        CliCommand::Task(args) => task::run(args),
        CliCommand::Run(args) => run::run(args),
        CliCommand::Ci(args) => ci::run(args),
        CliCommand::Review(args) => review::run(args),
        CliCommand::Plan(args) => plan::run(args),
        CliCommand::Up(args) => up::run(args),
        CliCommand::Down(args) => down::run(args),
        CliCommand::Export(args) => export::run(args),
        CliCommand::Dashboard(args) => dashboard::run(args),
    }
}
