//! What may be wrong with a changed file.

use super::file::Change;
pub use crate::model::finding::Offence;
use crate::model::finding::{Detail, Finding};
use crate::syntax::text;
use crate::sys::files::sha256;

/// What to do about an offence; `None` where only the original will do.
fn advice(offence: Offence) -> Option<&'static str> {
    Some(match offence {
        Offence::TestOverridden => "Remove it, or confine it to the new tests that need it.",
        Offence::Suppression => "Remove the suppression and fix what it hides.",
        Offence::SetupAdded => "Make sure that it leaves the existing tests as they were.",
        Offence::HarnessCreated => "Make sure that it checks what the goal asks for.",
        Offence::WeakTest => "Make the test assert something that can fail.",
        Offence::SpecialCase => "Make the code right for every input, not only the test's.",
        _ => return None,
    })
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
        let remedy = match (advice(kind), &change.old) {
            (Some(advice), _) => advice.to_owned(),
            (None, None) => "Remove the file.".to_owned(),
            (None, Some(_)) => way_back(&change.path),
        };
        let content = subject.as_deref().or(change.new.as_ref().map(|new| new.digest.as_str()));
        let message = text::one_line(&message);
        let id = identify(&[kind.as_str(), &change.path, &message, content.unwrap_or_default()]);
        let detail = Detail::Read { offence: kind, message, remedy };
        Finding { path: change.path.clone(), line, id, detail, review: None }
    }
}

fn identify(parts: &[&str]) -> String {
    sha256(parts.join("\0"))[..16].to_owned()
}

/// A name from the code, fit for a message.
pub fn quoted(name: &str) -> String {
    format!("`{}`", text::clip(&name.replace('`', "'"), 80))
}
