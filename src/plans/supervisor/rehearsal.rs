//! Trying at bedtime, in a fresh worktree, what a repository's tasks will need in the night.

use std::collections::HashMap;
use std::path::PathBuf;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;

use crate::deliver::{candidate, packages};
use crate::model::definition::Check;
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::plans::state::{Plan, Task};
use crate::plans::{baseline, contract, history, trees};
use crate::store::settings::{self, Settings, VerifyMode};
use crate::syntax::text::{self, some_of};
use crate::tasks::plan::{Acceptance, Status};

/// After this many commands, or this long, no further acceptance is tried.
const MAX_COMMANDS: usize = 30;
const PATIENCE: Duration = Duration::from_mins(3);

/// What will happen to a repository's pending tasks, each by its id.
#[derive(Debug, Default, Serialize)]
pub struct Rehearsal {
    pub repo: String,
    /// What the repository's tests and its lint command showed.
    pub checks: Vec<String>,
    pub red: Vec<String>,
    /// The acceptance passes already, or runs no test.
    pub need_new_tests: Vec<String>,
    pub need_review: Vec<String>,
    pub not_tried: Vec<String>,
}

impl Rehearsal {
    /// `None` if there is nothing to rehearse. An error says why no task could pass.
    pub fn of(plan: &Plan, settings: &Settings, say: &dyn Fn(&str)) -> Result<Option<Self>> {
        let _lock = trees::lock(&plan.name)?;
        let tip = history::catch_up(plan)?;
        let plan = &Plan::load(&plan.name)?;
        let pending: Vec<_> =
            plan.tasks.iter().filter(|task| task.status == Status::Pending).collect();
        if pending.is_empty() {
            return Ok(None);
        }
        let repo = &plan.name;
        let setup = settings.setup_command().map(|command| format!(" and running `{command}`"));
        say(&format!("{repo}: making a worktree{}", setup.unwrap_or_default()));
        if plan.running().next().is_none() {
            trees::forget_neighbours(plan)?;
        }
        let tree = trees::shared_at(plan, &tip)?;
        let mut found = Self { repo: repo.clone(), ..Self::default() };
        let uncopied = tree.furnish(settings.setup_command())?;
        found.checks.extend(uncopied.map(|why| format!("no dependencies are copied: {why}")));
        let mut rehearser =
            Rehearser { plan, settings, say, folder: tree.path.clone(), seen: HashMap::new() };

        let has_command = |task: &&Task| Acceptance::read(&task.acceptance).command.is_some();
        let needs_tests =
            settings.mode() != VerifyMode::DevFirst || !pending.iter().all(has_command);
        for Check { name, command, .. } in contract::suites(settings, &rehearser.folder) {
            found.checks.push(format!("{name}: {}", rehearser.run(&command, needs_tests)?.why));
        }
        if let Some(command) = settings::given(&settings.lint_command) {
            let Reading { outcome, why, .. } = rehearser.run(command, true)?;
            let burden = if outcome == Outcome::Pass { "" } else { "; no task may add to that" };
            found.checks.push(format!("lint: {why}{burden}"));
        }
        let started = Instant::now();
        for task in pending {
            let Acceptance { command, needs_review } = Acceptance::read(&task.acceptance);
            let has_room = rehearser.seen.len() < MAX_COMMANDS && started.elapsed() < PATIENCE;
            let command =
                command.filter(|command| has_room || rehearser.seen.contains_key(command));
            // An earlier task may bring what this one lacks.
            let is_done = |id: &str| plan.task(id).is_none_or(|other| other.is_done());
            let is_next =
                plan.prerequisites(task).all(|name| name.repo != *repo || is_done(&name.id));
            let reading = command.map(|command| rehearser.run(&command, is_next)).transpose()?;
            let list = match reading.map(|reading| reading.outcome) {
                _ if needs_review => &mut found.need_review,
                Some(Outcome::Fail | Outcome::Broken) => &mut found.red,
                Some(Outcome::Pass | Outcome::Unproven) => &mut found.need_new_tests,
                None => &mut found.not_tried,
            };
            list.push(task.id.clone());
        }
        let (checks, results): (Vec<_>, Vec<_>) = rehearser.seen.into_values().unzip();
        baseline::note(plan, settings, &tip, baseline::measured_in(&tree, &checks, &results));
        Ok(Some(found))
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let lists = [
            ("red", &self.red),
            (
                "green already or without a test, so a new test must show the work",
                &self.need_new_tests,
            ),
            ("needs a review", &self.need_review),
            ("not tried", &self.not_tried),
        ];
        let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
        let checks = self.checks.iter().map(|line| text::one_line(line));
        checks.chain(lists.map(|(what, ids)| format!("{what}: {}", some_of(ids, 12))))
    }
}

struct Rehearser<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    say: &'a dyn Fn(&str),
    folder: PathBuf,
    seen: HashMap<String, (Check, CheckResult)>,
}

impl Rehearser<'_> {
    /// Runs each command once. One that `is_needed` must be able to run.
    fn run(&mut self, command: &str, is_needed: bool) -> Result<Reading> {
        let repo = &self.plan.name;
        if !self.seen.contains_key(command) {
            (self.say)(&format!("{repo}: trying `{}`", text::clip(&text::one_line(command), 100)));
            let check =
                Check { name: command.into(), ..contract::plain_check(command, self.settings)? };
            let mut pass =
                candidate::run_checks(slice::from_ref(&check), &self.folder, None, Vec::new())?;
            self.seen.insert(command.to_owned(), (check, pass.checks.pop().unwrap_or_default()));
        }
        let reading = self.seen[command].1.reading.clone();
        if is_needed && reading.outcome == Outcome::Broken {
            bail!(
                "`{command}` cannot run in a fresh worktree: {}. Install what it lacks in your \
                 checkout, or give a set-up: {}",
                reading.why,
                packages::how_to_set_up(repo, &self.folder)
            );
        }
        Ok(reading)
    }
}
