//! One line of work: `[tag] text (check: `command`) — done: note`.
//!
//! An item's id comes from its text alone, so it needs no room in the file and survives a move
//! to another section.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::syntax::{markdown, text};
use crate::sys::files::sha256;

/// The tag of an item that discovery made from a failing test.
const TEST_TAG: &str = "[test] ";
const MAX_CHARS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    /// With its tag, without a checkbox.
    pub text: String,
    /// The command that proves this item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The evidence, the question or its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Item {
    /// Nothing in `text` can become a checkbox, a check, a note or a second line.
    pub fn new(text: &str, check: Option<&str>) -> Result<Self> {
        let text = text::one_line(&text::plain(text));
        ensure!(!is_placeholder(&text), "an item needs text that says what to do");
        ensure!(
            text.chars().count() <= MAX_CHARS,
            "an item is at most {MAX_CHARS} characters; put the details in a file and name it"
        );
        let check = check.map(str::trim);
        ensure!(
            check.is_none_or(|check| !check.is_empty() && !check.contains(['\r', '\n'])),
            "an item's check is one line that is not empty; put a longer one in a script"
        );
        Ok(Self { id: id_of(&text), text, check: check.map(Into::into), note: None })
    }

    pub fn for_test(name: &str) -> Result<Self> {
        Self::new(&format!("{TEST_TAG}{}", markdown::code_span(name)), None)
    }

    /// The test that this item stands for.
    pub fn test(&self) -> Option<&str> {
        match markdown::pieces(self.text.strip_prefix(TEST_TAG)?)[..] {
            [name] => name.code(),
            _ => None,
        }
    }

    pub fn with_note(&self) -> String {
        self.note
            .as_ref()
            .map_or_else(|| self.text.clone(), |note| format!("{} — {note}", self.text))
    }

    /// All of it, for a terminal or an agent.
    pub fn line(&self) -> String {
        format!("{}  {}{}", self.id, self.with_note(), self.written_check())
    }

    /// The check as it follows the text, or nothing.
    pub fn written_check(&self) -> String {
        let code = self.check.as_deref().map(markdown::code_span);
        code.map(|code| format!(" (check: {code})")).unwrap_or_default()
    }
}

pub fn id_of(text: &str) -> String {
    sha256(text)[..6].to_owned()
}

/// What people put in a section that is empty.
pub fn is_placeholder(text: &str) -> bool {
    let words = markdown::unaccented(text).replace(|c: char| !c.is_alphanumeric(), "");
    let nothing = "none noneyet nothing nothingyet empty na aucun aucune rien 无 暂无";
    let is_mark = |c: char| c.is_ascii() || "—–…".contains(c);
    text::listed(nothing, &words) || (words.is_empty() && text.chars().all(is_mark))
}
