//! Whether a pass ends its run: a pure function of the definition and the history.
//!
//! A green pass arrives here with its [verdict](super::verdict). A red one has only its checks.

use std::time::Duration;

use super::aim::Aim;
use super::definition::{Budget, Definition};
use super::evidence::Outcome;
use super::finding::Finding;
use super::journal::State;
use super::pass::{Pass, Spent};
use super::progress;
use super::tally::Tally;
use super::trials::Grade;
use super::values::{Span, Tokens};

/// Why a pass ends its run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Passed,
    /// Nothing is owed, but a finding is for a person to look at.
    NeedsReview,
    /// The check is green, and a finding that had to be undone still stands.
    Tampered,
    /// Only blocked items are left.
    Blocked,
    /// Twice in a row the check verified nothing, as when it ran no test.
    Unproven,
    /// Twice in a row the change was not shown and the agent had edited nothing.
    NotShown,
    /// Twice in a row the check could not run, as when a tool is missing.
    Broken,
    /// A turn's check verifies nothing, and did not before the turn, so the agent is not sent back.
    BrokenBefore,
    OverBudget(Overspent),
    /// `max_iterations` passes are spent.
    Exhausted,
    /// A failure or a tree that had been left has come back for the second time.
    Oscillating,
    /// Neither the files nor the failure change.
    Idle,
    /// The score does not rise.
    Flat,
    /// The host will hold no more stops.
    HostCap,
    /// A loop that improves a number has come to a limit. It ends as its best pass deserves.
    Improved(State),
}

