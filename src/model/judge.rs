//! The verdict on a pass: a pure function of the definition and the history.

use std::time::Duration;

use super::definition::{Budget, Definition};
use super::evidence::Outcome;
use super::journal::State;
use super::pass::{Pass, Spent};
use super::progress;
use super::tally::Tally;
use super::values::Span;
use crate::syntax::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Continue,
    End(State, String),
}

/// Judges `now`, given the passes before it from the baseline on.
///
/// `at_host_cap` says that the host will not honour another block unless the agent has acted.
pub fn judge(definition: &Definition, earlier: &[&Pass], now: &Pass, at_host_cap: bool) -> Verdict {
    let history = [earlier, &[now]].concat();
    let end = |state, reason: String| Verdict::End(state, reason);
    let out_of_passes = now.number >= definition.max_iterations;
    let cannot_block = at_host_cap && now.changed.is_empty();
    let overspent = overspent(&definition.budget, &now.spent);

    if let Some(finding) = now.blocking_findings().next() {
        let stands =
            was_warned(earlier, now) || out_of_passes || cannot_block || overspent.is_some();
        let reason = format!("the check is green, but it was weakened: {finding}");
        return if stands { end(State::Tampered, reason) } else { Verdict::Continue };
    }
    if let Some(questions) = now.items.as_ref().and_then(Tally::questions) {
        return end(State::Blocked, format!("only blocked items are left: {questions}"));
    }
    let left = match (now.outcome, &now.objection) {
        (Outcome::Pass, None) if now.checks.is_empty() => {
            return end(State::Passed, "the checker approved it: reviewed, not proven".into());
        }
        (Outcome::Pass, None) => return end(State::Passed, now.showed()),
        (Outcome::Pass, Some(objection)) => {
            text::clip(&text::one_line(objection), 300).into_owned()
        }
        _ => now.showed(),
    };
    for (outcome, state) in [(Outcome::Unproven, State::Unproven), (Outcome::Broken, State::Broken)]
    {
        if progress::showing(&history, outcome) >= 2 {
            return end(state, format!("twice in a row, {left}"));
        }
    }
    let passes = |number: u32| text::count(number, "pass");
    let (state, cause) = if let Some(cause) = overspent {
        (State::OverBudget, cause)
    } else if out_of_passes {
        (
            State::Exhausted,
            format!("the limit of {} was reached", passes(definition.max_iterations)),
        )
    } else if progress::returns(&history, definition.oscillation_window) >= 2 {
        (State::Oscillating, "a state that had been left came back for the second time".into())
    } else if progress::idle(&history) >= definition.stall_after {
        let passes = passes(definition.stall_after);
        (State::Stalled, format!("{passes} in a row changed neither the files nor the failure"))
    } else if progress::flat(&history) >= definition.plateau {
        let how = if now.score.is_some() {
            "did not beat the best score"
        } else {
            "showed the same failure"
        };
        (State::Stalled, format!("{} in a row {how}", passes(definition.plateau)))
    } else if cannot_block {
        (
            State::Stalled,
            "the agent keeps stopping without acting, and the host's cap on blocks is reached"
                .into(),
        )
    } else {
        return Verdict::Continue;
    };
    end(state, format!("{cause}; {left}"))
}

/// Whether the agent has had its one chance to undo what the guard found.
fn was_warned(earlier: &[&Pass], now: &Pass) -> bool {
    let just_now = earlier.last().is_some_and(|last| last.blocking_findings().next().is_some());
    let mut known = earlier.iter().flat_map(|pass| pass.blocking_findings());
    just_now || known.any(|old| now.blocking_findings().any(|new| new.id == old.id))
}

pub fn overspent(budget: &Budget, spent: &Spent) -> Option<String> {
    let time = Span(Duration::from_millis(spent.millis));
    if let Some((used, limit)) =
        spent.tokens.zip(budget.tokens).filter(|(used, limit)| *used >= limit.0)
    {
        return Some(format!("{used} tokens were used, of a budget of {limit}"));
    }
    if let Some((used, limit)) = spent.cost.zip(budget.cost).filter(|(used, limit)| used >= limit) {
        return Some(format!("${used:.2} was spent, of a budget of ${limit:.2}"));
    }
    if let Some(limit) = budget.time.filter(|limit| time >= *limit) {
        return Some(format!("{} went by, of a time budget of {limit}", time.rounded()));
    }
    let (used, limit) = spent.files.zip(budget.files).filter(|(used, limit)| used > limit)?;
    Some(format!("{} changed, of a budget of {limit}", text::count(used, "file")))
}

#[cfg(test)]
mod tests {
    use super::{Verdict, judge};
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
            if let (1.., Verdict::End(state, _)) =
                (number, judge(&definition, &earlier, &now, false))
            {
                return Some((state, number));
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
