//! Finding out now what would otherwise fail in the night. A repository that fails is left out.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::rehearsal::Rehearsal;
use crate::agent::Crew;
use crate::deliver;
use crate::plans::repos::GUIDE_FILE;
use crate::plans::state::Plan;
use crate::plans::{branch, contract, ingest, publish, recheck};
use crate::store::settings::{self, Settings, VerifyMode};
use crate::syntax::text;
use crate::sys::git::Git;
use crate::sys::process;
use crate::tasks::plan::{Acceptance, Status};

const MAX_SHOWN: usize = 20;

#[derive(Default)]
pub struct Preflight {
    pub warnings: Vec<String>,
    pub rehearsals: Vec<Rehearsal>,
}

/// Ingests and rehearses every plan, and tells `say` how that goes. An error if none can start.
pub fn check(crew: &Crew, say: &dyn Fn(&str)) -> Result<Preflight> {
    let mut found = Preflight { warnings: crew.warnings()?, ..Preflight::default() };
    let names: Vec<_> = Plan::all()?.into_iter().map(|plan| plan.name).collect();
    for outcome in ingest::ingest(&names)? {
        found.warnings.extend(outcome.held.into_iter().chain(outcome.warnings));
    }
    let mut absent = Vec::new();
    let mut can_start = false;
    for plan in Plan::all()? {
        if !plan.is_trusted() {
            absent.extend(plan.problem.clone().or_else(|| plan.distrust()));
        } else if !plan.tasks.is_empty() || plan.problem.is_some() {
            let fault =
                found.in_repository(&plan.name, say).err().map(|error| format!("{error:#}"));
            ensure!(!process::interrupted(), "nothing was started: the rehearsal was interrupted");
            can_start |= fault.is_none();
            absent.extend(fault.iter().map(|why| format!("{} is left out: {why}", plan.name)));
            Plan::change(&plan.name, |plan| plan.left_out = fault)?;
        }
    }
    if !can_start && absent.is_empty() {
        bail!("there are no tasks; see `loophook plan discover` and `loophook plan ingest`");
    }
    ensure!(can_start, "nothing was started:\n{}", shortened(absent).join("\n"));
    found.warnings = [shortened(absent), shortened(found.warnings)].concat();
    Ok(found)
}

impl Preflight {
    fn in_repository(&mut self, name: &str, say: &dyn Fn(&str)) -> Result<()> {
        let plan = &Plan::update(name, |plan| {
            plan.follows = deliver::branch::current(&plan.root);
            plan.setback = None;
            Ok(plan.clone())
        })?;
        if let Some(problem) = &plan.problem {
            bail!("{problem}");
        }
        let root = &plan.root;
        let settings = Settings::of(plan)?;
        if settings.mode() != VerifyMode::DevFirst && contract::suites(&settings, root).is_empty() {
            self.warnings.push(format!(
                "{name}: found no tests; name them with `loophook plan config --test-command`"
            ));
        }
        self.in_tasks(plan)?;
        self.warnings.extend(
            publish::rehearse(plan, &settings)?.map(|warning| format!("{name}: {warning}")),
        );
        if settings.works_in_place() {
            return Ok(());
        }
        branch::require_plan_branch_free(root)?;
        self.rehearsals.extend(Rehearsal::of(plan, &settings, say)?);
        recheck::note_merged_work(name)?;
        let unseen = uncommitted(plan);
        if !unseen.is_empty() {
            let files = text::some_of(&unseen, 3);
            self.warnings.push(format!("{name}: tasks will not see your uncommitted {files}"));
        }
        if settings.lint_command.is_none()
            && let Some(hook) = commit_hook(plan)
        {
            self.warnings.push(format!(
                "{name}: your {hook} hook does not run for tasks; give a command that each must \
                 pass with `loophook plan config --lint-command`, or `lint_command` in {}",
                settings::FILE
            ));
        }
        Ok(())
    }

    fn in_tasks(&mut self, plan: &Plan) -> Result<()> {
        let mut seen = HashSet::new();
        let mut faults = Vec::new();
        for task in plan.tasks.iter().filter(|task| task.status == Status::Pending) {
            let command = Acceptance::read(&task.acceptance).command;
            let Some(command) = command.filter(|command| seen.insert(command.clone())) else {
                continue;
            };
            let located =
                |what| format!("{}: the acceptance of `{}`: {what}", plan.place_of(task), task.id);
            faults.extend(contract::fault(&command, &plan.root).map(located));
            self.warnings.extend(contract::doubt(&command, &plan.root).map(located));
        }
        ensure!(faults.is_empty(), "{}", shortened(faults).join("\n"));
        Ok(())
    }
}

fn commit_hook(plan: &Plan) -> Option<&'static str> {
    let hooks = Git::at(&plan.root).args(["rev-parse", "--git-path", "hooks"]).path().ok()?;
    ["pre-commit", "pre-push"].into_iter().find(|name| plan.root.join(&hooks).join(name).exists())
}

/// The user's changed and new files, but for those that the plan reads from the checkout.
fn uncommitted(plan: &Plan) -> Vec<String> {
    let ours = [plan.own_files(), vec![GUIDE_FILE.into(), settings::FILE.into()]].concat();
    let mut paths = deliver::branch::uncommitted(&plan.root);
    paths.retain(|path| !ours.contains(path));
    paths
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_SHOWN {
        let rest = lines.split_off(MAX_SHOWN);
        lines.push(format!("and {} more", rest.len()));
    }
    lines
}
