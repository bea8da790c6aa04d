//! `loophook plan`: register repositories, read their plans, and act on single tasks.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;

use super::crew::{CrewFlags, refuse_launched_agent};
use super::exit;
use crate::agent::Crew;
use crate::plans::choice;
use crate::plans::dispatch::{self, Steps};
use crate::plans::repos::{self, PLAN_FILES};
use crate::plans::shift::Shift;
use crate::plans::state::Plan;
use crate::plans::state::Trust;
use crate::plans::trust;
use crate::plans::{self, handover, ingest};
use crate::store::settings::{self, Settings, VerifyMode};
use crate::syntax::text::count;
use crate::sys::git::Repository;
use crate::sys::{console, process};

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
    Config(Config),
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
    Dispatch(Dispatch),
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

#[derive(clap::Args)]
struct Which {
    /// A repository, by name or path
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
    /// The same, as the other `plan` commands take it
    #[arg(long)]
    repo: Vec<String>,
}

#[derive(clap::Args)]
struct Dispatch {
    /// ID, or REPO:ID [default: the first that can start]
    task: Option<String>,
    /// The task's repository, by name or path
    #[arg(long)]
    repo: Option<String>,
    /// Merge nothing: leave the result and the branch in this folder, for `plan collect`
    #[arg(long, value_name = "DIR")]
    hand_back: Option<PathBuf>,
    #[command(flatten)]
    crew: CrewFlags,
}

#[derive(clap::Args)]
struct Config {
    /// For this repository alone, by name or path
    #[arg(long)]
    repo: Option<String>,
    /// dev-first, tests or strict
    #[arg(long, value_name = "MODE")]
    verify_mode: Option<VerifyMode>,
    /// A command to run in each new worktree; '' for none
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The repository's tests, for the modes tests and strict [default: detected]
    #[arg(long, value_name = "CMD")]
    test_command: Option<String>,
    /// The linter, to which no task may add a finding; '' for none
    #[arg(long, value_name = "CMD")]
    lint_command: Option<String>,
    /// Work in the repository itself: no worktree, no commit
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    in_place: Option<bool>,
    /// After each night, push loophook/plan and open or update its pull request with gh
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pr: Option<bool>,
    /// Set a key of each task's loop, such as max_iterations=5
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Drop the earlier settings first
    #[arg(long)]
    reset: bool,
}

