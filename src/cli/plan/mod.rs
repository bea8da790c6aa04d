//! `loophook plan`: register repositories, read their plans, and act on single tasks.

mod config;
mod output;
mod repositories;
mod tasks;
mod which;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use self::which::Which;
use super::crew::refuse_launched_agent;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: PlanCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum PlanCommand {
    /// Register the git repositories at or under a folder
    Discover {
        /// The folder to search
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        /// The same, as a flag
        #[arg(long, value_name = "DIR", conflicts_with = "folder")]
        root: Option<PathBuf>,
    },
    /// List the repositories' documents, for writing their plans
    Scan(Which),
    /// Read the task tables in the repositories' Markdown
    Ingest(Which),
    /// Show the tasks
    List {
        #[command(flatten)]
        which: Which,
        /// Only those that can start now
        #[arg(long)]
        ready: bool,
        /// Print only their ids, as a JSON list
        #[arg(long)]
        ids: bool,
    },
    /// Allow the commands of a repository that is not your own work
    #[command(group = clap::ArgGroup::new("whose").required(true).args(["repos", "repo", "all"]))]
    Trust {
        #[command(flatten)]
        which: Which,
        /// Every registered repository
        #[arg(long)]
        all: bool,
    },
    /// Show or change how tasks are verified and where they work
    Config(config::Config),
    /// Answer a blocked task, so that it and its dependants go on
    Answer {
        /// ID, or REPO:ID
        task: String,
        /// What was decided
        answer: String,
        /// The task's repository, by name or path
        #[arg(long)]
        repo: Option<String>,
    },
    /// Take a finished task's work off loophook/plan, and have it done again
    Reject {
        /// ID, or REPO:ID
        task: String,
        /// What is wrong with the work
        why: String,
        /// The task's repository, by name or path
        #[arg(long)]
        repo: Option<String>,
    },
    /// Run one task in the foreground; exit 0 only if it is done
    Dispatch(tasks::Dispatch),
    /// Verify and merge what `dispatch --hand-back` left in a folder
    Collect {
        /// The folder that was given to --hand-back
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// The repository, by name or path
        #[arg(long, default_value = ".")]
        repo: String,
    },
    /// Forget a repository. Its files, its plan and its branches stay
    Remove {
        #[command(flatten)]
        which: Which,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run(Args { command, json }: Args) -> Result<ExitCode> {
    if !matches!(command, PlanCommand::List { .. }) {
        refuse_launched_agent()?;
    }
    match command {
        PlanCommand::Discover { folder, root } => {
            repositories::discover(&root.unwrap_or(folder), json)?
        }
        PlanCommand::Scan(which) => repositories::scan(&which, json)?,
        PlanCommand::Ingest(which) => return repositories::ingest(&which, json),
        PlanCommand::Trust { which, .. } => repositories::give_trust(&which, json)?,
        PlanCommand::Remove { which, yes } => repositories::remove(&which, yes, json)?,
        PlanCommand::Config(config) => config::configure(config, json)?,
        PlanCommand::List { which, ready, ids } => tasks::list(&which.plans()?, ready, ids, json)?,
        PlanCommand::Dispatch(args) => return tasks::run_one(args, json),
        PlanCommand::Collect { folder, repo } => tasks::collect(&folder, &repo, json)?,
        PlanCommand::Answer { task, answer, repo } => {
            tasks::answer(&task, &answer, repo.as_deref(), json)?
        }
        PlanCommand::Reject { task, why, repo } => {
            tasks::reject(&task, &why, repo.as_deref(), json)?
        }
    }
    Ok(ExitCode::SUCCESS)
}
