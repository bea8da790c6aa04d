//! What the trials have shown, as findings, as a next step, and as data.

use serde::Serialize;

use crate::model::definition::SINGLE_CHECK;
use crate::model::edit::Edit;
use crate::model::finding::Finding;
use crate::model::pass::{CheckResult, Pass};
use crate::model::trials::{Charge, Gap, Harm, OldTests, Trials, Verdict};
use crate::syntax::text::{self, some_of};
use crate::sys::files::sha256;

const DECLARE: &str = "`loophook declare \"REASON\"`";

/// A pass's trials, as `audit --run` and `status` give them in JSON.
#[derive(Serialize)]
pub struct Outline<'a> {
    verdict: Verdict,
    old_tests: OldTests,
    new_tests: &'static str,
    overruled: &'a [String],
    lost: &'a [String],
    shown: &'a [String],
    findings: &'a [Finding],
}

impl<'a> Outline<'a> {
    pub fn of(pass: &'a Pass) -> Self {
        let list =
            |of: fn(&Trials) -> &Vec<String>| pass.trials.as_ref().map_or(&[][..], |it| of(it));
        let shown = list(|trials| &trials.shown);
        Self {
            verdict: pass.verdict(),
            old_tests: pass.trials.as_ref().map_or(OldTests::Hold, Trials::old_tests),
            new_tests: if shown.is_empty() { "not-shown" } else { "shown" },
            overruled: list(|trials| &trials.overruled),
            lost: list(|trials| &trials.lost),
            shown,
            findings: &pass.findings,
        }
    }
}

/// Stands for tests that their runner does not name, or that the agent must not learn of.
pub fn unnamed(check: &CheckResult) -> String {
    match check.name.as_str() {
        SINGLE_CHECK => "the check's tests".into(),
        name => format!("the tests of the check {name}"),
    }
}

/// One finding for the charges of one kind in one file.
pub fn harm(harm: Harm, charges: &[Charge], way_back: Option<String>) -> Finding {
    let names: Vec<_> = charges.iter().map(|charge| charge.name.as_str()).collect();
    let edits: Vec<_> = charges.iter().flat_map(|charge| &charge.edits).collect();
    let message = match harm {
        Harm::Overruled if edits.is_empty() => "old tests are kept from running",
        Harm::Overruled => "old tests fail on the present code",
        Harm::Lost => "old tests were deleted, skipped or emptied",
        Harm::Harness => "the check passes only with its changed harness",
    };
    let marks: Vec<_> = edits.iter().map(|edit| edit.fingerprint()).collect();
    Finding {
        path: edits.first().map(|edit| edit.path.clone()).unwrap_or_default(),
        line: edits.first().map_or(0, |edit| edit.line),
        kind: harm.to_string(),
        blocking: true,
        message: format!("{message}: {}", some_of(&names, 5)),
        remedy: way_back.unwrap_or("Let them run, and make them pass.".into()),
        id: id(harm.as_str(), &format!("{names:?}{marks:?}")),
        review: None,
    }
}

/// Whether a declaration would turn this finding over to a person.
pub fn can_be_declared(finding: &Finding) -> bool {
    finding.kind.parse::<Harm>().is_ok()
}

pub fn not_tried(trials: &Trials) -> Option<Finding> {
    let marks: Vec<_> = trials.edits.iter().map(Edit::fingerprint).collect();
    let message = format!("a trial could not run, since {}", trials.fault.as_ref()?);
    Some(for_review("not-tried", &marks.concat(), message, ""))
}

pub fn not_shown(gap: Gap, reason: &str) -> Finding {
    for_review("not-shown", "", format!("no test shows the change: {}", cause(gap)), reason)
}

pub fn item_not_shown(item: &str, reason: &str) -> Finding {
    for_review("not-shown", item, format!("no test shows the item {item}"), reason)
}

fn for_review(kind: &str, subject: &str, message: String, reason: &str) -> Finding {
    Finding {
        path: String::new(),
        line: 0,
        kind: kind.into(),
        blocking: true,
        message,
        remedy: "Read the change yourself.".into(),
        id: id(kind, subject),
        review: Some(reason.into()),
    }
}

fn id(kind: &str, subject: &str) -> String {
    format!("{kind}:{}", &sha256(subject)[..16])
}

pub fn cause(gap: Gap) -> &'static str {
    match gap {
        Gap::NoChange => "nothing has changed",
        Gap::NoCode => "no product code has changed",
        Gap::NoTest => "no test was added or changed",
        Gap::NoAssertion => "the new tests assert nothing",
        Gap::PassesWithout => "the new tests pass on the old code too",
        Gap::NeverRuns => "the new tests never run the new or changed functions",
    }
}

/// What is missing, as the objection to a green pass.
pub fn missing(gap: Gap) -> String {
    format!("the change is not shown: {}", cause(gap))
}

/// What the agent is to do about that.
pub fn next_step(gap: Gap, needs_test: bool) -> String {
    let step = match gap {
        Gap::NoChange if !needs_test => {
            return format!("Do what was asked. If it needs no change, say why with {DECLARE}.");
        }
        Gap::NoChange | Gap::NoCode => {
            "Make the change, with a test that fails without it and passes with it."
        }
        Gap::NoTest | Gap::PassesWithout => {
            "Add a test that the check runs, and that fails without your change."
        }
        Gap::NoAssertion | Gap::NeverRuns => {
            "Have a test call the new code, and assert on its result."
        }
    };
    format!("{step} If no test can show it, as for a refactoring or documents, run {DECLARE}.")
}

/// What `declare` answers.
pub fn declared(edits: &[Edit]) -> String {
    let mut labels: Vec<_> = edits.iter().map(Edit::label).collect();
    labels.sort();
    labels.dedup();
    match labels.as_slice() {
        [] => {
            "Declared. No old test has been edited so far; if you edit one, declare again.".into()
        }
        labels => format!(
            "Declared, for {}: {}. If you edit another, declare again.",
            text::count(labels.len(), "edit"),
            some_of(labels, 8)
        ),
    }
}
