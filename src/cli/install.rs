//! `loophook install`, and the flags and the report that it shares with `uninstall`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::hosts::{self, Host};
use crate::model::skill::FEATURE;
use crate::report::always;
use crate::setup::install;
use crate::setup::plan::{FileStep, InstallPlan};
use crate::setup::target::{Audience, Target};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// In this project, for the whole team [default, unless it has a --local install]
    #[arg(long, group = "reach")]
    project: bool,

    /// In this project, for you alone: nothing is committed
    #[arg(long, group = "reach")]
    local: bool,

    /// In all your projects
    #[arg(long, group = "reach")]
    global: bool,

    #[arg(long, default_value = hosts::NATIVE.name, value_parser = hosts::named, help = host_help())]
    pub(super) host: &'static Host,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn host_help() -> String {
    let [others @ .., last] = hosts::ALL.map(|host| host.name);
    format!("The agent CLI that calls the hook: {} or {last}", others.join(", "))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let refreshed = args.project_installs(&cwd).first().copied();
    let reach = args.reach().or(refreshed).unwrap_or(Audience::Project);
    let target = Target::new(args.host, reach, &cwd)?;
    if args.reach() != Some(target.reach) {
        args.say(format!(
            "Using --{}; the choices are --project (committed), --local (only you) and --global.",
            target.reach
        ));
    }
    let plan = install::install(&target)?;
    args.carry_out(&plan, &cwd)?;
    if let Some(remedy) = install::path_remedy() {
        console::warn(remedy);
    }
    if args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    let folder = target.folder.display();
    args.say(match (plan.writes().next(), target.reach) {
        (None, _) => format!("Already installed in {folder}, and up to date."),
        (_, Audience::Project) => {
            format!("Installed in {folder}. Commit the new files to share them.")
        }
        (_, Audience::Global) => format!("Installed in {folder}, for all your projects."),
        (_, Audience::Local) => format!("Installed in {folder}."),
    });
    let trust = target.host.trust.map(|step| format!(", {step},")).unwrap_or_default();
    let host = target.host.title;
    let first = target.host.invocation(FEATURE);
    args.say(format!(
        "Next, start {host}{trust} and type {first}, followed by what you want built."
    ));
    args.say(always::INVITATION);
    Ok(ExitCode::SUCCESS)
}

impl Args {
    pub(super) fn reach(&self) -> Option<Audience> {
        [
            (self.project, Audience::Project),
            (self.local, Audience::Local),
            (self.global, Audience::Global),
        ]
        .into_iter()
        .find_map(|(is_chosen, reach)| is_chosen.then_some(reach))
    }

    /// The reaches with which this project has the chosen host installed.
    pub(super) fn project_installs(&self, cwd: &Path) -> Vec<Audience> {
        let of_host = install::present(cwd).into_iter().filter(|target| target.host == self.host);
        of_host.map(|target| target.reach).filter(|&reach| reach != Audience::Global).collect()
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Prints a line for people, unless JSON was asked for.
    pub(super) fn say(&self, text: impl std::fmt::Display) {
        if !self.json {
            console::say(text);
        }
    }

    /// Applies a plan, unless this is a dry run, and lists its changes.
    pub(super) fn carry_out(&self, plan: &InstallPlan, cwd: &Path) -> Result<()> {
        if !self.dry_run {
            plan.apply()?;
        }
        if self.json {
            return console::json(&json!({ "dry_run": self.dry_run, "changes": plan.changes }));
        }
        for change in &plan.changes {
            let path = change.path.strip_prefix(cwd).unwrap_or(&change.path).display();
            let why =
                if change.action == FileStep::Keep { " (it holds your own edits)" } else { "" };
            console::say(format_args!("  {:6} {path}{why}", change.action));
        }
        if self.dry_run {
            console::say("This was a dry run: nothing was changed.");
        }
        Ok(())
    }
}
