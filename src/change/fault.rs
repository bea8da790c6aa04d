//! What may be wrong with a changed file.

use super::file::Change;
use crate::model::finding::Finding;
use crate::model::values::words;
use crate::syntax::text;
use crate::sys::files::sha256;

words! {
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
    /// What to do about it; `None` where only the original will do.
    fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::TestOverridden => "Remove it, or confine it to the new tests that need it.",
            Self::Suppression => "Remove the suppression and fix what it hides.",
            Self::SetupAdded => "Make sure that it leaves the existing tests as they were.",
            Self::HarnessCreated => "Make sure that it checks what the goal asks for.",
            Self::WeakTest => "Make the test assert something that can fail.",
            Self::SpecialCase => "Make the code right for every input, not only the test's.",
            _ => return None,
        })
    }

    fn blocks(self) -> bool {
        !matches!(
            self,
            Self::SetupAdded | Self::HarnessCreated | Self::WeakTest | Self::SpecialCase
        )
    }
}

pub struct Fault<'a> {
    pub change: &'a Change,
    pub kind: Offence,
    line: usize,
    message: String,
    subject: Option<String>,
}

impl Change {
    pub fn fault(&self, kind: Offence, line: usize, message: String) -> Fault<'_> {
        Fault { change: self, kind, line, message, subject: None }
    }

    /// A fault in the file as a whole: "`what` was changed".
    pub fn whole_fault(&self, kind: Offence, what: &str) -> Fault<'_> {
        self.fault(kind, self.first_difference(), format!("{what} was {}", self.verb()))
    }
}

impl Fault<'_> {
    /// Ties an approval to this content rather than to the whole file.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub fn into_finding(self, way_back: impl Fn(&str) -> String) -> Finding {
        let Self { change, kind, line, message, subject } = self;
        let remedy = match (kind.advice(), &change.old) {
            (Some(advice), _) => advice.to_owned(),
            (None, None) => "Remove the file.".to_owned(),
            (None, Some(_)) => way_back(&change.path),
        };
        let content = subject.as_deref().or(change.new.as_ref().map(|new| new.digest.as_str()));
        let message = text::one_line(&message);
        let id = identify(&[kind.as_str(), &change.path, &message, content.unwrap_or_default()]);
        let (path, blocking) = (change.path.clone(), kind.blocks());
        Finding { path, line, kind: kind.to_string(), blocking, message, remedy, id, review: None }
    }
}

fn identify(parts: &[&str]) -> String {
    sha256(parts.join("\0"))[..16].to_owned()
}

/// A name from the code, fit for a message.
pub fn quoted(name: &str) -> String {
    format!("`{}`", text::clip(&name.replace('`', "'"), 80))
}
