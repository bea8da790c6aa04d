//! The `plan` commands that act on whole repositories.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;

use super::output::report;
use super::which::Which;
use crate::plans::repos::{self, PLAN_FILES};
use crate::plans::state::Plan;
use crate::plans::{self, ingest, trust};
use crate::syntax::text::count;
use crate::sys::console;

pub fn discover(root: &Path, json: bool) -> Result<()> {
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

pub fn give_trust(which: &Which, json: bool) -> Result<()> {
    let names: Vec<_> = which.plans()?.into_iter().map(|plan| plan.name).collect();
    let plans = plans::give_trust(&names)?;
    let value = |plan: &Plan| json!({"name": plan.name, "commands": plan.commands()});
    let line =
        |plan: &Plan| format!("{} is trusted.{}", plan.name, trust::listed(&plan.commands()));
    let lines: Vec<_> = plans.iter().map(line).collect();
    report(json, &json!({"repos": plans.iter().map(value).collect::<Vec<_>>()}), lines.join("\n"))
}

pub fn scan(which: &Which, json: bool) -> Result<()> {
    which.register()?;
    let mut values = Vec::new();
    let mut lines = Vec::new();
    for plan in which.plans()? {
        let documents = repos::documents(&plan.root).inspect_err(|error| console::warn(error));
        let documents = documents.unwrap_or_default();
        lines.push(format!("{}  {}", plan.name, plan.root.display()));
        for document in &documents {
            lines.push(format!("  {} ({})", document.path, count(document.bytes, "byte")));
        }
        values.push(json!({"name": plan.name, "root": plan.root, "documents": documents}));
    }
    report(json, &json!({"repos": values}), lines.join("\n"))
}

pub fn ingest(which: &Which, json: bool) -> Result<ExitCode> {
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

pub fn remove(which: &Which, yes: bool, json: bool) -> Result<()> {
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
