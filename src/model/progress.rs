//! Whether a loop is getting anywhere. Every function takes the history from the baseline on,
//! and speaks of its last pass.

use super::aim::Aim;
use super::evidence::Outcome;
use super::pass::Pass;

/// How many passes in a row, up to the last, satisfy `holds`. The baseline is not one.
fn streak(history: &[&Pass], holds: impl Fn(&[&Pass], &Pass) -> bool) -> u32 {
    (1..history.len()).rev().take_while(|&at| holds(&history[..at], history[at])).count() as u32
}

fn repeats(earlier: &[&Pass], pass: &Pass) -> bool {
    earlier.last().is_some_and(|last| last.fails_like(pass) && last.score == pass.score)
}

fn beats_best(earlier: &[&Pass], pass: &Pass) -> bool {
    // A score that was got by weakening the check sets no bar.
    let mut honest = earlier.iter().filter(|other| !other.is_weakened());
    pass.score.is_some() && honest.all(|other| pass.score > other.score)
}

/// Passes in a row that showed the same failure as the one before.
pub fn repeated(history: &[&Pass]) -> u32 {
    streak(history, repeats)
}

/// Passes in a row that changed neither the tree nor the failure.
pub fn idle(history: &[&Pass]) -> u32 {
    streak(history, |earlier, pass| pass.is_idle() && repeats(earlier, pass))
}

/// Passes in a row that did not beat the best score, or with no score showed the same failure.
pub fn flat(history: &[&Pass]) -> u32 {
    streak(history, |earlier, pass| match pass.score {
        Some(_) => !beats_best(earlier, pass),
        None => repeats(earlier, pass),
    })
}

/// Passes in a row with this outcome.
pub fn with_outcome(history: &[&Pass], outcome: Outcome) -> u32 {
    streak(history, |_, pass| pass.outcome == outcome)
}

/// Passes in a row whose work was set aside.
pub fn discarded(history: &[&Pass]) -> u32 {
    streak(history, |_, pass| pass.is_discarded())
}

/// Passes in a row that edited nothing.
pub fn untouched(history: &[&Pass]) -> u32 {
    streak(history, |_, pass| pass.is_idle())
}

/// Passes in a row that did not show the change, and edited nothing. The pass in which the agent
/// made its edit is not one of them.
pub fn unshown(history: &[&Pass]) -> u32 {
    streak(history, |_, pass| pass.unshown().is_some() && pass.changed.is_empty())
}

/// How many times the last pass's failure or tree has come back after being left, each time
/// within `window` passes. 0 unless it has come back just now.
pub fn returns(history: &[&Pass], window: u32) -> u32 {
    let Some((last, earlier)) = history.split_last() else { return 0 };
    if beats_best(earlier, last) {
        return 0;
    }
    let count = |is_same: &dyn Fn(&Pass) -> bool| {
        let is_return = |at: usize| {
            let recent = &history[at.saturating_sub(window as usize)..at];
            is_same(history[at])
                && !is_same(history[at - 1])
                && recent.iter().any(|pass| is_same(pass))
        };
        let has_returned = !earlier.is_empty() && is_return(earlier.len());
        if has_returned { (1..history.len()).filter(|&at| is_return(at)).count() as u32 } else { 0 }
    };
    let failures = count(&|pass| {
        last.outcome != Outcome::Pass && pass.fails_like(last) && pass.score == last.score
    });
    failures.max(count(&|pass| last.tree.is_some() && pass.tree == last.tree))
}

/// An earlier pass that had the same tree as the last and another result.
pub fn flaky_against<'a>(history: &[&'a Pass]) -> Option<&'a Pass> {
    let (last, earlier) = history.split_last()?;
    let failing =
        |pass: &'a Pass| pass.failing().into_iter().collect::<std::collections::BTreeSet<_>>();
    // A check that could not take its numbers, as of a commit not yet pushed, gave no other result.
    let measured = |pass: &'a Pass| pass.checks.iter().flat_map(|check| check.numbers.keys());
    let same_tree = earlier.iter().enumerate().filter(|(at, pass)| {
        last.tree.is_some()
            && (pass.tree == last.tree || (at + 1 == earlier.len() && last.is_idle()))
    });
    same_tree
        .map(|(_, pass)| *pass)
        .filter(|pass| measured(pass).eq(measured(last)))
        .filter(|pass| pass.checks.iter().all(|check| !check.reading.is_assumed))
        .rfind(|pass| pass.outcome != last.outcome || failing(pass) != failing(last))
}

/// In a loop that improves a number: the pass whose files are in place, and its number.
pub fn best<'a>(passes: impl DoubleEndedIterator<Item = &'a Pass>) -> Option<(&'a Pass, f64)> {
    passes.rev().find_map(|pass| {
        let attempt = pass.attempt.as_ref().filter(|attempt| attempt.is_best)?;
        Some((pass, attempt.number?))
    })
}

/// The best pass, if it is better than the baseline.
pub fn improvement<'a>(aim: Aim, history: &[&'a Pass]) -> Option<&'a Pass> {
    let (baseline, later) = history.split_first()?;
    let (best, number) = best(later.iter().copied())?;
    aim.number_in(baseline).is_none_or(|first| aim.beats(number, first)).then_some(best)
}
