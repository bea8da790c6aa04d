//! Why a run ended.

use std::fmt::{self, Display, Formatter};

use super::aim;
use super::test_names::briefly;
use crate::model::definition::Definition;
use crate::model::journal::Record;
use crate::model::judge::{CutShort, Ending, Overspent};
use crate::model::pass::Pass;
use crate::model::tally::Tally;
use crate::store::runs::Altered;
use crate::syntax::text::{self, count};

/// The reason that is recorded with the judge's ending.
pub fn reason(ending: Ending, definition: &Definition, record: &Record, pass: &Pass) -> String {
    let left = match pass.objection() {
        Some(objection) => text::gist(&objection.to_string(), 300),
        None => pass.showed(),
    };
    let passes = |number: u32| count(number, "pass");
    let cause = match ending {
        Ending::Passed if pass.checks.iter().all(|check| check.is_static) => {
            return "the checker approved it, and no test was run".into();
        }
        Ending::Passed => return passed(record, pass),
        Ending::Improved(_) => {
            return definition.aim().map(|aim| aim::outcome(aim, record, pass)).unwrap_or(left);
        }
        Ending::NeedsReview => {
            let finding = pass.for_review().next().map(ToString::to_string).unwrap_or_default();
            return format!("the check is green, but a person must look: {finding}");
        }
        Ending::Tampered => {
            let finding = pass.findings_to_undo().next().map(ToString::to_string);
            return format!(
                "the check is green, but it was weakened: {}",
                finding.unwrap_or_default()
            );
        }
        Ending::Blocked => {
            let questions = pass.items.as_ref().and_then(Tally::questions).unwrap_or_default();
            return format!("only blocked items are left: {questions}");
        }
        Ending::Unproven | Ending::Broken => return format!("twice in a row, {left}"),
        Ending::BrokenBefore => {
            return format!(
                "the turn could not be checked, for a cause that was there before it: {left}"
            );
        }
        Ending::NotShown => return format!("the check is green, but {left}"),
        Ending::OverBudget(overspent) => budget(overspent),
        Ending::Exhausted => {
            format!("the limit of {} was reached", passes(definition.max_iterations))
        }
        Ending::Oscillating => "a state that had been left came back for the second time".into(),
        Ending::Idle => {
            let passes = passes(definition.stall_after);
            format!("{passes} in a row changed neither the files nor the failure")
        }
        Ending::Flat if pass.score.is_some() => {
            format!("{} in a row did not beat the best score", passes(definition.plateau))
        }
        Ending::Flat => format!("{} in a row showed the same failure", passes(definition.plateau)),
        Ending::HostCap => {
            "the agent keeps stopping without acting, and the host's cap on blocks is reached"
                .into()
        }
    };
    format!("{cause}; {left}")
}

fn passed(record: &Record, pass: &Pass) -> String {
    let shown = pass.trials.as_ref().map(|trials| &trials.shown[..]).unwrap_or_default();
    let ground = match shown {
        [] if record.began_green() && record.is_untouched_at(pass) => {
            "; it was green already, and nothing changed".into()
        }
        [] if pass.rests_on_old_tests() => {
            "; no test can show the change, so this rests on the unchanged old tests, which run all \
             changed code, and on the checker's approval"
                .into()
        }
        [] => String::new(),
        shown => format!("; the change is shown by {}", briefly(shown, 2)),
    };
    pass.showed() + &ground
}

fn budget(overspent: Overspent) -> String {
    match overspent {
        Overspent::Tokens { used, limit } => {
            format!("{used} tokens were used, of a budget of {limit}")
        }
        Overspent::Cost { used, limit } => {
            format!("${used:.2} was spent, of a budget of ${limit:.2}")
        }
        Overspent::Time { used, limit } => {
            format!("{} went by, of a time budget of {limit}", used.rounded())
        }
        Overspent::Files { used, limit } => {
            format!("{} changed, of a budget of {limit}", count(used, "file"))
        }
    }
}

impl Display for CutShort<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::DefinitionAltered => Altered.fmt(f),
            Self::ArmingFailed(error) => write!(f, "arming did not finish: {error:#}"),
            Self::NoBaseline => {
                write!(f, "arming was cut short, so there is no baseline to compare with")
            }
            Self::Halted(reasons) => write!(f, "the monitor halted it: {reasons}"),
            Self::Upgraded => write!(
                f,
                "loophook was upgraded while the run was live, so its work was not judged; the \
                 files are as the agent left them"
            ),
            Self::Forgotten(days) => write!(f, "nothing happened for {days} days"),
        }
    }
}
