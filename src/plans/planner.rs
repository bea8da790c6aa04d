//! Asking the planner: about a blocked task, and for a repository's next phase.

use std::cell::Cell;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::proposal::{self, Proposal};
use super::shift::Shift;
use super::state::{self, Plan, Task};
use super::{branch, ingest, prompts, schedule, trees};
use crate::agent::provider::{Provider, Usage};
use crate::agent::{Request, TurnOutcome, ask};
use crate::model::reply;
use crate::store::settings::Settings;
use crate::syntax::text::{clip, count};
use crate::sys::files::Lock;
use crate::tasks::plan as table;

/// The provider's CLI does not work, for this reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ProviderDown(pub String);

/// Read-only conversations about one repository. They are archived with its state.
pub struct Planner<'a> {
    pub plan: &'a Plan,
    pub folder: PathBuf,
    pub shift: &'a Shift<'a>,
    /// Books the tokens of each launch.
    pub spend: &'a dyn Fn(Usage),
}

impl Planner<'_> {
    fn converse(&self, provider: &Provider, label: &str, prompt: &str) -> Result<String> {
        let archive = state::folder(&self.plan.name)?.join("planner");
        let tokens = (self.shift.tokens_left)();
        let request =
            Request { label, tokens, ..Request::new(provider, &self.folder, prompt, &archive) };
        let answer =
            self.shift.watching(&self.plan.name, self.spend, |watch| ask(&request, watch))?;
        match answer.outcome {
            TurnOutcome::Replied => Ok(answer.reply),
            TurnOutcome::Failed(why) | TurnOutcome::OutOfTime(why) => Err(ProviderDown(why).into()),
            TurnOutcome::CutShort(why) => bail!(why),
            TurnOutcome::Cancelled => bail!("the {label} was interrupted"),
        }
    }

    /// A proposal that `fits`. The planner gets one chance to correct itself.
    fn propose(&self, prompt: &str, fits: fn(&Proposal) -> bool) -> Result<Proposal> {
        let provider = self.shift.crew.maker()?;
        let read = |reply: &str| match Proposal::read(reply, self.plan)? {
            proposal if fits(&proposal) => Ok(proposal),
            _ => bail!("the JSON object is not one of those that were asked for"),
        };
        let reply = self.converse(&provider, "planner", prompt)?;
        read(&reply).or_else(|error| {
            let reply = clip(&reply, 8000);
            let again =
                format!("{prompt}\n\n## Your last reply\n\n{reply}\n\nIt was refused: {error:#}.");
            read(&self.converse(&provider, "planner", &again)?)
        })
    }

    /// A decision, a question for a person, or at least one task to do first.
    pub fn unblock(&self, task: &Task) -> Result<Proposal> {
        let fits = |proposal: &Proposal| *proposal != Proposal::Tasks(Vec::new());
        self.propose(&prompts::unblock(self.plan, task)?, fits)
    }

    /// Appends a phase, or says why there is none.
    fn next_phase(&self) -> Result<Option<String>> {
        let fits = |proposal: &Proposal| matches!(proposal, Proposal::Tasks(_));
        let rows = match self.propose(&prompts::replan(self.plan)?, fits)? {
            Proposal::Tasks(rows) if !rows.is_empty() => rows,
            _ => return Ok(Some("the planner found nothing to add".into())),
        };
        let heading = format!("Added by the planner, round {}", self.plan.rounds + 1);
        let prompt = prompts::drift(self.plan, &table::section(&heading, &rows, "\n"))?;
        let reply = self.converse(&self.shift.crew.reviewer()?, "monitor", &prompt)?;
        if reply::verdict(&reply).as_deref() == Some("HALT") {
            return Ok(Some(format!("the monitor refused it: {}", clip(reply.trim(), 600))));
        }
        proposal::append(&self.plan.name, &heading, &rows)?;
        (self.shift.say)(&format!(
            "{}: the planner added {}",
            self.plan.name,
            count(rows.len(), "task")
        ));
        Ok(None)
    }
}

/// One round of replanning, if all of the repository's tasks are still done.
pub fn replan(repo: &str, shift: &Shift) -> Result<()> {
    let _planning = Lock::acquire(&state::planner_lock(repo)?)?;
    // If a person has just added tasks, the plan is no longer finished and needs no new phase.
    ingest::ingest(&[repo.to_owned()])?;
    let plan = Plan::load(repo)?;
    if !schedule::needs_next_phase(&plan) || !plan.is_trusted() {
        return Ok(());
    }
    let tokens = Cell::new(0);
    let spend = |spent: Usage| tokens.set(tokens.get() + spent.tokens);
    let round = latest_work(&plan)
        .and_then(|folder| Planner { plan: &plan, folder, shift, spend: &spend }.next_phase());
    Plan::change(repo, |plan| {
        plan.planning_tokens += tokens.get();
        match round {
            Ok(None) => plan.rounds += 1,
            Ok(why) => plan.closed = why,
            Err(_) if shift.is_over() => {}
            Err(error) => plan.closed = Some(format!("the planner failed: {error:#}")),
        }
        if let Some(why) = &plan.closed {
            (shift.say)(&format!("{repo}: no next phase: {why}"));
        }
    })
}

/// A folder that shows all the finished work.
fn latest_work(plan: &Plan) -> Result<PathBuf> {
    if Settings::of(plan)?.works_in_place() {
        return Ok(plan.root.clone());
    }
    let _lock = trees::lock(&plan.name)?;
    Ok(trees::shared_at(plan, &branch::plan_tip(plan)?)?.path)
}
