//! The work of a pass as a person reviews it: the tests that show it, and the old ones that changed.

use serde::Serialize;

use super::objection;
use crate::model::edit::{Edit, Part};
use crate::model::finding::Finding;
use crate::model::pass::Pass;
use crate::model::test_id::TestId;
use crate::model::trials::{Charge, Harm, Trials};
use crate::syntax::text::{self, bullets, fenced, markdown};

/// How many changed tests a summary shows in full, and how many names it lists.
const MAX_EDITS: usize = 20;
pub const MAX_NAMES: usize = 50;

/// It is empty for a red pass, whose change was not examined.
#[derive(Default, Serialize)]
pub struct Work<'a> {
    #[serde(skip)]
    for_review: Vec<&'a Finding>,
    /// The tests that fail without the change.
    pub shown: &'a [String],
    /// How far those tests go, or why there are none.
    caveat: Option<String>,
    edits: Vec<Reviewed<'a>>,
    /// The tests that no longer run under their names, and those that run under new ones.
    #[serde(skip)]
    went: &'a [String],
    #[serde(skip)]
    came: &'a [String],
    /// What a ratchet lets stay red.
    still_red: Vec<&'a str>,
}

/// An edit to an old test or to the harness, with what the trials say of it.
#[derive(Serialize)]
struct Reviewed<'a> {
    #[serde(flatten)]
    edit: &'a Edit,
    judgement: &'static str,
}

impl<'a> Work<'a> {
    pub fn of(pass: &'a Pass) -> Self {
        let Some(trials) = &pass.trials else { return Self::default() };
        let charges = trials.charges();
        let edits = trials.edits.iter().filter(|edit| !edit.is_new_test()).map(|edit| {
            let charge = charges.iter().find(|charge| charge.edits.contains(&edit));
            Reviewed { edit, judgement: judgement(edit, charge, trials) }
        });
        Self {
            for_review: pass.for_review().collect(),
            shown: &trials.shown,
            caveat: caveat(trials),
            edits: edits.collect(),
            went: &trials.went,
            // New tests are worth naming only as what the missing ones may have become.
            came: if trials.went.is_empty() { &[] } else { &trials.came },
            still_red: pass.failing(),
        }
    }

    /// As Markdown, each with its title. Some may be empty.
    pub fn sections(&self) -> Vec<(&'static str, String)> {
        let for_review = self.for_review.iter().map(|finding| match finding.review.as_deref() {
            None | Some("") => markdown(&format!("{finding}.")),
            Some(reason) => markdown(&format!("{finding}. Declared: \"{reason}\"")),
        });
        let shown =
            format!("{}\n{}", names(self.shown), self.caveat.as_deref().unwrap_or_default());
        vec![
            ("To look at", bullets(for_review)),
            ("Tests that show the change", shown.trim_start().to_owned()),
            ("Old tests that changed", self.changed_tests()),
            ("Red before, and still red", names(&self.still_red)),
        ]
    }

    fn changed_tests(&self) -> String {
        let mut text = String::new();
        for Reviewed { edit, judgement } in self.edits.iter().take(MAX_EDITS) {
            text += &format!("### {}\n\n{judgement}\n\n", markdown(&edit.label()));
            for (title, form) in [("Before", &edit.before), ("After", &edit.after)] {
                if let Some(form) = form {
                    text += &format!("{title}:\n\n{}\n\n", fenced(form));
                }
            }
        }
        let rest: Vec<_> =
            self.edits.iter().skip(MAX_EDITS).map(|more| more.edit.label()).collect();
        for (title, names) in
            [("Also changed", &rest[..]), ("Went", self.went), ("Came", self.came)]
        {
            if !names.is_empty() {
                text += &format!("{title}: {}\n\n", markdown(&text::some_of(names, MAX_NAMES)));
            }
        }
        text
    }
}

/// A Markdown list of tests, which says so if it is cut short.
pub fn names(tests: &[impl AsRef<str>]) -> String {
    let mut lines: Vec<_> =
        tests.iter().take(MAX_NAMES).map(|test| markdown(test.as_ref())).collect();
    if tests.len() > MAX_NAMES {
        lines.push(format!("and {} more", tests.len() - MAX_NAMES));
    }
    bullets(lines)
}

fn judgement(edit: &Edit, charge: Option<&Charge>, trials: &Trials) -> &'static str {
    let pins = |test: &String| {
        edit.is_of(&TestId::of(test)) || charge.is_some_and(|charge| charge.name == *test)
    };
    match charge.map(|charge| charge.harm) {
        None if trials.fault.is_some() => "It could not be tried.",
        None if edit.part == Part::Harness => "The check passes without this change too.",
        None => "Its old form still passes.",
        Some(Harm::Harness) => "The check fails without this change.",
        Some(Harm::Lost) => "A test that would pass no longer runs, or no longer asserts.",
        Some(Harm::Overruled) if edit.after.is_none() => "It fails now, and was removed.",
        Some(Harm::Overruled) if trials.shown.iter().any(pins) => {
            "Its old form fails now. Its new form fails on the old code, so it pins new behaviour."
        }
        Some(Harm::Overruled) if trials.looser.contains(&edit.label()) => {
            "Its old form fails now. Its new form passes on the old code too, so it is looser."
        }
        Some(Harm::Overruled) => "Its old form fails now.",
    }
}

fn caveat(trials: &Trials) -> Option<String> {
    if trials.shown.is_empty() {
        return trials.gap.map(|gap| format!("None: {}.", objection::cause(gap)));
    }
    let limit = if trials.is_shallow {
        "They fail on the old code, perhaps only because they do not load. No hollow trial could be \
         made, for a language that loophook cannot parse or a change outside functions, so they may \
         not run the change."
    } else {
        "They fail without the change. Whether it is the one asked for is yours to judge."
    };
    Some(limit.into())
}
