//! Bringing a run's work to its branch, and the branch to its pull request.

use anyhow::{Context, Result};

use super::history::{self, pull_request};
use super::location::{self, remove};
use crate::agent::Ledger;
use crate::deliver::branch::{self, resolve};
use crate::deliver::pull_request::Outlet;
use crate::engine;
use crate::model::evidence::Outcome;
use crate::model::journal::State;
use crate::report::{self, summary};
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::files;
use crate::tree::worktree::{Sieve, Worktree, git};

/// Commits the work of a run that has ended, and pushes it if that was asked for. It can be done
/// again after a crash, and does nothing for a run in the user's own folder.
pub fn deliver(run: &mut Run) -> Result<()> {
    let state = run.record.state;
    let Some(mut delivery) = Delivery::of(run)?.filter(|it| it.is_owed(state)) else {
        return Ok(());
    };
    let mut deliver = || {
        // Its runner may be at it too, if a person has approved a live run.
        let _delivering = run.lock("deliver")?;
        delivery = Delivery::of(run)?.context("the run's folder is gone")?;
        if delivery.committed != Some(state) {
            commit(run, &mut delivery)?;
        }
        if state == State::Passed {
            remove(&delivery.checkout, &delivery.worktree)?;
        }
        publish(run, &mut delivery)
    };
    let delivered = deliver();
    files::write_atomic(&run.summary(), summary::render(run))?;
    let retry = format!("`loophook run --continue {}` tries again", run.id());
    delivered.with_context(|| format!("the work was not delivered ({retry})"))
}

fn publish(run: &Run, delivery: &mut Delivery) -> Result<()> {
    let Delivery { checkout, branch, .. } = &*delivery;
    if !delivery.is_owed(run.record.state) {
        return Ok(());
    }
    if let Some(text) = pull_request(checkout, branch)? {
        delivery.pull_request = Some(Outlet::of(checkout, branch)?.publish(&text)?);
    }
    delivery.published = Some(run.record.state);
    delivery.save(run)
}

/// Makes the run's one commit, or makes it again if the files or the ending have changed.
pub(super) fn commit(run: &mut Run, delivery: &mut Delivery) -> Result<()> {
    let (state, checkout) = (run.record.state, delivery.checkout.clone());
    let arming = run.record.arming.clone();
    let asked = [&*arming.goal, &arming.request].join("\n");
    let sieve = Sieve { written: &engine::artifacts(run), asked: &asked, ..Sieve::default() };
    let worktree = Worktree { path: delivery.worktree.clone(), original: checkout.clone() };
    let saved = worktree.commit("Work", &sieve)?;
    if !saved.left_out.is_empty() {
        run.warn(format!("left out of the commit: {}", text::some_of(&saved.left_out, 10)))?;
    }
    let holds_it = |commit: &str| {
        git(&checkout).args(["diff-tree", "--quiet", "-r", commit, &saved.commit]).run().is_ok()
    };
    let is_green = run.record.standing_pass().is_some_and(|pass| pass.outcome == Outcome::Pass);
    // A red check is news for the pull request, even if nothing was changed.
    let is_news =
        !holds_it(&delivery.base) || delivery.takes_up || (delivery.has_work && !is_green);
    let is_known = delivery.committed == Some(state)
        && (!is_news || delivery.tip.as_deref().is_some_and(holds_it));
    if is_news && !is_known {
        let usage = Ledger::of(run)?.map(|ledger| ledger.usage).unwrap_or_default();
        let text = report::pull_request::of_run(
            run,
            &report::pull_request::cost(usage.tokens, usage.cost),
        );
        let digest = history::digest(&arming.goal, &arming.request);
        let parents: Vec<_> = delivery.parents.iter().map(String::as_str).collect();
        let message = history::message(&text, state, &digest, delivery.builds_on);
        let commit = worktree.commit_index(&parents, &message)?;

        let tip = resolve(&checkout, &format!("refs/heads/{}", delivery.branch));
        // New files under a checked-out branch would look like the user's changes.
        let is_in_use = branch::require_free(&checkout, &delivery.branch).is_err()
            && !tip.as_deref().is_some_and(holds_it);
        if is_in_use || (tip.is_some() && tip != delivery.tip) {
            let taken = location::branch(&arming.name);
            (delivery.branch, delivery.wants_pr) = (format!("{taken}-{}", run.id()), false);
            run.warn(format!("{taken} was changed or checked out, so the work went beside it"))?;
        }
        branch::update_ref(&checkout, &format!("refs/heads/{}", delivery.branch), &[&commit])?;
        (delivery.tip, delivery.has_work) = (Some(commit), true);
    }
    delivery.committed = Some(state);
    delivery.save(run)
}
