//! What the trials have shown, as a next step and as data.

use serde::Serialize;

use super::finding::Worded;
use crate::model::edit::{Edit, Part};
use crate::model::pass::Pass;
use crate::model::protection::{Spot, Survivor};
use crate::model::trials::{Gap, Grade, OldTests, Trials};
use crate::syntax::text::{self, some_of};

const DECLARE: &str = "`loophook declare \"REASON\"`";

/// A pass's trials, as `audit --run` and `status` give them in JSON.
#[derive(Serialize)]
pub struct TrialsJson<'a> {
    verdict: Grade,
    old_tests: OldTests,
    new_tests: &'static str,
    overruled: &'a [String],
    lost: &'a [String],
    shown: &'a [String],
    unrun: Vec<NamedLine<'a>>,
    survivors: &'a [Survivor],
    uncalled: Vec<NamedLine<'a>>,
    unmeasured: &'a [String],
    unrun_tests: &'a [String],
    mutants_tried: usize,
    findings: Vec<Worded<'a>>,
}

#[derive(Serialize)]
struct NamedLine<'a> {
    path: &'a str,
    line: usize,
    name: &'a str,
}

impl<'a> NamedLine<'a> {
    fn of(spot: &'a Spot) -> Self {
        Self { path: &spot.path, line: spot.line, name: &spot.name }
    }
}

impl<'a> TrialsJson<'a> {
    pub fn of(pass: &'a Pass) -> Self {
        let list = |of: fn(&Trials) -> &Vec<String>| {
            pass.trials.as_ref().map_or(&[][..], |trials| of(trials))
        };
        let shown = list(|trials| &trials.shown);
        let protection = pass.trials.as_ref().map(|trials| &trials.protection);
        Self {
            verdict: pass.grade(),
            old_tests: pass.trials.as_ref().map_or(OldTests::NotTried, Trials::old_tests),
            new_tests: if shown.is_empty() { "not-shown" } else { "shown" },
            overruled: list(|trials| &trials.overruled),
            lost: list(|trials| &trials.lost),
            shown,
            unrun: protection.iter().flat_map(|known| &known.unrun).map(NamedLine::of).collect(),
            survivors: protection.map_or(&[], |known| &known.survivors),
            uncalled: protection
                .iter()
                .flat_map(|known| &known.uncalled)
                .map(NamedLine::of)
                .collect(),
            unmeasured: list(|trials| &trials.protection.unmeasured),
            unrun_tests: list(|trials| &trials.protection.unrun_tests),
            mutants_tried: protection.map_or(0, |known| known.mutants_tried),
            findings: Worded::all(&pass.findings),
        }
    }
}

/// What the agent is to do about that.
pub fn next_step(gap: Gap, needs_test: bool) -> String {
    let step = match gap {
        Gap::NoChange if !needs_test => {
            return format!("Do what was asked. If it needs no change, say why with {DECLARE}.");
        }
        Gap::OnlyIgnored => {
            return format!(
                "Make the change in the source that those files are built from. If that is right \
                 already, say why with {DECLARE}."
            );
        }
        Gap::NoChange | Gap::NoCode => {
            "Make the change, with a test that fails without it and passes with it."
        }
        Gap::NoTest | Gap::NotRun | Gap::PassesWithout => {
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
    // A new helper or import is covered too, but to list it would suggest that it is held against
    // the agent.
    let edits = edits.iter().filter(|edit| edit.before.is_some() || edit.part != Part::Support);
    let mut labels: Vec<_> = edits.map(Edit::label).collect();
    labels.sort();
    labels.dedup();
    match labels.as_slice() {
        [] => {
            "Declared, for the work as it stands. If you edit an old test after this, declare again.".into()
        }
        labels => format!(
            "Declared, for {}: {}. If you edit another, declare again.",
            text::count(labels.len(), "edit"),
            some_of(labels, 8)
        ),
    }
}
