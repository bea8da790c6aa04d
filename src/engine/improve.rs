//! A loop that improves a number keeps its best files in place.

use anyhow::{Result, ensure};

use super::refusal::Refusal;
use super::restore;
use crate::model::aim::{self, Aim, Attempt};
use crate::model::evidence::Outcome;
use crate::model::pass::{Pass, Score};
use crate::store::runs::Run;

/// Makes a green baseline the pass to beat.
pub fn start(aim: Aim, baseline: &mut Pass) -> Result<()> {
    let (number, is_green) = (aim.number_in(baseline), baseline.outcome == Outcome::Pass);
    ensure!(number.is_some() || !is_green, Refusal::NoNumber(aim.name.into()));
    ensure!(baseline.tree.is_some(), Refusal::NoWayBack);
    rank(aim, baseline, is_green);
    Ok(())
}

/// Keeps the pass as the best, or saves its files and puts the best back.
pub fn settle(run: &Run, aim: Aim, pass: &mut Pass) -> Result<()> {
    let is_clean = pass.objection().is_none() && !pass.is_weakened();
    let is_best = pass.outcome == Outcome::Pass && is_clean;
    rank(aim, pass, is_best);
    let best = aim::best(run.record.passes_here()).and_then(|(best, _)| best.tree_after());
    if let Some((best, attempt)) = best.filter(|_| !is_best).zip(pass.attempt.as_mut()) {
        attempt.saved = restore::put_back(run, best, false)?.saved;
        pass.left = Some(best.to_owned());
    }
    Ok(())
}

fn rank(aim: Aim, pass: &mut Pass, is_best: bool) {
    let number = aim.number_in(pass);
    let points = number.filter(|_| is_best).map(|number| aim.points(number));
    pass.score = points.map(|points| Score { points, ..Score::default() });
    pass.attempt = Some(Attempt { number, is_best, saved: None });
}
