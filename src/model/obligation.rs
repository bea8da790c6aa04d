//! What a run owes besides green checks, and how far each debt is paid.
//!
//! [`super::verdict`] works these out for every green pass, and `report::objection` has the words.

use serde::{Deserialize, Serialize};

use super::aim::Margin;
use super::protection::Spot;
use super::tally::ReviewKind;
use super::trials::Gap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obligation {
    pub owed: Owed,
    pub state: Fulfilment,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Owed {
    /// Every item of the loop's list is done.
    Items,
    /// Some file has changed. A request whose check was green at the start owes at least this.
    Change,
    /// A test fails without the change and passes with it.
    Test,
    /// The same, for the item of the list that has this id.
    TestOfItem(String),
    /// A plan's task has turned its own command from red to green, or a test shows its change.
    Proof,
    /// Some test runs each new or changed function. This is asked for only once in a run.
    Coverage,
    /// The number that the loop improves is better than the best so far.
    BetterNumber,
    /// The checker has approved these very files.
    Review,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fulfilment {
    /// Taken on at arming, and not judged yet.
    Due,
    /// `tests` are those that show it, where tests do.
    Met { tests: Vec<String> },
    /// The agent is sent back for it.
    Open(Objection),
    /// It is not met, and a person will look: the agent has declared why, or no trial could run.
    Waived { reason: String },
    /// No run can prove it, so the checker's approval has to do.
    LeftToChecker,
}

/// Why an obligation is still open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Objection {
    NotShown(Gap),
    /// No test runs these functions.
    Unrun(Vec<Spot>),
    NotReviewed,
    Rejected {
        reasons: String,
    },
    ItemsUncounted,
    ItemsLeft {
        open: usize,
        done: usize,
        blocked: usize,
    },
    ReviewDue(ReviewKind),
    NoNumber {
        name: String,
    },
    /// A measurement may wobble, so a better figure for the best pass's own files does not count.
    SameFiles {
        name: String,
        best: f64,
    },
    NoBetter {
        name: String,
        best: f64,
        margin: Margin,
    },
    /// From a journal of version 1, which stored only the words.
    Recorded(String),
}

impl Obligation {
    pub fn met(owed: Owed, tests: Vec<String>) -> Self {
        Self { owed, state: Fulfilment::Met { tests } }
    }

    /// Open if there is an objection, and otherwise met.
    pub fn unless(owed: Owed, objection: Option<Objection>) -> Self {
        match objection {
            Some(objection) => Self { owed, state: Fulfilment::Open(objection) },
            None => Self::met(owed, Vec::new()),
        }
    }

    pub fn objection(&self) -> Option<&Objection> {
        match &self.state {
            Fulfilment::Open(objection) => Some(objection),
            _ => None,
        }
    }
}

impl Objection {
    /// Whether the run is stuck at the same point. A checker words each rejection anew, so its
    /// reasons are no sign of progress.
    pub fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Rejected { .. }, Self::Rejected { .. })) || self == other
    }
}
