//! The words for an obligation that is still open.

use std::fmt::{self, Display, Formatter};

use super::aim;
use crate::model::obligation::Objection;
use crate::model::protection::Spot;
use crate::model::trials::Gap;
use crate::syntax::text;

impl Display for Objection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotShown(gap) => write!(f, "the change is not shown: {}", cause(*gap)),
            Self::Unrun(functions) => {
                let name = |spot: &Spot| format!("{} ({}:{})", spot.name, spot.path, spot.line);
                let names: Vec<_> = functions.iter().map(name).collect();
                write!(f, "no test runs {}", text::some_of(&names, 10))
            }
            Self::NotReviewed => write!(f, "the checker has not approved this tree"),
            Self::Rejected { reasons } => write!(f, "the checker rejected this tree: {reasons}"),
            Self::ItemsUncounted => write!(f, "the items cannot be counted"),
            Self::ItemsLeft { open, done, blocked } => {
                write!(f, "items are left: {open} open, {done} done, {blocked} blocked")
            }
            Self::ReviewDue(review) => write!(f, "a {review} review is due"),
            Self::NoNumber { name } => write!(f, "the output has no value for {name}"),
            Self::SameFiles { name, best } => {
                write!(f, "the files are those of the best pass ({name}={best})")
            }
            Self::NoBetter { name, best, margin } => {
                write!(f, "it does not beat {name}={best}{}", aim::by_margin(*margin))
            }
            Self::Recorded(text) => f.write_str(text),
        }
    }
}

/// Why no test shows a change.
pub fn cause(gap: Gap) -> &'static str {
    match gap {
        Gap::NoChange => "nothing has changed",
        Gap::NoCode => "no product code has changed",
        Gap::OnlyIgnored => {
            "only files that git ignores were changed, so there is nothing to commit"
        }
        Gap::NoTest => "no test was added or changed",
        Gap::NoAssertion => "the new tests assert nothing",
        Gap::PassesWithout => "the new tests pass on the old code too",
        Gap::NotRun => "the check does not run the new tests",
        Gap::NeverRuns => "the new tests never run the new or changed functions",
    }
}
