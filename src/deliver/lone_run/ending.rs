//! Bringing an ended run's work to its branch, and the branch to its pull request.

use anyhow::{Context, Result};

use super::history;
use super::location;
use crate::agent::Ledger;
use crate::deliver::branch::{self, resolve};
use crate::deliver::candidate::{self, Candidate};
use crate::deliver::pull_request::Outlet;
use crate::deliver::work::{self, CommittedWork};
use crate::engine::{self, known::Known};
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, State};
use crate::report::{announce, pull_request, summary};
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::sys::files;
use crate::tree::worktree::{Worktree, git};

/// How often an agent is sent back because its commit fails where its worktree passed.
const MAX_RETURNS: usize = 2;

/// What becomes of a run that passed, if its commit does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfRefused {
    /// It is live again while it has passes left, and the caller drives it.
    SendBack,
    /// It ends `blocked`.
    Block,
}

/// Commits the work of a run that has ended, and pushes it if that was asked for. It can be done
/// again after a crash, and does nothing for a run in the user's own folder.
pub fn deliver(run: &mut Run) -> Result<()> {
    deliver_or(run, IfRefused::Block).map(drop)
}

/// The same. If the run is live again instead, this gives what its agent must be told.
pub fn deliver_or(run: &mut Run, if_refused: IfRefused) -> Result<Option<String>> {
    if !Delivery::of(run)?.is_some_and(|delivery| delivery.is_owed(run.record.state)) {
        return Ok(None);
    }
    let delivered = commit_and_publish(run, if_refused);
    if !run.record.state.is_live() {
        files::write_atomic(&run.summary(), summary::render(run))?;
    }
    let retry = format!("`loophook run --continue {}` tries again", run.id());
    delivered.with_context(|| format!("the work was not delivered ({retry})"))
}

fn commit_and_publish(run: &mut Run, if_refused: IfRefused) -> Result<Option<String>> {
    // Its runner may be at it too, if a person has approved a live run.
    let _delivering = run.lock("deliver")?;
    let mut delivery = Delivery::of(run)?.context("the run's folder is gone")?;
    if delivery.committed != Some(run.record.state)
        && let Some(objection) = commit(run, &mut delivery, if_refused)?
    {
        return Ok(Some(objection));
    }
    let state = run.record.state;
    if state == State::Passed {
        location::remove(&delivery.checkout, &delivery.worktree)?;
    }
    if delivery.is_owed(state) {
        let Delivery { checkout, branch, .. } = &delivery;
        if let Some(text) = history::pull_request(checkout, branch)? {
            delivery.pull_request = Some(Outlet::of(checkout, branch)?.publish(&text)?);
        }
        delivery.published = Some(state);
        delivery.save(run)?;
    }
    Ok(None)
}

/// Makes the run's one commit, or makes it again if the files or the ending have changed.
pub(super) fn commit(
    run: &mut Run,
    delivery: &mut Delivery,
    if_refused: IfRefused,
) -> Result<Option<String>> {
    let tree = location::worktree(delivery);
    let goal = run.record.arming.goal.clone();
    let work = work::commit(Some(run), &tree, &goal, Vec::new())?;
    if run.record.state == State::Passed
        && let Some(objection) = objection(run, &tree, &work)?
    {
        let returns = run.record.events().filter(|event| matches!(event, Event::Reopened { .. }));
        let may_go_on = returns.count() < MAX_RETURNS
            && run.record.iteration() < run.record.arming.max_iterations;
        engine::reopen_passed(run)?;
        if if_refused == IfRefused::SendBack && may_go_on {
            return Ok(Some(objection));
        }
        engine::end(run, State::Blocked, &objection)?;
    }
    move_branch(run, delivery, &tree, &work)?;
    let is_news = run.record.state == State::Passed && delivery.committed != Some(State::Passed);
    if is_news && run.frozen()?.definition.notify.is_some() {
        let reason = run.record.why().to_owned();
        announce::tell(run, &reason)?;
        // `notify` runs in the worktree, which is about to go. This keeps what it wrote there.
        work::commit(Some(run), &tree, &goal, Vec::new())?;
    }
    delivery.committed = Some(run.record.state);
    delivery.save(run).map(|()| None)
}

/// Why the commit does not pass, though the worktree did.
fn objection(run: &Run, tree: &Worktree, work: &CommittedWork) -> Result<Option<String>> {
    if work.diffstat.files == 0 && work.left_out.is_empty() {
        return Ok(None);
    }
    let clean = location::for_check(&tree.original, &tree.path);
    clean.create(&work.commit)?;
    let inside = run.record.home.root.strip_prefix(&tree.path)?;
    let candidate = Candidate {
        tree: &clean,
        root: &clean.path.join(inside).components().collect::<std::path::PathBuf>(),
        definition: &run.frozen()?.definition,
        base: &work.base,
        commit: &work.commit,
        setup: None,
        // A lone run has no set-up, so its agent may have installed the packages itself.
        lender: Some(tree),
        known: &Known::default(),
    };
    let pass = candidate.confirm(run);
    clean.remove()?;
    let pass = pass?;
    if pass.outcome == Outcome::Pass {
        return Ok(None);
    }
    Ok(Some(format!(
        "The work passed in its worktree, but not as it would be committed: {}.{}",
        pass.showed(),
        candidate::advice_on_left_out(run, &work.left_out)
    )))
}

/// Puts the work on the branch, with the run's summary and ending for its message.
fn move_branch(
    run: &mut Run,
    delivery: &mut Delivery,
    tree: &Worktree,
    work: &CommittedWork,
) -> Result<()> {
    let state = run.record.state;
    let checkout = &tree.original;
    let holds_work = |commit: &str| {
        git(checkout).args(["diff-tree", "--quiet", "-r", commit, &work.commit]).run().is_ok()
    };
    let is_green = run.record.standing_pass().is_some_and(|pass| pass.outcome == Outcome::Pass);
    // A red check is news for the pull request, even if nothing was changed.
    let is_news =
        !holds_work(&delivery.base) || delivery.takes_up || (delivery.has_work && !is_green);
    let is_on_branch =
        delivery.committed == Some(state) && delivery.tip.as_deref().is_some_and(holds_work);
    if !is_news || is_on_branch {
        return Ok(());
    }
    let usage = Ledger::of(run)?.map(|ledger| ledger.usage).unwrap_or_default();
    let cost = pull_request::cost(usage.tokens, usage.cost);
    let text = pull_request::of_run(run, &cost, &work.left_out);
    let digest = history::digest(&run.record.arming.goal, &run.record.arming.request);
    let parents: Vec<_> = delivery.parents.iter().map(String::as_str).collect();
    let message = history::message(&text, state, &digest, delivery.builds_on);
    let commit = tree.commit_index(&parents, &message)?;
    if let Some(warning) = work::unsigned(checkout, &commit) {
        run.warn(warning)?;
    }

    let tip = resolve(checkout, &format!("refs/heads/{}", delivery.branch));
    // New files under a checked-out branch would look like the user's changes.
    let is_in_use = branch::require_free(checkout, &delivery.branch).is_err()
        && !tip.as_deref().is_some_and(holds_work);
    if is_in_use || (tip.is_some() && tip != delivery.tip) {
        let taken = location::branch(&run.record.arming.name);
        delivery.branch = format!("{taken}-{}", run.id());
        delivery.wants_pr = false;
        run.warn(format!("{taken} was changed or checked out, so the work went beside it"))?;
    }
    branch::update_ref(checkout, &format!("refs/heads/{}", delivery.branch), &[&commit])?;
    delivery.tip = Some(commit);
    delivery.has_work = true;
    Ok(())
}
