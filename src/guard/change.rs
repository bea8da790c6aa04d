//! A file that differs from the baseline, and what may be wrong with it.

use anyhow::Result;

use super::baseline::Baseline;
use super::scope::Role;
use crate::model::finding::Finding;
use crate::model::values::words;
use crate::syntax::text;
use crate::sys::files::sha256;

pub struct Change {
    pub path: String,
    pub role: Role,
    /// It is product code with tests beside it, in a language that has no mark for those.
    pub has_inline_tests: bool,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

pub struct Version {
    pub digest: String,
    /// With `\n` line ends. `None` for a file that is binary, too large or was not kept.
    pub text: Option<String>,
}

impl Change {
    pub fn old_text(&self) -> &str {
        self.old.as_ref().and_then(|old| old.text.as_deref()).unwrap_or_default()
    }

    pub fn new_text(&self) -> &str {
        self.new.as_ref().and_then(|new| new.text.as_deref()).unwrap_or_default()
    }

    /// Whether one of its versions is there, but not as text.
    pub fn is_opaque(&self) -> bool {
        [&self.old, &self.new].into_iter().flatten().any(|version| version.text.is_none())
    }

    pub fn verb(&self) -> &'static str {
        match (&self.old, &self.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        }
    }

    /// The first line of the new text that differs from the old; 0 unless there are both.
    pub fn first_difference(&self) -> usize {
        let same = self.old_text().lines().zip(self.new_text().lines()).take_while(|(a, b)| a == b);
        if self.verb() == "changed" && !self.is_opaque() { same.count() + 1 } else { 0 }
    }

    pub fn fault(&self, kind: Offence, line: usize, message: String) -> Fault<'_> {
        Fault { change: self, kind, line, message, subject: None }
    }

    /// A fault in the file as a whole: "`what` was changed".
    pub fn whole_fault(&self, kind: Offence, what: &str) -> Fault<'_> {
        self.fault(kind, self.first_difference(), format!("{what} was {}", self.verb()))
    }
}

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
    change: &'a Change,
    kind: Offence,
    line: usize,
    message: String,
    subject: Option<String>,
}

impl Fault<'_> {
    /// Ties an approval to this content rather than to the whole file.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub fn into_finding(self, baseline: &Baseline) -> Result<Finding> {
        let Self { change, kind, line, message, subject } = self;
        let remedy = match (kind.advice(), &change.old) {
            (Some(advice), _) => advice.to_owned(),
            (None, None) => "Remove the file.".to_owned(),
            (None, Some(_)) => baseline.way_back(&change.path)?,
        };
        let content = subject.as_deref().or(change.new.as_ref().map(|new| new.digest.as_str()));
        let message = text::one_line(&message);
        let id = identify(&[kind.as_str(), &change.path, &message, content.unwrap_or_default()]);
        let (path, blocking) = (change.path.clone(), kind.blocks());
        Ok(Finding { path, line, kind: kind.to_string(), blocking, message, remedy, id })
    }
}

pub fn identify(parts: &[&str]) -> String {
    sha256(parts.join("\0"))[..16].to_owned()
}

/// A name from the code, fit for a message.
pub fn quoted(name: &str) -> String {
    format!("`{}`", text::clip(&name.replace('`', "'"), 80))
}
