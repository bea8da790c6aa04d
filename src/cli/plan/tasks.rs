//! The `plan` commands that show tasks, or act on one.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;

use super::output::report;
use crate::agent::Crew;
use crate::cli::crew::CrewFlags;
use crate::cli::exit;
use crate::plans::dispatch::{self, Steps};
use crate::plans::shift::Shift;
use crate::plans::state::Plan;
use crate::plans::{self, choice, handover, repos};
use crate::store::settings::Settings;
use crate::sys::{console, process};

#[derive(clap::Args)]
pub struct Dispatch {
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

pub fn list(plans: &[Plan], ready: bool, ids: bool, json: bool) -> Result<()> {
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

pub fn run_one(args: Dispatch, json: bool) -> Result<ExitCode> {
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
        let mut tasks = plans::listing()?.into_iter().flat_map(|view| view.tasks);
        console::json(&tasks.find(|view| view.repo == name.repo && view.id == name.id))?;
    } else if handed_back == Some(true) {
        console::say(format_args!("{name}: passed, and handed back"));
    } else {
        console::say(format_args!("{name}: {}", task.standing()));
    }
    let has_passed = task.is_done() || handed_back == Some(true);
    Ok(exit::status(has_passed))
}

pub fn reject(task: &str, why: &str, repo: Option<&str>, json: bool) -> Result<()> {
    let name = repos::find_task(task, repo)?;
    let rejected = plans::reject(&name.repo, &name.id, why, None, &|| false)?;
    report(
        json,
        &rejected,
        format!("{rejected}\nThe supervisor (`loophook up`) takes it from here."),
    )
}

pub fn answer(task: &str, answer: &str, repo: Option<&str>, json: bool) -> Result<()> {
    let name = repos::find_task(task, repo)?;
    plans::answer(&name.repo, &name.id, answer)?;
    let text =
        format!("{name} is pending again. The supervisor (`loophook up`) takes it from here.");
    report(json, &name, text)
}

pub fn collect(folder: &Path, repo: &str, json: bool) -> Result<()> {
    process::catch_interrupts();
    let plan = repos::find(repo)?;
    let crew = Crew::default();
    handover::collect(
        &plan.name,
        folder,
        &Shift::without_budget(&crew, &|line| console::note(line)),
    )?;
    list(&[plan], false, false, json)
}
