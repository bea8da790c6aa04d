//! The things that a request asks for, each with the evidence that the checker found for it.

use serde::{Deserialize, Serialize};

use super::values::words;
use crate::syntax::text::one_line;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    pub state: RequirementState,
    /// The names of tests, the paths that were read, or what is lacking.
    pub evidence: Vec<String>,
}

words! {
    pub enum RequirementState {
        /// One of its tests fails on the old code, and all pass now.
        Shown = "shown",
        /// Its tests pass now. None was seen to fail on the old code.
        Tested = "tested",
        /// The checker has read the code, and names no test.
        Read = "read",
        Missing = "missing",
    }
}

/// A line of the checker's table, as it was written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub text: String,
    /// A name may hold a comma, so these lists are split only once the real names are known.
    pub tests: String,
    pub paths: String,
    /// Set if the requirement is missing.
    pub lack: Option<String>,
}

/// The items of a list in a request. Empty unless there are at least two.
pub fn listed_in(request: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut is_in_code = false;
    let mut is_in_item = false;
    for line in request.replace("<br>", "\n").lines() {
        is_in_code ^= line.trim_start().starts_with("```");
        match (after_bullet(line), items.last_mut()) {
            _ if is_in_code => is_in_item = false,
            (Some(item), _) => {
                items.push(item.to_owned());
                is_in_item = true;
            }
            (None, Some(item)) if is_in_item && line.starts_with([' ', '\t']) => *item += line,
            (None, _) => is_in_item = false,
        }
    }
    if items.len() < 2 {
        items = numbered_in_a_line(request);
    }
    if items.len() < 2 { Vec::new() } else { items.iter().map(|item| one_line(item)).collect() }
}

fn after_bullet(line: &str) -> Option<&str> {
    let (mark, rest) = line.trim_start().split_once(' ')?;
    let counter = mark.trim_start_matches('(').strip_suffix(['.', ')']).unwrap_or_default();
    let is_counter = counter.parse::<u16>().is_ok() || (counter.len() == 1 && mark.ends_with(')'));
    let is_bullet = is_counter || ["-", "*", "+", "•"].contains(&mark);
    is_bullet.then(|| rest.trim_start_matches("[ ]"))
}

/// What is typed after a skill is mostly one line: "1. add it 2. test it", or "(1) … (2) …".
fn numbered_in_a_line(request: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for word in request.split_whitespace() {
        let next = items.len() + 1;
        if [format!("{next}."), format!("{next})"), format!("({next})")].contains(&word.to_owned())
        {
            items.push(String::new());
        } else if let Some(item) = items.last_mut() {
            *item += &format!(" {word}");
        }
    }
    items
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_in_a_request_is_its_split() {
        for (request, expected) in [
            (
                "Add tags:\n- list them,\n  sorted\n* [ ] drop one\nThanks",
                "list them, sorted|drop one",
            ),
            ("1. a\n```\n- code\n```\n2) b", "a|b"),
            ("Tags: (1) list them (2) drop one", "list them|drop one"),
            ("- a<br>- b", "a|b"),
            ("Count from 1. Then stop - or not", ""),
        ] {
            assert_eq!(super::listed_in(request).join("|"), expected, "{request}");
        }
    }
}
