//! Finding out now what would otherwise fail in the night.

use std::collections::HashSet;

use anyhow::{Result, bail};

use crate::agent::Crew;
use crate::plans::branch;
use crate::plans::repos::GUIDE_FILE;
use crate::plans::settings::{Settings, VerifyMode};
use crate::plans::state::Plan;
use crate::plans::{contract, ingest, publish};
use crate::syntax::text;
use crate::sys::git::Git;
use crate::tasks::plan::{Acceptance, Status};

const MAX_SHOWN: usize = 20;

/// Ingests every plan and gives the warnings. An error lists all that must be mended first.
pub fn check(crew: &Crew) -> Result<Vec<String>> {
    let mut found = Findings { warnings: crew.warnings()?, faults: Vec::new() };
    let names: Vec<_> = Plan::all()?.into_iter().map(|plan| plan.name).collect();
    for outcome in ingest::ingest(&names)? {
        found.warnings.extend(outcome.held.into_iter().chain(outcome.warnings));
        found.faults.extend(outcome.error);
    }
    let (plans, waiting): (Vec<_>, Vec<_>) = Plan::all()?.into_iter().partition(Plan::is_trusted);
    let waiting: Vec<_> = waiting.iter().filter_map(Plan::distrust).collect();
    let is_empty = plans.iter().all(|plan| plan.tasks.is_empty());
    let said = if is_empty { &mut found.faults } else { &mut found.warnings };
    said.splice(..0, waiting);
    for plan in plans.iter().filter(|plan| plan.problem.is_none() && !plan.tasks.is_empty()) {
        let settings = Settings::of(plan)?;
        found.in_repository(plan, &settings);
        found.in_tasks(plan);
    }
    if !found.faults.is_empty() {
        bail!("nothing was started:\n{}", shortened(found.faults).join("\n"));
    }
    if is_empty {
        bail!("there are no tasks; see `loophook plan discover` and `loophook plan ingest`");
    }
    Ok(shortened(found.warnings))
}

struct Findings {
    warnings: Vec<String>,
    faults: Vec<String>,
}

impl Findings {
    fn in_repository(&mut self, plan: &Plan, settings: &Settings) {
        let Plan { name, root, .. } = plan;
        if settings.mode() != VerifyMode::DevFirst && contract::suites(settings, root).is_empty() {
            self.warnings.push(format!(
                "{name}: found no tests; name them with `loophook plan config --test-command`"
            ));
        }
        match publish::rehearse(plan, settings) {
            Ok(warning) => self.warnings.extend(warning.map(|it| format!("{name}: {it}"))),
            Err(error) => return self.faults.push(format!("{name}: {error:#}")),
        }
        if settings.works_in_place() {
            return;
        }
        if let Err(error) =
            branch::require_plan_branch_free(root).and_then(|()| branch::plan_tip(root))
        {
            return self.faults.push(format!("{name}: {error:#}"));
        }
        let unseen = uncommitted(plan);
        if !unseen.is_empty() {
            let files = text::some_of(&unseen, 3);
            self.warnings.push(format!("{name}: tasks will not see your uncommitted {files}"));
        }
    }

    fn in_tasks(&mut self, plan: &Plan) {
        let mut seen = HashSet::new();
        for task in plan.tasks.iter().filter(|task| task.status == Status::Pending) {
            let command = Acceptance::read(&task.acceptance).command;
            let Some(command) = command.filter(|command| seen.insert(command.clone())) else {
                continue;
            };
            let located =
                |what| format!("{}: the acceptance of `{}`: {what}", plan.place_of(task), task.id);
            self.faults.extend(contract::fault(&command, &plan.root).map(located));
            self.warnings.extend(contract::doubt(&command, &plan.root).map(located));
        }
    }
}

/// The user's changed and new files, but for the plan's own and for tools' hidden ones.
fn uncommitted(plan: &Plan) -> Vec<String> {
    let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall"];
    let entries = Git::at(&plan.root).args(status).fields().unwrap_or_default();
    let ours = [plan.source_files(), vec![plan.root.join(GUIDE_FILE)]].concat();
    let paths = entries.iter().filter_map(|entry| entry.get(3..));
    let theirs =
        paths.filter(|path| !path.starts_with('.') && !ours.contains(&plan.root.join(path)));
    theirs.map(str::to_owned).collect()
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    let rest = lines.split_off(lines.len().min(MAX_SHOWN));
    lines.extend((!rest.is_empty()).then(|| format!("and {} more", rest.len())));
    lines
}
