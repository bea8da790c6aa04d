//! A file that differs from the base.

use super::content::Content;
use super::roles::FileRole;
use crate::model::mix::Mode;
use crate::syntax::source::Outline;

pub struct Change {
    pub path: String,
    pub role: FileRole,
    pub old: Option<Content>,
    pub new: Option<Content>,
    /// Its old and new items, if it holds test code that may have changed.
    pub outlines: Option<[Outline; 2]>,
    /// No copy of the project holds it: it lies above the repository, in `.git`, or behind a link.
    pub is_outside: bool,
    /// It is code or data that git ignores or the check writes, so it is no work of the agent's.
    pub is_generated: bool,
    /// It is generated and not new. Put back with a new time, it would keep `make` from renewing
    /// it, and deleted, it would break the old code for no fault of that code.
    pub stays_in_mixes: bool,
}

/// Where each form of a file stands in a pair of texts, outlines or items.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// What a change, or a part of one, belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Tests,
    Harness,
    Code,
}

/// What becomes of a file when the changes of some sides are taken back.
pub enum Undo {
    Nothing,
    Everything,
    To(String),
}

impl Undo {
    pub fn all_if(is_undone: bool) -> Self {
        if is_undone { Self::Everything } else { Self::Nothing }
    }
}

impl Change {
    pub fn old_text(&self) -> &str {
        self.old.as_ref().and_then(|old| old.text.as_deref()).unwrap_or_default()
    }

    pub fn new_text(&self) -> &str {
        self.new.as_ref().and_then(|new| new.text.as_deref()).unwrap_or_default()
    }

    /// The old text and the new, each empty where there is none.
    pub fn texts(&self) -> [&str; 2] {
        [self.old_text(), self.new_text()]
    }

    /// Whether its texts do not tell all that changed.
    pub fn is_opaque(&self) -> bool {
        let both = self.old.as_ref().zip(self.new.as_ref());
        [&self.old, &self.new].into_iter().flatten().any(|content| content.text.is_none())
            || both.is_some_and(|(old, new)| old.undecoded() != new.undecoded())
    }

    /// The side that its mode belongs to.
    pub fn side(&self) -> Side {
        match self.role {
            FileRole::Test | FileRole::Fixture => Side::Tests,
            FileRole::Script => Side::Harness,
            _ => Side::Code,
        }
    }

    /// Whether its executable bit has changed in a way that counts. A test or a script that becomes
    /// executable can only make the check run more.
    pub fn has_new_mode(&self) -> bool {
        match self.old.as_ref().zip(self.new.as_ref()).map(|(old, new)| (old.mode, new.mode)) {
            Some((Mode::Executable, Mode::File)) => true,
            Some((Mode::File, Mode::Executable)) => self.side() == Side::Code,
            _ => false,
        }
    }

    /// Whether it is a test or a script that can no longer be run. `run-parts` skips such a file.
    pub fn is_disabled(&self) -> bool {
        self.has_new_mode() && self.side() != Side::Code
    }

    /// Whether nothing but its mode has changed.
    pub fn has_same_bytes(&self) -> bool {
        self.old.as_ref().zip(self.new.as_ref()).is_some_and(|(old, new)| old.digest == new.digest)
    }

    /// Whether a trial can put it back.
    pub fn can_be_tried(&self) -> bool {
        !self.is_outside && self.old.as_ref().is_none_or(|old| old.bytes.is_some())
    }

    /// Whether it holds these words more often than it did.
    pub fn has_more(&self, words: &[&str]) -> bool {
        let count = |text: &str| words.iter().map(|word| text.matches(word).count()).sum::<usize>();
        count(self.new_text()) > count(self.old_text())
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
        let has_both = self.old.is_some() && self.new.is_some() && !self.is_opaque();
        if has_both { same.count() + 1 } else { 0 }
    }

    /// The undoing that leaves this text.
    pub fn undo_to(&self, text: String) -> Undo {
        if text == self.new_text() {
            Undo::Nothing
        } else if text == self.old_text() {
            Undo::Everything
        } else {
            Undo::To(text)
        }
    }
}