pub fn run(Args { command, json }: Args) -> Result<ExitCode> {
    if !matches!(command, PlanCommand::List { .. }) {
        refuse_launched_agent()?;
    }
    match command {
        PlanCommand::Discover { folder, root } => discover(&root.unwrap_or(folder), json)?,
        PlanCommand::Scan(which) => scan(&which, json)?,
        PlanCommand::Ingest(which) => return ingest(&which, json),
        PlanCommand::List { which, ready, ids } => list(&which, ready, ids, json)?,
        PlanCommand::Dispatch(args) => return run_one(args, json),
        PlanCommand::Collect { folder, repo } => {
            process::catch_interrupts();
            let (repo, crew) = (repos::find(&repo)?.name, Crew::default());
            handover::collect(
                &repo,
                &folder,
                &Shift::without_budget(&crew, &|line| console::note(line)),
            )?;
            list(&Which { repos: vec![repo], repo: Vec::new() }, false, false, json)?;
        }
        PlanCommand::Trust { which, .. } => give_trust(&which, json)?,
        PlanCommand::Config(config) => configure(config, json)?,
        PlanCommand::Answer { task, answer, repo } => {
            let name = repos::find_task(&task, repo.as_deref())?;
            plans::answer(&name.repo, &name.id, &answer)?;
            let text = format!(
                "{name} is pending again. The supervisor (`loophook up`) takes it from here."
            );
            report(json, &name, text)?;
        }
        PlanCommand::Reject { task, why, repo } => reject(&task, &why, repo.as_deref(), json)?,
        PlanCommand::Remove { which, yes } => remove(&which, yes, json)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn report(json: bool, value: &impl serde::Serialize, text: String) -> Result<()> {
    if json {
        return console::json(value);
    }
    console::say(text);
    Ok(())
}

impl Which {
    fn named(&self) -> impl Iterator<Item = &String> {
        self.repos.iter().chain(&self.repo)
    }

    /// The named repositories, or all.
    fn plans(&self) -> Result<Vec<Plan>> {
        let named = self.named().map(|repo| repos::find(repo)).collect::<Result<Vec<_>>>()?;
        let plans = if named.is_empty() { Plan::all()? } else { named };
        if plans.is_empty() {
            bail!("no repository is registered; run `loophook plan discover --root DIR`");
        }
        Ok(plans)
    }

    /// Registers the repositories named by path or, with no names, the one that we are in, if
    /// it has a plan file or there is no other.
    fn register(&self) -> Result<()> {
        let top = |path: &str| Repository::find(Path::new(path)).map(|repository| repository.top);
        let unknown = self.named().filter(|repo| repos::find(repo).is_err());
        let mut roots: Vec<_> = unknown.filter_map(|path| top(path)).collect();
        if self.named().next().is_none() {
            let is_first = Plan::files()?.is_empty();
            let has_plan = |root: &Path| {
                repos::documents(root)
                    .is_ok_and(|all| all.iter().any(|source| repos::is_plan(&source.path)))
            };
            roots.extend(top(".").filter(|root| is_first || has_plan(root)));
        }
        repos::register(&roots, |_| Trust::Own).map(drop)
    }
}

fn discover(root: &Path, json: bool) -> Result<()> {
    let plans = repos::discover(root)?;
    let value = |plan: &Plan| {
        if plan.is_trusted() {
            json!({"name": plan.name, "root": plan.root})
        } else {
            json!({"name": plan.name, "root": plan.root, "trusted": false})
        }
    };
    let line = |plan: &Plan| {
        let mark = if plan.is_trusted() { "" } else { "  (not trusted)" };
        format!("{}  {}{mark}\n", plan.name, plan.root.display())
    };
    let mut text: String = plans.iter().map(line).collect();
    if plans.iter().any(|plan| !plan.is_trusted()) {
        text += "A repository that shows no sign of being your own work runs nothing until `loophook plan trust REPO`.\n";
    }
    text += &format!(
        "Write {} in each that needs a plan, then run `loophook plan ingest`.",
        PLAN_FILES[0]
    );
    report(json, &json!({"repos": plans.iter().map(value).collect::<Vec<_>>()}), text)
}

fn give_trust(which: &Which, json: bool) -> Result<()> {
    let names: Vec<_> = which.plans()?.into_iter().map(|plan| plan.name).collect();
    let plans = plans::give_trust(&names)?;
    let value = |plan: &Plan| json!({"name": plan.name, "commands": plan.commands()});
    let line =
        |plan: &Plan| format!("{} is trusted.{}", plan.name, trust::listed(&plan.commands()));
    let lines: Vec<_> = plans.iter().map(line).collect();
    report(json, &json!({"repos": plans.iter().map(value).collect::<Vec<_>>()}), lines.join("\n"))
}

fn scan(which: &Which, json: bool) -> Result<()> {
    which.register()?;
    let (mut values, mut lines) = (Vec::new(), Vec::new());
    for plan in which.plans()? {
        let documents = repos::documents(&plan.root).inspect_err(|error| console::warn(error));
        let documents = documents.unwrap_or_default();
        lines.push(format!("{}  {}", plan.name, plan.root.display()));
        lines
            .extend(documents.iter().map(|d| format!("  {} ({})", d.path, count(d.bytes, "byte"))));
        values.push(json!({"name": plan.name, "root": plan.root, "documents": documents}));
    }
    report(json, &json!({"repos": values}), lines.join("\n"))
}

fn ingest(which: &Which, json: bool) -> Result<ExitCode> {
    which.register()?;
    let plans = which.plans()?;
    let names: Vec<_> = plans.iter().map(|plan| plan.name.clone()).collect();
    let mut outcomes = ingest::ingest(&names)?;
    // A folder that is gone must not stop a script that goes on to the others.
    let is_there = |repo: &str| plans.iter().any(|plan| plan.name == repo && plan.root.is_dir());
    if names.iter().any(|name| is_there(name)) {
        for outcome in outcomes.iter_mut().filter(|outcome| !is_there(&outcome.repo)) {
            outcome.warnings.extend(outcome.error.take());
        }
    }
    for outcome in &outcomes {
        let ingest::Ingested { repo, tasks, added, .. } = outcome;
        outcome.warnings.iter().for_each(console::warn);
        outcome.held.iter().for_each(console::error);
        match &outcome.error {
            Some(error) => console::error(error),
            None if json => {}
            None if *tasks == 0 => console::say(format_args!("{repo}: no plan")),
            None => console::say(format_args!("{repo}: {}, {added} new", count(*tasks, "task"))),
        }
    }
    if json {
        console::json(&json!({"repos": outcomes}))?;
    }
    if outcomes.iter().any(|outcome| outcome.error.is_some() || !outcome.held.is_empty()) {
        return Ok(ExitCode::FAILURE);
    }
    if outcomes.iter().all(|outcome| outcome.tasks == 0) {
        let file = plans[0].root.join(PLAN_FILES[0]);
        bail!(
            "no tasks; write `- [ ]` boxes, or a table with the columns ID, Task and Acceptance, in {}",
            file.display()
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn list(which: &Which, ready: bool, ids: bool, json: bool) -> Result<()> {
    let plans = which.plans()?;
    let mut views = plans::listing()?;
    views.retain(|view| plans.iter().any(|plan| plan.name == view.name));
    for view in &mut views {
        view.tasks.retain(|task| !ready || task.is_ready());
    }
    let tasks: Vec<_> = views.iter().flat_map(|view| &view.tasks).collect();
    if ids {
        return console::json(&tasks.iter().map(|task| &task.id).collect::<Vec<_>>());
    }
    let reports: Vec<_> = views.iter().map(|view| view.report(true)).collect();
    report(json, &json!({"tasks": tasks}), reports.join("\n"))
}

fn run_one(args: Dispatch, json: bool) -> Result<ExitCode> {
    process::catch_interrupts();
    let crew = args.crew.crew();
    crew.warnings()?.iter().for_each(console::warn);
    let repo = args.repo.map(|repo| repos::find(&repo)).transpose()?.map(|plan| plan.name);
    let named = args.task.map(|task| repos::find_task(&task, repo.as_deref())).transpose()?;
    let name = choice::choose(named, repo.as_deref())?;
    let plan = Plan::load(&name.repo)?;
    if args.hand_back.is_some() && Settings::of(&plan)?.works_in_place() {
        bail!(
            "work in place has no branch to hand back; run `loophook plan config --in-place false`"
        );
    }
    let steps = if args.hand_back.is_some() { Steps::Work } else { Steps::All };
    let task = dispatch::carry_out(
        &name,
        &Shift::without_budget(&crew, &|line| console::note(line)),
        steps,
    )?;
    let handed_back =
        args.hand_back.map(|folder| handover::hand_back(&plan, &task, &folder)).transpose()?;
    if json {
        let tasks = plans::listing()?.into_iter().flat_map(|view| view.tasks);
        console::json(
            &tasks.into_iter().find(|view| view.repo == name.repo && view.id == name.id),
        )?;
    } else if handed_back == Some(true) {
        console::say(format_args!("{name}: passed, and handed back"));
    } else {
        console::say(format_args!("{name}: {}", task.standing()));
    }
    let has_passed = task.is_done() || handed_back == Some(true);
    Ok(exit::status(has_passed))
}

fn reject(task: &str, why: &str, repo: Option<&str>, json: bool) -> Result<()> {
    let name = repos::find_task(task, repo)?;
    let rejected = plans::reject(&name.repo, &name.id, why, None, &|| false)?;
    report(
        json,
        &rejected,
        format!("{rejected}\nThe supervisor (`loophook up`) takes it from here."),
    )
}

fn configure(config: Config, json: bool) -> Result<()> {
    let Config { repo, verify_mode, setup, test_command, lint_command, in_place, pr, set, reset } =
        config;
    let repo = repo.map(|repo| repos::find(&repo)).transpose()?.map(|plan| plan.name);
    let change = Settings {
        verify_mode,
        setup,
        test_command,
        lint_command,
        in_place,
        pr,
        loop_keys: set,
        ..Settings::default()
    };
    if reset || change != Settings::default() {
        change.store(repo.as_deref(), reset)?;
    }
    let now = repo.map_or_else(Settings::global, |repo| Settings::of(&Plan::load(&repo)?))?;
    let now =
        Settings { verify_mode: Some(now.mode()), in_place: Some(now.works_in_place()), ..now };
    let mut lines = vec![
        format!("verify-mode   {}", now.mode()),
        format!("setup         {}", now.setup_command().unwrap_or("none")),
        format!("test-command  {}", now.test_command.as_deref().unwrap_or("detected")),
        format!(
            "lint-command  {}",
            match now.lint_command {
                None => "detected",
                _ => settings::given(&now.lint_command).unwrap_or("none"),
            }
        ),
        format!("in-place      {}", now.works_in_place()),
        format!("pr            {}", now.opens_pr()),
    ];
    lines.extend(now.loop_keys.iter().map(|key| format!("set           {key}")));
    report(json, &now, lines.join("\n"))
}

fn remove(which: &Which, yes: bool, json: bool) -> Result<()> {
    let plans =
        if which.named().next().is_none() { vec![repos::find(".")?] } else { which.plans()? };
    let names: Vec<_> = plans.iter().map(|plan| plan.name.as_str()).collect();
    let listed = names.join(", ");
    for name in &names {
        for task in repos::dependants(name)? {
            console::warn(format_args!("{task} depends on {name}, and cannot start without it"));
        }
    }
    if !yes {
        console::note(format_args!("Forget {listed}, with the state of every task? [y/N]"));
        let mut reply = String::new();
        std::io::stdin().read_line(&mut reply)?;
        if !["y", "yes"].contains(&reply.trim().to_lowercase().as_str()) {
            let hint = if std::io::stdin().is_terminal() { "" } else { "; confirm with --yes" };
            bail!("nothing was removed{hint}");
        }
    }
    names.iter().try_for_each(|name| plans::remove(name))?;
    report(
        json,
        &json!({"removed": names}),
        format!("Forgot {listed}. Files, plan and branches are untouched."),
    )
}