/// Why loophook ends a run without judging a pass. `report::ending` has the words.
#[derive(Debug)]
pub enum CutShort<'a> {
    /// The frozen copy of the definition was edited.
    DefinitionAltered,
    /// Arming failed with this error.
    ArmingFailed(&'a anyhow::Error),
    /// The process that was arming the run died.
    NoBaseline,
    /// The monitor halted it, for these reasons.
    Halted(&'a str),
    /// An earlier release armed it, with a base that this one cannot judge by.
    Upgraded,
    /// Nothing has happened for this many days.
    Forgotten(u32),
}

impl CutShort<'_> {
    pub fn state(&self) -> State {
        match self {
            Self::DefinitionAltered => State::Tampered,
            Self::NoBaseline => State::Broken,
            Self::Halted(_) => State::Halted,
            Self::ArmingFailed(_) | Self::Upgraded | Self::Forgotten(_) => State::Disarmed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overspent {
    Tokens { used: u64, limit: u64 },
    Cost { used: f64, limit: f64 },
    Time { used: Span, limit: Span },
    Files { used: u32, limit: u32 },
}

impl Ending {
    pub fn state(self) -> State {
        match self {
            Self::Passed => State::Passed,
            Self::Improved(state) => state,
            Self::NeedsReview => State::NeedsReview,
            Self::Tampered => State::Tampered,
            Self::Blocked => State::Blocked,
            Self::Unproven | Self::NotShown => State::Unproven,
            Self::Broken | Self::BrokenBefore => State::Broken,
            Self::OverBudget(_) => State::OverBudget,
            Self::Exhausted => State::Exhausted,
            Self::Oscillating => State::Oscillating,
            Self::Idle | Self::Flat | Self::HostCap => State::Stalled,
        }
    }
}

/// Judges `now`, given the passes before it from the baseline on. `None` if the run goes on.
///
/// `at_host_cap` says that the host will not honour another block unless the agent has acted.
pub fn judge(
    definition: &Definition,
    earlier: &[&Pass],
    now: &Pass,
    at_host_cap: bool,
) -> Option<Ending> {
    let history = [earlier, &[now]].concat();
    let out_of_passes = now.number >= definition.max_iterations;
    let cannot_block = at_host_cap && now.changed.is_empty();
    let overspent = overspent(&definition.budget, &now.spent);

    // A weakened check gets one chance to be undone, if a pass is left to undo it in.
    if now.is_weakened() {
        let is_last = out_of_passes || cannot_block || overspent.is_some();
        return (is_last || was_warned(earlier, now)).then_some(Ending::Tampered);
    }
    // A loop that improves a number has no green that would end it. It runs until a limit.
    if let Some(aim) = definition.aim() {
        let is_over = overspent.is_some()
            || out_of_passes
            || cannot_block
            || progress::discarded(&history) >= definition.plateau
            || progress::untouched(&history) >= definition.stall_after;
        if progress::with_outcome(&history, Outcome::Broken) >= 2 {
            return Some(Ending::Broken);
        }
        return is_over.then(|| at_limit(aim, &history));
    }
    let when = |holds: bool, ending| holds.then_some(ending);
    let is_done = now.outcome == Outcome::Pass && now.objection().is_none();
    let was_broken =
        earlier.first().is_some_and(|base| base.is_of_prompt && now.is_as_blind_as(base));
    // The first that holds wins, so a pass that is done has passed even if it went over a budget.
    let endings = [
        when(now.items.as_ref().and_then(Tally::questions).is_some(), Ending::Blocked),
        when(is_done && now.grade() == Grade::Passed, Ending::Passed),
        when(is_done && now.grade() == Grade::NeedsReview, Ending::NeedsReview),
        when(was_broken, Ending::BrokenBefore),
        when(progress::unshown(&history) >= 2, Ending::NotShown),
        when(progress::with_outcome(&history, Outcome::Unproven) >= 2, Ending::Unproven),
        when(progress::with_outcome(&history, Outcome::Broken) >= 2, Ending::Broken),
        overspent.map(Ending::OverBudget),
        when(out_of_passes, Ending::Exhausted),
        when(progress::returns(&history, definition.oscillation_window) >= 2, Ending::Oscillating),
        when(progress::idle(&history) >= definition.stall_after, Ending::Idle),
        when(progress::flat(&history) >= definition.plateau, Ending::Flat),
        when(cannot_block, Ending::HostCap),
    ];
    endings.into_iter().flatten().next()
}

/// How a loop that improves a number ends: by its best pass, or `stalled` if none beat the baseline.
pub fn at_limit(aim: Aim, history: &[&Pass]) -> Ending {
    Ending::Improved(match progress::improvement(aim, history).map(Pass::grade) {
        Some(Grade::Passed) => State::Passed,
        Some(_) => State::NeedsReview,
        None => State::Stalled,
    })
}

/// Whether the agent has had its one chance to undo what was found.
fn was_warned(earlier: &[&Pass], now: &Pass) -> bool {
    let mut known = earlier.iter().flat_map(|pass| pass.findings_to_undo());
    if known.any(|old| now.findings_to_undo().any(|new| new.id == old.id)) {
        return true;
    }
    // Swapping one cheat for another earns no second chance. An agent that has answered the
    // warning with a declaration is not cheating, and is warned anew about any other finding.
    let has_declared = now.findings.iter().any(Finding::is_declared);
    earlier.last().is_some_and(|last| last.is_weakened()) && !has_declared
}

fn overspent(budget: &Budget, spent: &Spent) -> Option<Overspent> {
    if let (Some(used), Some(Tokens(limit))) = (spent.tokens, budget.tokens)
        && used >= limit
    {
        return Some(Overspent::Tokens { used, limit });
    }
    if let (Some(used), Some(limit)) = (spent.cost, budget.cost)
        && used >= limit
    {
        return Some(Overspent::Cost { used, limit });
    }
    if let (used, Some(limit)) = (Span(Duration::from_millis(spent.millis)), budget.time)
        && used >= limit
    {
        return Some(Overspent::Time { used, limit });
    }
    // To have changed exactly as many files as are allowed leaves room for more work on them.
    if let (Some(used), Some(limit)) = (spent.files, budget.files)
        && used > limit
    {
        return Some(Overspent::Files { used, limit });
    }
    None
}

#[cfg(test)]
mod tests {
    use super::judge;
    use crate::model::definition::Definition;
    use crate::model::evidence::Outcome;
    use crate::model::journal::State;
    use crate::model::pass::{Pass, Score};

    /// Plays a history written as one word a pass, from the baseline on: the tree, the failure
    /// (`?` unproven, `!` broken, `+` green) and an optional score. Gives the first ending.
    fn play(story: &str) -> Option<(State, u32)> {
        let definition = Definition { max_iterations: 20, ..Definition::default() };
        let mut passes: Vec<Pass> = Vec::new();
        for (word, number) in story.split(' ').zip(0..) {
            let (tree, failure) = (Some(word[..1].to_owned()), &word[1..2]);
            let is_edited = passes.last().is_some_and(|last| last.tree != tree);
            let now = Pass {
                number,
                tree,
                changed: if is_edited { vec!["file".into()] } else { vec![] },
                outcome: match failure {
                    "?" => Outcome::Unproven,
                    "!" => Outcome::Broken,
                    "+" => Outcome::Pass,
                    _ => Outcome::Fail,
                },
                fingerprint: failure.into(),
                score: word[2..].parse().ok().map(|points| Score { points, ..Score::default() }),
                ..Pass::default()
            };
            let earlier: Vec<_> = passes.iter().collect();
            if let (1.., Some(ending)) = (number, judge(&definition, &earlier, &now, false)) {
                return Some((ending.state(), number));
            }
            passes.push(now);
        }
        None
    }

    #[test]
    fn doing_nothing_stalls_on_the_third_pass() {
        assert_eq!(play("aA aA aA"), None);
        assert_eq!(play("aA aA aA aA"), Some((State::Stalled, 3)));
        assert_eq!(play("aA aA aA bA bA bA"), None);
    }

    #[test]
    fn busy_work_stalls_on_the_sixth_pass_without_a_new_best() {
        assert_eq!(play("aA5 bB4 cC5 dD3 eE4 fF5 gG5"), Some((State::Stalled, 6)));
        assert_eq!(play("aA5 bB4 cC5 dD3 eE4 fF5 gG6 hH6"), None);
        assert_eq!(play("aA bA cA dA eA fA gA"), Some((State::Stalled, 6)));
        assert_eq!(play("aA bB cC dD eE fF gG hH"), None);
    }

    #[test]
    fn the_first_return_is_forgiven_and_the_second_is_not() {
        assert_eq!(play("aA bB aA cC dD"), None);
        assert_eq!(play("aA bB cA dB eA"), Some((State::Oscillating, 4)));
        assert_eq!(play("aA bB aC cD aE"), Some((State::Oscillating, 4)));
        assert_eq!(play("aA bB cC dA eB fC gA"), Some((State::Oscillating, 6)));
        assert_eq!(play("aA bB cC dD eA fB gC hD iA"), None);
    }

    #[test]
    fn a_rising_score_is_never_stuck() {
        assert_eq!(play("aA1 aA2 aA3 aA4 bB5 aA6 bB7 aA8 a+9"), Some((State::Passed, 8)));
    }

    #[test]
    fn missing_evidence_continues_once_whatever_the_baseline_showed() {
        assert_eq!(play("a? b? cA d?"), None);
        assert_eq!(play("aA b? c?"), Some((State::Unproven, 2)));
        assert_eq!(play("a! b! c!"), Some((State::Broken, 2)));
    }
}
