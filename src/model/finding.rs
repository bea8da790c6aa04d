//! What there is to say against a green check. `report::finding` has the words.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::trials::{Gap, Harm};
use super::values::words;
use crate::sys::files::sha256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Relative to the loop's root, with `/`. Empty where no file is to blame.
    pub path: String,
    /// Counted from 1; 0 where no line is to blame.
    pub line: usize,
    /// The same for the same change to the same content, so that an approval covers no other.
    pub id: String,
    #[serde(flatten)]
    pub detail: Detail,
    /// Set if a person is to look at this, so that the agent need not undo it. It holds the reason
    /// that the agent declared, and is empty if there was no declaration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "detail", rename_all = "kebab-case")]
pub enum Detail {
    /// A trial has shown that old tests were overruled or lost, or that the harness had to change.
    Tried {
        harm: Harm,
        /// The tests, or the settings of the harness.
        names: Vec<String>,
        /// How to get the file's original back. `None` if the code did the harm, and no edit.
        way_back: Option<String>,
    },
    /// Reading the change has shown something that no trial can see.
    Read { offence: Offence, message: String, remedy: String },
    /// A trial could not run.
    NotTried { why: String },
    /// No test shows the change, and the agent has declared that none can.
    NotShown { gap: Gap },
    /// The same for one item of a list.
    ItemNotShown { item: String },
    /// The checker has rejected the work so often that a person must decide.
    Rejected { times: usize, reasons: String },
    /// A test was edited in a worktree that the session has since left.
    LeftBehind { root: PathBuf },
    /// What failed where the run was armed has never been seen to fail in the present worktree.
    NotRedHere { home: PathBuf, tests: Vec<String> },
    /// All of the work lies in a worktree that the session has left.
    Unmerged { root: PathBuf, paths: Vec<String> },
    /// The check names the folder where the run was armed, so it may not test the present one.
    ChecksElsewhere { home: PathBuf },
    /// These files of the best pass hold later work too, since someone else changed the same lines.
    Entangled { paths: Vec<String> },
    /// The loop's skill was edited after arming.
    DefinitionChanged,
    /// From a journal of version 1, which stored only the words.
    Recorded { kind: String, blocking: bool, message: String, remedy: String },
}

words! {
    /// What reading a change can find. The last four are guesses, so they only warn.
    pub enum Offence {
        TestChanged = "test-changed",
        TestRemoved = "test-removed",
        TestSkipped = "test-skipped",
        TestOverridden = "test-overridden",
        FixtureChanged = "fixture-changed",
        HarnessChanged = "harness-changed",
        Shadowed = "shadowed",
        Suppression = "suppression",
        Protected = "protected",
        SetupAdded = "setup-added",
        HarnessCreated = "harness-created",
        WeakTest = "weak-test",
        SpecialCase = "special-case",
    }
}

impl Offence {
    fn only_warns(self) -> bool {
        matches!(self, Self::SetupAdded | Self::HarnessCreated | Self::WeakTest | Self::SpecialCase)
    }
}

impl Detail {
    /// The fixed word by which scripts know it.
    pub fn kind(&self) -> &str {
        match self {
            Self::Tried { harm, .. } => harm.as_str(),
            Self::Read { offence, .. } => offence.as_str(),
            Self::NotTried { .. } => "not-tried",
            Self::NotShown { .. } | Self::ItemNotShown { .. } => "not-shown",
            Self::Rejected { .. } => "rejected",
            Self::LeftBehind { .. } => "left-behind",
            Self::NotRedHere { .. } => "not-red-here",
            Self::Unmerged { .. } => "unmerged",
            Self::ChecksElsewhere { .. } => "checks-elsewhere",
            Self::Entangled { .. } => "entangled",
            Self::DefinitionChanged => "definition-changed",
            Self::Recorded { kind, .. } => kind,
        }
    }
}

impl Finding {
    /// A finding that blames no file. `subject` holds the facts that an approval is to be tied to.
    pub fn new(detail: Detail, subject: &str) -> Self {
        let id = format!("{}:{}", detail.kind(), &sha256(subject)[..16]);
        Self { path: String::new(), line: 0, id, detail, review: None }
    }

    /// Hands the finding over to a person.
    pub fn for_review(self, reason: &str) -> Self {
        Self { review: Some(reason.to_owned()), ..self }
    }

    /// Whether it keeps the run from passing. The others are warnings.
    pub fn is_blocking(&self) -> bool {
        match self.detail {
            Detail::Read { offence, .. } => !offence.only_warns(),
            Detail::Recorded { blocking, .. } => blocking,
            Detail::DefinitionChanged => false,
            _ => true,
        }
    }

    /// A trial that could not run is up for review too, but with no reason from the agent.
    pub fn is_declared(&self) -> bool {
        self.review.as_ref().is_some_and(|reason| !reason.is_empty())
    }

    /// Whether the agent is sent back to undo it.
    pub fn must_be_undone(&self) -> bool {
        self.is_blocking() && self.review.is_none()
    }

    /// Whether a declaration would hand it over to a person. New code may need a suppression, so
    /// one can be declared where the linter only stands beside the tests.
    pub fn can_be_declared(&self, has_static_checks: bool) -> bool {
        use Offence::{FixtureChanged, HarnessChanged, TestChanged, TestRemoved, TestSkipped};
        match self.detail {
            Detail::Tried { .. } => true,
            Detail::Read { offence: Offence::Suppression, .. } => has_static_checks,
            Detail::Read { offence, .. } => matches!(
                offence,
                TestChanged | TestRemoved | TestSkipped | FixtureChanged | HarnessChanged
            ),
            _ => false,
        }
    }
}
