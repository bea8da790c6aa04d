//! The tests of a pass as a person reviews them: the old ones that changed, and the new ones.

use serde::Serialize;

use super::objection;
use super::word_diff::{self, Line};
use crate::model::edit::{Edit, Part};
use crate::model::pass::Pass;
use crate::model::test_id::TestId;
use crate::model::trials::{Charge, Harm, Trials};
use crate::syntax::text::{has_word, identifiers};

/// It is empty for a red pass, whose change was not examined.
#[derive(Default, Serialize)]
pub struct ExaminedWork<'a> {
    pub old_tests: Vec<OldTest<'a>>,
    /// The tests that no longer run under their names, and those that run under new ones.
    pub went: &'a [String],
    pub came: &'a [String],
    pub new_tests: Vec<NewTest<'a>>,
    /// The tests that fail without the change.
    pub shown: &'a [String],
    /// How far those tests go, or why there are none.
    pub caveat: Option<String>,
    /// The tests that a ratchet lets stay red. A linter's old findings are no news.
    pub still_red: Vec<&'a str>,
    /// The trial of the old tests could not run, so nothing is known of them.
    pub is_untried: bool,
}

/// An edit to an old test or to the harness, with what the trials say of it.
#[derive(Serialize)]
pub struct OldTest<'a> {
    #[serde(flatten)]
    pub edit: &'a Edit,
    pub judgement: &'static str,
    /// The trials hold it against the change. Otherwise its old form still passes.
    pub is_charged: bool,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct NewTest<'a> {
    /// `None` for a whole file, in a language whose tests cannot be told apart.
    pub name: Option<&'a str>,
    pub path: &'a str,
    pub line: usize,
    pub source: &'a str,
    /// It fails without the change.
    pub is_shown: bool,
}

impl<'a> ExaminedWork<'a> {
    pub fn of(pass: &'a Pass) -> Self {
        let Some(trials) = &pass.trials else { return Self::default() };
        let charges = trials.charges();
        let shown: Vec<_> = trials.shown.iter().map(|test| TestId::of(test)).collect();
        let (mut old_tests, mut new_tests) = (Vec::new(), Vec::new());
        for edit in &trials.edits {
            let charge = charges.iter().find(|charge| charge.edits.contains(&edit));
            let [before, after] =
                [&edit.before, &edit.after].map(|form| form.as_deref().unwrap_or_default());
            if edit.is_new_test() {
                new_tests.push(NewTest {
                    name: edit.name.as_deref(),
                    path: &edit.path,
                    line: edit.line,
                    source: after,
                    is_shown: shown.iter().any(|test| edit.is_of(test)),
                });
            } else if charge.is_some() || !only_serves_new_tests(edit) {
                old_tests.push(OldTest {
                    edit,
                    judgement: judgement(edit, charge, trials),
                    is_charged: charge.is_some(),
                    lines: word_diff::lines(before, after),
                });
            }
        }
        Self {
            old_tests,
            went: &trials.went,
            // New tests are worth naming here only as what the missing ones may have become.
            came: if trials.went.is_empty() { &[] } else { &trials.came },
            new_tests,
            shown: &trials.shown,
            caveat: caveat(trials),
            still_red: pass.failing(),
            is_untried: trials.could_not_try_old_tests(),
        }
    }
}

/// True of a new helper, and of an import that has only gained names.
fn only_serves_new_tests(edit: &Edit) -> bool {
    match (edit.part, &edit.before, &edit.after) {
        (Part::Support, None, _) => true,
        // Of the support code that stays, only imports and the heads of groups assert nothing.
        (Part::Support, Some(before), Some(after)) if !edit.asserts => {
            identifiers(before).all(|name| has_word(after, name))
        }
        _ => false,
    }
}

fn judgement(edit: &Edit, charge: Option<&Charge>, trials: &Trials) -> &'static str {
    let pins = |test: &String| {
        edit.is_of(&TestId::of(test)) || charge.is_some_and(|charge| charge.name == *test)
    };
    match charge.map(|charge| charge.harm) {
        None if trials.could_not_try_old_tests() => "It could not be tried.",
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
        "They fail on the old code, perhaps only because they do not load. No probe could be \
         placed in the change, so they may not run it."
    } else {
        "They fail without the change. Whether it is the one asked for is yours to judge."
    };
    Some(limit.into())
}
