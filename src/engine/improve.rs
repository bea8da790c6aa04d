//! A loop that improves a number keeps its best files in place.

use anyhow::{Result, ensure};

use super::refusal::Refusal;
use super::restore;
use crate::model::aim::Aim;
use crate::model::evidence::Outcome;
use crate::model::pass::{Attempt, Pass, Score};
use crate::model::progress;
use crate::model::warning::Warning;
use crate::store::runs::Run;

/// Makes a green baseline the pass to beat.
pub fn start(aim: Aim, baseline: &mut Pass) -> Result<()> {
    let number = aim.number_in(baseline);
    let is_green = baseline.outcome == Outcome::Pass;
    ensure!(number.is_some() || !is_green, Refusal::NoNumber(aim.name.into()));
    ensure!(baseline.tree.is_some(), Refusal::NoWayBack);
    rank(aim, baseline, is_green);
    Ok(())
}

/// Keeps the pass as the best, or saves its files and puts the best back.
pub fn keep_or_put_back(run: &mut Run, aim: Aim, pass: &mut Pass) -> Result<()> {
    let is_clean = pass.objection().is_none() && !pass.is_weakened();
    let is_best = pass.outcome == Outcome::Pass && is_clean;
    rank(aim, pass, is_best);
    if is_best {
        return Ok(());
    }
    let Some((best, _)) = progress::best(run.record.passes_here()) else { return Ok(()) };
    let Some(tree) = best.tree_after() else { return Ok(()) };
    let restored = restore::put_back(run, best, tree, false)?;
    pass.left = Some(restored.tree);
    pass.attempt.get_or_insert_default().saved = restored.saved;
    if !restored.entangled.is_empty() {
        run.warn(Warning::NotPutBack(&restored.entangled))?;
    }
    Ok(())
}

/// Gives the pass its number, and a score if it is the best so far.
pub fn rank(aim: Aim, pass: &mut Pass, is_best: bool) {
    let number = aim.number_in(pass);
    pass.score = match number {
        Some(number) if is_best => Some(Score { points: aim.points(number), ..Score::default() }),
        _ => None,
    };
    pass.attempt = Some(Attempt { number, is_best, saved: None });
}
