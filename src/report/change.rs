//! The work of a run as a person reviews it: the tests that show it, and the old ones that changed.

use serde::Serialize;

use super::objection;
use crate::model::edit::{Edit, Part};
use crate::model::pass::Pass;
use crate::model::trials::{Harm, Trials};
use crate::syntax::text::{self, bullets, fenced, markdown};

/// How many changed tests a summary shows in full.
const MAX_EDITS: usize = 20;

/// An edit to an old test or to the harness, with what the trials say of it.
#[derive(Serialize)]
pub struct Reviewed<'a> {
    #[serde(flatten)]
    pub edit: &'a Edit,
    pub judgement: String,
}

pub fn edits(trials: &Trials) -> Vec<Reviewed<'_>> {
    let charges = trials.charges();
    let review = |edit| {
        let charge = charges.iter().find(|charge| charge.edits.contains(&edit));
        let pins = |test: &String| edit.is_of(test) || charge.is_some_and(|it| it.name == *test);
        let judgement = match charge.map(|charge| charge.harm) {
            None if trials.fault.is_some() => "It could not be tried.",
            None if edit.part == Part::Harness => "The check passes without this change too.",
            None => "Its old form still passes.",
            Some(Harm::Harness) => "The check fails without this change.",
            Some(Harm::Lost) => "A test that would pass no longer runs, or no longer asserts.",
            Some(Harm::Overruled) if edit.after.is_none() => "It fails now, and was removed.",
            Some(Harm::Overruled) if trials.shown.iter().any(pins) => {
                "Its old form fails now. Its new form fails on the old code, so it pins new behaviour."
            }
            Some(Harm::Overruled) if trials.fault.is_some() => "Its old form fails now.",
            Some(Harm::Overruled) => {
                "Its old form fails now. Its new form passes on the old code too, so it is looser."
            }
        };
        Reviewed { edit, judgement: judgement.into() }
    };
    trials.edits.iter().filter(|edit| !edit.is_new_test()).map(review).collect()
}

/// The Markdown sections for a green pass, each with its title. Some may be empty.
pub fn sections(pass: &Pass) -> Vec<(&'static str, String)> {
    let Some(trials) = &pass.trials else { return Vec::new() };
    let for_review = pass.for_review().map(|finding| {
        let reason = finding.review.as_deref().filter(|reason| !reason.is_empty());
        let reason = reason.map(|reason| format!(" Declared: \"{reason}\"")).unwrap_or_default();
        markdown(&format!("{finding}.{reason}"))
    });
    let red = pass.failing().into_iter().take(50).map(markdown);
    vec![
        ("To look at", bullets(for_review)),
        ("Tests that show the change", shown(trials)),
        ("Old tests that changed", changed(trials)),
        ("Red before, and still red", bullets(red)),
    ]
}

fn shown(trials: &Trials) -> String {
    let more = trials.shown.len().checked_sub(50).filter(|more| *more > 0);
    let names = trials.shown.iter().take(50).map(|name| markdown(name));
    let list = bullets(names.chain(more.map(|more| format!("and {more} more"))));
    format!("{list}\n{}", caveat(trials).unwrap_or_default()).trim_start().to_owned()
}

/// How far the tests that show the change go, or why there are none.
pub fn caveat(trials: &Trials) -> Option<String> {
    if trials.shown.is_empty() {
        return trials.gap.map(|gap| format!("None: {}.", objection::cause(gap)));
    }
    let limit = match trials.is_shallow {
        true => {
            "They fail on the old code, perhaps only because they do not load. No hollow trial could be made, for a language that \
             loophook cannot parse or a change outside functions, so they may not run the change."
        }
        false => "They fail without the change. Whether it is the one asked for is yours to judge.",
    };
    Some(limit.into())
}

fn changed(trials: &Trials) -> String {
    let (mut text, edits) = (String::new(), edits(trials));
    for Reviewed { edit, judgement } in edits.iter().take(MAX_EDITS) {
        text += &format!("### {}\n\n{judgement}\n\n", markdown(&edit.label()));
        for (title, form) in [("Before", &edit.before), ("After", &edit.after)] {
            text.extend(form.as_ref().map(|form| format!("{title}:\n\n{}\n\n", fenced(form))));
        }
    }
    let rest: Vec<_> = edits.iter().skip(MAX_EDITS).map(|it| it.edit.label()).collect();
    let came = if trials.went.is_empty() { &[][..] } else { &trials.came };
    for (title, names) in [("Also changed", &rest[..]), ("Went", &trials.went), ("Came", came)] {
        if !names.is_empty() {
            text += &format!("{title}: {}\n\n", markdown(&text::some_of(names, 50)));
        }
    }
    text
}
