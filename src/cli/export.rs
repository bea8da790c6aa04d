//! `loophook export github`: write a workflow that runs a loop or a plan on GitHub's machines.

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::crew::CrewFlags;
use crate::deliver::branch::slug;
use crate::deliver::lone_run;
use crate::model::values::Tokens;
use crate::plans::github::{Exported, SOURCE_VARIABLE, Workflow};
use crate::plans::state::Plan;
use crate::plans::state::Trust;
use crate::plans::{ingest, publish, repos};
use crate::store::skills::{self, LoopScope};
use crate::sys::console;
use crate::sys::files::{self, TextFile};
use crate::sys::git::Repository;

const NIGHTLY: &str = "17 3 * * *";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    target: ExportFormat,
}

#[derive(clap::Subcommand)]
enum ExportFormat {
    /// Write a GitHub Actions workflow for a loop, or for this repository's plan
    Github(Box<Github>),
    /// For the workflow: write `title`, `body.md` and, unless all passed, `draft` into a folder
    #[command(hide = true)]
    PullRequest {
        folder: PathBuf,
        /// For this loop's branch, and not the plan's
        #[arg(long = "loop")]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
struct Github {
    /// The loop; see `loophook list`
    name: Option<String>,

    /// For this repository's plan, which is the default when no loop is named
    #[arg(long, conflicts_with = "name")]
    plan: bool,

    /// When to run, in UTC [default: nightly for a loop, by hand for a plan]
    #[arg(long, value_name = "CRON")]
    schedule: Option<String>,

    /// Run on every push
    #[arg(long)]
    on_push: bool,

    /// Rounds of work and merging [default: the longest chain of tasks, and one more]
    #[arg(long, value_name = "N", conflicts_with = "name")]
    waves: Option<NonZeroU8>,

    /// The most tasks at once
    #[arg(long, value_name = "N", conflicts_with = "name", default_value = "4")]
    parallel: NonZeroUsize,

    /// The command that installs loophook [default: build it from the variable LOOPHOOK_SOURCE]
    #[arg(long, value_name = "CMD")]
    install: Option<String>,

    /// The command that installs the agent [default: the provider's, from npm]
    #[arg(long, value_name = "CMD")]
    install_agent: Option<String>,

    /// A command that installs what the checks need; for a plan it runs in each worktree
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,

    /// The most tokens for the loop, or for each task [default: its own limit, or else 2M]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<Tokens>,

    /// Give the checks a read-only GH_TOKEN [default: if one names gh or `loophook ci`]
    #[arg(long)]
    gh_token: bool,

    /// A repository secret for the agent [default: the provider's API key]
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,

    /// Where to write; - for standard output [default: .github/workflows/loophook-NAME.yml]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Replace a file that differs
    #[arg(long)]
    force: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    crew: CrewFlags,
}

pub fn run(Args { target }: Args) -> Result<ExitCode> {
    let root = Repository::find(Path::new(".")).context("this is not a git repository")?.top;
    let (folder, name) = match target {
        ExportFormat::Github(args) => return workflow(*args, root),
        ExportFormat::PullRequest { folder, name } => (folder, name),
    };
    let text = match name {
        Some(name) => lone_run::pull_request(&root, &lone_run::branch(&name))?,
        None => publish::pull_request(&repos::find(".")?)?,
    };
    let text = text.context("the branch has nothing that HEAD lacks")?;
    files::write_atomic(&folder.join("title"), text.title)?;
    files::write_atomic(&folder.join("body.md"), text.body)?;
    if text.is_draft {
        files::write_atomic(&folder.join("draft"), "")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn workflow(args: Github, root: PathBuf) -> Result<ExitCode> {
    let nightly = (args.name.is_some() && !args.on_push).then(|| NIGHTLY.to_owned());
    let workflow = Workflow {
        crew: args.crew.crew(),
        schedule: args.schedule.or(nightly),
        on_push: args.on_push,
        install: args.install,
        install_agent: args.install_agent,
        prepare: args.setup,
        secrets: args.secret,
        budget: args.budget,
        gh_token: args.gh_token,
        root: root.clone(),
    };
    let (name, Exported { text, notes }) = match &args.name {
        Some(name) => {
            let stored = skills::find(&root, name)?;
            ensure!(
                stored.scope == LoopScope::Project,
                "`{name}` is a global loop, which GitHub cannot see; define it here"
            );
            (format!("loop-{}", slug(&stored.name)), workflow.for_loop(&stored.load()?)?)
        }
        None => (
            "plan".to_owned(),
            workflow.for_plan(
                &plan_at(&root)?,
                args.waves.map(|waves| waves.get().into()),
                args.parallel.get(),
            )?,
        ),
    };
    let path =
        args.output.unwrap_or_else(|| root.join(format!(".github/workflows/loophook-{name}.yml")));
    if path == Path::new("-") {
        console::say(text.trim_end());
        return Ok(ExitCode::SUCCESS);
    }
    let differs =
        TextFile::read_if_present(&path)?.is_some_and(|old| old.text.replace("\r\n", "\n") != text);
    ensure!(
        args.force || !differs,
        "{} exists and differs; replace it with --force",
        path.display()
    );
    crate::store::saved::replace(&path, &text)?;
    let secrets = workflow.secrets();
    if args.json {
        console::json(&json!({"path": path, "secrets": secrets, "schedule": workflow.schedule}))?;
    } else {
        let when =
            workflow.schedule.map(|cron| format!(", and at `{cron}` (UTC)")).unwrap_or_default();
        console::say(format_args!(
            "Wrote {}. It runs by hand{}{when}.\nCommit it, and add the repository secret {}.",
            path.display(),
            if args.on_push { ", on every push" } else { "" },
            secrets.join(" and "),
        ));
        console::say(
            "Under Settings, Actions, General, allow GitHub Actions to create pull requests.",
        );
        notes.iter().for_each(console::say);
        if workflow.install.is_none() {
            console::say(format_args!(
                "Set the repository variable {SOURCE_VARIABLE} to a git URL of loophook. Its tag v{} is \
                 built, or else its default branch.",
                env!("CARGO_PKG_VERSION")
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn plan_at(root: &Path) -> Result<Plan> {
    let names: Vec<_> = repos::register(&[root.to_owned()], |_| Trust::Own)?
        .into_iter()
        .map(|plan| plan.name)
        .collect();
    match ingest::ingest(&names)?.pop() {
        Some(ingest::Ingested { error: Some(error), .. }) => bail!(error),
        Some(outcome) if outcome.tasks > 0 => Plan::load(&outcome.repo),
        _ => bail!("this repository has no plan; write {}, or name a loop", repos::PLAN_FILES[0]),
    }
}
